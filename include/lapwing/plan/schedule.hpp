#pragma once
// The planner's policy for hosts: it binds each node's step to the present shapes, chains the steps into stages whose
// bands stay in the cache, and places what is left in one arena.

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/graph/adapter.hpp"
#include "lapwing/graph/extent_rules.hpp"
#include "lapwing/graph/model_context.hpp"
#include "lapwing/graph/per_value.hpp"
#include "lapwing/plan/lifetimes.hpp"
#include "lapwing/plan/placement.hpp"
#include "lapwing/plan/stage.hpp"

namespace lapwing::detail {

struct ScheduleOptions {
  bool chains = true;
  bool is_entry = true;  ///< Otherwise it is made during a run, and its inputs lie in the caller's memory.
};

class Schedule {
 public:
  /// Requires inferred shapes. `slots` has an address for each value, and must not move. Call `bind` next.
  Schedule(Subgraph& graph, std::span<std::byte* const> slots, const ModelContext& model, const AnyBackend& backend,
           ScheduleOptions options)
      : graph_(graph),
        slots_(slots),
        model_(model),
        backend_(backend),
        chains_(options.chains),
        is_entry_(options.is_entry),
        facts_(graph.values.size()),
        lifetimes_(graph),
        allocations_(graph.values.size() + 1) {
    const PerValue<Index> readers = count_readers(graph);
    for (const ValueId id : graph.outputs) add_tensor(id).is_port = true;
    for (const ValueId id : graph.inputs) {
      add_tensor(id).is_port = true;
      facts(id).is_elsewhere = !options.is_entry;
    }
    links_.reserve(graph.nodes.size());
    stages_.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) {
      Link& link = links_.emplace_back(Link{&node});
      link.bindings.resize(node.inputs.size() + node.outputs.size());
      link.symbols = symbols_read(graph, node);
      link.is_steady = is_steady(node);
      for (const ValueId id : node.outputs) {
        facts(id).is_steady = link.is_steady;
        add_tensor(id).is_elsewhere = node.is_deferred;
        facts(id).has_one_reader = readers[id] == 1;
      }
      if (node.is_deferred) link.step.kernel = {"chosen in the run"};
    }
  }

  /// For the shapes that the inputs now have. The first call packs the weights. Later ones visit only the nodes whose
  /// shapes depend on the `changed` symbols, and allocate nothing for shapes that have been seen.
  void bind(Budget& budget, SymbolSet changed) {
    if (!is_prepared_) pack_on_all_threads(budget);
    bool stages_stay = std::exchange(is_bound_, false) && !graph_.growing.empty();
    for (Link& link : links_) {
      if (link.node->is_deferred || (is_prepared_ && (link.symbols & changed) == 0)) continue;
      const bool was_left_out = link.is_left_out;
      try {
        bind_link(link, budget);
      } catch (const std::exception&) {
        throw Failure{current_problems(label_of(*link.node))};
      }
      stages_stay = stages_stay && link.is_left_out == was_left_out && update_alone(link);
    }
    is_prepared_ = true;
    for (const ValueId id : graph_.inputs) stages_stay = stages_stay && fits_its_place(id);
    if (!stages_stay) {
      form_stages();
      if (chains_) write_parts_in_place();
      place_tensors();
    }
    is_bound_ = true;
  }

  std::span<const Link> links() const { return links_; }
  std::span<const Stage> stages() const { return stages_; }
  Index arena_bytes() const { return arena_bytes_; }

  /// The ports, and all that the nodes write.
  std::span<const ValueId> tensors() const { return tensors_; }

  /// The value whose memory `id` uses: itself, unless it is a view, or a part of a concatenation.
  ValueId home_of(ValueId id) const { return lifetimes_.home_of(id); }

  bool lives_in_arena(ValueId id) const {
    const Value& value = graph_.value(id);
    const Facts& known = facts_[to_size(id)];
    return !value.has_contents() && !value.is_state() && !known.is_elsewhere && !known.is_in_band &&
           lifetimes_.is_home(id);
  }

  const Allocation& allocation_of(ValueId id) const { return allocations_[to_size(facts_[to_size(id)].tensor)]; }
  const Allocation& scratch() const { return allocations_[tensors_.size()]; }
  bool is_in_band(ValueId id) const { return facts_[to_size(id)].is_in_band; }

 private:
  struct Facts {
    Index tensor = -1;  ///< Its place in `tensors_`.
    bool is_port = false;
    bool is_elsewhere = false;  ///< A deferred node's output, or a caller's tensor.
    bool has_one_reader = false;
    bool is_steady = false;

    // For the present shapes.
    bool holds_parts = false;  ///< Other values are written straight into it.
    bool is_in_band = false;
    Link* strided_writer = nullptr;
  };

  Facts& facts(ValueId id) { return facts_[to_size(id)]; }

  Facts& add_tensor(ValueId id) {
    if (facts(id).tensor < 0) {
      facts(id).tensor = std::ssize(tensors_);
      tensors_.push_back(id);
    }
    return facts(id);
  }

  /// Such a node would have been folded, had the shapes been fixed.
  bool is_steady(const Node& node) {
    if (node.is_deferred || node.operation.host() != nullptr || node.outputs.empty()) return false;
    for (const ValueId id : node.inputs) {
      if (id != no_value && !graph_.value(id).has_contents() && !facts(id).is_steady) return false;
    }
    for (const ValueId id : node.outputs) {
      if (facts(id).is_port) return false;
    }
    return true;
  }

  /// A node that fails here is left for `bind`, which then reports the first in the graph's order.
  void pack_on_all_threads(Budget& budget) {
    constexpr Index least_elements = 1 << 14;
    if (backend_.threads() == 1) return;
    std::vector<Link*> large;
    for (Link& link : links_) {
      const bool has_weights = !link.node->is_deferred && includes(link.node->operation.traits().packed, 1);
      if (has_weights && graph_.value(link.node->inputs[1]).spec.shape.count() >= least_elements)
        large.push_back(&link);
    }
    if (large.size() < 2) return;
    backend_.parallel_for(std::ssize(large), backend_.threads(), [&](Index task, Index /*worker*/) {
      Link& link = *large[to_size(task)];
      try {
        bind_link(link, budget);
      } catch (const std::exception&) {
        link.step = {};
      }
    });
  }

  void bind_link(Link& link, Budget& budget) {
    const Node& node = *link.node;
    if (is_prepared_ && link.is_left_out && node.operation.traits().is_view) {
      // It has no code, and its formulas have been shown to fit.
      Value& view = graph_.value(node.outputs[0]);
      if (view.dims) view.spec.shape = view.dims->at(graph_.symbols.values());
      return;
    }
    Preparation preparation{{graph_, node}, backend_, model_.rounding, budget, *model_.weight_store};
    preparation.takes_any_format = !is_entry_;
    if (is_prepared_) {
      infer_outputs(node.operation, preparation);
      for (const ValueId id : node.outputs) check_size(graph_.value(id).spec, budget.limits());
    }
    Step& step = link.step;
    bind_step(step, node.operation, preparation);
    // A port has memory of its own, so that it can be bound; state could change under a view.
    link.is_left_out = step.is_view && !facts(node.outputs[0]).is_port && !graph_.value(node.inputs[0]).is_state();
    if (!link.is_left_out) return;
    set_work(step, {.load = {.units = 0}});
    step.kernel = {"view"};
  }

  Binding whole(ValueId id) const {
    if (id == no_value) return {};
    return {&slots_[to_size(id)], 0, graph_.value(id).spec.pixel_bytes()};
  }

  void bind_whole(Link& link) const {
    Binding* binding = link.bindings.data();
    for (const ValueId id : link.node->inputs) *binding++ = whole(id);
    for (const ValueId id : link.node->outputs) *binding++ = whole(id);
  }

  /// A decoder's masks grow with each token. With a little room to spare, the places of one step serve for many.
  Index bytes_in_arena(ValueId id) const {
    return lives_in_arena(id) ? round_up(graph_.value(id).spec.bytes(), graph_.growing.empty() ? 1 : 1024) : 0;
  }

  bool fits_its_place(ValueId id) const { return bytes_in_arena(id) == allocation_of(id).bytes; }

  /// Follows a link's new shapes, if that concerns no other link and no place. So a decoded token costs only the few
  /// nodes that grow with the context.
  bool update_alone(Link& link) {
    Stage& stage = stages_[to_size(link.stage)];
    const Index scratch_bytes = stage.work().scratch_bytes;
    if (stage.links().size() > 1 || link.step.joins_channels || link.step.work.scratch_bytes > scratch_bytes)
      return false;
    for (const ValueId id : link.node->outputs) {
      if (!fits_its_place(id) || (!link.is_left_out && !lifetimes_.is_home(id))) return false;
    }
    bind_whole(link);
    stage.size_bands();
    stage.widen_scratch(scratch_bytes);
    return true;
  }

  /// A short step gains nothing from a chain, and outside one it can be updated alone.
  bool may_chain(const Link& link) const {
    return chains_ && (graph_.growing.empty() || link.step.work.cost >= least_cost_per_thread);
  }

  void form_stages() {
    lifetimes_.clear();
    stages_.clear();
    for (const ValueId id : tensors_) {
      facts(id).holds_parts = facts(id).is_in_band = false;
      facts(id).strided_writer = nullptr;
    }
    for (Link& link : links_) {
      const Node& node = *link.node;
      bind_whole(link);
      if (link.is_left_out) lifetimes_.share(node.outputs[0], node.inputs[0]);
      if (may_chain(link) && !stages_.empty() && stages_.back().can_chain(link, backend_.threads())) {
        stages_.back().chain_next();
      } else {
        stages_.emplace_back(link);
      }
      link.stage = std::ssize(stages_) - 1;
    }
  }

  /// A tensor that only a concatenation of channels reads is written among that one's channels, and never copied.
  void write_parts_in_place() {
    for (Link& link : links_) {
      if (link.node->outputs.size() != 1) continue;
      const ValueId output = link.node->outputs[0];
      if (!link.step.joins_channels) {
        if (link.step.pixels_per_unit != 0 && !link.is_steady) facts(output).strided_writer = &link;
        continue;
      }
      Binding place = link.bindings.back();
      for (std::size_t index = 0; index < link.node->inputs.size(); ++index) {
        const ValueId part = link.node->inputs[index];
        const Index bytes = link.bindings[index].pixel_bytes;
        if (facts(part).has_one_reader && facts(part).strided_writer != nullptr) {
          facts(part).strided_writer->bindings.back() = link.bindings[index] = place;
          lifetimes_.share(part, output);
          facts(output).holds_parts = true;
        }
        place.offset += bytes;
      }
    }
  }

  void place_tensors() {
    const Index end = larger<Index>(1, std::ssize(stages_));
    for (Index time = 0; time < std::ssize(stages_); ++time) {
      for (const Link& link : stages_[to_size(time)].links()) lifetimes_.add_run(*link.node, time);
    }
    // What steady stages give to the others lasts from run to run.
    for (const Link& link : links_) {
      for (const ValueId id : link.node->inputs) {
        if (id != no_value && facts(id).is_steady && !link.is_steady) lifetimes_.keep(id, {0, end});
      }
    }
    for (const ValueId id : graph_.inputs) lifetimes_.keep(id, {0, end});
    for (const ValueId id : graph_.outputs) lifetimes_.keep(id, {end - 1, end});

    Index scratch_bytes = 0;
    for (Stage& stage : stages_) {
      stage.size_bands();
      for (const Link& link : stage.links().first(stage.links().size() - 1)) {
        const ValueId id = link.node->outputs[0];
        if (stage.has_bands() && is_seen_by_one_stage(id)) keep_in_band(stage, id);
      }
      scratch_bytes = larger(scratch_bytes, stage.work().scratch_bytes);
    }
    // Each worker has the same scratch memory in every stage, so that it stays in that worker's cache.
    for (Stage& stage : stages_) stage.widen_scratch(scratch_bytes);
    bool is_placed = std::exchange(is_placed_, false);
    const auto allocate = [&](std::size_t index, Index bytes, Range life) {
      Allocation& allocation = allocations_[index];
      if (allocation.bytes == bytes && allocation.life == life) return;
      allocation = {bytes, life};
      is_placed = false;
    };
    for (std::size_t index = 0; index < tensors_.size(); ++index) {
      const ValueId id = tensors_[index];
      allocate(index, bytes_in_arena(id), lifetimes_.life_of(id));
    }
    allocate(tensors_.size(), scratch_bytes * backend_.threads(), {0, end});
    if (!is_placed) arena_bytes_ = placer_.place(std::span{allocations_}.first(tensors_.size() + 1), buffer_alignment);
    is_placed_ = true;
  }

  bool is_seen_by_one_stage(ValueId id) {
    const bool shares_memory = facts(id).holds_parts || !lifetimes_.is_home(id);
    return !facts(id).is_port && !shares_memory && lifetimes_.life_of(id).size() == 1;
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
    facts(id).is_in_band = true;
  }

  Subgraph& graph_;
  std::span<std::byte* const> slots_;
  const ModelContext& model_;
  const AnyBackend& backend_;
  bool chains_;
  bool is_entry_;
  bool is_prepared_ = false;
  bool is_placed_ = false;
  bool is_bound_ = false;     ///< The last binding has succeeded.
  std::vector<Facts> facts_;  ///< For each value.
  std::vector<ValueId> tensors_;
  std::vector<Link> links_;  ///< For each node.
  std::vector<Stage> stages_;
  Lifetimes lifetimes_;
  std::vector<Allocation> allocations_;  ///< The tensors', then the scratch memory.
  Placer placer_;
  Index arena_bytes_ = 0;
};

}  // namespace lapwing::detail
