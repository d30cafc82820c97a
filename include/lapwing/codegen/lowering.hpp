#pragma once
// From a graph to tasks in an arena.

#include <algorithm>
#include <exception>
#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/codegen/digests.hpp"
#include "lapwing/codegen/print_plan.hpp"
#include "lapwing/codegen/targets.hpp"
#include "lapwing/plan/board_arena.hpp"

namespace lapwing::detail::codegen {

using board::ArenaPlan;
using board::Group;
using board::Order;
using board::PlacedGroup;

/// The arena of a body, and weights that are packed during a run, lie in scratch that has so many bytes to spare.
inline constexpr Index realignment_bytes = 4;

struct Body;

/// A node that has code of its own.
struct Task : Link {
  std::string name = {};  ///< Of its plan's constant.
  PrintedPlan code = {};
  std::vector<const Body*> bodies = {};  ///< Of a `Control`. They take turns in its scratch.
};

/// The model's own graph, or one that a `Control` runs. Its tasks point into its graph.
struct Body {
  explicit Body(const Subgraph& compiled) : graph(compiled), lives(compiled) {}

  std::span<const Task> tasks_of(const Group& group) const {
    return std::span{tasks}.subspan(to_size(group.tasks.begin), to_size(group.tasks.size()));
  }

  Subgraph graph;
  Lifetimes lives;
  std::vector<Task> tasks;
  ArenaPlan arena{{}, PerValue<Index>{graph}};
};

/// A model made ready for a target.
class Lowering {
 public:
  Lowering(const Graph& source, const ExportOptions& options)
      : target(find_target(options.target)),
        rounding(options.session.rounding.value_or(source.rounding)),
        exported(source, options, !target.is_host()),
        name_space(options.name_space),
        options_(options),
        budget_(options.session.limits) {
    Values kept;
    for (const ValueId id : exported.graph.inputs) {
      if (!options.overwrite_input || exported.fixed_inputs.contains(id)) kept.push_back(id);
    }
    lower(exported.graph, kept);
    for (const Values* ports : {&exported.inputs, &exported.graph.outputs}) {
      for (const ValueId id : *ports) check_port(exported.graph.value(id));
    }
    if (!problems_.empty()) throw Failure{problems_};
    digests_ = digests_of(exported, rounding, options.session.limits);
  }
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;

  const Body& main() const { return bodies_.front(); }
  const Value& value(ValueId id) const { return main().graph.value(id); }
  Index offset_of(ValueId id) const { return main().arena.offsets[id]; }

  /// Requires a task of the main body.
  const Digest& digest_after(const Task& task) const {
    return digests_.at(&exported.graph.nodes[to_size(task.node - main().graph.nodes.data())]);
  }

  ExportTarget target;
  Rounding rounding;
  ExportedGraph exported;
  std::string name_space;
  std::size_t most_custom_operands = 0;  ///< Inputs and outputs of one node.

 private:
  const Body& lower(const Subgraph& graph, const Values& kept) {
    Body& body = bodies_.emplace_back(graph);
    for (const Node& node : body.graph.nodes) {
      try {
        add_task(body, node);
      } catch (const std::exception&) {
        problems_.add(current_problems(label_of(node)));
      }
    }
    if (problems_.empty()) body.arena = plan_arena(body, kept);
    return body;
  }

  void add_task(Body& body, const Node& node) {
    require_support(!node.outputs.empty(), host_only);
    Index bytes = 0;
    for (const Values* operands : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *operands) {
        require_support(id == no_value || body.graph.value(id).spec.type != ElementType::string,
                        "strings need a heap; give the model numbers, and look the strings up in the firmware");
      }
    }
    for (const ValueId id : node.outputs) bytes += body.graph.value(id).spec.bytes();
    if (bytes == 0) return;
    budget_.charge(bytes);

    Task task{{&node}, join("node_", named_tasks_++)};
    if (const auto* control = node.operation.as<Control>()) {
      add_bodies(task, *control);
    } else if (is_one_of<nodes::Custom>(node)) {
      task.step.kernel = {"custom"};
      most_custom_operands = larger(most_custom_operands, node.inputs.size() + node.outputs.size());
    } else {
      require_support(node.operation.host() == nullptr, host_only);
      WeightStore packed;
      Preparation preparation{{body.graph, node}, kernels_, rounding, budget_, packed};
      task.step = prepare_step(node, preparation);
      if (task.step.is_view && lies_in_arena(body.graph, task.output()) && lies_in_arena(body.graph, node.inputs[0])) {
        body.lives.share(task.output(), node.inputs[0]);
        --named_tasks_;
        return;
      }
      task.code = PlanPrinter{task.name, task.step, target.is_host(), arrays_}.print(node.operation, preparation);
      if (task.code.packs_in_scratch) make_room_for_weights(task.step);
    }
    body.tasks.push_back(std::move(task));
  }

  /// Among the tensors that the planner places.
  static bool lies_in_arena(const Subgraph& graph, ValueId id) {
    return !graph.value(id).is_state() && !graph.value(id).constant;
  }

  /// Other tasks would overwrite the weights, so it runs whole and alone.
  void make_room_for_weights(Step& step) const {
    step.pixels_per_unit = 0;
    if (!target.is_host()) step.work.scratch_bytes += realignment_bytes + round_up(step.packed_bytes, buffer_alignment);
  }

  void add_bodies(Task& task, const Control& control) {
    task.step.kernel = {"subgraphs"};
    for (const Subgraph& graph : *control.bodies) {
      const Body& body = lower(graph, {});
      task.bodies.push_back(&body);
      // Its state lies where the node's operands do.
      const Index bytes = body.arena.state_offset < 0 ? body.arena.bytes : body.arena.state_offset;
      task.step.work.scratch_bytes = larger(task.step.work.scratch_bytes, bytes + realignment_bytes);
      for (const Task& inner : body.tasks) task.step.macs += inner.step.macs;
    }
  }

  ArenaPlan plan_arena(Body& body, const Values& kept) const {
    std::vector<const Link*> links;
    for (const Task& task : body.tasks) {
      body.lives.add_run(*task.node, std::ssize(links));
      links.push_back(&task);
    }
    const Range afterwards{std::ssize(links), std::ssize(links) + 1};
    for (const ValueId id : body.graph.outputs) body.lives.keep(id, afterwards);
    for (const ValueId id : kept) body.lives.keep(id, afterwards);
    for (ValueId id = 0; id < std::ssize(body.graph.values); ++id) {
      if (body.graph.value(id).is_state()) body.lives.keep(id, afterwards);
    }
    if (!target.is_host())
      return board::smallest_arena(body.graph, links, body.lives, kernels_.target(), options_.session.fuse);
    return board::plan_arena(body.graph, links, body.lives, {.overlaps = false, .longest = 1}, buffer_alignment);
  }

  void check_port(const Value& port) {
    const ElementType type = port.spec.type;
    if (is_number(type) && !is_sub_byte(type) && !is_byte_real(type)) return;
    problems_.add(ErrorKind::unsupported, join("tensor '", port.name, "': an input or output cannot be ", type,
                                               "; convert the model with floats or whole bytes there"));
  }

  const ExportOptions& options_;
  AnyBackend kernels_ = target.kernels();
  Budget budget_;
  ArrayNames arrays_;
  std::list<Body> bodies_;
  Index named_tasks_ = 0;
  Diagnostics problems_;
  std::map<const Node*, Digest> digests_;
};

}  // namespace lapwing::detail::codegen
