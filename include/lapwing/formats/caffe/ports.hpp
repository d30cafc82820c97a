#pragma once
// Finds the inputs and outputs of a net, which may be one for training: its data layers stand for inputs, and what its
// losses read are its outputs.

#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/caffe/layers/shapes.hpp"
#include "lapwing/graph/passes/prune.hpp"

namespace lapwing::detail::caffe {

inline bool is_data_layer(std::string_view type) { return type.ends_with("Data") || type == "Python"; }

/// Whether a layer only serves to train or to score the net.
inline bool is_loss_layer(std::string_view type) {
  return type.ends_with("Loss") || type.ends_with("Accuracy") || type == "DetectionEvaluate" || type == "HDF5Output";
}

/// The shape that a data layer gives its first top, for one sample. An extent that it does not tell is 0.
inline Integers sample_extents(const Message& layer) {
  const Message memory = layer.message("memory_data_param");
  const Index crop = layer.message("transform_param").integer("crop_size", 0);
  const Index height = crop > 0 ? crop : memory.integer("height", 0);
  const Index width = crop > 0 ? crop : memory.integer("width", 0);
  return height == 0 ? Integers{} : Integers{1, memory.integer("channels", 0), height, width};
}

/// Caffe reshapes any net to any batch, so that axis is free. So are those without an extent.
inline void describe_input(Value& input, const Integers& extents, const Limits& limits) {
  input.spec.shape = extents.empty() ? Shape{0} : bounded_shape(extents, limits, ElementType::float32);
  input.free_axes = extents.empty() ? any_axes : 1;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) input.free_axes |= extents[axis] == 0 ? 1U << axis : 0;
}

/// Gives an input whose channels the net does not state those that its first convolution takes.
inline void describe_channels(Value& input, const Shape& weights, Index groups, const Limits& limits) {
  Integers extents = extents_of(input.spec.shape);
  if (input.free_axes == any_axes) {
    extents.assign(to_size(weights.rank()), 0);
    if (!extents.empty()) extents[0] = 1;
  }
  if (weights.rank() < 3 || std::ssize(extents) != weights.rank() || extents[1] != 0) return;
  extents[1] = bounded_shape(Integers{weights[1], groups}, limits).count();
  describe_input(input, extents, limits);
}

/// The outputs are the blobs that no layer reads, apart from those that depend only on `labels`. Labels that no output
/// needs are no inputs.
inline void choose_ports(Subgraph& graph, const Values& labels, const Values& silenced) {
  PerValue<bool> is_read{graph};
  PerValue<bool> is_label{graph};
  for (const ValueId id : silenced) is_read[id] = true;
  for (const ValueId id : labels) is_label[id] = true;
  for (const Node& node : graph.nodes) {
    bool reads_only_labels = !node.inputs.empty() && is_label[node.inputs[0]];
    for (const ValueId id : node.inputs) {
      is_read[id] = true;
      reads_only_labels &= is_label[id] || graph.value(id).constant;
    }
    for (const ValueId id : node.outputs) is_label[id] = reads_only_labels;
  }
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      if (!is_read[id] && !is_label[id]) graph.outputs.push_back(id);
    }
  }
  if (labels.empty()) return;
  prune(graph);
  PerValue<bool> is_needed{graph};
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) is_needed[id] = true;
  }
  for (const ValueId id : std::exchange(graph.inputs, {})) {
    if (!is_label[id] || is_needed[id]) graph.inputs.push_back(id);
  }
}

}  // namespace lapwing::detail::caffe
