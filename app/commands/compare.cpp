#include "app/commands.hpp"
#include "core/analysis/metrics.hpp"
#include "core/base/text.hpp"
#include "core/io/images/image_array.hpp"

#include <iomanip>
#include <iostream>
#include <numeric>

namespace volute::app {
namespace {

/// Real images are compared as they are, and complex ones by their magnitudes.
Array<double> realValues(const ImageArray& array, const std::string& name) {
    std::size_t bad = 0;
    bool real = true;
    for (std::size_t i = 0; i < array.size(); ++i) {
        bad += std::isfinite(std::abs(array.at(i))) ? 0 : 1;
        real = real && array.at(i).imag() == 0;
    }
    if (bad > 0) {
        throw refusal(text("{}: holds {}", name, counted(bad, "NaN or infinite value")), "Compare finite images.");
    }
    Array<double> values(array.size());
    for (std::size_t i = 0; i < array.size(); ++i) {
        values[i] = real ? array.at(i).real() : std::abs(array.at(i));
    }
    return values;
}

void fitScale(const Array<double>& reference, Array<double>& image) {
    const long double energy = std::inner_product(image.begin(), image.end(), image.begin(), 0.0L, std::plus{},
                                                  std::multiplies<long double>{});
    const long double shared = std::inner_product(image.begin(), image.end(), reference.begin(), 0.0L, std::plus{},
                                                  std::multiplies<long double>{});
    std::ranges::for_each(
        image, [&](double& value) { value = energy > 0 ? static_cast<double>(value * (shared / energy)) : 0; });
}

Exit runCompare(const Arguments& arguments) {
    const std::string referenceName = arguments.get("REFERENCE");
    const std::string imageName = arguments.get("IMAGE");
    const ImageArray reference = readImageArray(referenceName);
    const ImageArray image = readImageArray(imageName);
    if (reference.shape != image.shape) {
        throw refusal(text("{}: its shape is ({}), and that of {} is ({})", imageName, join(image.shape, ", "),
                           referenceName, join(reference.shape, ", ")),
                      "Reconstruct both with the same --matrix.");
    }
    const Array<double> wanted = realValues(reference, referenceName);
    Array<double> found = realValues(image, imageName);
    if (arguments.has("--fit-scale")) {
        fitScale(wanted, found);
    }
    const Similarity similarity = compareImages(wanted, found, reference.shape);
    const std::array<std::pair<const char*, double>, 4> figures{{{"nrmse", similarity.nrmse},
                                                                 {"psnr", similarity.psnr},
                                                                 {"ssim", similarity.ssim},
                                                                 {"ms_ssim", similarity.msSsim}}};
    if (arguments.has("--json")) {
        std::cout << "{\"format_version\": 1";
        std::ranges::for_each(
            figures, [](const auto& figure) { std::cout << text(", \"{}\": {}", figure.first, exact(figure.second)); });
        std::cout << "}\n";
    } else {
        std::ranges::for_each(figures, [](const auto& figure) {
            std::cout << std::left << std::setw(9) << figure.first << rounded(figure.second) << '\n';
        });
    }
    return Exit::Done;
}

} // namespace

Command compareCommand() {
    return {"compare",
            "Measure how near an image is to a reference: NRMSE, PSNR, SSIM and multi-scale SSIM.",
            {{"REFERENCE", "FILE", "A NIfTI, NPY, NPZ, cfl, MAT or HDF5 file; FILE:NAME picks an array.", true},
             {"IMAGE", "FILE", "Of the same shape. Complex images are compared by their magnitudes.", true},
             {"--fit-scale", "", "Multiply the image by the factor that brings it nearest the reference first."},
             {"--json", "", "Print the figures as JSON."}},
            runCompare};
}

} // namespace volute::app
