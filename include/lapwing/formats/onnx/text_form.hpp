#pragma once
// The names of onnx.proto's fields, for a model that is protobuf text. What the parser does not read is skipped.

#include <iterator>

#include "lapwing/formats/protobuf_text.hpp"

namespace lapwing::detail::onnx::text_form {

using enum TextField::Kind;

// clang-format off
/// Early models spell a type by its name, and later ones by its number.
inline constexpr TextField type_names[] = {
    {"UNDEFINED", 0}, {"FLOAT", 1}, {"UINT8", 2}, {"INT8", 3}, {"UINT16", 4}, {"INT16", 5}, {"INT32", 6}, {"INT64", 7},
    {"STRING", 8}, {"BOOL", 9}, {"FLOAT16", 10}, {"DOUBLE", 11}, {"UINT32", 12}, {"UINT64", 13}, {"COMPLEX64", 14},
    {"COMPLEX128", 15}, {"BFLOAT16", 16}};

inline constexpr TextField attribute_kinds[] = {
    {"UNDEFINED", 0}, {"FLOAT", 1}, {"INT", 2}, {"STRING", 3}, {"TENSOR", 4}, {"GRAPH", 5}, {"FLOATS", 6}, {"INTS", 7},
    {"STRINGS", 8}, {"TENSORS", 9}, {"GRAPHS", 10}, {"SPARSE_TENSOR", 11}, {"SPARSE_TENSORS", 12}, {"TYPE_PROTO", 13},
    {"TYPE_PROTOS", 14}};
// clang-format on

inline constexpr TextField locations[] = {{"DEFAULT", 0}, {"EXTERNAL", 1}};
inline constexpr TextField entry[] = {{"key", 1, bytes}, {"value", 2, bytes}};
inline constexpr TextField opset[] = {{"domain", 1, bytes}, {"version", 2, integer}};

inline constexpr TextField tensor[] = {{"float_data", 4, float32},
                                       {"int32_data", 5, integer},
                                       {"int64_data", 7, integer},
                                       {"dims", 1, integer},
                                       {"data_type", 2, integer, type_names, std::size(type_names)},
                                       {"string_data", 6, bytes},
                                       {"name", 8, bytes},
                                       {"raw_data", 9, bytes},
                                       {"double_data", 10, float64},
                                       {"uint64_data", 11, integer},
                                       {"external_data", 13, message, entry, std::size(entry)},
                                       {"data_location", 14, integer, locations, std::size(locations)},
                                       {"segment"},
                                       {"doc_string"},
                                       {"metadata_props"}};

inline constexpr TextField sparse_tensor[] = {{"values", 1, message, tensor, std::size(tensor)},
                                              {"indices", 2, message, tensor, std::size(tensor)},
                                              {"dims", 3, integer}};

inline constexpr TextField dim[] = {{"dim_value", 1, integer}, {"dim_param", 2, bytes}, {"denotation"}};
inline constexpr TextField shape[] = {{"dim", 1, message, dim, std::size(dim)}};

inline constexpr TextField tensor_type[] = {{"elem_type", 1, integer, type_names, std::size(type_names)},
                                            {"shape", 2, message, shape, std::size(shape)}};

// A type can hold a type, and a graph a graph.
extern const TextField type[7];
extern const TextField graph[10];

inline constexpr TextField optional_type[] = {{"elem_type", 1, message, type, std::size(type)}};

inline constexpr TextField type[] = {{"tensor_type", 1, message, tensor_type, std::size(tensor_type)},
                                     {"optional_type", 9, message, optional_type, std::size(optional_type)},
                                     {"sequence_type", 4, message},
                                     {"map_type", 5, message},
                                     {"opaque_type", 7, message},
                                     {"sparse_tensor_type", 8, message},
                                     {"denotation"}};

inline constexpr TextField value_info[] = {
    {"name", 1, bytes}, {"type", 2, message, type, std::size(type)}, {"doc_string"}, {"metadata_props"}};

inline constexpr TextField attribute[] = {{"name", 1, bytes},
                                          {"f", 2, float32},
                                          {"i", 3, integer},
                                          {"s", 4, bytes},
                                          {"t", 5, message, tensor, std::size(tensor)},
                                          {"g", 6, message, graph, std::size(graph)},
                                          {"floats", 7, float32},
                                          {"ints", 8, integer},
                                          {"strings", 9, bytes},
                                          {"type", 20, integer, attribute_kinds, std::size(attribute_kinds)},
                                          {"ref_attr_name", 21, bytes},
                                          {"sparse_tensor", 22, message, sparse_tensor, std::size(sparse_tensor)},
                                          {"tensors"},
                                          {"graphs"},
                                          {"doc_string"},
                                          {"tp"},
                                          {"type_protos"},
                                          {"sparse_tensors"}};

inline constexpr TextField node[] = {{"input", 1, bytes},
                                     {"output", 2, bytes},
                                     {"name", 3, bytes},
                                     {"op_type", 4, bytes},
                                     {"attribute", 5, message, attribute, std::size(attribute)},
                                     {"domain", 7, bytes},
                                     {"overload", 8, bytes},
                                     {"doc_string"},
                                     {"metadata_props"},
                                     {"device_configurations"}};

inline constexpr TextField graph[] = {{"node", 1, message, node, std::size(node)},
                                      {"name", 2, bytes},
                                      {"initializer", 5, message, tensor, std::size(tensor)},
                                      {"input", 11, message, value_info, std::size(value_info)},
                                      {"output", 12, message, value_info, std::size(value_info)},
                                      {"sparse_initializer", 15, message, sparse_tensor, std::size(sparse_tensor)},
                                      {"value_info"},
                                      {"doc_string"},
                                      {"quantization_annotation"},
                                      {"metadata_props"}};

inline constexpr TextField function[] = {{"name", 1, bytes},
                                         {"input", 4, bytes},
                                         {"output", 5, bytes},
                                         {"node", 7, message, node, std::size(node)},
                                         {"opset_import", 9, message, opset, std::size(opset)},
                                         {"domain", 10, bytes},
                                         {"attribute_proto", 11, message, attribute, std::size(attribute)},
                                         {"overload", 13, bytes},
                                         {"attribute"},
                                         {"doc_string"},
                                         {"value_info"},
                                         {"metadata_props"}};

inline constexpr TextField model[] = {{"graph", 7, message, graph, std::size(graph)},
                                      {"opset_import", 8, message, opset, std::size(opset)},
                                      {"functions", 25, message, function, std::size(function)},
                                      {"ir_version"},
                                      {"producer_name"},
                                      {"producer_version"},
                                      {"domain"},
                                      {"model_version"},
                                      {"doc_string"},
                                      {"metadata_props"},
                                      {"training_info"},
                                      {"configuration"}};

}  // namespace lapwing::detail::onnx::text_form
