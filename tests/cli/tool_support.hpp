#pragma once
// Small models whose results are plain to see, and ways to look at what a replaced tool printed.

#include <cstring>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "cli/program.hpp"
#include "support/tflite_writer.hpp"

namespace test {

using Words = std::vector<std::string>;

inline Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

inline Words split(std::string_view text, char separator) {
  Words parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

inline Words lines_starting(std::string_view text, std::string_view start) {
  Words lines = split(text, '\n');
  std::erase_if(lines, [&](const std::string& line) { return !line.starts_with(start); });
  return lines;
}

/// The first of `parts` that does not come after the one before it, or nothing.
inline std::string missing_in_order(std::string_view text, std::initializer_list<std::string_view> parts) {
  std::size_t at = 0;
  for (const std::string_view part : parts) {
    at = text.find(part, at);
    if (at == std::string_view::npos) return std::string{part};
    at += part.size();
  }
  return {};
}

inline std::string float_bytes(std::initializer_list<float> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(float)};
}

/// Four floats in and out of a ReLU, under names with colons.
inline std::string relu_model() {
  return tflite::file(
      {{{"serving_default_input0:0", {1, 4}}, {"Identity:0", {1, 4}}}, {{tflite::relu, {0}, {1}}}, {0}, {1}});
}

/// sum = 2a + b by way of inner/twice = a + a, and kept = relu(a).
inline std::string two_by_two_model() {
  return tflite::file({{{"a", {1, 2}}, {"b", {1, 2}}, {"inner/twice", {1, 2}}, {"sum", {1, 2}}, {"kept", {1, 2}}},
                       {{tflite::add, {0, 0}, {2}}, {tflite::add, {2, 1}, {3}}, {tflite::relu, {0}, {4}}},
                       {0, 1},
                       {3, 4}});
}

/// Its output is its input, of any type.
inline std::string copy_model(tflite::Tensor tensor) {
  constexpr std::int32_t squeeze = 43;
  tflite::Tensor output = tensor;
  output.name = "y";
  return tflite::file({{std::move(tensor), output}, {{squeeze, {0}, {1}}}, {0}, {1}});
}

/// Two subgraphs from x to y, each with a signature: "relu" and "twice".
inline std::string two_subgraph_model() {
  std::vector<flat::Value> buffers{flat::table({})};
  std::vector<flat::Value> codes;
  std::vector<flat::Value> graphs;
  std::vector<flat::Value> signatures;
  for (const tflite::Operator& node : {tflite::Operator{tflite::relu, {0}, {1}}, {tflite::add, {0, 0}, {1}}}) {
    signatures.push_back(flat::table({{2, flat::text(graphs.empty() ? "relu" : "twice")},
                                      {4, flat::scalar(static_cast<std::uint32_t>(graphs.size()))}}));
    graphs.push_back(flat::table(
        {{0, flat::objects({tflite::tensor_table({"x", {2}}, buffers), tflite::tensor_table({"y", {2}}, buffers)})},
         {1, flat::numbers(std::vector{0})},
         {2, flat::numbers(std::vector{1})},
         {3, flat::objects({tflite::operator_table(node, codes)})}}));
  }
  return flat::file(flat::table({{0, flat::scalar(3)},
                                 {1, flat::objects(codes)},
                                 {2, flat::objects(graphs)},
                                 {4, flat::objects(buffers)},
                                 {7, flat::objects(signatures)}}),
                    "TFL3");
}

}  // namespace test
