#pragma once
// One subgraph, compiled once and bound to one set of input shapes at a time, and the loop that runs it.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/plan/compile.hpp"
#include "lapwing/plan/schedule.hpp"
#include "lapwing/session/regions.hpp"
#include "lapwing/session/session.hpp"
#include "lapwing/session/step_info.hpp"

namespace lapwing::detail {

/// What a subgraph gets for one of its inputs.
struct Argument {
  const TensorSpec* spec = nullptr;
  std::byte* data = nullptr;
  std::shared_ptr<const std::byte> constant = {};  ///< Set if the data is the same in every call.
};

class Program {
 public:
  enum class Role : std::uint8_t {
    entry,   ///< Its inputs are in its arena.
    callee,  ///< Its inputs are bound before each run.
    node,    ///< A callee of one node, which throws `NeedsRunTimeValue` rather than be deferred again.
  };

  /// Requires a sorted subgraph whose inputs have their shapes. Before it runs, call `place`.
  Program(const Subgraph& source, Environment& environment, Budget budget, Role role)
      : graph_(compiled(source, environment, budget, role)),
        environment_(environment),
        budget_(budget),
        slots_(graph_.values.size()),
        wanted_(to_size(graph_.symbols.count())),
        schedule_(graph_, slots_, environment.model, environment.backend, {environment.fuse, role == Role::entry}) {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const Value& value = graph_.value(id);
      // Steps only read their inputs, and a constant that is an output has been copied.
      if (value.has_contents()) slots_[to_size(id)] = const_cast<std::byte*>(value.contents());
      if (value.is_state()) states_.push_back(id);
      if (value.extents) extent_lists_.push_back(id);
      is_marked_ = is_marked_ || !value.holds.empty();
    }
    late_.resize(graph_.nodes.size());
    for (const Node& node : graph_.nodes) {
      if (!node.is_deferred) continue;
      late_of(node).node = guarded([&] { return environment.defer(node, environment); }, label_of(node)).value();
      forget_shapes(node);
    }
    bind_schedule(~SymbolSet{0});
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Subgraph& graph() const { return graph_; }
  Index arena_bytes() const { return schedule_.arena_bytes(); }
  AnyView view(ValueId id) { return {graph_.value(id).spec, slots_[to_size(id)]}; }

  bool is_deferred(ValueId id) const {
    for (const Node& node : graph_.nodes) {
      if (node.is_deferred && std::find(node.outputs.begin(), node.outputs.end(), id) != node.outputs.end())
        return true;
    }
    return false;
  }

  /// Binds it to the shapes of these arguments, if it has been compiled for such. Its tensors stay where they were
  /// until `place`. After a failure it has to be bound again before it runs.
  bool bind(std::span<const Argument> arguments) {
    std::fill(wanted_.begin(), wanted_.end(), 0);
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (!takes(graph_.value(graph_.inputs[index]), arguments[index])) return false;
    }
    SymbolSet changed = 0;
    for (std::size_t symbol = 0; symbol < wanted_.size(); ++symbol)
      changed |= wanted_[symbol] == graph_.symbols.values()[symbol] ? 0 : 1U << symbol;
    const bool is_same = changed == 0;
    if (is_same && is_bound_) return true;
    // The marks of a verification have shapes of their own.
    if ((is_marked_ && !is_same) || !graph_.symbols.allows(wanted_)) return false;

    if (!std::exchange(is_bound_, false)) changed = ~SymbolSet{0};
    graph_.symbols.set_values(wanted_);
    for (std::size_t index = 0; index < arguments.size(); ++index)
      graph_.value(graph_.inputs[index]).spec.shape = arguments[index].spec->shape;
    for (const ValueId id : extent_lists_) graph_.value(id).extents->evaluate(wanted_);
    bind_schedule(changed);
    return true;
  }

  /// Whether it has been given this arena since it was last bound.
  bool lies_in(const std::byte* arena) const { return arena_ == arena; }

  /// If nothing else writes to the arena between runs, steady stages run only once.
  void place(std::byte* arena, bool is_private) {
    arena_ = arena;
    has_private_arena_ = is_private;
    has_steady_results_ = false;
    for (const ValueId id : states_)
      slots_[to_size(id)] = environment_.variables[to_size(graph_.value(id).variable)].data();
    for (const ValueId id : schedule_.tensors()) {
      if (schedule_.lives_in_arena(id)) slots_[to_size(id)] = arena + schedule_.allocation_of(id).offset;
    }
    update_views();
  }

  /// Uses the caller's memory for a port.
  void point(ValueId id, std::byte* memory) {
    if (std::exchange(slots_[to_size(id)], memory) != memory) update_views();
  }

  /// Keeps the arena and any of the caller's memory, after a binding that has been undone.
  void keep_places(std::byte* arena) { arena_ = arena; }

  void run(const Probes& probes = {}) {
    // A watcher looks at every result, and may change it.
    if (probes.watcher != nullptr) has_steady_results_ = false;
    const std::span<std::byte> scratch{arena_ + schedule_.scratch().offset, to_size(schedule_.scratch().bytes)};
    for (Index index = 0; const Stage& stage : schedule_.stages()) {
      const Node& node = *stage.links().front().node;
      const bool is_needed = !has_steady_results_ || !stage.is_steady();
      if (probes.listener != nullptr) probes.listener->before(index);
      try {
        if (node.is_deferred) {
          run_deferred(index, probes);
        } else if (probes.layers > 0 && is_needed) {
          stage.run_timed(environment_.backend, scratch, *probes.times, &node - graph_.nodes.data());
        } else if (is_needed) {
          stage.run(environment_.backend, scratch, probes.times);
        }
      } catch (const std::exception&) {
        for (const Node& other : graph_.nodes) forget_shapes(other);
        // A region's own program has said which node it was.
        throw Failure{current_problems(is_one_of<nodes::LateRegion>(node) ? "" : label_of(node))};
      }
      if (probes.listener != nullptr) probes.listener->after(index);
      if (probes.watcher != nullptr) show(stage, *probes.watcher);
      ++index;
    }
    has_steady_results_ = has_private_arena_ && probes.watcher == nullptr;
  }

  /// Of the last run.
  Effort effort() {
    if (!has_effort_) {
      planned_effort_ = {};
      for (const Link& link : schedule_.links()) planned_effort_ += effort_of(link, graph_, schedule_);
      has_effort_ = true;
    }
    Effort effort = planned_effort_;
    for (const Late& late : late_) effort += late.effort;
    return effort;
  }

  /// Only worked out when asked for, so that binding stays quick.
  std::span<const StepInfo> steps() {
    const std::span<const Stage> stages = schedule_.stages();
    if (!has_steps_) {
      steps_.clear();
      for (const Stage& stage : stages)
        steps_.push_back(describe_stage(stage, graph_, schedule_, environment_.backend));
      has_steps_ = true;
    }
    for (std::size_t index = 0; index < stages.size(); ++index) {
      const Late& late = late_of(*stages[index].links().front().node);
      if (late.node) describe_late(steps_[index], late.effort, late.node->layers());
      if (const Node& node = *stages[index].links().front().node; reads_cache(node))
        set_effort(steps_[index], effort_over_cache(node, graph_, environment_.context_length()));
    }
    return steps_;
  }

  /// One for each node.
  std::vector<StepInfo> layers() const {
    std::vector<StepInfo> all;
    for (const Stage& stage : schedule_.stages()) {
      StepInfo step = describe_stage(stage, graph_, schedule_, environment_.backend);
      if (const Late& late = late_[all.size()]; late.node) describe_late(step, late.effort, {});
      if (step.layers.empty()) all.push_back(step);
      all.insert(all.end(), step.layers.begin(), step.layers.end());
    }
    return all;
  }

  Index scratch_bytes() const { return schedule_.scratch().bytes; }

  /// All but its own arena.
  void add_memory(MemoryTally& tally) const {
    for (const Link& link : schedule_.links()) {
      if (const auto* region = link.node->operation.as<nodes::OnDevice>())
        tally.use.weights_bytes += region->step->weights_bytes();
      if (link.step.packed == nullptr || tally.is_new(link.step.packed))
        tally.use.packed_bytes += link.step.packed_bytes;
      const Traits& traits = link.node->operation.traits();
      const InputSet unread = (link.step.code.late_weights ? 0 : traits.packed) | (traits.picks ? traits.moves : 0);
      for (Index input = 0; input < std::ssize(link.node->inputs); ++input) {
        const ValueId id = link.node->inputs[to_size(input)];
        if (id == no_value || !graph_.value(id).constant || !tally.is_new(graph_.value(id).constant.get())) continue;
        const Value& weights = graph_.value(id);
        tally.use.weights_bytes += weights.spec.bytes();
        if (includes(unread, input) && is_mapped(weights.constant)) tally.use.released_bytes += weights.spec.bytes();
      }
    }
    for (const Late& late : late_) {
      if (late.node) late.node->add_memory(tally);
    }
  }

  std::vector<ArenaBlock> memory_plan() const {
    std::vector<ArenaBlock> blocks;
    const auto add = [&](const std::string& name, const Allocation& place) {
      if (place.bytes > 0) blocks.push_back({name, place.offset, place.bytes, place.life});
    };
    for (const ValueId id : schedule_.tensors()) add(graph_.value(id).name, schedule_.allocation_of(id));
    add("(scratch)", schedule_.scratch());
    return blocks;
  }

 private:
  /// Regions nest where a shape depends on a value that is itself late. Past this depth, nodes stay alone.
  static constexpr Index deepest_region = 8;

  struct Late {
    std::unique_ptr<DeferredNode> node = {};
    Effort effort = {};  ///< Of its last run.
  };

  static Subgraph compiled(const Subgraph& source, const Environment& environment, Budget& budget, Role role) {
    CompileOptions options{.fuse = environment.fuse};
    if (!environment.fuse || environment.region_depth >= deepest_region) options.late_nodes = LateNodes::alone;
    options.may_defer = role != Role::node;
    options.keeps_halves = environment.backend.target().is_vector();
    // A device compiles its regions for one set of shapes.
    const bool has_devices = role == Role::entry && !environment.devices.empty();
    const auto symbols = has_devices ? std::vector<SymbolAxes>{} : find_symbols(source, role == Role::entry);
    Subgraph graph = compile(source, symbols, environment.model, budget, options);
    if (has_devices) RegionFinder{graph, environment, budget}.run();
    if (role != Role::entry) return graph;
    // An output is writable, and a constant may lie in read-only memory.
    for (const ValueId id : graph.outputs) {
      Value& value = graph.value(id);
      if (!value.constant) continue;
      budget.charge(value.spec.bytes());
      value.constant = keeping_alive(copy_as_constant(value.constant.get(), value.spec.bytes()), value.constant);
    }
    return graph;
  }

  Late& late_of(const Node& node) { return late_[to_size(&node - graph_.nodes.data())]; }

  /// Notes the values that the argument gives to symbols.
  bool takes(const Value& input, const Argument& given) {
    const Shape& shape = given.spec->shape;
    if (input.spec.type != given.spec->type || input.spec.shape.rank() != shape.rank()) return false;
    if (!input.dims) {
      if (input.spec.shape != shape) return false;
      const bool was_seen = input.constant && !given.constant && shape.count() > 0;
      return !was_seen || std::memcmp(input.constant.get(), given.data, to_size(given.spec->bytes())) == 0;
    }
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      const Dim& dim = (*input.dims)[axis];
      if (dim.is_fixed()) {
        if (dim != shape[axis]) return false;
        continue;
      }
      const Index symbol = std::countr_zero(dim.symbols());
      // An extent that grows is its symbol less 1.
      const Index given_value = dim == Dim::symbol(symbol) ? shape[axis] : shape[axis] + 1;
      Index& value = wanted_[to_size(symbol)];
      if (given_value < 1 || (value != 0 && value != given_value)) return false;
      value = given_value;
    }
    return true;
  }

  void bind_schedule(SymbolSet changed) {
    arena_ = nullptr;
    has_steps_ = has_effort_ = has_steady_results_ = false;
    schedule_.bind(budget_, changed);
    left_ = budget_;
    left_.charge(schedule_.arena_bytes());
    is_bound_ = true;
  }

  /// Until it has run, a deferred node's outputs are empty.
  void forget_shapes(const Node& node) {
    if (!node.is_deferred) return;
    for (const ValueId id : node.outputs) graph_.value(id).spec.shape = {0};
  }

  void update_views() {
    for (const ValueId id : schedule_.tensors()) slots_[to_size(id)] = slots_[to_size(schedule_.home_of(id))];
  }

  void run_deferred(Index stage, const Probes& probes) {
    const Node& node = *schedule_.stages()[to_size(stage)].links().front().node;
    Probes inside{.watcher = probes.watcher};
    if (probes.times != nullptr && probes.layers == 0 && has_steps_)
      inside = {nullptr, probes.watcher, probes.times, std::ssize(steps_[to_size(stage)].layers)};
    Late& late = late_of(node);
    const Stopwatch watch{probes.layers > 0};
    late.effort = late.node->run(graph_, slots_, left_, inside);
    if (probes.layers > 0) probes.times->spent[to_size(&node - graph_.nodes.data())] += watch.nanoseconds();
    if (has_steps_) set_effort(steps_[to_size(stage)], late.effort);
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
    watched_copies_.resize(graph_.values.size());
    HeapStorage& copy = watched_copies_[to_size(id)] = HeapStorage::uninitialized(larger<Index>(1, bytes));
    std::copy_n(slots_[to_size(id)], bytes, copy.data());
    slots_[to_size(id)] = copy.data();
  }

  Subgraph graph_;
  Environment& environment_;
  Budget budget_;
  Budget left_ = budget_;  ///< Beside the arena too.
  std::vector<std::byte*> slots_;
  std::vector<Index> wanted_;  ///< The symbols' values for the arguments that `bind` is looking at.
  Schedule schedule_;
  std::vector<ValueId> extent_lists_;
  std::vector<ValueId> states_;
  std::vector<Late> late_;  ///< For each node; empty for most.
  std::byte* arena_ = nullptr;
  bool has_private_arena_ = false;
  bool has_steady_results_ = false;
  bool is_bound_ = false;
  bool is_marked_ = false;
  bool has_steps_ = false;
  bool has_effort_ = false;
  std::vector<StepInfo> steps_;
  Effort planned_effort_;  ///< Without that of the deferred nodes.
  std::vector<HeapStorage> watched_copies_;
};

}  // namespace lapwing::detail
