// ismrmrd-load FILE COILS writes a 2 GB radial scan if FILE is absent, and times loading it: by Volute, and by a loop
// over libismrmrd's readAcquisition.
#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/selftest/exact_sum.hpp"

#include <ismrmrd/dataset.h>
#include <sys/resource.h>

#include <filesystem>
#include <iostream>

namespace volute {
namespace {

constexpr std::uint16_t samples = 256;
constexpr std::size_t sampleBytes = 2'000'000'000;

void writeScan(const std::string& path, std::uint16_t coils) {
    ISMRMRD::Dataset dataset(path.c_str(), "dataset", true);
    ISMRMRD::Acquisition acquisition(samples, coils, 2);
    std::ranges::copy(selftest::noise(std::size_t{samples} * coils, 1), acquisition.getDataPtr());
    for (std::size_t spoke = 0; spoke < sampleBytes / acquisition.getDataSize(); ++spoke) {
        for (std::uint16_t i = 0; i < samples; ++i) {
            const std::complex<double> k =
                std::polar(1.0, static_cast<double>(spoke) * pi / std::numbers::phi) * (1.0 * i / samples - 0.5);
            acquisition.traj(0, i) = static_cast<float>(k.real());
            acquisition.traj(1, i) = static_cast<float>(k.imag());
        }
        dataset.appendAcquisition(acquisition);
    }
}

/// It keeps nothing, which favours it.
void loadByLibrary(const std::string& path) {
    ISMRMRD::Dataset dataset(path.c_str(), "dataset", false);
    ISMRMRD::Acquisition acquisition;
    for (std::uint32_t index = 0, count = dataset.getNumberOfAcquisitions(); index < count; ++index) {
        dataset.readAcquisition(index, acquisition);
    }
}

void run(const std::string& path, std::uint16_t coils) {
    if (!std::filesystem::exists(path)) {
        writeScan(path, coils);
    }
    double reading = 0;
    double bytes = 0;
    const double checked = bestMilliseconds(2, [&] {
        Report report;
        Observer observer;
        const Recipe recipe{.matrix = Extent{128, 128, 1}};
        Runner runner(report, observer);
        PreparedScan prepared(
            runner.run(Stage::Read, [&](Notes& notes) { return readScan(path, recipe, notes, observer); }));
        const auto host = makeCpuBackend(0);
        layOut(prepared, recipe, host->hostThreads(), runner);
        screenAndCorrect(prepared, recipe, true, *host, runner);
        bytes = bytesOf(prepared.scan.sampleCount(), coils, sizeof(Complex));
        reading = report.stages.front().milliseconds;
    });
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const double library = bestMilliseconds(2, [&] { loadByLibrary(path); });
    std::cout << text("{}: readAcquisition {} ms; Volute reads in {} ms ({}x), and with all checks {} ms ({}x); peak "
                      "resident memory {} times the samples\n",
                      counted(coils, "coil"), library, reading, library / reading, checked, library / checked,
                      1024 * static_cast<double>(usage.ru_maxrss) / bytes);
}

} // namespace
} // namespace volute

int main(int argc, char** argv) {
    try {
        const std::size_t coils = argc == 3 ? volute::parseCount(argv[2]).value_or(0) : 0;
        if (coils == 0 || coils > 1024) {
            throw std::invalid_argument("Usage: ismrmrd-load FILE COILS");
        }
        volute::run(argv[1], static_cast<std::uint16_t>(coils));
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
