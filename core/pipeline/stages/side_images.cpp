#include "core/pipeline/stages/side_images.hpp"

#include "core/base/text.hpp"
#include "core/io/images/resampling.hpp"

namespace volute {
namespace {

using Sizes = std::vector<std::size_t>;

Sizes squeezed(Sizes shape) {
    std::erase(shape, 1);
    return shape;
}

Error wrongShape(const std::string& name, const ImageArray& array, const Sizes& wanted, const char* axes) {
    return refusal(text("{}: its shape is ({}), and this image needs ({})", name, join(array.shape, ", "),
                        join(squeezed(wanted), ", ")),
                   text("Give an array with the axes {}, or set [[matrix]] to its size.", axes));
}

std::complex<double> finiteAt(const ImageArray& array, std::size_t index) {
    const std::complex<double> value = array.at(index);
    return std::isfinite(std::norm(value)) ? value : 0;
}

/// Returns the counts, without the range.
ValueScan warnOfNonFinite(const ImageArray& array, const std::string& name, const char* code, Findings& findings) {
    ValueScan found;
    for (std::size_t index = 0; index < array.size(); ++index) {
        if (const double power = std::norm(array.at(index)); !std::isfinite(power)) {
            found.add(ValueScan::of(index, static_cast<float>(power), 0));
        }
    }
    if (found.allFinite()) {
        return found;
    }
    Sizes first;
    for (std::size_t rest = found.firstBad; const std::size_t side : array.shape) {
        first.push_back(rest % side);
        rest /= side;
    }
    const std::size_t count = found.nans + found.infinities;
    findings.warn(code,
                  text("Found {} in {}, the first at ({}); each is taken as 0.",
                       counted(count, "NaN or infinite value"), name, join(first, ", ")),
                  "Check how it was made.", count);
    return found;
}

/// Where a voxel's coils are in the file's array.
struct MapArray {
    ImageArray array;
    std::size_t voxels;
    std::size_t coils;
    bool coilFirst;

    [[nodiscard]] std::complex<double> at(std::size_t row, std::size_t coil) const {
        return finiteAt(array, coilFirst ? row * coils + coil : (row / voxels * coils + coil) * voxels + row % voxels);
    }
};

double typicalSensitivity(const MapArray& maps, const std::vector<std::size_t>& kept) {
    double squares = 0;
    double seen = 0;
    for (std::size_t row = 0; row < maps.array.size() / maps.coils; ++row) {
        double power = 0;
        std::ranges::for_each(kept, [&](std::size_t coil) { power += std::norm(maps.at(row, coil)); });
        squares += power;
        seen += power > 0 ? 1 : 0;
    }
    return seen == 0 ? 0 : std::sqrt(squares / seen);
}

ImageArray readOverImage(const std::string& name, const PreparedScan& prepared, const Overlay& overlay,
                         Findings& findings) {
    const Extent& matrix = prepared.space.matrix;
    ImageArray array = readOnGrid(name, {matrix, prepared.geometry}, overlay, findings);
    if (const Sizes wanted{matrix[0], matrix[1], matrix[2], prepared.binning.slices()};
        array.shape != squeezed(wanted)) {
        throw wrongShape(name, array, wanted, "x, y, z and slice");
    }
    return array;
}

} // namespace

Array<float> readFieldMap(const Recipe& recipe, const PreparedScan& prepared, Notes& notes) {
    const std::string name = recipe.file("field-map");
    const Extent& matrix = prepared.space.matrix;
    const ImageArray array = readOverImage(name, prepared, {}, notes);
    notes.noteBadInput({"the field map", matrix}, warnOfNonFinite(array, name, "bad-field-map", notes));
    Array<float> hertz(array.size());
    for (std::size_t index = 0; index < hertz.size(); ++index) {
        const std::complex<double> value = finiteAt(array, index);
        if (value.imag() != 0 || std::abs(value.real()) > 1e6) {
            throw refusal(name + ": a field map is real and below 1 MHz, and this array is not",
                          "Give the off-resonance in Hz.");
        }
        hertz[index] = static_cast<float>(value.real());
    }
    const auto [lowest, highest] = std::ranges::minmax(hertz);
    notes.note("off-resonance-corrected", text("The field map in {} runs from {} to {} Hz.", name, lowest, highest),
               "If the image is more blurred with it than without, negate it.");
    if (recipe.sign == TransformSign::Plus) {
        std::ranges::transform(hertz, hertz.begin(), std::negate{});
    }
    return hertz;
}

Array<std::uint8_t> readSupport(const std::string& name, const PreparedScan& prepared, Findings& findings) {
    const ImageArray array = readOverImage(name, prepared, {.isMask = true}, findings);
    Array<std::uint8_t> support(array.size());
    for (std::size_t index = 0; index < support.size(); ++index) {
        if (!std::isfinite(std::abs(array.at(index)))) {
            throw refusal(text("{}: its value {} is not finite", name, index),
                          "Give 1 where the network is to run, and 0 elsewhere.");
        }
        support[index] = array.at(index) != 0.0 ? 1 : 0;
    }
    if (std::ranges::count(support, 1) == 0) {
        throw refusal(name + ": the mask is 0 everywhere",
                      {"Name the right array, or use [[support auto]].", {setting("support", "auto")}});
    }
    return support;
}

SuppliedMaps readCoilMaps(const std::string& name, const PreparedScan& prepared, ThreadPool& pool, Notes& notes) {
    const std::size_t coilsInFile = prepared.scan.coils;
    const auto [x, y, z] = prepared.space.matrix;
    const Sizes wanted{x, y, z, coilsInFile, prepared.binning.slices()};
    const Sizes withCoilFirst{coilsInFile, x, y, z, prepared.binning.slices()};
    const std::vector<std::size_t>& kept = prepared.samples.fileCoils;
    ImageArray array = readOnGrid(name, {prepared.space.matrix, prepared.geometry}, {coilsInFile}, notes);
    const bool coilFirst = array.shape != squeezed(wanted);
    if (coilFirst && array.shape != squeezed(withCoilFirst)) {
        throw wrongShape(name, array, wanted, "x, y, z, coil and slice");
    }
    notes.noteBadInput({"the supplied coil maps", prepared.space.matrix, coilFirst ? coilsInFile : 0},
                       warnOfNonFinite(array, name, "bad-map", notes));
    const auto maps = std::make_shared<const MapArray>(
        MapArray{std::move(array), volumeOf(prepared.space.matrix), coilsInFile, coilFirst});
    const double scale = typicalSensitivity(*maps, kept);
    if (scale == 0) {
        throw refusal(name + ": the coil maps are zero everywhere",
                      {"Name the right array, or use [[maps auto]].", {setting("maps", "auto")}});
    }
    const auto rows = [maps, kept, scale, &pool](std::span<const std::size_t> voxels, std::size_t firstCoil,
                                                 std::size_t lanes, Complex* out) {
        pool.runRanges(voxels.size(), [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) {
                for (std::size_t lane = 0; lane < lanes; ++lane) {
                    out[i * lanes + lane] = firstCoil + lane < kept.size()
                                                ? Complex(maps->at(voxels[i], kept[firstCoil + lane]) / scale)
                                                : 0;
                }
            }
        });
    };
    return {rows, scale};
}

SuppliedMaps mapsInImage(std::shared_ptr<const Image> maps, const PreparedScan& prepared) {
    return {[maps = std::move(maps), kept = prepared.samples.fileCoils](
                std::span<const std::size_t> rows, std::size_t firstCoil, std::size_t lanes, Complex* out) {
        const std::size_t voxels = volumeOf(maps->matrix);
        const std::size_t coils = maps->axes.sizeOf(AxisKind::Coil);
        for (const std::size_t row : rows) {
            for (std::size_t coil = firstCoil; coil < firstCoil + lanes; ++coil) {
                *out++ = coil < kept.size() ? maps->volume(row / voxels * coils + kept[coil])[row % voxels] : 0;
            }
        }
    }};
}

} // namespace volute
