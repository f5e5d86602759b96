#include "core/pipeline/side_images.hpp"

#include "core/base/text.hpp"
#include "core/io/image_array.hpp"

namespace volute {
namespace {

using Shape = std::vector<std::size_t>;

Shape squeezed(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

Error wrongShape(const std::string& name, const ImageArray& array, const Shape& wanted, const char* axes) {
    return refusal(text(name, ": its shape is (", join(array.shape, ", "), "), and this image needs (",
                        join(squeezed(wanted), ", "), ")"),
                   text("Give an array with the axes ", axes, ", or set --matrix to its size."));
}

void clearNonFinite(ImageArray& array, const std::string& name, const char* code, Findings& findings) {
    const auto isBad = [](std::complex<double> value) { return !isFinite(Complex(value)); };
    const auto count = static_cast<std::size_t>(std::ranges::count_if(array.values, isBad));
    if (count == 0) {
        return;
    }
    Shape first;
    for (auto rest = static_cast<std::size_t>(std::ranges::find_if(array.values, isBad) - array.values.begin());
         const std::size_t side : array.shape) {
        first.push_back(rest % side);
        rest /= side;
    }
    findings.warn(code,
                  text("Found ", counted(count, "NaN or infinite value"), " in ", name, ", the first at (",
                       join(first, ", "), "); each is taken as 0."),
                  "Check how it was made.", count);
    std::ranges::replace_if(array.values, isBad, 0.0);
}

} // namespace

Array<float> readFieldMap(const Recipe& recipe, const PreparedScan& prepared, Findings& findings) {
    const Extent& matrix = prepared.space.matrix;
    ImageArray array = readImageArray(recipe.fieldMap);
    if (const Shape wanted{matrix[0], matrix[1], matrix[2], prepared.groups.slices}; array.shape != squeezed(wanted)) {
        throw wrongShape(recipe.fieldMap, array, wanted, "x, y, z and slice");
    }
    clearNonFinite(array, recipe.fieldMap, "bad-field-map", findings);
    if (std::ranges::any_of(array.values, [](std::complex<double> value) {
            return value.imag() != 0 || std::abs(value.real()) > 1e6;
        })) {
        throw refusal(recipe.fieldMap + ": a field map is real and below 1 MHz, and this array is not",
                      "Give the off-resonance in Hz.");
    }
    Array<float> hertz(array.values.size());
    const double sign = recipe.sign == TransformSign::Plus ? -1 : 1;
    std::ranges::transform(array.values, hertz.begin(),
                           [&](std::complex<double> value) { return static_cast<float>(sign * value.real()); });
    const auto [lowest, highest] =
        std::ranges::minmax(array.values, {}, [](std::complex<double> value) { return value.real(); });
    findings.note(
        "off-resonance-corrected",
        text("The field map in ", recipe.fieldMap, " runs from ", lowest.real(), " to ", highest.real(), " Hz."),
        "If the image is more blurred with it than without, negate it.");
    return hertz;
}

SuppliedMaps readCoilMaps(const std::string& name, std::size_t coilsInFile, const PreparedScan& prepared,
                          Findings& findings) {
    const auto [x, y, z] = prepared.space.matrix;
    const std::size_t voxels = x * y * z;
    const std::size_t slices = prepared.groups.slices;
    ImageArray array = readImageArray(name);
    const Shape wanted{x, y, z, coilsInFile, slices};
    const bool coilFirst = array.shape != squeezed(wanted);
    if (coilFirst && array.shape != squeezed({coilsInFile, x, y, z, slices})) {
        throw wrongShape(name, array, wanted, "x, y, z, coil and slice");
    }
    clearNonFinite(array, name, "bad-map", findings);
    const std::vector<std::size_t>& kept = prepared.samples.fileCoils;
    const auto at = [&](std::size_t row, std::size_t coil) {
        return array
            .values[coilFirst ? row * coilsInFile + coil : (row / voxels * coilsInFile + coil) * voxels + row % voxels];
    };
    double squares = 0;
    double seen = 0;
    for (std::size_t row = 0; row < voxels * slices; ++row) {
        double own = 0;
        std::ranges::for_each(kept, [&](std::size_t coil) { own += std::norm(at(row, coil)); });
        squares += own;
        seen += own > 0 ? 1 : 0;
    }
    if (seen == 0) {
        throw refusal(name + ": the coil maps are zero everywhere", "Name the right array, or use --maps auto.");
    }
    SuppliedMaps maps{Array<Complex>(voxels * slices * kept.size()), std::sqrt(squares / seen)};
    for (std::size_t i = 0; i < maps.values.size(); ++i) {
        maps.values[i] = Complex(at(i / kept.size(), kept[i % kept.size()]) / maps.scale);
    }
    return maps;
}

} // namespace volute
