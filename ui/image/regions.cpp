#include "ui/image/regions.hpp"

namespace volute::ui {
namespace {

class RegionRemoval final : public QUndoCommand {
public:
    RegionRemoval(Scene& scene, ViewState& view, std::size_t index)
        : scene_(scene), regions_(view.regions), region_(regions_[index]) {}

    void redo() override {
        std::erase_if(regions_, [this](const Region& other) {
            return other.name == region_.name && other.colour == region_.colour;
        });
        scene_.restyle();
    }
    void undo() override {
        regions_.push_back(region_);
        scene_.restyle();
    }

private:
    Scene& scene_;
    std::vector<Region>& regions_;
    Region region_;
};

} // namespace

void addRegion(Scene& scene, Region::Shape shape) {
    std::vector<Region>& regions = scene.view().regions;
    std::erase_if(regions,
                  [shape](const Region& region) { return region.shape == shape && shape == Region::Shape::Line; });
    Region added{.shape = shape};
    for (int number = 1; added.name.isEmpty() || std::ranges::count(regions, added.name, &Region::name) > 0; ++number) {
        added.name = QObject::tr("Region %1").arg(number);
    }
    added.name = shape == Region::Shape::Line ? QObject::tr("Line") : added.name;
    while (std::ranges::count(regions, added.colour, &Region::colour) > 0) {
        ++added.colour;
    }
    scene.chosenRegion = regions.size();
    regions.push_back(added);
}

void removeChosenRegion(Scene& scene) {
    if (const std::optional<std::size_t> index = std::exchange(scene.chosenRegion, std::nullopt);
        index && *index < scene.view().regions.size()) {
        scene.document().scan()->history.push(new RegionRemoval(scene, scene.view(), *index));
    }
}

} // namespace volute::ui
