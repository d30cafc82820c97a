#pragma once
// One TFLite operator as its translation sees it. The numbers that translations pass are fields of its options table.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/ops/window.hpp"

namespace lapwing::detail::tflite {

/// What outlives a run.
struct Resources {
  std::vector<Value> variables = {};
  std::map<std::string, Index> variable_names = {};
  std::set<Index> initializers = {};  ///< Subgraphs.
};

/// The node's operands are the file's, and exist.
struct Source {
  Subgraph& graph;
  Node& node;
  Resources& resources;
  std::string_view name;
  FlatTable options;

  /// A composite under this operator's name.
  template <class Results, std::copyable... Attributes>
  Operation as(Results (*expand)(Builder&, Attributes...), std::type_identity_t<Attributes>... attributes) const {
    std::string lower{name};
    for (char& letter : lower) letter = static_cast<char>(std::tolower(letter));
    return nodes::composite(std::move(lower), expand, std::move(attributes)...);
  }

  Value& input(Index index = 0) const {
    require(index < std::ssize(node.inputs) && node.inputs[to_size(index)] != no_value, "input ", index, " is missing");
    return graph.value(node.inputs[to_size(index)]);
  }

  Value& output() const {
    require(!node.outputs.empty(), "it needs an output");
    return graph.value(node.outputs[0]);
  }

  Index integer(int field) const { return options.scalar<std::int32_t>(field); }
  float real(int field) const { return options.scalar<float>(field); }
  bool flag(int field) const { return options.flag(field); }

  Clamp activation(int field) const {
    constexpr Clamp clamps[] = {{}, relu, {-1, 1}, relu6};
    const auto code = options.scalar<std::uint8_t>(field);
    require_support(code < std::size(clamps), "fused activation ", code, " is unsupported");
    return clamps[code];
  }

  /// The schema puts the width first.
  Extent2d pair(int width_field, std::int32_t fallback = 0) const {
    return {options.scalar<std::int32_t>(width_field + 1, fallback),
            options.scalar<std::int32_t>(width_field, fallback)};
  }

  /// Every window's options begin with its padding.
  bool pads_same() const {
    const auto padding = options.scalar<std::uint8_t>(0);
    require(padding <= 1, "padding mode ", padding, " does not exist");
    return padding == 0;
  }

  WindowOptions window(Extent2d dilation = {}) const {
    return {.stride = pair(1), .dilation = dilation, .padding = {.same = pads_same()}};
  }
};

}  // namespace lapwing::detail::tflite
