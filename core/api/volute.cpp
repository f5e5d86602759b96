#include "volute/volute.hpp"

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/io/file/lent_files.hpp"
#include "core/io/images/export_image.hpp"
#include "core/nufft/host_nufft.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/device.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/wording.hpp"

#include <numeric>

namespace volute::api {
namespace {

/// Carries what the caller's own function threw past the handlers of the core, which stop for Cancelled.
class CallerObserver final : public Observer {
public:
    explicit CallerObserver(const Progress& callback) : callback_(callback) {}

    void progress(std::string_view stage, double fraction) override {
        try {
            if (!callback_ || callback_(stage, fraction)) {
                return;
            }
        } catch (...) {
            thrown = std::current_exception();
        }
        throw Cancelled();
    }

    std::exception_ptr thrown;

private:
    const Progress& callback_;
};

template <class Work> auto withPublicErrors(const std::string& subject, const Work& work) {
    try {
        return work();
    } catch (const Cancelled&) {
        throw Error(Error::Kind::Cancelled, subject + ": cancelled", "");
    } catch (...) {
        const volute::Error error = currentError(subject);
        throw Error(error.kind() == volute::Error::Kind::Refused ? Error::Kind::Refused : Error::Kind::Failed,
                    withFlags(error.what()), withFlags(error.remedy().text));
    }
}

Recipe recipeOf(const Options& options) {
    Recipe recipe;
    for (const auto& [name, value] : options) {
        recipeOption(name).set(recipe, value);
    }
    return recipe;
}

void requireCount(std::size_t given, std::size_t wanted) {
    if (given != wanted) {
        throw refusal(text("the transform takes {} values, not {}", wanted, given), "Pass those of every coil.");
    }
}

} // namespace

const char* version() { return volute::version; }

struct Image::State {
    volute::Image image;
    Report report;
};

std::array<std::size_t, 6> Image::shape() const {
    const volute::Image& image = state_->image;
    return {image.matrix[0],
            image.matrix[1],
            image.matrix[2],
            image.slices(),
            image.axes.sizeOf(AxisKind::Echo),
            image.axes.sizeOf(AxisKind::Frame)};
}

std::span<const Complex> Image::values() const { return state_->image.values; }

std::vector<std::string> Image::warnings() const {
    std::vector<std::string> lines;
    for (const Finding& finding : state_->report.findings.all()) {
        if (finding.severity == Severity::Warning) {
            lines.push_back(text("{}: {}", finding.code, withFlags(finding.message)));
        }
    }
    return lines;
}

std::string Image::reportJson() const {
    return withPublicErrors("", [this] { return volute::reportJson(state_->report); });
}

void Image::save(const std::string& path, bool overwrite) const {
    withPublicErrors(path, [&] {
        requireDistinct(exportedFiles(path, state_->image.bids), state_->report.stamps.absolutePaths());
        exportImage(path, state_->image, overwrite ? Overwrite::Yes : Overwrite::No);
    });
}

ArrayView::ArrayView(std::span<const std::complex<float>> values, std::vector<std::size_t> shape)
    : bytes_(std::as_bytes(values)), shape_(std::move(shape)), type_("<c8") {}
ArrayView::ArrayView(std::span<const std::complex<double>> values, std::vector<std::size_t> shape)
    : bytes_(std::as_bytes(values)), shape_(std::move(shape)), type_("<c16") {}
ArrayView::ArrayView(std::span<const float> values, std::vector<std::size_t> shape)
    : bytes_(std::as_bytes(values)), shape_(std::move(shape)), type_("<f4") {}
ArrayView::ArrayView(std::span<const double> values, std::vector<std::size_t> shape)
    : bytes_(std::as_bytes(values)), shape_(std::move(shape)), type_("<f8") {}

struct Internals {
    static LentFile lent(const std::string& name, const ArrayView& array) {
        const std::size_t count = array.bytes_.size() / parseCount(array.type_ + 2).value_or(1);
        const double stated = std::accumulate(array.shape_.begin(), array.shape_.end(), 1.0,
                                              [](double product, std::size_t size) { return bytesOf(product, size); });
        if (stated != static_cast<double>(count)) {
            throw refusal(text("{} has {}, which is not what the shape {} needs", name, counted(count, "value"),
                               join(array.shape_, "x")),
                          "Give the size of each axis, with the fastest last.");
        }
        return {npyHead(array.type_, array.shape_, false), array.bytes_};
    }

    static Image run(const std::string& input, const ArrayView* kspace, const Arrays& arrays, const Options& options,
                     const Progress& progress) {
        CallerObserver observer(progress);
        try {
            return withPublicErrors(input, [&] {
                Recipe recipe = recipeOf(options);
                std::map<std::string, LentFile> files;
                if (kspace != nullptr) {
                    files[input] = lent("it", *kspace);
                }
                for (const auto& [option, array] : arrays) {
                    if (options.contains(option)) {
                        throw refusal(text("[[{}]] is among both the options and the arrays", option),
                                      "Leave one out.");
                    }
                    const std::string name = setToLentArray(option, recipe);
                    files[name] = lent(name, array);
                }
                const LentFiles loan(std::move(files));
                const auto state = std::make_shared<Image::State>();
                state->image = runJob({input, recipe}, state->report, observer).image;
                return Image(state);
            });
        } catch (const Error&) {
            if (observer.thrown) {
                std::rethrow_exception(observer.thrown);
            }
            throw;
        }
    }
};

Image reconstruct(const std::string& input, const Options& options, const Progress& progress) {
    return Internals::run(input, nullptr, {}, options, progress);
}

Image reconstructArrays(const ArrayView& kspace, const Arrays& arrays, const Options& options,
                        const Progress& progress) {
    return Internals::run(LentFiles::nameFor("kspace"), &kspace, arrays, options, progress);
}

struct Nufft::State {
    State(std::shared_ptr<Backend> chosen, std::span<const Point> k, const NufftShape& shape)
        : backend(std::move(chosen)), nufft(*backend, k, shape), imageValues(shape.coils * volumeOf(shape.matrix)),
          sampleValues(shape.coils * k.size()) {}

    std::shared_ptr<Backend> backend;
    HostNufft nufft;
    std::size_t imageValues;
    std::size_t sampleValues;
};

Nufft::Nufft(std::span<const std::array<double, 3>> k, const Extent& matrix, std::size_t coils,
             const Options& options) {
    withPublicErrors("", [&] {
        Recipe recipe = recipeOf(options);
        recipeOption("matrix").set(recipe, join(matrix, "x")); // for its limits
        if (coils == 0 || coils > limits::coils) {
            throw refusal(text("{} is not a valid number of coils", coils), text("Give 1 to {}.", limits::coils));
        }
        auto points = mapped<Array<Point>>(k, [](const auto& point) { return Point{point}; });
        Findings unseen;
        const NufftShape shape{matrix, coils, recipe.tolerance};
        state_ =
            std::make_unique<State>(makeBackend(recipe, demandOfTransform(shape, k.size()), unseen), points, shape);
    });
}

Nufft::~Nufft() = default;
Nufft::Nufft(Nufft&& other) noexcept = default;
Nufft& Nufft::operator=(Nufft&& other) noexcept = default;

Nufft::Values Nufft::forward(std::span<const Complex> images) {
    return withPublicErrors("", [&] {
        requireCount(images.size(), state_->imageValues);
        const Array<Complex> samples = state_->nufft.forward(images);
        return Values(samples.begin(), samples.end());
    });
}

Nufft::Values Nufft::adjoint(std::span<const Complex> samples) {
    return withPublicErrors("", [&] {
        requireCount(samples.size(), state_->sampleValues);
        const Array<Complex> images = state_->nufft.adjoint(samples);
        return Values(images.begin(), images.end());
    });
}

} // namespace volute::api
