#pragma once
// The engine has only tensors, so a sequence becomes two: all its elements in a row, and a table of its items' shapes.
// Wherever a sequence is named, this rewrite names its table next. operators/sequences.hpp works on such pairs.

#include <algorithm>
#include <concepts>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/model.hpp"

namespace lapwing::detail::onnx {

class SequencePairing {
 public:
  void rewrite(GraphProto& graph, bool is_main) {
    for (const ValueInfo& input : graph.inputs) {
      if (input.other_kind != nullptr && std::string_view{input.other_kind} == "sequences") known_.insert(input.name);
    }
    pair(graph.inputs);
    for (NodeProto& node : std::exchange(graph.nodes, {})) {
      note_outputs(node);
      if (node.type == "Identity" && is_sequence(node.inputs, 0) && node.outputs.size() == 1) {
        graph.nodes.push_back(
            {node.name, node.type, {table_of(node.inputs[0])}, {table_of(node.outputs[0])}, {}, node.opset});
      } else {
        pair(node.inputs);
        pair(node.outputs);
      }
      graph.nodes.push_back(std::move(node));
    }
    if (!is_main) return pair(graph.outputs);
    // The model's own outputs cannot be sequences, whatever the file says that they are.
    for (ValueInfo& output : graph.outputs) {
      if (known_.contains(output.name)) output.other_kind = "sequences";
    }
  }

 private:
  static std::string table_of(const std::string& name) { return name + "/item_shapes"; }
  static std::string& name_in(std::string& name) { return name; }
  static std::string& name_in(ValueInfo& port) { return port.name; }

  bool is_sequence(const Names& names, std::size_t index) const {
    return index < names.size() && known_.contains(names[index]);
  }

  template <class Entry>
  requires std::same_as<Entry, std::string> || std::same_as<Entry, ValueInfo>
  void pair(std::vector<Entry>& entries) const {
    for (Entry& entry : known_.empty() ? std::vector<Entry>{} : std::exchange(entries, {})) {
      entries.push_back(entry);
      if (!known_.contains(name_in(entry))) continue;
      name_in(entry) = table_of(name_in(entry));
      entries.push_back(std::move(entry));
    }
  }

  void note(NodeProto& node, std::size_t output) {
    if (output >= node.outputs.size()) return;
    if (node.outputs[output].empty()) node.outputs[output] = join(node.label(), "/unused", output);
    known_.insert(node.outputs[output]);
  }

  void note_outputs(NodeProto& node) {
    constexpr std::string_view makers[] = {"SequenceConstruct", "SequenceEmpty", "SequenceErase",
                                           "SequenceInsert",    "SequenceMap",   "SplitToSequence"};
    if (std::ranges::count(makers, node.type) > 0 || (node.type == "Identity" && is_sequence(node.inputs, 0)))
      note(node, 0);
    for (const auto& [name, attribute] : node.attributes) {
      if (!attribute->graph) continue;
      GraphProto& body = *attribute->graph;
      const std::set<std::string> outer = known_;
      std::vector<std::size_t> results;
      for (std::size_t index = 2; node.type == "Loop" && index < body.inputs.size(); ++index) {
        if (!is_sequence(node.inputs, index)) continue;
        known_.insert(body.inputs[index].name);
        results.push_back(index - 2);
      }
      const std::vector<ValueInfo> outputs = body.outputs;
      rewrite(body, false);
      for (std::size_t index = 0; node.type == "If" && index < outputs.size(); ++index) {
        if (known_.contains(outputs[index].name)) results.push_back(index);
      }
      known_ = outer;
      for (const std::size_t index : results) note(node, index);
    }
  }

  std::set<std::string> known_;  ///< The sequences that are in scope.
};

inline void pair_sequences(GraphProto& graph) { SequencePairing{}.rewrite(graph, true); }

}  // namespace lapwing::detail::onnx
