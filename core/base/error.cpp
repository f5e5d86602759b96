#include "core/base/error.hpp"

#include "core/base/text.hpp"

namespace volute {

Error currentError(const std::string& input) {
    const auto about = [&](const Error& error) { return input.empty() ? error : error.about(input); };
    try {
        throw;
    } catch (const Cancelled&) {
        throw;
    } catch (const Error& error) {
        return about(error);
    } catch (const std::bad_alloc&) {
        return about(failure("ran out of memory", "Use a smaller [[matrix]], or close other programs."));
    } catch (const std::exception& error) {
        return about(failure(text("unexpected failure: {}", error.what()),
                             "Please report this, with the command and the input's `volute info`."));
    }
}

} // namespace volute
