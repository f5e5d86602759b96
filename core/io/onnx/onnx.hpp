#pragma once

#include "core/network/model.hpp"

#include <map>
#include <set>
#include <string_view>

namespace volute {

/// The bytes of an ONNX file with any weights that it keeps beside it, or of the array FILE:NAME that holds one.
std::string readModelBytes(const std::string& name);
std::set<std::string> externalWeightFiles(const std::string& name);
/// Refuses whatever it cannot run exactly, naming the node. docs/models.md lists what it can.
network::Model parseOnnx(std::string_view bytes, const std::string& name);

/// What this metadata says of any model, whatever its layers are.
network::Transforms transformsOf(const std::map<std::string, std::string>& metadata);

/// The one that is part of the program.
std::string_view shippedModelBytes();
/// An empty name stands for that one.
network::Model loadModel(const std::string& name);

} // namespace volute
