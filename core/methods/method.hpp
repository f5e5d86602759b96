#pragma once

#include "core/base/finding.hpp"
#include "core/calibration/data_scale.hpp"
#include "core/data/axes.hpp"
#include "core/solvers/problem.hpp"

#include <map>

namespace volute {

namespace network {
struct Model;
}

/// For a method that takes the option `model`.
struct NetworkSettings {
    const network::Model* model = nullptr;
    /// Nothing to find the support from the image; empty for all voxels.
    std::optional<std::span<const std::uint8_t>> support;
    /// From the unknowns to the scan's own values.
    double unit = 1;
    /// The share of the network's change that is kept. Nothing to let held-out samples decide.
    std::optional<double> strength;
    bool wantsUnconfirmed = false;
    /// The samples of the task's model, and the same model for others. `uses` is as Method::operatorUses.
    const Measurement* measurement = nullptr;
    std::function<std::unique_ptr<ScanOperator>(const Measurement&, std::size_t uses)> encode;
};

/// What penalties act on, beside the axes of time.
inline constexpr std::array spacePenalties{"space", "wavelet", "low-rank"};

/// Multiples of lambda, by the names of those and of the kinds of time. What is not named has 0.
using PenaltyWeights = std::map<std::string, double>;

struct Priors {
    /// The user's, which go before the method's own.
    PenaltyWeights weights;
    /// Over the frames of a solve.
    std::vector<TimeAxis> times;
};

/// One solve: of one image, of all those that the method couples, or of the coefficients of their basis.
struct Task {
    LinearOperator& model;
    const BackProjection& data;
    const DataScale& scale;
    /// As the user sees it, free of the data's units.
    double lambda;
    std::size_t iterations;
    IterationHook hook;
    const Observer& observer;
    NetworkSettings network;
    Priors priors;

    [[nodiscard]] Backend& backend() const { return model.backend(); }
    /// The lambda of a norm, in the data's units.
    [[nodiscard]] double scaledLambda() const { return lambda * scale.scale; }
};

/// Of a layer's first pass, over all planes.
struct LayerStatistics {
    std::string name;
    std::string operation;
    std::size_t sites = 0;
    std::size_t channels = 0;
    ValueScan values;
};

/// How a network fared in one solve.
struct NetworkOutcome {
    /// Of the samples.
    double energy = 0;
    /// As the model's metadata counts them: the noise over the level, and the sampling.
    double noise = 0;
    double coverage = 1;
    double reach = 1;
    /// The mean share of its change that is kept.
    double strength = 1;
    /// Of held-out samples, if there were enough: how much closer it comes to them than `wavelet`, in dB.
    std::optional<double> gainDb;
    /// The most by which it loses in any band or region, in standard errors; and where that is.
    double loss = 0;
    std::string lostIn;
};

struct Solved {
    Solution solution;
    /// If a network ran: 1 for each voxel that it worked on, and its layers.
    Array<std::uint8_t> support;
    std::vector<LayerStatistics> layers;
    std::optional<NetworkOutcome> network;
    /// On request: the part of its change that leaves no trace in the samples above their noise.
    Array<Complex> unconfirmed;
};

/// The images of a slice that are solved together.
enum class Coupling : std::uint8_t {
    None,
    OneAxis, ///< the frames, or the echoes if there is one frame
    BothAxes
};

/// Iterates grow along the Toeplitz form's error unless a penalty holds them. So no solver's transform is looser than
/// this, no default lambda is smaller, and a smaller one rules that form out.
inline constexpr double solverTolerance = 1e-4;

struct Method {
    const char* name;
    /// The options that it takes among those that only some methods do, with spaces between them.
    std::string_view options;
    Coupling couples = Coupling::None;
    std::size_t iterations = 0;
    /// About how often a solve with the defaults applies its model, which decides for or against the Toeplitz form.
    std::size_t operatorUses = iterations;
    /// The defaults are fitted to the best PSNR of simulated radial scans of heads and a spine, over a range of noise
    /// and spoke counts.
    double (*lambda)(const DataScale&) = nullptr;
    /// Null for gridding, which needs no model of the coils.
    Solved (*solve)(const Task&) = nullptr;
    /// Only for a method that plans transforms or holds arrays on the host. The others are counted in a dry run.
    Footprint (*footprint)(const Backend&, const Shape&, const NetworkSettings&) = nullptr;
    /// What a user should know of its images.
    void (*advise)(std::size_t iterations, const network::Model&, std::span<const NetworkOutcome>, Findings&) = nullptr;

    [[nodiscard]] bool iterates() const { return solve != nullptr; }
    /// This share of `lambda`, rounded so that the figure shown is the one used.
    [[nodiscard]] double defaultLambda(const DataScale& scale, double share = 1) const;
    /// A model, if there is one, has its own.
    [[nodiscard]] std::size_t defaultIterations(const network::Model* model) const;
    [[nodiscard]] bool takes(const std::string& option) const;
    /// What a solve holds beside its model and data.
    [[nodiscard]] Footprint bytesNeeded(const Backend& backend, const Shape& series, const NetworkSettings& network,
                                        const Priors& priors = {}) const;
};

// The table of methods, in the order in which users see them. Each is defined in a file of its own.
// clang-format off
#define VOLUTE_METHODS(ENTRY) \
    ENTRY(griddingMethod) \
    ENTRY(senseMethod) \
    ENTRY(waveletMethod) \
    ENTRY(tvMethod) \
    ENTRY(temporalTvMethod) \
    ENTRY(learnedMethod) \
    ENTRY(lowRankMethod) \
    ENTRY(subspaceMethod)
// clang-format on

#define VOLUTE_DECLARE(method) extern const Method method;
#define VOLUTE_ADDRESS(method) &(method),
VOLUTE_METHODS(VOLUTE_DECLARE)
inline constexpr std::array methods{VOLUTE_METHODS(VOLUTE_ADDRESS)};
#undef VOLUTE_DECLARE
#undef VOLUTE_ADDRESS

/// Many sparse frames of one motion look best well before the solver converges.
enum class Stopping : std::uint8_t { Converged, Early };

/// FISTA with the start and the stopping rule that all sparse methods share. `weights` are the method's own.
Solved solveSparse(const Task& task, PenaltyWeights weights, Stopping stopping = Stopping::Converged);

/// Whether a stack may be solved slice by slice with this network, or with none.
bool solvesSlices(const network::Model* model);

} // namespace volute
