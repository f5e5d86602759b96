#pragma once

#include <array>
#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

// The installed interface of Volute. It only ever gains members.
#pragma GCC visibility push(default)
namespace volute::api {

const char* version();

/// As in a recipe: {{"method", "wavelet"}, {"matrix", "256x256"}}. Paths count from the working folder.
using Options = std::map<std::string, std::string>;

/// Gets a stage's name and the fraction of it that is done, on the calling thread. Return false to cancel.
using Progress = std::function<bool(std::string_view stage, double fraction)>;

/// All that these functions throw, unless a Progress throws something else.
class Error : public std::runtime_error {
public:
    enum class Kind : unsigned char { Refused, Failed, Cancelled };

    Error(Kind kind, const std::string& cause, const std::string& remedy)
        : std::runtime_error(cause), kind_(kind), remedy_(remedy) {}

    [[nodiscard]] Kind kind() const { return kind_; }
    [[nodiscard]] std::string remedy() const { return remedy_.what(); }

private:
    Kind kind_;
    std::runtime_error remedy_;
};

struct Internals;

/// An array of the caller's, with its last axis fastest. Nothing is copied.
class ArrayView {
public:
    ArrayView(std::span<const std::complex<float>> values, std::vector<std::size_t> shape);
    ArrayView(std::span<const std::complex<double>> values, std::vector<std::size_t> shape);
    ArrayView(std::span<const float> values, std::vector<std::size_t> shape);
    ArrayView(std::span<const double> values, std::vector<std::size_t> shape);

private:
    friend struct Internals;
    std::span<const std::byte> bytes_;
    std::vector<std::size_t> shape_;
    const char* type_;
};

/// For options that take an array: {{"traj", k}, {"maps", maps}}.
using Arrays = std::map<std::string, ArrayView>;

/// A reconstructed scan. Every value is finite, and copies share them.
class Image {
public:
    /// The sizes along x, y, z, slice, echo and frame.
    [[nodiscard]] std::array<std::size_t, 6> shape() const;
    /// With x fastest.
    [[nodiscard]] std::span<const std::complex<float>> values() const;
    /// Each as "code: message".
    [[nodiscard]] std::vector<std::string> warnings() const;
    /// What `volute recon --report` writes.
    [[nodiscard]] std::string reportJson() const;
    /// In the format that the name ends in; whole or not at all, and never over an input.
    void save(const std::string& path, bool overwrite = false) const;

private:
    struct State;
    friend struct Internals;
    explicit Image(std::shared_ptr<const State> state) : state_(std::move(state)) {}

    std::shared_ptr<const State> state_;
};

/// Gives the same bits as `volute recon`.
Image reconstruct(const std::string& input, const Options& options = {}, const Progress& progress = {});

/// Gives the same bits as `volute recon` on these arrays as .npy files.
Image reconstructArrays(const ArrayView& kspace, const Arrays& arrays, const Options& options = {},
                        const Progress& progress = {});

/// y[j] = V^(-1/2) · Σ_n x[n] · exp(-i k[j]·(n - c)), with c = floor(N/2) and V voxels. One thread may use it at a
/// time.
class Nufft {
public:
    using Values = std::vector<std::complex<float>>;

    /// k is in radians per pixel. In 2D, the matrix ends in 1 and each k's third part is ignored. The options that
    /// count are tolerance, device and threads.
    Nufft(std::span<const std::array<double, 3>> k, const std::array<std::size_t, 3>& matrix, std::size_t coils = 1,
          const Options& options = {});
    ~Nufft();
    Nufft(Nufft&& other) noexcept;
    Nufft& operator=(Nufft&& other) noexcept;

    /// From images as [coil][z][y][x] to samples as [coil][sample].
    Values forward(std::span<const std::complex<float>> images);
    Values adjoint(std::span<const std::complex<float>> samples);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace volute::api
#pragma GCC visibility pop
