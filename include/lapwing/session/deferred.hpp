#pragma once
// The two kinds of node that are compiled during a run: a late region, and a loop.

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/graph/nodes/control.hpp"
#include "lapwing/session/routine.hpp"

namespace lapwing::detail {

/// The probes for a program that runs inside a node. The profile may have been laid out for another program.
inline Probes probes_within(const Program& program, const Probes& probes, TensorWatcher* watcher) {
  const bool is_timed = probes.times != nullptr && probes.layers == std::ssize(program.graph().nodes) &&
                        probes.layers <= std::ssize(probes.times->spent);
  return is_timed ? Probes{nullptr, watcher, probes.times, probes.layers} : Probes{.watcher = watcher};
}

/// Nothing for a program that a profile need not take apart. The first layer stands for the node itself too.
inline std::vector<StepInfo> layers_within(const Node& node, const Program* program) {
  if (program == nullptr || program->graph().nodes.size() < 2) return {};
  std::vector<StepInfo> layers = program->layers();
  const auto names_node = [&](const StepInfo& layer) { return std::ranges::count(layer.sources, node.name) > 0; };
  if (std::ranges::none_of(layers, names_node)) layers[0].sources.push_back(node.name);
  return layers;
}

class RunningRegion final : public DeferredNode {
 public:
  RunningRegion(const Node& node, const nodes::LateRegion& region, Environment& environment)
      : node_(node),
        environment_(environment),
        is_one_node_(region.is_one_node()),
        is_branch_(is_one_node_ && !callees_of(region.body->nodes[0]).empty()),
        routine_(*region.body, environment, is_one_node_ ? Program::Role::node : Program::Role::callee),
        arguments_(region.body->inputs.size()) {}

  Effort run(Subgraph& graph, std::span<std::byte*> slots, const Budget& budget, const Probes& probes) override {
    // The model's own nesting is limited. That of regions is Lapwing's choice, and has a bound of its own.
    const Nesting nesting =
        is_one_node_ ? Nesting{environment_.depth, budget.limits()} : Nesting{environment_.region_depth, Limits{}};
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
      const Value& input = graph.value(node_.inputs[index]);
      arguments_[index] = {&input.spec, slots[to_size(node_.inputs[index])], input.constant};
    }
    Program& program = routine_.bind(arguments_, budget);
    run_body(program, probes);
    for (std::size_t index = 0; index < node_.outputs.size(); ++index) {
      const AnyView result = program.view(program.graph().outputs[index]);
      graph.value(node_.outputs[index]).spec = result.spec();
      slots[to_size(node_.outputs[index])] = result.bytes().data();
    }
    return program.effort();
  }

  void add_memory(MemoryTally& tally) const override { routine_.add_memory(tally); }

  std::vector<StepInfo> layers() const override {
    return is_one_node_ && !is_branch_ ? std::vector<StepInfo>{} : layers_within(node_, routine_.last_program());
  }

 private:
  void run_body(Program& program, const Probes& probes) const {
    if (is_one_node_) return program.run(probes_within(program, probes, nullptr));
    if (probes.watcher != nullptr) probes.watcher->enter_region(node_, program.graph());
    program.run(probes_within(program, probes, probes.watcher));
    if (probes.watcher != nullptr) probes.watcher->leave_region(program.graph());
  }

  const Node& node_;
  Environment& environment_;
  bool is_one_node_;
  bool is_branch_;
  Routine routine_;
  std::vector<Argument> arguments_;
};

class RunningLoop final : public DeferredNode {
 public:
  RunningLoop(const Node& node, const Subgraph& condition, const Subgraph& body, Environment& environment)
      : node_(node),
        environment_(environment),
        body_graph_(body),
        condition_(with_fixed_inputs(condition), environment, Program::Role::callee),
        body_(with_fixed_inputs(body), environment, Program::Role::callee),
        arguments_(node.inputs.size()),
        carried_(node.inputs.size()) {
    require(std::ranges::count(node.inputs, no_value) == 0, "an input is missing");
    require(node.outputs.size() >= node.inputs.size() && body.inputs.size() == node.inputs.size() &&
                body.outputs.size() == node.outputs.size() && condition.outputs.size() == 1,
            "a loop and its body need an output for each input, and its condition needs one");
    for (std::size_t index = node.inputs.size(); index < node.outputs.size(); ++index)
      stacks_.push_back({nodes::empty_stack(body, index)});
  }

  Effort run(Subgraph& graph, std::span<std::byte*> slots, const Budget& budget, const Probes& probes) override {
    const Nesting nesting{environment_.depth, budget.limits()};
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
      const Value& input = graph.value(node_.inputs[index]);
      arguments_[index] = {&input.spec, slots[to_size(node_.inputs[index])]};
      if (is_passed_on(index) && !input.is_state()) arguments_[index].constant = input.constant;
    }
    for (Stack& stack : stacks_) stack.spec = stack.empty;
    Effort effort;
    for (trips_ = 0; holds(budget, effort); ++trips_) {
      if (trips_ >= budget.limits().loop_trips)
        fail(ErrorKind::limit, "the loop exceeds the limit of ", budget.limits().loop_trips, " trips");
      Program& body = body_.bind(arguments_, budget);
      body.run(probes_within(body, probes, nullptr));
      effort += body.effort();
      for (std::size_t index = 0; index < stacks_.size(); ++index)
        stacks_[index].push(body.view(body.graph().outputs[arguments_.size() + index]), budget.limits());
      carry(body);
    }
    for (std::size_t index = 0; index < stacks_.size(); ++index) {
      const ValueId id = node_.outputs[arguments_.size() + index];
      graph.value(id).spec = stacks_[index].spec;
      slots[to_size(id)] = stacks_[index].storage.data();
    }
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
      // An input's memory may be given to another tensor once the loop is over.
      if (arguments_[index].spec != &carried_[index].spec && !arguments_[index].constant) {
        keep(index, {*arguments_[index].spec, arguments_[index].data});
        take_kept(index);
      }
      graph.value(node_.outputs[index]).spec = *arguments_[index].spec;
      slots[to_size(node_.outputs[index])] = arguments_[index].data;
    }
    return effort;
  }

  void add_memory(MemoryTally& tally) const override {
    condition_.add_memory(tally);
    body_.add_memory(tally);
    for (const Carried& carried : carried_) tally.use.late_bytes += carried.current.size() + carried.next.size();
    for (const Stack& stack : stacks_) tally.use.late_bytes += stack.storage.size();
  }

  /// The body's, with the work of its last trip counted for each.
  std::vector<StepInfo> layers() const override {
    std::vector<StepInfo> layers = layers_within(node_, body_.last_program());
    for (StepInfo& layer : layers) {
      layer.macs *= trips_;
      layer.operations *= trips_;
      layer.bytes *= trips_;
    }
    return layers;
  }

 private:
  struct Carried {
    TensorSpec spec;
    HeapStorage current;
    HeapStorage next;
    TensorSpec next_spec;
  };

  /// One item from each trip so far.
  struct Stack {
    TensorSpec empty;
    TensorSpec spec = {};
    HeapStorage storage{1};

    void push(const AnyView& item, const Limits& limits) {
      const Index used = spec.bytes();
      require(item.spec().shape.rank() < max_rank, "items of shape ", item.spec().shape,
              " have too many axes to stack");
      const Shape one = item.spec().shape.extended_to(item.spec().shape.rank() + 1);
      require(spec.shape[0] == 0 || (spec.shape.with(0, 1) == one && spec.type == item.spec().type),
              "an item of shape ", item.spec().shape, " cannot be stacked on ", spec.shape, " ", spec.type,
              " elements");
      spec = {item.spec().type, one.with(0, spec.shape[0] + 1), item.spec().quantization};
      check_size(spec, limits);
      if (storage.size() < spec.bytes()) {
        HeapStorage grown = HeapStorage::uninitialized(spec.bytes() + used / 2);
        std::copy_n(storage.data(), used, grown.data());
        storage = std::move(grown);
      }
      std::ranges::copy(item.bytes(), storage.data() + used);
    }
  };

  /// An axis becomes free once it has been seen to change.
  static Subgraph with_fixed_inputs(Subgraph graph) {
    for (const ValueId id : graph.inputs) graph.value(id).free_axes = 0;
    return graph;
  }

  bool is_passed_on(std::size_t index) const { return body_graph_.inputs[index] == body_graph_.outputs[index]; }

  bool holds(const Budget& budget, Effort& effort) {
    Program& program = condition_.bind(arguments_, budget);
    program.run();
    effort += program.effort();
    const AnyView verdict = program.view(program.graph().outputs[0]);
    require(verdict.spec().shape.count() == 1, "a loop's condition must be one element, not ", verdict.spec().shape);
    require_number(verdict.spec().type);
    return wide_at<double>(verdict.spec().type, verdict.bytes().data(), 0) != 0;
  }

  void keep(std::size_t index, const AnyView& value) {
    Carried& carried = carried_[index];
    if (carried.next.size() <= value.spec().bytes())
      carried.next = HeapStorage::uninitialized(value.spec().bytes() + 1);
    std::ranges::copy(value.bytes(), carried.next.data());
    carried.next_spec = value.spec();
  }

  void take_kept(std::size_t index) {
    Carried& carried = carried_[index];
    std::swap(carried.current, carried.next);
    std::swap(carried.spec, carried.next_spec);
    // Now, so that the next run need not.
    if (carried.next.size() < carried.current.size()) carried.next = HeapStorage::uninitialized(carried.current.size());
    arguments_[index] = {&carried.spec, carried.current.data()};
  }

  /// In two rounds, since an output may be another of the inputs.
  void carry(Program& body) {
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
      if (!is_passed_on(index)) keep(index, body.view(body.graph().outputs[index]));
    }
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
      if (!is_passed_on(index)) take_kept(index);
    }
  }

  const Node& node_;
  Environment& environment_;
  const Subgraph& body_graph_;
  Routine condition_;
  Routine body_;
  std::vector<Argument> arguments_;
  std::vector<Carried> carried_;
  std::vector<Stack> stacks_;
  Index trips_ = 0;  ///< Of the last run.
};

inline std::unique_ptr<DeferredNode> defer(const Node& node, Environment& environment) {
  if (const auto* region = node.operation.as<nodes::LateRegion>())
    return std::make_unique<RunningRegion>(node, *region, environment);
  const auto callee = [&](std::size_t index) -> const Subgraph& {
    return environment.model.subgraphs[to_size(callees_of(node)[index])];
  };
  return std::make_unique<RunningLoop>(node, callee(0), callee(1), environment);
}

}  // namespace lapwing::detail
