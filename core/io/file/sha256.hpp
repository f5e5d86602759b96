#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

struct evp_md_ctx_st;

namespace volute {

class Sha256 {
public:
    Sha256();

    void add(std::span<const std::byte> bytes);
    /// Each of these ends the hash.
    std::array<unsigned char, 32> digest();
    std::string hex();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// In hexadecimal. It names a file, and protects nothing.
std::string md5Of(std::string_view bytes);

} // namespace volute
