#pragma once
// A subgraph that is planned during a run, for the operands that it is called with.

#include <algorithm>
#include <cstring>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/session/program.hpp"

namespace lapwing::detail {

struct Argument {
  const TensorSpec* spec = nullptr;
  std::byte* data = nullptr;
  std::shared_ptr<const std::byte> constant = {};  ///< Set if the data is the same in every call.
};

class Routine {
 public:
  /// With `is_one_node`, the inputs that the node needs to see are made constants. Otherwise such nodes are deferred.
  Routine(Subgraph graph, Environment& environment, bool is_one_node)
      : graph_(std::move(graph)), environment_(environment), is_one_node_(is_one_node), seen_(graph_.inputs.size()) {}

  /// The result's outputs last until the next call. A call like one of the last few allocates nothing.
  Program& call(std::span<const Argument> arguments, const Budget& budget, Effort& effort) {
    require(arguments.size() == graph_.inputs.size(), "a subgraph takes ", graph_.inputs.size(), " inputs, not ",
            arguments.size());
    const auto found = std::ranges::find_if(plans_, [&](const Plan& plan) { return fits(plan, arguments); });
    if (found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
    } else {
      plans_.resize(smaller<std::size_t>(plans_.size(), sees_all_ ? 0 : most_plans - 1));
      plans_.push_front(plan_for(arguments, budget));
    }
    Program& program = *plans_.front().program;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (!program.graph().value(graph_.inputs[index]).constant)
        program.bind(graph_.inputs[index], arguments[index].data);
    }
    effort += program.run(nullptr);
    return program;
  }

  void add_memory(MemoryTally& tally) const {
    for (const Plan& plan : plans_) {
      const Subgraph& graph = plan.program->graph();
      tally.use.late_bytes += plan.program->arena_bytes();
      // Operands that planning had to see, and results that it folded, are no weights.
      for (const std::vector<ValueId>* ports : {&graph.inputs, &graph.outputs}) {
        for (const ValueId id : *ports) {
          const Value& value = graph.value(id);
          if (value.constant && tally.is_new(value.constant.get())) tally.use.late_bytes += value.spec.bytes();
        }
      }
      plan.program->add_memory(tally);
    }
  }

 private:
  static constexpr std::size_t most_plans = 4;
  static constexpr Index most_attribute_elements = 64;

  struct Plan {
    std::unique_ptr<Program> program;
    HeapStorage arena;
  };

  bool fits(const Plan& plan, std::span<const Argument> arguments) const {
    // A plan that saw all inputs has the results folded into it. To use it again would be to skip the work.
    if (sees_all_) return false;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const Value& planned = plan.program->graph().value(graph_.inputs[index]);
      const Argument& given = arguments[index];
      if (planned.spec.shape != given.spec->shape || planned.spec.type != given.spec->type) return false;
      if (planned.constant && !given.constant && given.spec->bytes() > 0 &&
          std::memcmp(planned.constant.get(), given.data, to_size(given.spec->bytes())) != 0)
        return false;
    }
    return true;
  }

  Plan plan_for(std::span<const Argument> arguments, const Budget& budget) {
    for (;;) {
      try {
        Plan plan{std::make_unique<Program>(specialised(arguments), environment_, budget,
                                            is_one_node_ ? Program::Role::node : Program::Role::callee),
                  {}};
        plan.arena = HeapStorage::uninitialized(larger<Index>(1, plan.program->arena_bytes()));
        plan.program->place(plan.arena.data());
        return plan;
      } catch (const NeedsRunTimeValue& needed) {
        see_more(needed.value, arguments);
      }
    }
  }

  Subgraph specialised(std::span<const Argument> arguments) const {
    Subgraph graph = graph_;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const Argument& given = arguments[index];
      Value& input = graph.value(graph.inputs[index]);
      input = {input.name, *given.spec, given.constant};
      if (!given.constant && (seen_[index] || sees_all_))
        input.constant = copy_as_constant(given.data, given.spec->bytes());
    }
    return graph;
  }

  /// The input that was asked for; for a value made from the inputs, the small ones; failing that, all.
  void see_more(ValueId needed, std::span<const Argument> arguments) {
    const bool is_input = std::ranges::count(graph_.inputs, needed) > 0;
    bool more = false;
    for (std::size_t index = 0; index < arguments.size() && needed != no_value; ++index) {
      const bool wanted =
          is_input ? graph_.inputs[index] == needed : arguments[index].spec->shape.count() <= most_attribute_elements;
      if (wanted && !seen_[index]) more = seen_[index] = true;
    }
    require_support(more || !sees_all_, "shapes that depend on a variable or a custom operator are unsupported here");
    sees_all_ = sees_all_ || !more;
  }

  Subgraph graph_;
  Environment& environment_;
  bool is_one_node_;
  std::vector<bool> seen_;  ///< The inputs whose elements a plan depends on.
  bool sees_all_ = false;
  std::list<Plan> plans_;  ///< The last one used comes first.
};

}  // namespace lapwing::detail
