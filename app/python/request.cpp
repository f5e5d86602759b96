#include "app/python/request.hpp"

#include "core/io/arrays/npy.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace volute::python {
namespace {

LentFile lentFrom(nb::handle array) {
    // A view of its bytes, which holds no values of its own.
    const auto bytes = nb::cast<nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(
        array.attr("reshape")(-1, nb::arg("order") = "A").attr("view")("u1"), false);
    return {npyHead(nb::cast<std::string>(array.attr("dtype").attr("str")),
                    nb::cast<std::vector<std::size_t>>(array.attr("shape")),
                    !nb::cast<bool>(array.attr("flags").attr("c_contiguous"))),
            std::as_bytes(std::span(bytes.data(), bytes.size()))};
}

} // namespace

std::string pathFrom(nb::handle bytes) {
    const auto given = nb::cast<nb::bytes>(bytes);
    return {given.c_str(), given.size()};
}

Request::Request(nb::handle given) : recipeFile_(pathFrom(given.attr("recipe"))), progress_(given.attr("progress")) {
    if (const nb::object source = given.attr("source"); nb::isinstance<nb::bytes>(source)) {
        input_ = pathFrom(source);
    } else {
        input_ = LentFiles::nameFor(nb::cast<std::string>(given.attr("name")));
        arrays_[input_] = lentFrom(source);
    }
    for (const auto [name, value] : nb::cast<nb::dict>(given.attr("options"))) {
        if (nb::isinstance<nb::bytes>(value)) {
            settings_.emplace_back(nb::cast<std::string>(name), pathFrom(value));
        } else {
            arrays_[nb::cast<std::string>(name)] = lentFrom(value);
        }
    }
}

void Request::run(Report& report, const std::function<void(const Recipe&, Observer&)>& work) {
    Caller caller(progress_);
    Recipe recipe;
    std::map<std::string, LentFile> files;
    const auto readOptions = [&] {
        recipe = recipeFile_.empty() ? Recipe() : loadRecipe(recipeFile_);
        for (const auto& [name, value] : settings_) {
            recipeOption(name).set(recipe, value);
        }
        for (const auto& [name, file] : arrays_) {
            files[name == input_ ? name : setToLentArray(name, recipe)] = file;
        }
    };
    caller.run(readOptions);
    report.recipe = recipe;
    const LentFiles loan(std::move(files));
    caller.run([&] { work(recipe, caller); }, input_, report);
}

} // namespace volute::python
