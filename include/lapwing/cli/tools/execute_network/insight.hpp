#pragma once
// What ExecuteNetwork shows of a network's insides: each layer's values, the event profile, and the graph.

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/tools/execute_network/network.hpp"
#include "lapwing/cli/tools/execute_network/tensor_text.hpp"

namespace lapwing::detail::execute_network {

inline std::string json_string(std::string_view text) {
  std::string quoted;
  auto sink = [&quoted](std::string_view piece) { quoted += piece; };
  JsonWriter{sink}.text(text);
  return quoted;
}

inline std::string json_number(double value) { return std::isfinite(value) ? streamed(value) : "null"; }

/// A line of JSON, with the stored values in nested lists.
inline std::string layer_line(std::size_t number, const std::string& name, AnyView tensor) {
  const Shape& shape = tensor.spec().shape;
  const bool has_numbers = is_number(tensor.spec().type);
  double lowest = NAN;
  double highest = NAN;
  const auto lists_around = [&](Index offset) {
    std::size_t lists = 0;
    for (Index axis = 0; axis < shape.rank(); ++axis) lists += offset % shape.count({axis, shape.rank()}) == 0 ? 1 : 0;
    return lists;
  };
  std::string data = shape.count() == 0 ? "[]" : "";
  for (Index offset = 0, count = shape.count(); offset < count; ++offset) {
    const double value = has_numbers ? stored_value(tensor, offset) : NAN;
    lowest = std::fmin(lowest, value);
    highest = std::fmax(highest, value);
    data.append(offset > 0 ? ", " : "").append(lists_around(offset), '[');
    data += !has_numbers                  ? json_string(value_text(tensor, offset))
            : is_real(tensor.spec().type) ? json_number(value)
                                          : value_text(tensor, offset);
    data.append(lists_around(offset + 1), ']');
  }
  return join("{ \"layerGuid\": ", number, ", \"layerName\": ", json_string(name),
              ", \"outputSlot\": 0, \"shape\": ", shape_text(shape, ", "), ", \"min\": ", json_number(lowest),
              ", \"max\": ", json_number(highest), ", \"data\": ", data, " }\n");
}

/// Arm NN's tree of events, each with its wall clock time in every inference.
class EventProfile {
 public:
  void add(const Inference& inference) {
    rows_.resize(inference.events.size() + first_step);
    double steps_ns = 0;
    for (std::size_t row = first_step; const LayerSpan& layer : inference.events) {
      rows_[row++].push_back(fixed(layer.nanoseconds / 1000, 3));
      steps_ns += layer.nanoseconds;
    }
    rows_[0].push_back(fixed(inference.nanoseconds / 1000, 3));
    rows_[1].push_back(fixed(steps_ns / 1000, 3));
  }

  /// Requires an inference.
  std::string text(std::span<const StepInfo> steps, bool with_times, bool with_details) const {
    std::vector<std::string> events;
    for (const StepInfo* layer : layers_of(steps)) {
      const StepInfo& step = *layer;
      std::vector<std::string> members;
      if (with_details) {
        members = {"\"Name\": " + json_string(step.name), "\"Kernel\": " + json_string(step.kernel),
                   join("\"MACs\": ", step.macs)};
      }
      events.push_back(event(step.op + "_Execute", first_step + events.size(), 4, with_times, members));
    }
    const std::string execute = event("Execute", 1, 3, with_times, events);
    return object(0, {"\"ArmNN\": " + object(1, {event("inference_measurements", 0, 2, with_times, {execute})})}) +
           "\n";
  }

 private:
  static constexpr std::size_t first_step = 2;  // After the whole inference, and the sum of the steps.

  static std::string object(std::size_t depth, const std::vector<std::string>& members) {
    const std::string indent = "\n" + std::string(depth, '\t');
    return join("{", indent, "\t", joined(members, join(",", indent, "\t")), indent, "}");
  }

  std::string event(const std::string& label, std::size_t row, std::size_t depth, bool with_times,
                    const std::vector<std::string>& children) const {
    const auto key = [row](std::string_view name) { return json_string(join(name, "_#", row + 1)) + ": "; };
    std::vector<std::string> members{R"("type": "Event")"};
    if (with_times) {
      const std::string indent = "\n" + std::string(depth + 2, '\t');
      const std::string raw =
          join("\"raw\": [", indent, "\t", joined(rows_[row], join(",", indent, "\t")), indent, "]");
      members.push_back(key("Wall clock time") +
                        object(depth + 1, {R"("type": "Measurement")", raw, R"("unit": "us")"}));
    }
    members.insert(members.end(), children.begin(), children.end());
    return key(label) + object(depth, members);
  }

  std::vector<std::vector<std::string>> rows_;
};

/// The model's nodes and the tensors between them, for Graphviz. A node that starts a step has that step's kernel.
inline std::string dot_text(const Subgraph& graph, std::span<const StepInfo> steps) {
  std::string text = "digraph Optimized {\n";
  const auto add_box = [&text](const std::string& id, const std::string& label) {
    text += join("  ", id, " [shape=box, label=", json_string(printable(label)), "];\n");
  };
  std::vector<std::string> sources(graph.values.size());
  for (const ValueId id : graph.inputs) add_box(sources[to_size(id)] = join("input", id), graph.value(id).name);
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const auto step = std::ranges::find(steps, node.name, &StepInfo::name);
    add_box(join("node", index), label_of(node) + (step == steps.end() ? "" : " on " + step->kernel));
    for (const ValueId id : node.outputs) {
      if (id != no_value) sources[to_size(id)] = join("node", index);
    }
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueId id : graph.nodes[index].inputs) {
      if (id == no_value || sources[to_size(id)].empty()) continue;
      text +=
          join("  ", sources[to_size(id)], " -> node", index, " [label=\"", to_string(graph.value(id).spec), "\"];\n");
    }
  }
  return text + "}\n";
}

}  // namespace lapwing::detail::execute_network
