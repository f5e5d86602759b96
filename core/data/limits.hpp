#pragma once

#include "core/base/types.hpp"

#include <optional>
#include <string>

// What Volute will try to read. Each is far above real use, and is checked before anything of that size is
// allocated. docs/formats.md states them.
namespace volute::limits {

inline constexpr std::size_t samples = std::size_t{1} << 31; ///< in each coil
inline constexpr std::size_t readouts = std::size_t{1} << 26;
inline constexpr std::size_t coils = 4096;
inline constexpr std::size_t matrixSide = 65536;
inline constexpr std::size_t axes = 32;
inline constexpr std::size_t arraysInFile = 65536;
inline constexpr std::size_t largeArraysInFile = 1024; ///< of `fewestValues` or more
inline constexpr std::size_t textBytes = std::size_t{1} << 29;
inline constexpr std::size_t scanHeaderBytes = std::size_t{64} << 20; ///< MRD's header, a vendor's protocol
inline constexpr std::size_t textHeaderBytes = std::size_t{1} << 20;  ///< NPY, cfl, a recipe
inline constexpr std::size_t shapeSamples = std::size_t{1} << 26;     ///< in all shapes of a sequence
inline constexpr std::size_t parameterValues = std::size_t{1} << 22;  ///< of a parameter or an MRD header
inline constexpr std::size_t nesting = 64;                            ///< of an MRD schema's types
/// An array may unpack to this many times the size of its file, or to `freeExpansionBytes` if that is more.
inline constexpr std::size_t expansion = 200;
inline constexpr std::size_t freeExpansionBytes = std::size_t{256} << 20;

/// No scanner encodes a smaller field of view, and none in metres reaches this.
inline constexpr double smallestFovMm = 2;

/// Smaller arrays beside others are parameters.
inline constexpr double fewestValues = 16;

/// A header's sizes as a matrix; nothing unless each is a whole number from 1 to `matrixSide`.
std::optional<Extent> matrixFrom(const Point& sizes);

/// Refuses `subject` for having more than `limit` of `what`. A double, since damaged headers claim anything.
void require(double amount, std::size_t limit, const std::string& subject, const std::string& what);
void requireScanSize(double sampleCount, double readoutCount, double coilCount, const std::string& subject);
void requireExpansion(double unpackedBytes, std::size_t fileBytes, const std::string& subject);

} // namespace volute::limits
