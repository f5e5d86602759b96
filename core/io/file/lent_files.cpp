#include "core/io/file/lent_files.hpp"

#include <utility>

namespace volute {
namespace {

thread_local const LentFiles* innermostLoan = nullptr;

} // namespace

LentFiles::LentFiles(std::map<std::string, LentFile> files)
    : files_(std::move(files)), outer_(std::exchange(innermostLoan, this)) {}

LentFiles::~LentFiles() { innermostLoan = outer_; }

const LentFile* LentFiles::find(const std::string& name) {
    if (innermostLoan == nullptr) {
        return nullptr;
    }
    const auto found = innermostLoan->files_.find(name);
    return found == innermostLoan->files_.end() ? nullptr : &found->second;
}

} // namespace volute
