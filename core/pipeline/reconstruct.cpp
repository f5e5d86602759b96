#include "core/pipeline/reconstruct.hpp"

#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/pipeline/recipe_file.hpp"
#include "core/pipeline/weighting.hpp"
#include "core/recon/gridding.hpp"

namespace volute {
namespace {

/// Shows the progress of one of several images as progress of them all.
class PartObserver final : public Observer {
public:
    PartObserver(Observer& whole, std::size_t part, std::size_t parts) : whole_(whole), part_(part), parts_(parts) {}

    void progress(std::string_view stage, double fraction) override {
        whole_.progress(parts_ > 1 ? "method" : stage,
                        parts_ > 1 ? static_cast<double>(part_) / static_cast<double>(parts_) : fraction);
    }
    [[nodiscard]] bool stopRequested() const override { return whole_.stopRequested(); }

private:
    Observer& whole_;
    std::size_t part_;
    std::size_t parts_;
};

void requireRoom(const PreparedScan& prepared, std::size_t largestImage, const NufftShape& shape,
                 const Backend& backend) {
    const auto voxels = static_cast<double>(volumeOf(shape.matrix));
    const double images = voxels * static_cast<double>((prepared.groups.count() + 3) * sizeof(Complex));
    const double samples = static_cast<double>(largestImage) * (sizeof(Point) + 2 * sizeof(std::size_t));
    requireMemory(images + samples + Nufft::bytesNeeded(backend, largestImage, shape),
                  text("a ", describe(shape.matrix), " image from ", counted(shape.coils, "coil")),
                  "Use a smaller --matrix.");
}

void gridImage(const PreparedScan& prepared, const WeightedSamples& weighted, const NufftShape& shape, Backend& backend,
               Observer& observer, std::span<Complex> image) {
    observer.step("method", 0, 1);
    const ScreenedSamples& samples = prepared.samples;
    const std::size_t perCoil = samples.values.size() / samples.coils;
    const double scaleIn = std::ldexp(1.0, -samples.exponent);
    const auto block = [&](std::size_t firstCoil, std::size_t lanes) {
        Array<Complex> packed(weighted.indices.size() * lanes);
        backend.hostThreads().runRanges(weighted.indices.size(), [&](std::size_t begin, std::size_t end) {
            for (std::size_t lane = 0; lane < std::min(lanes, samples.coils - firstCoil); ++lane) {
                const Complex* coil = &samples.values[(firstCoil + lane) * perCoil];
                for (std::size_t i = begin; i < end; ++i) {
                    packed[i * lanes + lane] = Complex(std::complex<double>(coil[weighted.indices[i]]) * scaleIn);
                }
            }
        });
        return packed;
    };
    Nufft nufft(backend, weighted.points, shape, observer);
    const Buffer<Complex> combined = gridCoils(backend, nufft, shape, weighted.weights, block,
                                               [&](double done) { observer.progress("method", done); });
    const double scaleOut = prepared.space.gain / scaleIn;
    const ValueScan found = backend.scan(combined);
    if (!found.allFinite()) {
        throw failure(text("gridding gave ", counted(found.nans + found.infinities, "non-finite voxel"),
                           ", the first at index ", found.firstBad),
                      "Check any supplied weights, and the device with `volute selftest`.");
    }
    // The magnitude must fit too.
    if (found.largest * scaleOut * std::numbers::sqrt2 > std::numeric_limits<float>::max()) {
        throw failure("the image has values beyond the range of single precision",
                      "Scale the samples down, or use a --density other than none.");
    }
    std::ranges::transform(backend.download(combined), image.begin(),
                           [&](Complex value) { return Complex(std::complex<double>(value) * scaleOut); });
}

void requirePhase(ImagePart part, std::size_t coils) {
    if (coils > 1 && part == ImagePart::Phase) {
        throw refusal(text("gridding combines the ", coils, " coils by their root sum of squares, which has no phase"),
                      "Leave --values phase out, or reconstruct one coil.");
    }
}

/// With the echo times of the image's echoes.
Study studyOf(const Scan& scan, bool anonymise) {
    Study study = anonymise ? scan.study.anonymised() : scan.study;
    std::map<std::uint64_t, std::string> times;
    for (const Readout& readout : scan.readouts) {
        times.emplace(readout.echo,
                      readout.echo < study.technique.echoMs.size() ? study.technique.echoMs[readout.echo] : "");
    }
    study.technique.echoMs.clear();
    for (const auto& entry : times) {
        study.technique.echoMs.push_back(entry.second);
    }
    return study;
}

} // namespace

Reconstruction reconstruct(Scan scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer) {
    report.device = backend.info();
    PreparedScan prepared = prepare(scan, recipe, report, observer);
    report.recipe.device = parseChoice<Device>(backend.info().backend);
    const ImageGroups& groups = prepared.groups;
    const NufftShape shape{prepared.space.matrix, prepared.samples.coils, recipe.tolerance};

    requirePhase(recipe.part, shape.coils);

    // Counters that are unrelated can multiply to far more images than there are readouts.
    requireMemory(static_cast<double>(groups.count()) * static_cast<double>(volumeOf(shape.matrix)) * sizeof(Complex),
                  text("holding ", counted(groups.count(), "image"), " of ", describe(shape.matrix)),
                  "Use a smaller --matrix.");
    std::vector<std::vector<std::size_t>> readoutsOf(groups.count());
    std::vector<std::size_t> samplesOf(groups.count());
    for (std::size_t readout = 0; readout < scan.readouts.size(); ++readout) {
        readoutsOf[groups.imageOf[readout]].push_back(readout);
        samplesOf[groups.imageOf[readout]] += scan.readouts[readout].samples;
    }
    requireRoom(prepared, std::ranges::max(samplesOf), shape, backend);

    const std::size_t voxels = volumeOf(shape.matrix);
    Image image{shape.matrix,  groups.slices,     groups.echoes,
                groups.frames, prepared.geometry, Array<Complex>(voxels * groups.count())};
    std::vector<DensityMethod> methods;
    std::vector<std::size_t> empty;
    for (std::size_t index = 0; index < groups.count(); ++index) {
        PartObserver part(observer, index, groups.count());
        part.step("density", 0, 1);
        std::optional<WeightedSamples> weighted;
        report.runStage("density", [&](Findings& findings) {
            weighted = weighSamples(scan, prepared, readoutsOf[index], recipe, backend, findings, part);
        });
        if (!weighted) {
            empty.push_back(index);
            continue;
        }
        if (std::ranges::count(methods, weighted->method) == 0) {
            methods.push_back(weighted->method);
        }
        report.runStage("method", [&](Findings& /*findings*/) {
            gridImage(prepared, *weighted, shape, backend, part,
                      std::span(image.values).subspan(index * voxels, voxels));
        });
    }
    if (methods.empty()) {
        throw refusal("no sample is left after those out of range or not finite",
                      "Check --traj-units and --encoded-matrix.");
    }
    if (shape.coils > 1 && recipe.part == ImagePart::ComplexValue) {
        report.runStage("method", [](Findings& findings) {
            findings.note("no-phase", "The coils' root sum of squares is real, so the complex image has a phase of 0.");
        });
    }
    if (!empty.empty()) {
        report.runStage("method", [&](Findings& findings) {
            findings.warn("empty-image",
                          text(empty.size(), " of ", groups.count(),
                               " images have no usable sample and are left zero; the first is slice ",
                               empty[0] % groups.slices, ", echo ", empty[0] / groups.slices % groups.echoes,
                               ", frame ", empty[0] / groups.slices / groups.echoes, "."),
                          "Check whether the scan was stopped early.", empty.size());
        });
    }

    std::vector<std::string> names(methods.size());
    std::ranges::transform(methods, names.begin(), [&](DensityMethod method) {
        return method == DensityMethod::Auto ? prepared.weightsName : nameOf(method);
    });
    if (report.image) {
        report.image->density = join(names, ", ");
    }
    report.recipe.density = methods.size() == 1 ? methods.front() : recipe.density;
    image.part = recipe.part;
    image.study = studyOf(scan, recipe.anonymise);
    image.anonymised = recipe.anonymise;
    image.recipe = embeddedRecipe(report.recipe);
    return {std::move(image), std::move(prepared.trajectory)};
}

Error currentError(const std::string& input) {
    const auto about = [&](const Error& error) { return input.empty() ? error : error.about(input); };
    try {
        throw;
    } catch (const Cancelled&) {
        throw;
    } catch (const Error& error) {
        return about(error);
    } catch (const std::bad_alloc&) {
        return about(failure("ran out of memory", "Use a smaller --matrix, or close other programs."));
    } catch (const std::exception& error) {
        return about(failure(text("unexpected failure: ", error.what()),
                             "Please report this, with the command and the input's `volute info`."));
    }
}

} // namespace volute
