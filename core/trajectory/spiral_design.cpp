#include "core/trajectory/spiral_design.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace volute {
namespace {

/// The value that the sequences which write this description design with.
constexpr double hertzPerGauss = 4258;

} // namespace

SpiralDesign SpiralDesign::from(const std::map<std::string, double>& parameters) {
    const auto value = [&](const std::string& name, double least, double most) {
        const auto found = parameters.find(name);
        if (found == parameters.end() || found->second < least || found->second > most) {
            throw refusal(text("the header's HargreavesVDS2000 description is not usable: {} is {}", name,
                               found == parameters.end() ? "missing" : rounded(found->second)),
                          "Converters write that label for any spiral. Give the trajectory as a file with [[traj]].");
        }
        return found->second;
    };
    SpiralDesign design{static_cast<std::size_t>(value("interleaves", 1, 65535)),
                        1e-9 * value("SamplingTime_ns", 50, 1e5),
                        value("MaxGradient_G_per_cm", 0.01, 300),
                        value("MaxSlewRate_G_per_cm_per_s", 100, 1e7),
                        {value("FOVCoeff_1_cm", 0.1, 200)},
                        value("krmax_per_cm", 0.01, 1000)};
    const double terms = parameters.contains("fov_coefficients") ? value("fov_coefficients", 1, 16) : 1;
    while (static_cast<double>(design.fovCm.size()) < terms) {
        design.fovCm.push_back(value(text("FOVCoeff_{}_cm", design.fovCm.size() + 1), -1e4, 1e4));
    }
    return design;
}

// k = r exp(iθ), where Nyquist between the turns of all arms fixes dθ/dr = c(r) = 2π FOV(r) / interleaves. The arm
// accelerates as the slew rate allows: with u = r'',
//     |k''|² = (u - r c² r'²)² + (r c u + (2c + r c_r) r'²)² = (γ S)²,
// and otherwise keeps to the gradient limit, or to a step of 1 / FOV if that is lower. The steps are those of
// Hargreaves' design (semi-implicit Euler at the sampling time), since the scanner played exactly that.
Array<std::complex<double>> SpiralDesign::arm(std::size_t mostSamples) const {
    const double dt = samplingSeconds;
    Array<std::complex<double>> points;
    double r = 0;
    double speed = 0;
    double angle = 0;
    double turning = 0;
    while (r < radiusPerCm && points.size() < mostSamples) {
        points.push_back(r * std::polar(1.0, angle));
        double fov = 0;
        double fovSlope = 0;
        for (std::size_t power = fovCm.size(); power-- > 0;) {
            fovSlope = fovSlope * r + fov;
            fov = fov * r + fovCm[power];
        }
        const double c = 2 * pi * fov / static_cast<double>(interleaves);
        const double cSlope = 2 * pi * fovSlope / static_cast<double>(interleaves);
        const double stretch = 1 + r * c * r * c;
        const double fastest = std::min(hertzPerGauss * gradientGaussPerCm, 1 / (fov * dt)) / std::sqrt(stretch);
        double u = (fastest - speed) / dt;
        if (speed <= fastest) {
            const double inward = -r * c * c * speed * speed;
            const double sideways = (2 * c + r * cSlope) * speed * speed;
            const double half = (inward + r * c * sideways) / stretch;
            const double excess =
                inward * inward + sideways * sideways - std::pow(hertzPerGauss * slewGaussPerCmPerSecond, 2);
            u = std::sqrt(std::max(0.0, half * half - excess / stretch)) - half;
        }
        turning += (c * u + cSlope * speed * speed) * dt;
        angle += turning * dt;
        speed += u * dt;
        r += speed * dt;
    }
    return points;
}

} // namespace volute
