// Planes through placed images against a field that is known everywhere, and gradients against a circle.
#include "core/analysis/plane.hpp"
#include "core/analysis/waveforms.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/markers.hpp"

using namespace volute;
using namespace volute::test;

namespace {

/// Linear, so that interpolation is exact.
double fieldAt(const Point& place) { return 1000 + place[0] - 2 * place[1] + 0.5 * place[2]; }

Image sampledField(const Extent& matrix, const Point& voxelMm, const std::vector<Pose>& poses) {
    Image image{.matrix = matrix, .axes = {{AxisKind::Slice, poses.size()}}, .geometry = {voxelMm, poses}};
    for (const Pose& pose : poses) {
        for (std::size_t index = 0; index < volumeOf(matrix); ++index) {
            image.values.emplace_back(
                fieldAt(pose.position + fromComponents(pose.directions, voxelMm * fromCentre(index, matrix))));
        }
    }
    return image;
}

double largestMiss(const Plane& plane, const Cut& cut) {
    double largest = plane.values.empty() ? 1e9 : 0;
    for (std::size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
        largest = plane.covers(pixel)
                      ? std::max(largest, std::abs(plane.values[pixel] - fieldAt(cut.placeOf(plane.centreOf(pixel)))))
                      : largest;
    }
    return largest;
}

} // namespace

class PlanesTest : public QObject {
    Q_OBJECT

private slots:
    void eachPixelHasTheValueOfItsPlaceHoweverThePlaneIsTurned() {
        for (const int hand : {1, -1}) {
            const Image image = sampledField({9, 12, 7}, {2, 3, 5}, {obliquePose(hand)});
            const Placed placed = placeAlone(image, 0);
            for (int way = 0; way < 24; ++way) {
                const auto normal = static_cast<std::size_t>(way / 8);
                const Cut cut = cutAcross(placed, normal, placed.placeOf({1, 2, 3})).turned(way % 4, way % 8 > 3);
                const Plane plane = planeOf(placed, cut, ShownPart::Magnitude);
                QCOMPARE(plane.values.size(), volumeOf(image.matrix) / image.matrix[normal]);
                VERIFY_BELOW(largestMiss(plane, cut), 1e-3);
            }
        }
    }

    void anObliqueVolumeIsSampledWhereTheLeadLies() {
        const Pose pose = obliquePose(1);
        const Image lead = sampledField({10, 10, 1}, {2, 2, 4}, {{pose.position, unitDirections}});
        const Image other = sampledField({30, 30, 30}, {1.5, 2, 2.5}, {pose});
        const Placed own = placeAlone(lead, 0);
        const Placed beside = placeBeside(other, 0, own);
        const Cut cut = cutAcross(own, 2, own.centre());
        VERIFY_BELOW(largestMiss(resampledOnto(planeOf(own, cut, ShownPart::Real), beside, cut, ShownPart::Real), cut),
                     1e-3);
        // The nearest voxel is at most half of its diagonal away, along a slope of 2.3.
        VERIFY_BELOW(largestMiss(planeOf(beside, cut, ShownPart::Real), cut), 2.3 * 1.8);
        VERIFY_BELOW(agreementOf(own, beside, false).value_or(Agreement{{1}}).similarity.nrmse, 1e-6);
    }

    void slicesAreMatchedByTheirPositionOrSaidToLieElsewhere() {
        const auto stackAt = [](std::initializer_list<double> heights) {
            return sampledField({8, 8, 1}, {2, 2, 4}, mapped<std::vector<Pose>>(heights, [](double z) {
                                    return Pose{{0, 0, z}, unitDirections};
                                }));
        };
        const Image lead = stackAt({0, 10, 20});
        const Image other = stackAt({-20, -10, 0, 10});
        const Placed met = placeBeside(other, 0, placeAlone(lead, 1));
        QVERIFY(met.volume == 3 && !met.isElsewhere);
        QVERIFY(placeBeside(other, 0, placeAlone(lead, 2)).isElsewhere);
    }

    void aCircleTakesTheGradientAndSlewOfItsRadiusAndSpeed() {
        constexpr double dwell = 2e-6;
        constexpr double turning = 2 * pi * 1000;
        Trajectory trajectory{.runStart = {0, 600}, .encodedMatrix = {64, 64, 1}, .clocks = {{dwell, 0}}};
        for (int sample = 0; sample < 600; ++sample) {
            trajectory.points.push_back(
                {pi * std::cos(turning * dwell * sample), pi * std::sin(turning * dwell * sample), 0});
        }
        // π in pixels of 2 mm is 250 cycles/m.
        const double tesla = 250 * turning / 42.577478e6;
        const auto [gradient, slew] = gradientPeaks(trajectory, {{2, 2, 0}, {}});
        VERIFY_BELOW(std::abs(gradient.value / (1000 * tesla) - 1), 1e-3);
        VERIFY_BELOW(std::abs(slew.value / (tesla * turning) - 1), 1e-3);
        Study sodium;
        sodium.technique.fieldTesla = "3";
        sodium.technique.frequencyHz = "33786000";
        VERIFY_BELOW(
            std::abs(gradientPeaks(trajectory, {{2, 2, 0}, sodium})[0].value / gradient.value - 42.577478 / 11.262),
            1e-3);
    }
};

QTEST_APPLESS_MAIN(PlanesTest)
#include "planes_test.moc"
