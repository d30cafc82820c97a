#pragma once
// The importers and the engine, which engine.cpp compiles once for all tests.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/session/session.hpp"

namespace test {

lapwing::HostResult<lapwing::Graph> read_graph(const std::filesystem::path& path,
                                               const lapwing::ReadOptions& options = {});

/// Borrows the bytes.
lapwing::HostResult<lapwing::Graph> decode_graph(std::span<const std::byte> bytes,
                                                 const lapwing::ReadOptions& options = {});

/// Checked at level 8K. It borrows the bytes.
lapwing::HostResult<lapwing::Graph> decode_tosa_8k(std::span<const std::byte> bytes);

lapwing::HostResult<lapwing::Session> session_of(lapwing::Graph graph, lapwing::AnyBackend backend = {},
                                                 lapwing::SessionOptions options = {});

/// The names of the builtin operators that the TFLite importer translates.
std::vector<std::string> tflite_operators();

/// The ONNX importer's table: each family's title, and its operators.
std::vector<std::pair<std::string, std::vector<std::string>>> onnx_operators();

/// Those of the Caffe2 importer, without the ones that spell out constants.
std::vector<std::string> caffe2_operators();

/// The types of layer that the Caffe importer translates.
std::vector<std::string> caffe_layers();

/// Those of the importer of Arm NN's networks.
std::vector<std::string> armnn_layers();

/// Those of the TensorFlow importer that compute something.
std::vector<std::string> tensorflow_operators();

/// Those of TOSA that have one output.
std::vector<std::string> tosa_operators();

}  // namespace test
