#include "support/engine.hpp"

#include <cstdlib>
#include <fstream>
#include <utility>

#include "fuzz/target.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/load.hpp"
#include "lapwing/session/make_session.hpp"

using namespace lapwing;  // NOLINT(google-global-names-in-headers): only the linter includes this file

HostResult<Graph> test::read_graph(const std::filesystem::path& path, const ReadOptions& options) {
  return read_model(path, options);
}

HostResult<Graph> test::decode_graph(std::span<const std::byte> bytes, const ReadOptions& options) {
  HostResult<Graph> graph = read_model(bytes, "model", options);
  // Every model that a test loads can start the fuzzer off.
  if (const char* folder = std::getenv("LAPWING_SEED_FOLDER"); folder != nullptr && graph) {
    std::string seed{detail::as_text(bytes)};
    for (const std::span<const std::byte> second : {options.init_net_bytes, options.weights_bytes}) {
      if (!second.empty()) seed.append(second_file_mark).append(detail::as_text(second));
    }
    const std::string name = std::to_string(std::hash<std::string>{}(seed));
    const bool is_onnx_text = graph->format == "onnx" && !detail::onnx::is_binary_model(bytes);
    std::ofstream{std::filesystem::path{folder} / (is_onnx_text ? "onnx_text" : graph->format) / name, std::ios::binary}
        << seed;
  }
  return graph;
}

HostResult<Graph> test::decode_tosa_8k(std::span<const std::byte> bytes) {
  if (std::getenv("LAPWING_SEED_FOLDER") != nullptr) static_cast<void>(decode_graph(bytes));
  return detail::tosa::read_checked(bytes, {}, {.is_level_8k = true});
}

HostResult<Session> test::session_of(Graph graph, AnyBackend backend, SessionOptions options) {
  return make_session(std::move(graph), backend, std::move(options));
}

std::vector<std::string> test::tflite_operators() {
  std::vector<std::string> names;
  for (const detail::tflite::Builtin& builtin : detail::tflite::builtins()) names.emplace_back(builtin.name);
  return names;
}

std::vector<std::pair<std::string, std::vector<std::string>>> test::onnx_operators() {
  std::vector<std::pair<std::string, std::vector<std::string>>> table;
  for (const detail::onnx::Family& family : detail::onnx::families) {
    table.push_back({std::string{family.title}, {}});
    for (const detail::onnx::Operator& member : family.members) table.back().second.emplace_back(member.name);
  }
  return table;
}

std::vector<std::string> test::caffe2_operators() {
  std::vector<std::string> names;
  for (const auto& table : detail::caffe2::operator_tables) {
    for (const detail::caffe2::Operator& definition : table) names.emplace_back(definition.name);
  }
  return names;
}

std::vector<std::string> test::caffe_layers() {
  std::vector<std::string> names;
  for (const detail::caffe::Layer& layer : detail::caffe::layers) names.emplace_back(layer.name);
  return names;
}

std::vector<std::string> test::armnn_layers() {
  std::vector<std::string> names;
  for (const detail::armnn::Layer& layer : detail::armnn::layers) {
    if (layer.expand != nullptr) names.emplace_back(layer.name);
  }
  return names;
}

std::vector<std::string> test::tensorflow_operators() {
  std::vector<std::string> names;
  for (const auto& table : detail::tensorflow::operator_tables) {
    for (const detail::tensorflow::Operator& definition : table) names.emplace_back(definition.name);
  }
  return names;
}

std::vector<std::string> test::tosa_operators() {
  std::vector<std::string> names;
  for (const detail::tosa::Builtin& builtin : detail::tosa::builtins()) names.emplace_back(builtin.name);
  return names;
}
