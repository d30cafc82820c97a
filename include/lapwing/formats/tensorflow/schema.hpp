#pragma once
// The parts of TensorFlow's graph.proto that Lapwing reads: the numbers of fields, and their names in the text form.

#include <cstdint>
#include <iterator>

#include "lapwing/formats/protobuf_text.hpp"

namespace lapwing::detail::tensorflow {

struct GraphField {
  static constexpr std::uint32_t node = 1, library = 2, versions = 4;
};

struct NodeField {
  static constexpr std::uint32_t name = 1, op = 2, input = 3, attr = 5;
};

/// Of an entry of a map.
struct EntryField {
  static constexpr std::uint32_t key = 1, value = 2;
};

/// Of an attribute's value, and up to `tensor` of its list too.
struct ValueField {
  static constexpr std::uint32_t list = 1, s = 2, i = 3, f = 4, b = 5, type = 6, shape = 7, tensor = 8, func = 10;
};

struct ShapeField {
  static constexpr std::uint32_t dim = 2, unknown_rank = 3;
};

struct TensorField {
  static constexpr std::uint32_t dtype = 1, shape = 2, content = 4, floats = 5, doubles = 6, ints = 7, strings = 8,
                                 complexes = 9, int64s = 10, bools = 11, halves = 13, uint32s = 16, uint64s = 17;
};

struct FunctionField {
  static constexpr std::uint32_t signature = 1, node = 3, ret = 4;
};

struct SignatureField {
  static constexpr std::uint32_t input_arg = 2, output_arg = 3;
};

/// An axis's size, the version of a graph's producer, a library's function, and the name of a function or an argument.
inline constexpr std::uint32_t first_field = 1;

namespace text_form {

using enum TextField::Kind;

// clang-format off
inline constexpr TextField type_names[] = {
    {"DT_INVALID", 0}, {"DT_FLOAT", 1}, {"DT_DOUBLE", 2}, {"DT_INT32", 3}, {"DT_UINT8", 4}, {"DT_INT16", 5},
    {"DT_INT8", 6}, {"DT_STRING", 7}, {"DT_COMPLEX64", 8}, {"DT_INT64", 9}, {"DT_BOOL", 10}, {"DT_QINT8", 11},
    {"DT_QUINT8", 12}, {"DT_QINT32", 13}, {"DT_BFLOAT16", 14}, {"DT_QINT16", 15}, {"DT_QUINT16", 16},
    {"DT_UINT16", 17}, {"DT_COMPLEX128", 18}, {"DT_HALF", 19}, {"DT_RESOURCE", 20}, {"DT_VARIANT", 21},
    {"DT_UINT32", 22}, {"DT_UINT64", 23}, {"DT_FLOAT8_E5M2", 24}, {"DT_FLOAT8_E4M3FN", 25}, {"DT_INT4", 29},
    {"DT_UINT4", 30}, {"DT_FLOAT_REF", 101}, {"DT_DOUBLE_REF", 102}, {"DT_INT32_REF", 103}, {"DT_UINT8_REF", 104},
    {"DT_STRING_REF", 107}, {"DT_INT64_REF", 109}, {"DT_BOOL_REF", 110}, {"DT_HALF_REF", 119}};
// clang-format on

inline constexpr TextField dim[] = {{"size", first_field, integer}, {"name"}};

inline constexpr TextField shape[] = {{"dim", ShapeField::dim, message, dim, std::size(dim)},
                                      {"unknown_rank", ShapeField::unknown_rank, integer}};

inline constexpr TextField tensor[] = {{"dtype", TensorField::dtype, integer, type_names, std::size(type_names)},
                                       {"tensor_shape", TensorField::shape, message, shape, std::size(shape)},
                                       {"tensor_content", TensorField::content, bytes},
                                       {"float_val", TensorField::floats, float32},
                                       {"double_val", TensorField::doubles, float64},
                                       {"int_val", TensorField::ints, integer},
                                       {"string_val", TensorField::strings, bytes},
                                       {"scomplex_val", TensorField::complexes, float32},
                                       {"int64_val", TensorField::int64s, integer},
                                       {"bool_val", TensorField::bools, integer},
                                       {"half_val", TensorField::halves, integer},
                                       {"uint32_val", TensorField::uint32s, integer},
                                       {"uint64_val", TensorField::uint64s, integer},
                                       {"version_number"},
                                       {"dcomplex_val"},
                                       {"resource_handle_val"},
                                       {"variant_val"},
                                       {"float8_val"}};

inline constexpr TextField named[] = {{"name", first_field, bytes}, {"*"}};

inline constexpr TextField list[] = {{"s", ValueField::s, bytes},
                                     {"i", ValueField::i, integer},
                                     {"f", ValueField::f, float32},
                                     {"b", ValueField::b, integer},
                                     {"type", ValueField::type, integer, type_names, std::size(type_names)},
                                     {"shape", ValueField::shape, message, shape, std::size(shape)},
                                     {"tensor"},
                                     {"func"}};

inline constexpr TextField value[] = {list[0],
                                      list[1],
                                      list[2],
                                      list[3],
                                      list[4],
                                      list[5],
                                      {"tensor", ValueField::tensor, message, tensor, std::size(tensor)},
                                      {"list", ValueField::list, message, list, std::size(list)},
                                      {"func", ValueField::func, message, named, std::size(named)},
                                      {"placeholder"}};

inline constexpr TextField attribute[] = {{"key", EntryField::key, bytes},
                                          {"value", EntryField::value, message, value, std::size(value)}};

inline constexpr TextField node[] = {{"name", NodeField::name, bytes},
                                     {"op", NodeField::op, bytes},
                                     {"input", NodeField::input, bytes},
                                     {"attr", NodeField::attr, message, attribute, std::size(attribute)},
                                     {"device"},
                                     {"experimental_debug_info"},
                                     {"experimental_type"}};

inline constexpr TextField signature[] = {{"name", first_field, bytes},
                                          {"input_arg", SignatureField::input_arg, message, named, std::size(named)},
                                          {"output_arg", SignatureField::output_arg, message, named, std::size(named)},
                                          {"*"}};

inline constexpr TextField result[] = {{"key", EntryField::key, bytes}, {"value", EntryField::value, bytes}};

inline constexpr TextField function[] = {
    {"signature", FunctionField::signature, message, signature, std::size(signature)},
    {"node_def", FunctionField::node, message, node, std::size(node)},
    {"ret", FunctionField::ret, message, result, std::size(result)},
    {"*"}};

inline constexpr TextField library[] = {{"function", first_field, message, function, std::size(function)}, {"*"}};

inline constexpr TextField versions[] = {{"producer", first_field, integer}, {"*"}};

inline constexpr TextField graph[] = {{"node", GraphField::node, message, node, std::size(node)},
                                      {"library", GraphField::library, message, library, std::size(library)},
                                      {"versions", GraphField::versions, message, versions, std::size(versions)},
                                      {"version"},
                                      {"debug_info"}};

// How two other messages start, which hold a graph without its variables' values.
inline constexpr TextField saved_model[] = {{"saved_model_schema_version"}, {"meta_graphs"}};
inline constexpr TextField meta_graph[] = {{"meta_info_def"}, {"graph_def"}};

}  // namespace text_form
}  // namespace lapwing::detail::tensorflow
