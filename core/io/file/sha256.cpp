#include "core/io/file/sha256.hpp"

#include "core/base/error.hpp"

#include <openssl/evp.h>

namespace volute {
namespace {

void requireHashed(int status) {
    if (status != 1) {
        throw failure("OpenSSL could not compute a hash", "Check the system's OpenSSL configuration.");
    }
}

std::string inHex(std::span<const unsigned char> bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string written;
    for (const unsigned char byte : bytes) {
        written += {digits[byte / 16], digits[byte % 16]};
    }
    return written;
}

} // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    requireHashed(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr));
}

void Sha256::add(std::span<const std::byte> bytes) {
    requireHashed(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::array<unsigned char, 32> Sha256::digest() {
    std::array<unsigned char, 32> bytes{};
    requireHashed(EVP_DigestFinal_ex(context_.get(), bytes.data(), nullptr));
    return bytes;
}

std::string Sha256::hex() { return inHex(digest()); }

std::string md5Of(std::string_view bytes) {
    std::array<unsigned char, 16> digest{};
    requireHashed(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr));
    return inHex(digest);
}

} // namespace volute
