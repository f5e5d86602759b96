#pragma once

#include "core/io/raw/pulseq/playback.hpp"

#include <map>

namespace volute::test {

/// Writes a Pulseq file of hard pulses and trapezoids, and keeps count of where it puts each sample.
class SequenceWriter {
public:
    explicit SequenceWriter(int minor = 5) : minor_(minor) {}

    /// By 90°, in the slice at this height in millimetres.
    void excite(double zMm = 0);
    void refocus();
    void wait(double seconds);
    /// Goes to `first`, and samples every 10 µs. Both are in cycles per metre.
    void read(const Point& first, const Point& step, std::size_t samples);
    /// With the next block.
    void label(const std::string& name, int value);

    /// Signed, with a field of view of 200 mm.
    [[nodiscard]] std::string contents() const;
    [[nodiscard]] std::string md5() const;

    Array<Point> points;
    /// For each sample, the time over which off-resonance has added up.
    Array<double> dephasing;

private:
    void pulse(double amplitudeHertz, double offsetHertz, char use, double gradient);
    /// The gradients rise for 100 µs, stay, and fall for 100 µs.
    void block(const Point& gradient, double flatSeconds, std::size_t rf = 0, std::size_t adc = 0);
    [[nodiscard]] std::string body() const;

    int minor_;
    Point k_;
    double dephased_ = 0;
    std::size_t nextLabel_ = 0;
    std::map<std::string, std::vector<std::string>> rows_;
};

/// Of all its ADC events.
Array<Point> pointsIn(const pulseq::Playback& playback);

} // namespace volute::test
