#include "core/base/version.hpp"
#include "core/io/hdf5/hdf5_writer.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_header.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_record.hpp"

namespace volute {
namespace {

using hdf5::Handle;

ISMRMRD::ISMRMRD_ImageHeader headOf(const Image& image, std::size_t index, const Point& fovMm) {
    using namespace ISMRMRD;
    const auto narrow = [](std::size_t value) { return static_cast<std::uint16_t>(value); };
    ISMRMRD_ImageHeader head{};
    head.version = 1;
    head.channels = 1;
    head.data_type = image.part == ImagePart::ComplexValue ? ISMRMRD_CXFLOAT : ISMRMRD_FLOAT;
    head.image_type = image.part == ImagePart::Phase ? ISMRMRD_IMTYPE_PHASE : ISMRMRD_IMTYPE_MAGNITUDE;
    if (image.part == ImagePart::ComplexValue) {
        head.image_type = ISMRMRD_IMTYPE_COMPLEX;
    }
    head.image_type = image.isMap() ? std::uint16_t{ISMRMRD_IMTYPE_REAL} : head.image_type;
    head.image_index = narrow(index + 1);
    head.slice = narrow(image.axes.along(AxisKind::Slice, index));
    head.contrast = narrow(image.axes.along(AxisKind::Echo, index));
    const Axes axes = image.axes.expanded();
    head.phase = narrow(axes.along(AxisKind::Heart, index));
    head.set = narrow(axes.along(AxisKind::Breathing, index));
    head.repetition = narrow(axes.along(AxisKind::Frame, index));
    // Directions of zero say that there is no geometry.
    const Pose pose = image.geometry.poses.empty() ? Pose{} : image.geometry.poses[head.slice];
    for (std::size_t axis = 0; axis < 3; ++axis) {
        head.matrix_size[axis] = narrow(image.matrix[axis]);
        head.field_of_view[axis] = static_cast<float>(fovMm[axis]);
    }
    storePose(pose, head);
    return head;
}

Handle complexType() {
    Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Complex)));
    H5Tinsert(type, "real", 0, H5T_NATIVE_FLOAT);
    H5Tinsert(type, "imag", sizeof(float), H5T_NATIVE_FLOAT);
    return type;
}

} // namespace

void writeIsmrmrdImages(const std::string& path, const Image& image, Outputs& outputs) {
    if (std::max(std::ranges::max(image.matrix), image.volumes()) > 65535) {
        throw refusal(path + ": ISMRMRD holds at most 65535 images, and as many values along an axis",
                      "Write .npy or .cfl.");
    }
    requireMemory(3.0 * static_cast<double>(image.values.size()) * sizeof(Complex), path + ": writing it",
                  "Write .nii or .npy.");
    Point fovMm = image.geometry.voxelMm.value_or(Point{});
    for (std::size_t axis = 0; axis < 3; ++axis) {
        fovMm[axis] *= static_cast<double>(image.matrix[axis]);
    }
    std::vector<ISMRMRD::ISMRMRD_ImageHeader> heads;
    const std::string attributes = ismrmrdMetaXml(
        {{"VoluteVersion", version}, {"VoluteRecipe", image.recipe}, {"ImageComment", std::string(researchNotice)}});
    for (std::size_t index = 0; index < image.volumes(); ++index) {
        heads.push_back(headOf(image, index, fovMm));
        heads.back().attribute_string_len = static_cast<std::uint32_t>(attributes.size());
    }

    hdf5::MemoryFile memory;
    memory.addTexts("dataset/xml", ismrmrdHeaderXml({image.matrix, fovMm}, "other", image.matrix[1], 1, image.study),
                    1);
    memory.addTexts("dataset/image_0/attributes", attributes, heads.size());
    memory.addArray("dataset/image_0/header", ismrmrdImageHeadType(), {heads.size()}, heads.data());
    const std::vector<hsize_t> shape{heads.size(), 1, image.matrix[2], image.matrix[1], image.matrix[0]};
    if (image.part == ImagePart::ComplexValue) {
        memory.addArray("dataset/image_0/data", complexType(), shape, image.values.data());
    } else {
        memory.addArray("dataset/image_0/data", H5T_NATIVE_FLOAT, shape, image.realValues(image.values).data());
    }
    outputs.file(path).write(memory.bytes());
}

} // namespace volute
