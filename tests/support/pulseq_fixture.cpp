#include "tests/support/pulseq_fixture.hpp"

#include "core/base/text.hpp"

#include <QCryptographicHash>

#include <utility>

namespace volute::test {
namespace {

constexpr double rampSeconds = 100e-6;
constexpr double pulseSeconds = 1e-3;
constexpr double sampleSeconds = 10e-6;

/// The id of a row, which is added unless it is there.
std::size_t idOf(std::vector<std::string>& rows, const std::string& row) {
    const auto place = static_cast<std::size_t>(std::ranges::find(rows, row) - rows.begin());
    rows.insert(rows.end(), place == rows.size() ? 1 : 0, row);
    return place + 1;
}

} // namespace

void SequenceWriter::block(const Point& gradient, double flatSeconds, std::size_t rf, std::size_t adc) {
    const long long microseconds = std::llround(1e6 * (flatSeconds + 2 * rampSeconds));
    std::string row =
        text("{} {}", minor_ >= 4 ? microseconds / 10 : idOf(rows_["DELAYS"], text("{}", microseconds)), rf);
    for (const double height : gradient) {
        row += text(" {}",
                    height == 0 ? 0 : idOf(rows_["TRAP"], text("{} 100 {} 100 0", exact(height), microseconds - 200)));
    }
    rows_["BLOCKS"].push_back(text("{} {}{}", row, adc, minor_ >= 3 ? text(" {}", std::exchange(nextLabel_, 0)) : ""));
    k_ = k_ + (flatSeconds + rampSeconds) * gradient;
    dephased_ += flatSeconds + 2 * rampSeconds;
}

void SequenceWriter::pulse(double amplitudeHertz, double offsetHertz, char use, double gradient) {
    const std::string row =
        minor_ >= 5 ? text("{} 1 2 0 500 100 0 0 {} 0 {}", amplitudeHertz, exact(offsetHertz), use)
                    : text("{} 1 2{} 100 {} 0", amplitudeHertz, minor_ == 4 ? " 0" : "", exact(offsetHertz));
    block({0, 0, gradient}, pulseSeconds, idOf(rows_["RF"], row));
}

void SequenceWriter::excite(double zMm) {
    constexpr double gradient = 2e5;
    pulse(250, gradient * zMm / 1000, 'e', gradient);
    k_ = {0, 0, gradient * (pulseSeconds + rampSeconds) / 2};
    dephased_ = pulseSeconds / 2 + rampSeconds;
}

void SequenceWriter::refocus() {
    const double before = dephased_;
    pulse(500, 0, 'r', 0);
    k_ = -k_;
    dephased_ = -before;
}

void SequenceWriter::wait(double seconds) { block({}, seconds - 2 * rampSeconds); }

void SequenceWriter::read(const Point& first, const Point& step, std::size_t samples) {
    constexpr double windingSeconds = 400e-6;
    const Point gradient = (1 / sampleSeconds) * step;
    block((1 / (windingSeconds + rampSeconds)) * (first - (rampSeconds + sampleSeconds) / 2 * gradient - k_),
          windingSeconds);
    for (std::size_t i = 0; i < samples; ++i) {
        points.push_back(first + static_cast<double>(i) * step);
        dephasing.push_back(dephased_ + rampSeconds + (static_cast<double>(i) + 0.5) * sampleSeconds);
    }
    block(gradient, static_cast<double>(samples) * sampleSeconds, 0,
          idOf(rows_["ADC"], text("{} 10000 100 {}", samples, minor_ >= 5 ? "0 0 0 0 0" : "0 0")));
}

void SequenceWriter::label(const std::string& name, int value) {
    nextLabel_ =
        idOf(rows_["EXTENSIONS"], text("1 {} {}", idOf(rows_["LABELSET"], text("{} {}", value, name)), nextLabel_));
}

std::string SequenceWriter::body() const {
    std::string all = text("# Pulseq sequence file\n\n[VERSION]\nmajor 1\nminor {}\nrevision 0\n\n[DEFINITIONS]\n"
                           "FOV 0.2 0.2 0.005\n",
                           minor_);
    all += minor_ >= 4 ? "BlockDurationRaster 1e-05\nGradientRasterTime 1e-05\nRadiofrequencyRasterTime 1e-06\n" : "";
    for (const auto& [section, rows] : rows_) {
        all += section == "LABELSET" ? "\nextension LABELSET 1\n" : text("\n[{}]\n", section);
        for (std::size_t id = 1; id <= rows.size(); ++id) {
            all += text("{} {}\n", id, rows[id - 1]);
        }
    }
    return all +
           "\n[SHAPES]\n\nshape_id 1\nnum_samples 1000\n1\n0\n0\n997\n\nshape_id 2\nnum_samples 1000\n0\n0\n998\n\n";
}

std::string SequenceWriter::md5() const {
    return QCryptographicHash::hash(QByteArray::fromStdString(body()), QCryptographicHash::Md5).toHex().toStdString();
}

std::string SequenceWriter::contents() const { return text("{}\n[SIGNATURE]\nType md5\nHash {}\n", body(), md5()); }

Array<Point> pointsIn(const pulseq::Playback& playback) {
    Array<Point> all;
    for (const pulseq::Event& event : playback.events) {
        const std::size_t samples = playback.adcOf(event).samples;
        all.resize(all.size() + samples);
        playback.pointsOf(event, std::span(all).last(samples));
    }
    return all;
}

} // namespace volute::test
