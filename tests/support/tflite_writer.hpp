#pragma once
// Small .tflite files for tests, valid or not. The numbers are those of TFLite's schema.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "support/flat_writer.hpp"

namespace test::tflite {

enum class Type : std::uint8_t {
  float32 = 0,
  float16 = 1,
  int32 = 2,
  uint8 = 3,
  int64 = 4,
  boolean = 6,
  int16 = 7,
  int8 = 9
};

inline constexpr std::int32_t add = 0;
inline constexpr std::int32_t fully_connected = 9;
inline constexpr std::int32_t relu = 19;
inline constexpr std::int32_t custom = 32;

struct Tensor {
  std::string name;
  std::vector<std::int32_t> shape;
  Type type = Type::float32;
  std::vector<float> scales = {};
  std::vector<std::int64_t> zero_points = {};
  std::string data = {};                           ///< A constant's bytes.
  std::vector<std::int32_t> shape_signature = {};  ///< With -1 for a free dimension.
  std::int32_t quantized_dimension = 0;
  std::uint64_t offset = 0;  ///< If set, the caller puts the data there, past the flatbuffer.
  bool is_variable = false;
};

struct Operator {
  std::int32_t code;
  std::vector<std::int32_t> inputs;
  std::vector<std::int32_t> outputs;
  std::uint8_t options_type = 0;
  flat::Fields options = {};
  std::string custom_name = {};
};

struct Model {
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  std::vector<std::int32_t> inputs;
  std::vector<std::int32_t> outputs;
  std::vector<std::pair<std::string, std::uint32_t>> signature_outputs = {};  ///< Of a signature named "main".
};

inline flat::Value tensor_table(const Tensor& tensor, std::vector<flat::Value>& buffers) {
  flat::Fields fields{{0, flat::numbers(tensor.shape)},
                      {1, flat::scalar(static_cast<std::uint8_t>(tensor.type))},
                      {3, flat::text(tensor.name)}};
  if (!tensor.data.empty()) {
    fields[2] = flat::scalar(static_cast<std::uint32_t>(buffers.size()));
    buffers.push_back(tensor.offset == 0 ? flat::table({{0, flat::sequence(tensor.data.size(), tensor.data)}})
                                         : flat::table({{1, flat::scalar(tensor.offset)},
                                                        {2, flat::scalar(std::uint64_t{tensor.data.size()})}}));
  }
  if (!tensor.scales.empty()) {
    fields[4] = flat::table({{2, flat::numbers(tensor.scales)},
                             {3, flat::numbers(tensor.zero_points)},
                             {6, flat::scalar(tensor.quantized_dimension)}});
  }
  if (tensor.is_variable) fields[5] = flat::scalar(std::uint8_t{1});
  if (!tensor.shape_signature.empty()) fields[7] = flat::numbers(tensor.shape_signature);
  return flat::table(fields);
}

inline flat::Value operator_table(const Operator& node, std::vector<flat::Value>& codes) {
  flat::Fields fields{{0, flat::scalar(static_cast<std::uint32_t>(codes.size()))},
                      {1, flat::numbers(node.inputs)},
                      {2, flat::numbers(node.outputs)}};
  if (node.options_type != 0) {
    fields[3] = flat::scalar(node.options_type);
    fields[4] = flat::table(node.options);
  }
  flat::Fields code{{0, flat::scalar(static_cast<std::int8_t>(node.code < 127 ? node.code : 127))},
                    {3, flat::scalar(node.code)}};
  if (!node.custom_name.empty()) code[1] = flat::text(node.custom_name);
  codes.push_back(flat::table(code));
  return flat::table(fields);
}

inline std::string file(const Model& model) {
  std::vector<flat::Value> buffers{flat::table({})};
  std::vector<flat::Value> tensors;
  std::vector<flat::Value> codes;
  std::vector<flat::Value> operators;
  for (const Tensor& tensor : model.tensors) tensors.push_back(tensor_table(tensor, buffers));
  for (const Operator& node : model.operators) operators.push_back(operator_table(node, codes));
  const flat::Value graph = flat::table({{0, flat::objects(tensors)},
                                         {1, flat::numbers(model.inputs)},
                                         {2, flat::numbers(model.outputs)},
                                         {3, flat::objects(operators)}});
  flat::Fields root{
      {0, flat::scalar(3)}, {1, flat::objects(codes)}, {2, flat::objects({graph})}, {4, flat::objects(buffers)}};
  std::vector<flat::Value> names;
  for (const auto& [name, tensor] : model.signature_outputs)
    names.push_back(flat::table({{0, flat::text(name)}, {1, flat::scalar(tensor)}}));
  if (!names.empty()) root[7] = flat::objects({flat::table({{1, flat::objects(names)}, {2, flat::text("main")}})});
  return flat::file(flat::table(root), "TFL3");
}

}  // namespace test::tflite
