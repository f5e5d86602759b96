#include "core/io/image_array.hpp"

#include "core/base/text.hpp"
#include "core/io/array_file.hpp"
#include "core/io/nifti.hpp"

namespace volute {
namespace {

StoredArray onlyArrayIn(const std::string& name) {
    std::vector<StoredArray> arrays = openArrays(ArrayName(name));
    if (arrays.size() > 1) {
        throw refusal(text(name, ": holds several arrays: ", describeArrays(arrays)), "Name one as FILE:NAME.");
    }
    return std::move(arrays.front());
}

} // namespace

ImageArray readImageArray(const std::string& name) {
    const std::optional<NiftiArray> nifti = openNiftiArray(name);
    const StoredArray array = nifti ? nifti->array : onlyArrayIn(name);
    const StoredValues stored = array.load();
    requireMemory(array.count() * sizeof(std::complex<double>), name + ": reading it",
                  "Use a machine with more memory.");
    ImageArray image{array.shape, Array<std::complex<double>>(stored.count)};
    std::erase(image.shape, 1);
    for (std::size_t index = 0; index < stored.count; ++index) {
        std::size_t source = index;
        if (!array.firstAxisFastest) {
            source = 0;
            for (std::size_t rest = index; const std::size_t side : image.shape) {
                source = source * side + rest % side;
                rest /= side;
            }
        }
        image.values[index] = nifti ? stored.at(source) * nifti->slope + nifti->intercept : stored.at(source);
    }
    return image;
}

} // namespace volute
