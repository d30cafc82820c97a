#include "support/engine.hpp"

#include <utility>

#include "lapwing/load.hpp"
#include "lapwing/session/make_session.hpp"

using namespace lapwing;

HostResult<Graph> test::read_graph(const std::filesystem::path& path, const ReadOptions& options) {
  return read_model(path, options);
}

HostResult<Graph> test::decode_graph(std::span<const std::byte> bytes, const ReadOptions& options) {
  return read_model(bytes, "model", options);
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
