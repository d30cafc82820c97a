#pragma once
// Turns a subgraph with inferred shapes into stages, and plans their memory.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "lapwing/graph/memory_plan.hpp"
#include "lapwing/graph/per_value.hpp"
#include "lapwing/session/environment.hpp"

namespace lapwing::detail {

class Schedule {
 public:
  /// `slots` must not move, since the stages refer to it. Deferred nodes get a stage with no step yet.
  Schedule(Subgraph& graph, std::span<std::byte* const> slots, const Environment& environment, Budget& budget,
           bool holds_inputs)
      : graph_(graph),
        is_elsewhere_(graph),
        is_port_(graph),
        holds_parts_(graph),
        homes_(graph, no_value),
        in_band_(graph) {
    for (const ValueId id : graph.outputs) is_port_[id] = true;
    for (const ValueId id : graph.inputs) {
      is_port_[id] = true;
      is_elsewhere_[id] = !holds_inputs;
    }
    const bool chains = environment.fuse;
    const Index threads = environment.backend.threads();
    for (const Node& node : graph.nodes) {
      if (node.is_deferred) {
        for (const ValueId id : node.outputs) is_elsewhere_[id] = true;
        stages_.emplace_back(Link{&node, {.kernel = {"chosen in the run"}}});
        continue;
      }
      const Operands operands{graph, node};
      Link link = guarded([&] { return environment.prepare(node, operands, budget, slots); }, label_of(node)).value();
      if (link.step.is_view && can_share_memory(node)) {
        homes_[node.outputs[0]] = home_of(node.inputs[0]);
        link.step = {.work = {.units = 0}, .kernel = {"view"}};
      }
      if (chains && !stages_.empty() && stages_.back().can_chain(link, threads)) {
        stages_.back().chain(std::move(link));
      } else {
        stages_.emplace_back(std::move(link));
      }
    }
    if (chains) write_parts_in_place();
    plan(threads);
    budget.charge(arena_bytes_);
  }

  std::span<Stage> stages() { return stages_; }
  std::span<const Stage> stages() const { return stages_; }
  Index arena_bytes() const { return arena_bytes_; }

  /// The value whose memory `id` uses: itself, unless it is a view, or a part of a concatenation.
  ValueId home_of(ValueId id) const { return homes_[id] == no_value ? id : homes_[id]; }

  bool lives_in_arena(ValueId id) const {
    const Value& value = graph_.value(id);
    return !value.constant && !value.is_state() && !is_elsewhere_[id] && !in_band_[id] && homes_[id] == no_value;
  }

  Index offset_of(ValueId id) const { return allocations_[to_size(id)].offset; }
  const Allocation& allocation_of(ValueId id) const { return allocations_[to_size(id)]; }
  bool is_in_band(ValueId id) const { return in_band_[id]; }
  const Allocation& scratch() const { return allocations_.back(); }

 private:
  /// A port has memory of its own, so that it can be bound; state could change under a view.
  bool can_share_memory(const Node& node) const {
    return !is_port_[node.outputs[0]] && !graph_.value(node.inputs[0]).is_state();
  }

  /// A tensor that only a concatenation of channels reads is written among that one's channels, and never copied.
  void write_parts_in_place() {
    const PerValue<Index> readers = count_readers(graph_);
    PerValue<Link*> strided_writers{graph_, nullptr};
    for (Stage& stage : stages_) {
      for (Link& link : stage.links()) {
        if (link.node->outputs.size() != 1) continue;
        const ValueId output = link.node->outputs[0];
        if (!link.step.joins_channels) {
          if (link.step.pixels_per_unit != 0) strided_writers[output] = &link;
          continue;
        }
        Binding place = link.bindings.back();
        for (std::size_t index = 0; index < link.node->inputs.size(); ++index) {
          const ValueId part = link.node->inputs[index];
          const Index bytes = link.bindings[index].pixel_bytes;
          if (readers[part] == 1 && strided_writers[part] != nullptr) {
            strided_writers[part]->bindings.back() = link.bindings[index] = place;
            homes_[part] = output;
            holds_parts_[output] = true;
          }
          place.offset += bytes;
        }
      }
    }
  }

  void plan(Index threads) {
    const Index end = larger<Index>(1, std::ssize(stages_));
    allocations_.resize(graph_.values.size() + 1);
    const auto use = [&](ValueId id, Range during) {
      if (id == no_value) return;
      Range& life = allocations_[to_size(home_of(id))].life;
      life = hull(life, during);
    };
    for (Index index = 0; const Stage& stage : stages_) {
      for (const Link& link : stage.links()) {
        for (const ValueId id : link.node->inputs) use(id, {index, index + 1});
        for (const ValueId id : link.node->outputs) use(id, {index, index + 1});
      }
      ++index;
    }
    for (const ValueId id : graph_.inputs) use(id, {0, end});
    for (const ValueId id : graph_.outputs) use(id, {end - 1, end});

    Index scratch_bytes = 0;
    for (Stage& stage : stages_) {
      stage.size_bands();
      for (const Link& link : stage.links().first(stage.links().size() - 1)) {
        const ValueId id = link.node->outputs[0];
        if (is_seen_by_one_stage(id)) keep_in_band(stage, id);
      }
      scratch_bytes = larger(scratch_bytes, stage.work().scratch_bytes);
    }
    // Each worker has the same scratch memory in every stage, so that it stays in that worker's cache.
    for (Stage& stage : stages_) stage.widen_scratch(scratch_bytes);
    allocations_.back() = {scratch_bytes * threads, {0, end}};
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      Allocation& allocation = allocations_[to_size(id)];
      if (lives_in_arena(id) && !allocation.life.empty()) allocation.bytes = graph_.value(id).spec.bytes();
    }
    arena_bytes_ = plan_memory(allocations_, buffer_alignment);
  }

  bool is_seen_by_one_stage(ValueId id) const {
    const bool shares_memory = holds_parts_[id] || homes_[id] != no_value;
    return !is_port_[id] && !shares_memory && allocations_[to_size(id)].life.size() == 1;
  }

  void keep_in_band(Stage& stage, ValueId id) {
    const Index pixel_bytes = graph_.value(id).spec.pixel_bytes();
    const Binding band{nullptr, stage.add_band(pixel_bytes), pixel_bytes};
    for (Link& link : stage.links()) {
      for (std::size_t index = 0; index < link.node->inputs.size(); ++index) {
        if (link.node->inputs[index] == id) link.bindings[index] = band;
      }
      if (link.node->outputs[0] == id) link.bindings.back() = band;
    }
    in_band_[id] = true;
  }

  const Subgraph& graph_;
  PerValue<bool> is_elsewhere_;  ///< A deferred node's output, or a caller's tensor.
  PerValue<bool> is_port_;
  PerValue<bool> holds_parts_;  ///< Other values are written straight into it.
  PerValue<ValueId> homes_;
  PerValue<bool> in_band_;
  std::vector<Stage> stages_;
  std::vector<Allocation> allocations_;  ///< The values', then the scratch memory.
  Index arena_bytes_ = 0;
};

}  // namespace lapwing::detail
