#pragma once
// Keeps a run in step with a reference. Each tensor is shown to a judge as soon as it is computed, and then gets the
// reference's values. So every node is judged on the reference's own inputs, and no difference grows from layer to
// layer.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/computed_tensors.hpp"
#include "lapwing/analysis/difference.hpp"
#include "lapwing/graph/nodes/late_region.hpp"
#include "lapwing/plan/probes.hpp"
#include "lapwing/session/device_step.hpp"

namespace lapwing::detail {

/// Calls `visit(offset, stored offset)` for each element of a tensor whose axes lie in another order.
template <std::invocable<Index, Index> Visit>
void for_each_rearranged(const HeldTensor& held, const Visit& visit) {
  const Index rank = held.shape.rank();
  Shape stored = held.shape;
  for (Index axis = 0; axis < rank; ++axis) stored[held.places[axis]] = held.shape[axis];
  Shape strides = held.shape;
  for (Index axis = 0; axis < rank; ++axis) strides[axis] = stored.count({held.places[axis] + 1, rank});
  for (Index offset = 0, count = held.shape.count(); offset < count; ++offset) {
    Index stored_offset = 0;
    for (Index axis = rank - 1, rest = offset; axis >= 0; rest /= held.shape[axis--])
      stored_offset += rest % held.shape[axis] * strides[axis];
    visit(offset, stored_offset);
  }
}

/// Gives `to` the values of `from`, in its own type and quantisation. Requires as many elements on both sides.
inline void take_values(AnyView to, AnyView from) {
  if (!is_number(to.spec().type) && to.spec().type != from.spec().type) return;
  const bool in_levels = share_levels(to.spec(), from.spec());
  if (to.spec().type == from.spec().type && (in_levels || !is_quantized(from.spec()))) {
    std::ranges::copy(from.bytes(), to.bytes().begin());
    return;
  }
  for (Index offset = 0, count = to.spec().shape.count(); offset < count; ++offset) {
    if (in_levels) {
      set_stored_value(to, offset, stored_value(from, offset));
    } else {
      set_real_value(to, offset, real_value(from, offset));
    }
  }
}

class Lockstep final : public StepListener, private TensorWatcher {
 public:
  /// Gets a tensor's number and values, and whether a rounding that nobody could check may have gone the other way
  /// before it. Returns the values to go on with, if it has any.
  using Judge = std::function<std::optional<AnyView>(std::size_t tensor, AnyView actual, bool may_have_flipped)>;

  explicit Lockstep(Judge judge) : judge_(std::move(judge)) {}

  void before(Index /*step*/) override {}
  void after(Index /*step*/) override {}
  TensorWatcher* tensor_watcher() override { return this; }

 private:
  /// How far a value can be from the reference's, although every kernel is right.
  enum class Doubt : std::uint8_t { none, last_bits, flipped };

  struct Correction {
    ValueId value;
    std::byte* address;
    AnyTensor bytes;
  };

  void after_step(const Subgraph& graph, std::span<const WatchedNode> nodes) override {
    doubts_.resize(graph.values.size());
    // A chain's later nodes have read its earlier results as they were, so the corrections wait.
    std::vector<Correction> corrections;
    for (const WatchedNode& watched : nodes) {
      for (std::size_t index = 0; index < watched.outputs.size(); ++index) {
        const ValueId id = watched.node->outputs[index];
        doubts_[to_size(id)] = doubt_of(graph, *watched.node, id);
        if (watched.outputs[index] != nullptr) show_output(graph, watched, index, corrections);
      }
    }
    for (const Correction& correction : corrections) {
      std::ranges::copy(correction.bytes.bytes(), correction.address);
      doubts_[to_size(correction.value)] = Doubt::none;
    }
  }

  void enter_region(const Node& region, const Subgraph& body) override {
    std::vector<Doubt> inner(body.values.size());
    for (std::size_t index = 0; index < body.inputs.size(); ++index) {
      const ValueId id = region.inputs[index];
      if (id < std::ssize(doubts_)) inner[to_size(body.inputs[index])] = doubts_[to_size(id)];
    }
    outer_doubts_.push_back(std::exchange(doubts_, std::move(inner)));
  }

  void leave_region(const Subgraph& body) override {
    region_doubt_ = Doubt::none;
    for (const ValueId id : body.outputs) region_doubt_ = larger(region_doubt_, doubts_[to_size(id)]);
    doubts_ = std::move(outer_doubts_.back());
    outer_doubts_.pop_back();
  }

  /// A float that is off in its last bit can round to another level, which is a far larger step.
  Doubt doubt_of(const Subgraph& graph, const Node& node, ValueId output) const {
    const auto* region = node.operation.as<nodes::OnDevice>();
    if (region != nullptr && region->step->rounds_own_floats()) return Doubt::flipped;
    const auto* late = node.operation.as<nodes::LateRegion>();
    if (late != nullptr && !late->is_one_node()) return region_doubt_;
    Doubt doubt = Doubt::none;
    for (const ValueId id : node.inputs) {
      if (id != no_value) doubt = larger(doubt, doubts_[to_size(id)]);
    }
    const Traits& traits = node.operation.traits();
    if (traits.moves != 0) return doubt;
    const ElementType type = graph.value(output).spec.type;
    const bool is_smooth = (is_real(type) || type == ElementType::complex64) && !is_short_real(type) && !traits.jumps;
    if (is_smooth) return larger(doubt, Doubt::last_bits);
    return doubt == Doubt::none ? doubt : Doubt::flipped;
  }

  void show_output(const Subgraph& graph, const WatchedNode& watched, std::size_t index,
                   std::vector<Correction>& corrections) const {
    const Node& node = *watched.node;
    const ValueId id = node.outputs[index];
    // ONNX's levels have no scale of their own. They are a copy of the value that has one, and that the next layer
    // reads.
    const bool drops_scale = node.operation.traits().is_view && node.operation.traits().is_elementwise &&
                             watched.inputs[0] != nullptr && !is_quantized(graph.value(id).spec) &&
                             is_quantized(graph.value(node.inputs[0]).spec) && !graph.value(node.inputs[0]).constant &&
                             !graph.value(node.inputs[0]).is_state();
    const AnyView stored{graph.value(drops_scale ? node.inputs[0] : id).spec, watched.outputs[index]};
    for (const HeldTensor& held : graph.value(id).holds) {
      const std::optional<AnyTensor> corrected = show(held, stored, doubts_[to_size(id)] == Doubt::flipped);
      if (!corrected) continue;
      corrections.push_back({id, watched.outputs[index], *corrected});
      if (drops_scale) corrections.push_back({node.inputs[0], watched.inputs[0], *corrected});
    }
  }

  /// Returns what the value should hold, in its own order.
  std::optional<AnyTensor> show(const HeldTensor& held, AnyView stored, bool may_have_flipped) const {
    const bool is_rearranged = !std::ranges::is_sorted(held.places);
    TensorSpec spec = stored.spec();
    if (held.shape.rank() > 0) spec.shape = held.shape;
    const Index size = element_bytes(spec.type);
    AnyTensor actual{spec};
    if (is_rearranged) {
      for_each_rearranged(held, [&](Index offset, Index place) {
        std::copy_n(stored.bytes().data() + place * size, size, actual.bytes().data() + offset * size);
      });
    } else {
      std::ranges::copy(stored.bytes(), actual.bytes().begin());
    }

    const std::optional<AnyView> expected = judge_(held.number, actual.view(), may_have_flipped);
    if (!expected || spec.type == ElementType::string) return {};
    take_values(actual.view(), *expected);
    if (!is_rearranged) return actual;
    AnyTensor corrected{stored.spec()};
    for_each_rearranged(held, [&](Index offset, Index place) {
      std::copy_n(actual.bytes().data() + offset * size, size, corrected.bytes().data() + place * size);
    });
    return corrected;
  }

  Judge judge_;
  std::vector<Doubt> doubts_;  ///< For each value of the graph that is running.
  std::vector<std::vector<Doubt>> outer_doubts_;
  Doubt region_doubt_ = Doubt::none;  ///< Of the outputs of the last region.
};

}  // namespace lapwing::detail
