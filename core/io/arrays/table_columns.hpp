#pragma once

#include <string>
#include <vector>

namespace volute {

/// Which columns of a table matter, by their places.
struct TableColumns {
    /// kx, ky, and kz or else weights, if the titles name them. Otherwise all that the titles do not rule out.
    std::vector<std::size_t> values;
    /// The one that holds weights beside a kz; or none.
    std::vector<std::size_t> weights;
    bool byName = false;
    /// The others, as a message names them.
    std::vector<std::string> leftOut;
};

/// From the lines above a table of `count` columns. Refuses titles that give two columns one meaning.
TableColumns chooseColumns(const std::vector<std::string>& titleLines, std::size_t count, const std::string& path);

} // namespace volute
