#pragma once
// One subgraph, planned for one set of input shapes, and the loop that runs it.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/passes/integer_operators.hpp"
#include "lapwing/graph/passes/optimize.hpp"
#include "lapwing/session/regions.hpp"
#include "lapwing/session/schedule.hpp"
#include "lapwing/session/session.hpp"
#include "lapwing/session/step_info.hpp"

namespace lapwing::detail {

class Program {
 public:
  enum class Role : std::uint8_t {
    entry,   ///< Its inputs are in its arena.
    callee,  ///< Its inputs are bound before each run.
    node,    ///< A callee of one node, which throws `NeedsRunTimeValue` rather than be deferred again.
  };

  /// Requires a sorted subgraph. Before it runs, call `place`.
  Program(Subgraph graph, Environment& environment, Budget budget, Role role)
      : graph_(planned(std::move(graph), environment, budget, role)),
        environment_(environment),
        budget_(budget),
        is_deferred_(graph_),
        slots_(graph_.values.size()),
        schedule_(graph_, slots_, environment, budget_, role == Role::entry) {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      if (schedule_.home_of(id) != id) views_.push_back(id);
    }
    for (const Stage& stage : schedule_.stages()) {
      if (role == Role::entry) steps_.push_back(describe_stage(stage, graph_, schedule_, environment.backend));
      for (const Link& link : stage.links()) planned_effort_ += effort_of(link, graph_, schedule_);
      const Node& node = *stage.links().front().node;
      deferred_.emplace_back();
      if (!node.is_deferred) continue;
      deferred_.back() = guarded([&] { return environment.defer(graph_, node, environment); }, label_of(node)).value();
      for (const ValueId id : node.outputs) is_deferred_[id] = true;
      forget_shapes(node);
    }
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Subgraph& graph() const { return graph_; }
  std::span<const StepInfo> steps() const { return steps_; }
  Index arena_bytes() const { return schedule_.arena_bytes(); }
  bool is_deferred(ValueId id) const { return is_deferred_[id]; }
  AnyView view(ValueId id) { return {graph_.value(id).spec, slots_[to_size(id)]}; }

  MemoryUse memory() const {
    MemoryTally tally{{.arena_bytes = arena_bytes(), .scratch_bytes = schedule_.scratch().bytes}};
    add_memory(tally);
    return tally.use;
  }

  /// All but its own arena.
  void add_memory(MemoryTally& tally) const {
    for (const Stage& stage : schedule_.stages()) {
      for (const Link& link : stage.links()) {
        if (const auto* region = link.node->operation.as<nodes::OnDevice>())
          tally.use.weights_bytes += region->step->weights_bytes();
        if (link.step.packed == nullptr || tally.is_new(link.step.packed))
          tally.use.packed_bytes += link.step.packed_bytes;
        for (const ValueId id : link.node->inputs) {
          if (id != no_value && graph_.value(id).constant && tally.is_new(graph_.value(id).constant.get()))
            tally.use.weights_bytes += graph_.value(id).spec.bytes();
        }
      }
    }
    for (const std::unique_ptr<DeferredNode>& deferred : deferred_) {
      if (deferred) deferred->add_memory(tally);
    }
  }

  std::vector<ArenaBlock> memory_plan() const {
    std::vector<ArenaBlock> blocks;
    const auto add = [&](const std::string& name, const Allocation& place) {
      if (place.bytes > 0) blocks.push_back({name, place.offset, place.bytes, place.life});
    };
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) add(graph_.value(id).name, schedule_.allocation_of(id));
    add("(scratch)", schedule_.scratch());
    return blocks;
  }

  void place(std::byte* arena) {
    arena_ = arena;
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const Value& value = graph_.value(id);
      // Steps only read their inputs, and a constant that is an output has been copied.
      if (value.constant) slots_[to_size(id)] = const_cast<std::byte*>(value.constant.get());
      if (value.is_state()) slots_[to_size(id)] = environment_.variables[to_size(value.variable)].data();
      if (schedule_.lives_in_arena(id)) slots_[to_size(id)] = arena + schedule_.offset_of(id);
    }
    update_views();
  }

  void bind(ValueId id, std::byte* memory) {
    slots_[to_size(id)] = memory;
    update_views();
  }

  Effort run(StepListener* listener) {
    LayerTimes* const layer_times = listener != nullptr ? listener->layer_times() : nullptr;
    TensorWatcher* const watcher = listener != nullptr ? listener->tensor_watcher() : nullptr;
    Effort effort = planned_effort_;
    const std::span<std::byte> scratch{arena_ + schedule_.scratch().offset, to_size(schedule_.scratch().bytes)};
    for (Index index = 0; const Stage& stage : schedule_.stages()) {
      if (listener != nullptr) listener->before(index);
      try {
        if (deferred_[to_size(index)]) {
          effort += run_deferred(to_size(index));
        } else {
          stage.run(environment_.backend, scratch, layer_times);
        }
      } catch (const std::exception&) {
        for (const Node& node : graph_.nodes) forget_shapes(node);
        // A deferred node's own program has said which node it was.
        const Node& node = *stage.links().front().node;
        throw Failure{current_problems(node.is_deferred && !is_loop(node) ? "" : label_of(node))};
      }
      if (listener != nullptr) listener->after(index);
      if (watcher != nullptr) show(stage, *watcher);
      ++index;
    }
    return effort;
  }

 private:
  static Subgraph planned(Subgraph graph, const Environment& environment, Budget& budget, Role role) {
    Inference inference{graph, environment.model, budget};
    role == Role::node ? inference.infer_now() : inference.infer_all();
    find_integer_operators(graph, environment.model, budget);
    if (environment.fuse) {
      optimize(graph, environment.model, budget);
    } else if (environment.always_cancel_transposes) {
      LayoutChoice{graph, budget}.run();
    }
    if (role == Role::entry && !environment.devices.empty()) RegionFinder{graph, environment, budget}.run();
    // An output is writable, and a constant may lie in read-only memory.
    for (const ValueId id : role == Role::entry ? graph.outputs : std::vector<ValueId>{}) {
      Value& value = graph.value(id);
      if (!value.constant) continue;
      budget.charge(value.spec.bytes());
      value.constant = keeping_alive(copy_as_constant(value.constant.get(), value.spec.bytes()), value.constant);
    }
    return graph;
  }

  /// Until it has run, a deferred node's outputs are empty.
  void forget_shapes(const Node& node) {
    if (!node.is_deferred) return;
    for (const ValueId id : node.outputs) graph_.value(id).spec.shape = {0};
  }

  void update_views() {
    for (const ValueId id : views_) slots_[to_size(id)] = slots_[to_size(schedule_.home_of(id))];
  }

  Effort run_deferred(std::size_t stage) {
    const Nesting nesting{environment_.depth, budget_.limits()};
    const Effort effort = deferred_[stage]->run(graph_, slots_, budget_);
    if (!steps_.empty()) set_effort(steps_[stage], effort);
    return effort;
  }

  std::byte* dense_address(ValueId id) const {
    if (id == no_value || schedule_.is_in_band(id)) return nullptr;
    const bool is_part = graph_.value(schedule_.home_of(id)).spec.bytes() != graph_.value(id).spec.bytes();
    return is_part ? nullptr : slots_[to_size(id)];
  }

  void show(const Stage& stage, TensorWatcher& watcher) {
    std::vector<WatchedNode> nodes;
    for (const Link& link : stage.links()) {
      WatchedNode& watched = nodes.emplace_back(WatchedNode{link.node});
      for (const ValueId id : link.node->inputs) watched.inputs.push_back(dense_address(id));
      for (const ValueId id : link.node->outputs) {
        if (link.node->is_deferred) make_writable(id);
        watched.outputs.push_back(dense_address(id));
      }
    }
    watcher.after_step(graph_, nodes);
  }

  /// A deferred node's output can be a constant of the model.
  void make_writable(ValueId id) {
    const Index bytes = graph_.value(id).spec.bytes();
    HeapStorage& copy = watched_copies_[id] = HeapStorage::uninitialized(larger<Index>(1, bytes));
    std::copy_n(slots_[to_size(id)], bytes, copy.data());
    slots_[to_size(id)] = copy.data();
  }

  Subgraph graph_;
  Environment& environment_;
  Budget budget_;
  PerValue<bool> is_deferred_;
  std::vector<std::byte*> slots_;
  Schedule schedule_;
  std::vector<ValueId> views_;
  std::vector<StepInfo> steps_;
  Effort planned_effort_;  ///< Without that of the deferred nodes.
  std::map<ValueId, HeapStorage> watched_copies_;
  std::byte* arena_ = nullptr;
  std::vector<std::unique_ptr<DeferredNode>> deferred_;  ///< For each stage; null for most.
};

}  // namespace lapwing::detail
