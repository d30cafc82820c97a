#pragma once
// Writes ONNX models, sound or not. Each function returns a field of its parent message, so parts are joined with `+`.

#include <concepts>
#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

namespace test::onnx {

using Integers = std::vector<std::int64_t>;
using Names = std::vector<std::string>;

enum Type : std::uint8_t {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  int32 = 6,
  int64 = 7,

  boolean = 9,
  float16 = 10,
  bfloat16 = 16,
  float4e2m1 = 23,
  uint4 = 21,
  int4 = 22
};

inline std::string field(std::uint32_t number, const std::string& bytes) {
  std::string written;
  protozero::pbf_writer{written}.add_bytes(number, bytes);
  return written;
}

inline std::string integers(std::uint32_t number, const Integers& values) {
  std::string written;
  for (const std::int64_t value : values) protozero::pbf_writer{written}.add_int64(number, value);
  return written;
}

template <std::semiregular T>
std::string raw(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

/// A whole TensorProto. `data` is its fields that hold the elements.
inline std::string tensor(const std::string& name, Type type, const Integers& shape, const std::string& data) {
  return integers(1, shape) + integers(2, {type}) + field(8, name) + data;
}

// Parts of a graph.

inline std::string constant(const std::string& name, Type type, const Integers& shape, const std::string& data) {
  return field(5, tensor(name, type, shape, data));
}

inline std::string floats(const std::string& name, const Integers& shape, const std::vector<float>& elements) {
  return constant(name, float32, shape, field(9, raw(elements)));
}

inline std::string list(const std::string& name, const Integers& elements) {
  return constant(name, int64, {std::ssize(elements)}, field(9, raw(elements)));
}

/// A negative extent is free, and equal ones have one name.
inline std::string input(const std::string& name, const Integers& shape, Type type = float32) {
  std::string axes;
  for (const std::int64_t extent : shape)
    axes +=
        field(1, extent < 0 ? field(2, std::string(static_cast<std::size_t>(-extent), 'n')) : integers(1, {extent}));
  return field(11, field(1, name) + field(2, field(1, integers(1, {type}) + field(2, axes))));
}

inline std::string output(const std::string& name) { return field(12, field(1, name)); }

/// A whole NodeProto. `op` may start with a domain.
inline std::string node_message(const std::string& op, const Names& inputs, const Names& outputs,
                                std::string attributes = {}) {
  for (const std::string& name : inputs) attributes += field(1, name);
  for (const std::string& name : outputs) attributes += field(2, name);
  const std::size_t dot = op.rfind('.');
  return attributes + field(4, op.substr(dot + 1)) + (dot == std::string::npos ? "" : field(7, op.substr(0, dot)));
}

inline std::string node(const std::string& op, const Names& inputs, const Names& outputs,
                        const std::string& attributes = {}) {
  return field(1, node_message(op, inputs, outputs, attributes));
}

// Parts of a node.

inline std::string attribute(const std::string& name, std::int64_t kind, const std::string& value) {
  return field(5, field(1, name) + integers(20, {kind}) + value);
}

inline std::string with_integer(const std::string& name, std::int64_t value) {
  return attribute(name, 2, integers(3, {value}));
}
inline std::string with_integers(const std::string& name, const Integers& values) {
  return attribute(name, 7, integers(8, values));
}
inline std::string with_text(const std::string& name, const std::string& value) {
  return attribute(name, 3, field(4, value));
}
inline std::string with_graph(const std::string& name, const std::string& graph) {
  return attribute(name, 5, field(6, graph));
}

inline std::string with_real(const std::string& name, float value) {
  std::string written;
  protozero::pbf_writer{written}.add_float(2, value);
  return attribute(name, 1, written);
}

// Models.

inline std::string model(const std::string& graph, std::int64_t opset = 21) {
  return integers(1, {10}) + field(7, graph) + field(8, integers(2, {opset}));
}

/// To be added to a model. It is called "local.NAME", and its nodes, which are whole messages, make "y" from "x".
inline std::string function(const std::string& name, const std::vector<std::string>& nodes) {
  std::string body = field(1, name) + field(10, "local") + field(4, "x") + field(5, "y") + field(9, integers(2, {21}));
  for (const std::string& each : nodes) body += field(7, each);
  return field(25, body);
}

}  // namespace test::onnx
