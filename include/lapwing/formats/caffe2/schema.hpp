#pragma once
// The parts of caffe2.proto that Lapwing reads: the numbers of fields, and their names in the text form.

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "lapwing/core/storage.hpp"
#include "lapwing/formats/protobuf_text.hpp"

namespace lapwing::detail::caffe2 {

struct NetField {
  static constexpr std::uint32_t name = 1, op = 2, external_input = 7, external_output = 8;
};

struct OperatorField {
  static constexpr std::uint32_t input = 1, output = 2, name = 3, type = 4, arg = 5, engine = 7;
};

struct ArgumentField {
  static constexpr std::uint32_t name = 1, f = 2, i = 3, s = 4, floats = 5, ints = 6, strings = 7;
};

struct TensorField {
  static constexpr std::uint32_t dims = 1, data_type = 2, float_data = 3, int32_data = 4, byte_data = 5,
                                 string_data = 6, name = 7, device_detail = 8, double_data = 9, int64_data = 10,
                                 segment = 11, raw_data = 13, data_format = 15;
};

struct QTensorField {
  static constexpr std::uint32_t dims = 1, precision = 2, scale = 3, bias = 4, is_signed = 5, data = 6, name = 7,
                                 data_type = 8;
};

struct BlobField {
  static constexpr std::uint32_t name = 1, type = 2, tensor = 3, qtensor = 5;
};

/// The one field of TensorProtos.
inline constexpr std::uint32_t protos_field = 1;

struct DataType {
  std::int64_t number;
  ElementType type;
};

/// BYTE, which is 3, is an old name for UINT8.
inline constexpr DataType data_types[] = {
    {1, ElementType::float32}, {2, ElementType::int32},  {4, ElementType::string},   {5, ElementType::boolean},
    {6, ElementType::uint8},   {3, ElementType::uint8},  {7, ElementType::int8},     {8, ElementType::uint16},
    {9, ElementType::int16},   {10, ElementType::int64}, {12, ElementType::float16}, {13, ElementType::float64}};

inline ElementType element_type(std::int64_t number) {
  const auto* found = std::ranges::find(data_types, number, &DataType::number);
  require_support(found != std::end(data_types), "the data type ", number, " is unsupported");
  return found->type;
}

namespace text_form {

using enum TextField::Kind;

inline constexpr TextField data_type_names[] = {
    {"UNDEFINED", 0}, {"FLOAT", 1},  {"INT32", 2}, {"BYTE", 3},   {"STRING", 4},   {"BOOL", 5},   {"UINT8", 6},
    {"INT8", 7},      {"UINT16", 8}, {"INT16", 9}, {"INT64", 10}, {"FLOAT16", 12}, {"DOUBLE", 13}};

inline constexpr TextField tensor[] = {
    {"dims", TensorField::dims, integer},
    {"data_type", TensorField::data_type, integer, data_type_names, std::size(data_type_names)},
    {"float_data", TensorField::float_data, float32},
    {"int32_data", TensorField::int32_data, integer},
    {"byte_data", TensorField::byte_data, bytes},
    {"string_data", TensorField::string_data, bytes},
    {"double_data", TensorField::double_data, float64},
    {"int64_data", TensorField::int64_data, integer},
    {"raw_data", TensorField::raw_data, bytes},
    {"name"},
    {"data_format"},
    {"device_detail"},
    {"segment"}};

inline constexpr TextField tensors[] = {{"protos", protos_field, message, tensor, std::size(tensor)}};

inline constexpr TextField argument[] = {{"name", ArgumentField::name, bytes},
                                         {"f", ArgumentField::f, float32},
                                         {"i", ArgumentField::i, integer},
                                         {"s", ArgumentField::s, bytes},
                                         {"floats", ArgumentField::floats, float32},
                                         {"ints", ArgumentField::ints, integer},
                                         {"strings", ArgumentField::strings, bytes},
                                         {"t"},
                                         {"n"},
                                         {"tensors"},
                                         {"nets"},
                                         {"qtensors"}};

inline constexpr TextField op[] = {{"input", OperatorField::input, bytes},
                                   {"output", OperatorField::output, bytes},
                                   {"name", OperatorField::name, bytes},
                                   {"type", OperatorField::type, bytes},
                                   {"arg", OperatorField::arg, message, argument, std::size(argument)},
                                   {"engine", OperatorField::engine, bytes},
                                   {"device_option"},
                                   {"control_input"},
                                   {"is_gradient_op"},
                                   {"debug_info"},
                                   {"domain"},
                                   {"op_version"}};

inline constexpr TextField net[] = {{"name", NetField::name, bytes},
                                    {"op", NetField::op, message, op, std::size(op)},
                                    {"external_input", NetField::external_input, bytes},
                                    {"external_output", NetField::external_output, bytes},
                                    {"type"},
                                    {"num_workers"},
                                    {"device_option"},
                                    {"arg"},
                                    {"partition_info"}};

}  // namespace text_form

}  // namespace lapwing::detail::caffe2
