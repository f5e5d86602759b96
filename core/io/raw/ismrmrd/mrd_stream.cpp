// The stream of MRD version 1: messages of a 16-bit id and a body. No length is sent, so none can be passed over
// unread.
#include "core/base/footprint.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/ismrmrd/mrd_scan.hpp"

namespace volute {
namespace {

enum Message : std::uint16_t {
    ConfigName = 1,
    ConfigText = 2,
    XmlHeader = 3,
    Close = 4,
    Text = 5,
    AcquisitionMessage = 1008,
    ImageMessage = 1022,
    WaveformMessage = 1026,
    ArrayMessage = 1030
};

constexpr std::size_t configNameBytes = 1024;
constexpr std::size_t waveformHeadBytes = 40;

class MessageWalk {
public:
    explicit MessageWalk(const InputFile& file) : file_(file) {}

    /// Returns false after the last one.
    bool readNext() {
        const std::size_t start = offset;
        const auto id = take<std::uint16_t>();
        switch (id) {
        case ConfigName:
            skip(configNameBytes);
            break;
        case ConfigText:
        case Text:
            skip(take<std::uint32_t>());
            break;
        case XmlHeader:
            readHeader();
            break;
        case AcquisitionMessage:
            readAcquisition();
            break;
        case ImageMessage:
            skipImage();
            break;
        case WaveformMessage:
            waveforms.push_back(offset);
            skip(waveformHeadBytes + bytesOf(sizeof(std::uint32_t), peek<std::uint16_t>(28), peek<std::uint16_t>(30)));
            break;
        case ArrayMessage:
            skipArray();
            break;
        case Close:
            isClosed = true;
            break;
        default:
            throw file_.damaged(text("the MRD stream has a message of the unknown kind {} at byte {}, after {}", id,
                                     start, counted(places.size(), "acquisition")));
        }
        return !isClosed && offset < file_.size();
    }

    std::size_t offset = 0;
    bool isClosed = false;
    std::size_t images = 0;
    MrdContents contents;
    std::vector<StreamPlace> places;
    std::vector<std::size_t> waveforms;

private:
    void requireMore(double bytes) const {
        if (bytes > static_cast<double>(file_.size() - offset)) {
            throw file_.damaged(text("the MRD stream is truncated: it stops in the middle of a message, after {}",
                                     counted(places.size(), "acquisition")));
        }
    }
    void skip(double bytes) {
        requireMore(bytes);
        offset += static_cast<std::size_t>(bytes);
    }
    template <class T> [[nodiscard]] T peek(std::size_t ahead) const {
        requireMore(static_cast<double>(ahead + sizeof(T)));
        return file_.valueAt<T>(offset + ahead);
    }
    template <class T> T take() {
        const T value = peek<T>(0);
        offset += sizeof(T);
        return value;
    }

    void readHeader() {
        const auto bytes = take<std::uint32_t>();
        limits::require(bytes, limits::scanHeaderBytes, file_.path(), "bytes of header");
        if (!places.empty()) {
            throw refusal(file_.path() +
                              ": the MRD stream has a header after its acquisitions, so it holds more than one scan",
                          "Write each scan to a stream of its own.");
        }
        const std::string xml = file_.readText(offset, bytes);
        contents.xml = xml.substr(0, xml.find('\0'));
        skip(bytes);
    }

    void readAcquisition() {
        limits::require(static_cast<double>(places.size() + 1), limits::readouts, file_.path(), "readouts or more");
        const auto head = take<ISMRMRD::ISMRMRD_AcquisitionHeader>();
        const std::size_t trajectory = offset;
        skip(bytesOf(sizeof(float), head.number_of_samples, head.trajectory_dimensions));
        const std::size_t samples = offset;
        skip(bytesOf(sizeof(Complex), head.number_of_samples, head.active_channels));
        places.push_back({trajectory, samples});
        contents.records.push_back(recordFrom(head));
    }

    [[nodiscard]] double valueBytes(std::uint16_t type) const {
        constexpr std::array<double, 8> sizes{2, 2, 4, 4, 4, 8, 8, 16};
        if (type < 1 || type > sizes.size()) {
            throw file_.damaged(
                text("the MRD stream has an image or array of the unknown type {}, before byte {}", type, offset));
        }
        return sizes.at(type - 1);
    }

    void skipImage() {
        const auto head = take<ISMRMRD::ISMRMRD_ImageHeader>();
        skip(static_cast<double>(take<std::uint64_t>()));
        skip(bytesOf(valueBytes(head.data_type), head.matrix_size[0], head.matrix_size[1], head.matrix_size[2],
                     head.channels));
        ++images;
    }

    void skipArray() {
        const auto [type, version, rank] = take<std::array<std::uint16_t, 3>>();
        double bytes = valueBytes(type);
        for (std::size_t axis = 0; axis < rank; ++axis) {
            bytes = std::min(1e30, bytes * static_cast<double>(take<std::uint64_t>()));
        }
        skip(bytes);
    }

    const InputFile& file_;
};

std::vector<Waveform> waveformsAt(const std::string& path, const std::vector<std::size_t>& offsets) {
    const InputFile file(path);
    return mapped<std::vector<Waveform>>(offsets, [&](std::size_t at) {
        const std::size_t channels = file.valueAt<std::uint16_t>(at + 30);
        Waveform waveform{file.valueAt<std::uint16_t>(at + 36), file.valueAt<std::uint32_t>(at + 24),
                          file.valueAt<float>(at + 32), channels,
                          std::vector<std::uint32_t>(channels * file.valueAt<std::uint16_t>(at + 28))};
        file.read(at + waveformHeadBytes, std::as_writable_bytes(std::span(waveform.values)));
        return waveform;
    });
}

/// A stream has no signature, but begins with a configuration or a header, after which another message follows.
bool looksLikeStream(const ArrayName& name) {
    const InputFile file(name.path);
    const std::uint16_t id = file.size() >= 8 ? file.valueAt<std::uint16_t>(0) : 0;
    if (id < ConfigName || id > XmlHeader) {
        return false;
    }
    const std::size_t next = id == ConfigName ? 2 + configNameBytes : 6 + std::size_t{file.valueAt<std::uint32_t>(2)};
    if (next + 2 > file.size()) {
        return id == XmlHeader && file.readText(6, 1) == "<";
    }
    return std::ranges::count(std::array{ConfigText, XmlHeader, Close, Text, AcquisitionMessage, ImageMessage,
                                         WaveformMessage, ArrayMessage},
                              file.valueAt<std::uint16_t>(next)) > 0 &&
           (id != XmlHeader || next > 6);
}

Scan openStream(const ArrayName& input, const ScanRequest& request, Findings& findings, Observer& observer) {
    const InputFile file(input.path);
    MessageWalk walk(file);
    while (walk.readNext()) {
        observer.step("read", walk.offset, file.size());
    }
    if (walk.places.empty()) {
        throw refusal(text("{}: is an MRD stream with {} and no k-space", input.path, counted(walk.images, "image")),
                      "Open the stream of raw data.");
    }
    if (!walk.isClosed) {
        findings.warn("scan-incomplete",
                      text("The stream stops after {}, without the message that closes one: the scan was aborted, or "
                           "its copy is incomplete.",
                           counted(walk.places.size(), "acquisition")),
                      "If it ran to its end, copy or convert it again, and let the writer close its stream.");
    }
    noteBytesAfterStream(file.size() - walk.offset, findings);
    readFromStream(input.path, walk.places, false, walk.contents);
    Scan scan{.name = input.path, .format = "MRD stream"};
    fillMrdScan(std::move(walk.contents), request, scan, findings, observer);
    scan.readWaveforms = std::bind_front(waveformsAt, input.path, std::move(walk.waveforms));
    return scan;
}

} // namespace

const FileFormat mrdStreamFormat{
    .label = "MRD stream", .endings = "stream bin", .recognises = looksLikeStream, .openRecords = openStream};

} // namespace volute
