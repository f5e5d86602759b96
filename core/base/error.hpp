#pragma once

#include "core/base/remedy.hpp"

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace volute {

/// What went wrong and what to do about it.
class Error : public std::runtime_error {
public:
    enum class Kind : std::uint8_t {
        Refused, ///< the input or the options cannot be used (exit 2)
        Failed   ///< the work began and could not finish (exit 1)
    };

    Error(Kind kind, const std::string& cause, Remedy remedy)
        : std::runtime_error(cause), kind_(kind), remedy_(std::make_shared<const Remedy>(std::move(remedy))) {}

    [[nodiscard]] Kind kind() const { return kind_; }
    [[nodiscard]] const Remedy& remedy() const { return *remedy_; }

    /// The same error with the file or option that it concerns in front, unless it is already there.
    [[nodiscard]] Error about(const std::string& subject) const {
        const std::string cause = what();
        return cause.starts_with(subject) ? *this : Error(kind_, subject + ": " + cause, remedy());
    }

private:
    Kind kind_;
    std::shared_ptr<const Remedy> remedy_; // so that it copies without throwing
};

inline Error refusal(const std::string& cause, const Remedy& remedy) { return {Error::Kind::Refused, cause, remedy}; }

inline Error failure(const std::string& cause, const Remedy& remedy) { return {Error::Kind::Failed, cause, remedy}; }

/// Thrown out of long work when its Observer asks to stop.
class Cancelled : public std::exception {
public:
    [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// The exception that is being handled, as an Error about `input`. Cancelled is thrown on.
Error currentError(const std::string& input);

} // namespace volute
