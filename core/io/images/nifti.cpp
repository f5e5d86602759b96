#include "core/io/images/image_formats.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"

#include <nifti2_io.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

namespace volute {
namespace {

/// The four bytes that announce extensions, and one that holds a comment, padded to a multiple of 16.
std::string extensionFor(const std::string& comment) {
    const std::array<std::int32_t, 3> lead{1, static_cast<std::int32_t>(divideUp(8 + comment.size() + 1, 16) * 16),
                                           NIFTI_ECODE_COMMENT};
    std::string bytes = std::string(reinterpret_cast<const char*>(lead.data()), sizeof lead) + comment;
    bytes.resize(4 + static_cast<std::size_t>(lead[1]));
    return bytes;
}

void setOrientation(nifti_1_header& header, const Affine& lps) {
    nifti_dmat44 ras{};
    const std::array<float*, 3> rows{header.srow_x, header.srow_y, header.srow_z};
    for (std::size_t row = 0; row < 3; ++row) {
        for (std::size_t column = 0; column < 4; ++column) {
            ras.m[row][column] = (row < 2 ? -1 : 1) * (column < 3 ? lps.steps[column][row] : lps.origin[row]);
            rows[row][column] = static_cast<float>(ras.m[row][column]);
        }
    }
    ras.m[3][3] = 1;
    std::array<double, 10> q{};
    const std::array fields{&header.quatern_b, &header.quatern_c, &header.quatern_d, &header.qoffset_x,
                            &header.qoffset_y, &header.qoffset_z, &header.pixdim[1], &header.pixdim[2],
                            &header.pixdim[3], &header.pixdim[0]};
    nifti_dmat44_to_quatern(ras, q.data(), &q[1], &q[2], &q[3], &q[4], &q[5], &q[6], &q[7], &q[8], &q[9]);
    for (std::size_t i = 0; i < q.size(); ++i) {
        *fields[i] = static_cast<float>(q[i]);
    }
    header.sform_code = header.qform_code = NIFTI_XFORM_SCANNER_ANAT;
}

/// The axes in the order of the file. The slices of a 2D image take the place of z.
Axes storedAxes(const Image& image) {
    using enum AxisKind;
    const Axes axes = image.axes.expanded();
    return dimensionsOf(image.matrix) == 3 ? axes.arranged({Heart, Breathing, Frame, Echo})
                                           : axes.arranged({Slice, Heart, Breathing, Frame, Echo});
}

nifti_1_header headerOf(const Image& image, const std::string& path) {
    const bool isVolume = dimensionsOf(image.matrix) == 3;
    std::vector<std::size_t> sizes(image.matrix.begin(),
                                   image.matrix.end() - (!isVolume && image.slices() > 1 ? 1 : 0));
    std::ranges::transform(storedAxes(image), std::back_inserter(sizes), &Axis::size);
    if (std::ranges::max(sizes) > 32767 || sizes.size() > 7) {
        throw refusal(path + ": NIfTI holds at most seven axes, with 32767 values along each", "Write .npy or .cfl.");
    }
    nifti_1_header header{};
    header.sizeof_hdr = sizeof header;
    std::ranges::fill(header.dim, 1);
    std::ranges::fill(header.pixdim, 1);
    header.dim[0] = static_cast<short>(sizes.size());
    std::ranges::transform(sizes, &header.dim[1], [](std::size_t size) { return static_cast<short>(size); });
    header.datatype = image.part == ImagePart::ComplexValue ? NIFTI_TYPE_COMPLEX64 : NIFTI_TYPE_FLOAT32;
    header.bitpix = image.part == ImagePart::ComplexValue ? 64 : 32;
    header.scl_slope = 1;
    text("Volute {}. {}", version, researchNotice).copy(header.descrip, sizeof header.descrip - 1);
    if (image.isMap()) {
        header.intent_code = NIFTI_INTENT_ESTIMATE;
        image.label(sizeof header.intent_name - 1).copy(header.intent_name, sizeof header.intent_name - 1);
    }
    std::string_view("n+1").copy(header.magic, 3);
    if (const auto& voxel = image.geometry.voxelMm) {
        header.xyzt_units = NIFTI_UNITS_MM;
        std::ranges::transform(*voxel, &header.pixdim[1],
                               [](double size) { return size > 0 ? static_cast<float>(size) : 1; });
    }
    if (const auto seconds = image.frameSeconds()) {
        header.xyzt_units |= NIFTI_UNITS_SEC;
        header.pixdim[4] = static_cast<float>(*seconds);
    }
    if (const auto affine = image.geometry.affine(image.matrix)) {
        setOrientation(header, *affine);
    }
    return header;
}

/// Passes bytes to a file, through gzip if asked. libnifti's own writer is not used: it cannot report a failure.
class Sink {
public:
    Sink(OutputFile& file, bool compress) : file_(file), compress_(compress) {
        constexpr int gzipWindowBits = 15 + 16;
        if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, gzipWindowBits, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    ~Sink() { deflateEnd(&stream_); }
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;

    void write(std::span<const std::byte> bytes, int flush = Z_NO_FLUSH) {
        if (!compress_) {
            file_.write(bytes);
            return;
        }
        stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
        stream_.avail_in = static_cast<uInt>(bytes.size());
        std::array<std::byte, 65536> packed{};
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(packed.data());
            stream_.avail_out = packed.size();
            deflate(&stream_, flush);
            file_.write(std::span(packed).first(packed.size() - stream_.avail_out));
        } while (stream_.avail_out == 0);
    }

private:
    OutputFile& file_;
    bool compress_;
    z_stream stream_{};
};

using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile)>;
using NiftiHeader = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

/// Null unless the file is NIfTI-1 or NIfTI-2.
NiftiHeader readHeader(const std::string& path) {
    // zlib reads plain files too. libnifti's own reader goes by the name's ending.
    std::array<char, sizeof(nifti_2_header)> bytes{};
    const GzipFile file(gzopen(path.c_str(), "rb"), gzclose);
    const int size = file ? gzread(file.get(), bytes.data(), bytes.size()) : 0;
    nifti_set_debug_level(0);
    const int kind = size >= int{sizeof(nifti_1_header)} ? nifti_header_version(bytes.data(), bytes.size()) : 0;
    nifti_1_header first{};
    std::memcpy(&first, bytes.data(), sizeof first);
    NiftiHeader image(nullptr, nifti_image_free);
    if (kind > 0) {
        image.reset(kind == 1 ? nifti_convert_n1hdr2nim(first, nullptr)
                              : nifti_convert_n2hdr2nim(std::bit_cast<nifti_2_header>(bytes), nullptr));
    }
    return image;
}

std::optional<NumberType> numberTypeOf(const nifti_image& header) {
    using enum NumberType::Kind;
    const auto bytes = static_cast<std::size_t>(header.nbyper);
    switch (header.datatype) {
    case DT_COMPLEX64:
    case DT_COMPLEX128:
        return NumberType{Float, bytes / 2};
    case DT_FLOAT32:
    case DT_FLOAT64:
        return NumberType{Float, bytes};
    case DT_INT8:
    case DT_INT16:
    case DT_INT32:
    case DT_INT64:
        return NumberType{Signed, bytes};
    case DT_UINT8:
    case DT_UINT16:
    case DT_UINT32:
    case DT_UINT64:
        return NumberType{Unsigned, bytes};
    default:
        return std::nullopt;
    }
}

StoredValues loadValues(const StoredArray& array, NumberType type, z_off_t offset, bool swapped) {
    const std::string& path = array.files.front();
    const InputFile file(path);
    StoredValues values = allocateValues(array, type, file.size());
    const GzipFile stream(gzopen(path.c_str(), "rb"), gzclose);
    if (!stream || gzseek(stream.get(), offset, SEEK_SET) != offset ||
        gzfread(values.bytes.data(), 1, values.bytes.size(), stream.get()) != values.bytes.size()) {
        throw file.damaged("the NIfTI file is truncated");
    }
    if (swapped) {
        values.swapBytes();
    }
    return values;
}

/// From the sform, or else the qform.
Affine affineOf(const nifti_image& image) {
    const nifti_dmat44& ras = image.sform_code > 0 ? image.sto_xyz : image.qto_xyz;
    double toMm = image.xyz_units == NIFTI_UNITS_METER ? 1e3 : 1;
    toMm = image.xyz_units == NIFTI_UNITS_MICRON ? 1e-3 : toMm;
    Affine affine;
    for (std::size_t row = 0; row < 3; ++row) {
        for (std::size_t column = 0; column < 4; ++column) {
            (column < 3 ? affine.steps[column] : affine.origin)[row] = (row < 2 ? -toMm : toMm) * ras.m[row][column];
        }
    }
    return affine;
}

/// Scripts that only want to save an array give it the identity, perhaps with a voxel size and signs.
bool statesPlace(const nifti_image& image) {
    const auto [origin, steps] = affineOf(image);
    const bool placeholder = origin == Point{} && steps[0][1] == 0 && steps[0][2] == 0 && steps[1][2] == 0;
    return (image.sform_code > 0 || image.qform_code > 0) && !placeholder;
}

} // namespace

bool isNifti(const std::string& path) { return readHeader(path) != nullptr; }

std::optional<NiftiArray> openNiftiArray(const std::string& path) {
    const NiftiHeader header = readHeader(path);
    if (!header) {
        return std::nullopt;
    }
    const std::optional<NumberType> type = numberTypeOf(*header);
    if (!type || header->ndim < 1 || header->ndim > 7 ||
        header->iname_offset < static_cast<std::int64_t>(sizeof(nifti_1_header))) {
        throw refusal(path + ": the NIfTI file does not hold plain numbers after its header",
                      "Save it as one .nii or .nii.gz file of float32.");
    }
    StoredArray array{.files = {path}, .isComplex = type->bytes != static_cast<std::size_t>(header->nbyper)};
    std::transform(header->dim + 1, header->dim + 1 + header->ndim, std::back_inserter(array.shape),
                   [](std::int64_t side) { return static_cast<std::size_t>(std::max<std::int64_t>(side, 1)); });
    array.loadingBytes = type->bytes;
    array.load = [array, number = *type, offset = header->iname_offset,
                  swapped = header->byteorder != nifti_short_order()] {
        return loadValues(array, number, offset, swapped);
    };
    NiftiArray nifti =
        header->scl_slope != 0 ? NiftiArray{array, header->scl_slope, header->scl_inter} : NiftiArray{array};
    nifti.affine = statesPlace(*header) ? std::optional(affineOf(*header)) : std::nullopt;
    return nifti;
}

void writeNifti(const std::string& path, const Image& image, Outputs& outputs) {
    nifti_1_header header = headerOf(image, path);
    const std::string extension = extensionFor(image.recipe);
    header.vox_offset = static_cast<float>(sizeof header + extension.size());
    Sink sink(outputs.file(path), lowercase(path).ends_with(".gz"));
    sink.write(std::as_bytes(std::span(&header, 1)));
    sink.write(std::as_bytes(std::span(extension)));

    const Axes axes = image.axes.expanded();
    const Axes stored = storedAxes(image);
    // Planes at a time, unless they are too long for one call of zlib.
    const std::size_t planeValues = image.matrix[0] * image.matrix[1];
    const std::size_t pieceValues = planeValues > std::size_t{1} << 24 ? image.matrix[0] : planeValues;
    for (std::size_t index = 0; index < image.volumes(); ++index) {
        const auto volume = image.volume(axes.volumeFrom(stored, index));
        for (std::size_t first = 0; first < volume.size(); first += pieceValues) {
            const auto piece = volume.subspan(first, pieceValues);
            if (image.part == ImagePart::ComplexValue) {
                sink.write(std::as_bytes(piece));
            } else {
                const Array<float> reals = image.realValues(piece);
                sink.write(std::as_bytes(std::span(reals)));
            }
        }
    }
    sink.write({}, Z_FINISH);
    if (image.bids) {
        outputs.file(sidecarPath(path)).write(bidsSidecar(image));
    }
}

std::optional<Reference> readNiftiReference(const std::string& path) {
    const NiftiHeader image = readHeader(path);
    if (!image) {
        return std::nullopt;
    }
    const auto matrix = limits::matrixFrom({static_cast<double>(image->nx), static_cast<double>(image->ny),
                                            static_cast<double>(image->ndim > 2 ? image->nz : 1)});
    if (!matrix || (image->sform_code <= 0 && image->qform_code <= 0)) {
        throw refusal(path + ": the NIfTI file states no orientation", "Name one that has an sform or a qform.");
    }
    return Reference{affineOf(*image), *matrix};
}

} // namespace volute
