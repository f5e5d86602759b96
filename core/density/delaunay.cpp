#include "core/density/geometric.hpp"

#include <libqhull_r/libqhull_r.h>

#include <memory>

namespace volute {
namespace {

struct QhullCloser {
    void operator()(qhT* qh) const {
        int longBlocks = 0;
        int longBytes = 0;
        qh_freeqhull(qh, 0);
        qh_memfreeshort(qh, &longBlocks, &longBytes);
    }
};

} // namespace

Array<Triangle> delaunayTriangles(const Array<PlanePoint>& points) {
    if (points.size() < 4) {
        return {};
    }
    requireMemory(delaunayBytesPerPoint * static_cast<double>(points.size()), "the Voronoi diagram",
                  {"Use [[density pipe]].", {setting("density", "pipe")}});
    Array<double> coordinates;
    coordinates.reserve(2 * points.size());
    for (const PlanePoint& point : points) {
        coordinates.insert(coordinates.end(), point.begin(), point.end());
    }
    const std::unique_ptr<FILE, int (*)(FILE*)> silence(std::fopen("/dev/null", "we"), std::fclose);
    const auto state = std::make_unique<qhT>();
    qh_zero(state.get(), silence.get());
    const std::unique_ptr<qhT, QhullCloser> qh(state.get());
    // Radial and Cartesian points lie four to a circle. QJ parts them with a tiny joggle from a fixed seed.
    std::string options = "qhull d Qbb QJ";
    if (qh_new_qhull(qh.get(), 2, static_cast<int>(points.size()), coordinates.data(), 0, options.data(), nullptr,
                     silence.get()) != 0) {
        return {};
    }
    Array<Triangle> triangles;
    for (const facetT* facet = qh->facet_list; facet != nullptr && facet->next != nullptr; facet = facet->next) {
        if (facet->upperdelaunay == 0U) {
            Triangle& corners = triangles.emplace_back();
            for (std::size_t i = 0; i < 3; ++i) {
                corners[i] = static_cast<std::uint32_t>(
                    qh_pointid(qh.get(), static_cast<vertexT*>(facet->vertices->e[i].p)->point));
            }
        }
    }
    return triangles;
}

} // namespace volute
