#include "core/io/ismrmrd_header.hpp"

#include "core/base/text.hpp"
#include "core/scan/matrix_inference.hpp"

#include <pugixml.hpp>

#include <algorithm>

namespace volute {
namespace {

/// The nth child with this name, under any namespace prefix.
pugi::xml_node child(pugi::xml_node parent, std::string_view name, std::size_t nth = 0) {
    for (const pugi::xml_node node : parent.children()) {
        const std::string_view full = node.name();
        if (full.substr(full.find(':') + 1) == name && nth-- == 0) {
            return node;
        }
    }
    return {};
}

Point triple(pugi::xml_node node) {
    const auto number = [&](const char* name) { return parseReal(child(node, name).child_value()).value_or(0); };
    return {number("x"), number("y"), number("z")};
}

StatedSpace readSpace(pugi::xml_node encoding, const std::string& name, std::vector<std::string>& oddities) {
    // No scanner encodes a field of view under 2 mm, and none in metres reaches 2.
    constexpr double smallestFovMm = 2;
    StatedSpace space;
    const pugi::xml_node node = child(encoding, name);
    if (node.empty()) {
        oddities.push_back("it has no " + name);
        return space;
    }
    Point sizes = triple(child(node, "matrixSize"));
    sizes[2] = sizes[2] == 0 ? 1 : sizes[2];
    if (std::ranges::all_of(
            sizes, [](double size) { return size >= 1 && size <= largestMatrixSide && size == std::floor(size); })) {
        space.matrix = {static_cast<std::size_t>(sizes[0]), static_cast<std::size_t>(sizes[1]),
                        static_cast<std::size_t>(sizes[2])};
    } else {
        oddities.push_back("the matrix of " + name + " is not valid");
    }
    Point fov = triple(child(node, "fieldOfView_mm"));
    if (fov[0] <= 0 || fov[1] <= 0 || fov[2] < 0) {
        oddities.push_back("the field of view of " + name + " is not valid");
        return space;
    }
    if (std::max(fov[0], fov[1]) < smallestFovMm) {
        oddities.push_back(text("the field of view of ", name, " (", fov[0], ") is taken to be in metres"));
        // The thickness of a slice is then as likely a placeholder as a length.
        fov = {1000 * fov[0], 1000 * fov[1], sizes[2] > 1 ? 1000 * fov[2] : 0};
    }
    space.fovMm = fov;
    return space;
}

} // namespace

IsmrmrdEncoding parseIsmrmrdHeader(const std::string& xml, std::size_t encodingIndex, Findings& findings) {
    IsmrmrdEncoding result;
    std::vector<std::string> oddities;
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size());
    const pugi::xml_node root = child(document, "ismrmrdHeader");
    const pugi::xml_node encoding = child(root, "encoding", encodingIndex);
    if (xml.empty()) {
        oddities.emplace_back("it is missing");
    } else if (!parsed) {
        oddities.push_back(
            text("it is not valid XML (", parsed.description(), " at byte ", parsed.offset, ") and is ignored"));
    } else if (encoding.empty()) {
        oddities.push_back(text("it does not describe encoding ", encodingIndex));
    } else {
        result.encoded = readSpace(encoding, "encodedSpace", oddities);
        result.intended = readSpace(encoding, "reconSpace", oddities);
        result.statesOneSlice =
            parseCount(child(child(child(encoding, "encodingLimits"), "slice"), "maximum").child_value()) == 0;

        constexpr std::array<std::string_view, 6> kinds{"cartesian", "epi", "radial", "goldenangle", "spiral", "other"};
        if (const std::string_view kind = trim(child(encoding, "trajectory").child_value());
            std::ranges::count(kinds, kind) == 0) {
            oddities.push_back(text("the trajectory type '", kind.substr(0, 40), "' is not in the standard"));
        }
        // Converters write the library's minor version here, which is 8 to 15 in the releases that are in use.
        constexpr std::size_t oldestFamiliar = 8;
        if (const auto version = parseCount(child(root, "version").child_value());
            version && *version > 1 && *version < oldestFamiliar) {
            oddities.push_back(text("its version ", *version, " is unfamiliar"));
        }
    }
    if (!oddities.empty()) {
        findings.warn(
            "odd-header", "The ISMRMRD header is unusual: " + join(oddities, "; ") + ".",
            "Check the matrix and field of view; --encoded-matrix, --encoded-fov, --matrix and --fov override them.",
            oddities.size());
    }
    return result;
}

} // namespace volute
