#pragma once

#include "app/python/caller.hpp"
#include "core/io/file/lent_files.hpp"

namespace volute::python {

/// An input and its options, as volute._options.Request has them. That must outlive this object.
class Request {
public:
    explicit Request(nb::handle given);

    [[nodiscard]] const std::string& input() const { return input_; }
    /// Gives `work` the recipe, while the arrays stand in for files. See Caller::run.
    void run(Report& report, const std::function<void(const Recipe&, Observer&)>& work);

private:
    std::string input_;
    std::string recipeFile_;
    Settings settings_;
    /// By their options, and the input under its name.
    std::map<std::string, LentFile> arrays_;
    nb::object progress_;
};

/// Of Python's bytes.
std::string pathFrom(nb::handle bytes);

/// The header, the readouts, the samples and the trajectory, for volute._scan.
nb::dict readArrays(nb::handle given);
/// Of the last alone.
nb::dict normaliseArray(nb::handle given);

} // namespace volute::python
