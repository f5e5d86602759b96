#include "core/io/images/image_array.hpp"

#include "core/base/text.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/images/image_formats.hpp"

namespace volute {
namespace {

NiftiArray onlyArrayIn(const std::string& name) {
    if (std::optional<NiftiArray> nifti = openNiftiArray(name)) {
        return std::move(*nifti);
    }
    std::vector<StoredArray> arrays = openArrays(ArrayName(name));
    if (arrays.size() > 1) {
        throw refusal(text("{}: holds several arrays: {}", name, describeArrays(arrays)), "Name one as FILE:NAME.");
    }
    return {std::move(arrays.front())};
}

} // namespace

std::complex<double> ImageArray::at(std::size_t index) const {
    std::size_t source = firstAxisFastest ? index : 0;
    for (std::size_t axis = 0; axis < shape.size() && !firstAxisFastest; ++axis) {
        source = source * shape[axis] + index % shape[axis];
        index /= shape[axis];
    }
    const std::complex<double> value =
        stored.type == NumberType{} ? std::complex<double>(stored.singleAt(source)) : stored.at(source);
    return slope == 1 && intercept == 0 ? value : value * slope + intercept;
}

ImageArray readImageArray(const std::string& name) {
    const auto [array, slope, intercept, affine] = onlyArrayIn(name);
    ImageArray image{array.shape, array.load(), array.firstAxisFastest, slope, intercept};
    std::erase(image.shape, 1);
    return image;
}

double imageArrayBytes(const std::string& name) { return onlyArrayIn(name).array.bytesToLoad(); }

} // namespace volute
