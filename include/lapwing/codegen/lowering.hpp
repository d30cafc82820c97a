#pragma once
// From a graph to tasks in an arena, and the digests of what they compute on the host.

#include <algorithm>
#include <cmath>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/codegen/options.hpp"
#include "lapwing/codegen/print_plan.hpp"
#include "lapwing/codegen/targets.hpp"
#include "lapwing/firmware/digest.hpp"
#include "lapwing/graph/variables.hpp"
#include "lapwing/plan/board_arena.hpp"
#include "lapwing/plan/compile.hpp"
#include "lapwing/plan/link.hpp"
#include "lapwing/session/folded_entry.hpp"
#include "lapwing/session/input_shapes.hpp"

namespace lapwing::detail::codegen {

using board::ArenaPlan;
using board::Group;
using board::Order;
using board::PlacedGroup;

/// A node that has code of its own.
struct Task : Link {
  std::string name = {};  ///< Of its plan's constant.
  PrintedPlan code = {};
};

/// Gives each variable one value, and makes each assignment a copy into that.
inline void gather_state(Subgraph& graph) {
  std::map<Index, ValueId> values;
  const auto gather = [&](ValueId& id) {
    if (id != no_value && graph.value(id).is_state()) id = values.emplace(graph.value(id).variable, id).first->second;
  };
  for (Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, gather);
    if (node.operation.as<ops::Assign>() == nullptr) continue;
    node = {graph.value(node.inputs[0]).name, ops::Copy{}, {node.inputs[1]}, {node.inputs[0]}};
  }
  std::ranges::for_each(graph.outputs, gather);
  for (Value& value : graph.values) {
    if (!value.is_state()) continue;
    const auto found = values.find(value.variable);
    if (found == values.end() || &graph.value(found->second) != &value) value.variable = -1;
  }
}

/// The graph that a session with these options would run. It refuses what needs a host.
inline Subgraph exported_graph(const Graph& model, const SessionOptions& options) {
  Budget budget{options.limits};
  EntryPoint entry = folded_entry_point(model, options, budget, /*is_exported=*/true);
  set_input_shapes(entry.graph, entry.inputs, options.shapes, options.limits);
  Subgraph graph =
      compile(entry.graph, {}, entry.model, budget,
              {.fuse = options.fuse, .has_sums = false, .spares_memory = true, .late_nodes = LateNodes::marked});

  PerValue<bool> deferred{graph};
  Diagnostics problems;
  for (const Node& node : graph.nodes) {
    const auto reads = [&](const auto& is_such) {
      return std::ranges::any_of(node.inputs, [&](ValueId id) { return id != no_value && is_such(id); });
    };
    const auto refuse = [&](const char* reason) { problems.add(ErrorKind::unsupported, label_of(node) + reason); };
    if (is_loop(node)) {
      refuse(": only a run can tell how often it goes round; convert the model with a fixed number of steps");
    } else if (node.outputs.empty() && node.operation.as<ops::Assign>() == nullptr && !node.is_deferred) {
      problems.add(ErrorKind::unsupported, join(label_of(node), ": ", host_only));
    } else if (node.is_deferred && !reads([&](ValueId id) { return deferred[id]; })) {
      refuse(": its output's shape depends on values that only a run can tell; convert the model with fixed shapes");
    }
    for (const ValueId id : node.outputs) deferred[id] = node.is_deferred;
  }
  for (const ValueId id : graph.outputs) {
    if (!graph.value(id).constant) continue;
    problems.add(ErrorKind::unsupported, join("output '", graph.value(id).name, "' depends on no input; remove it"));
  }
  if (!problems.empty()) throw Failure{problems};
  gather_state(graph);
  return graph;
}

/// A model made ready for a target. Its tasks point into its graph.
class Lowering {
 public:
  Lowering(const Graph& model, const ExportOptions& options)
      : target(find_target(options.target)),
        rounding(options.session.rounding.value_or(model.rounding)),
        graph(exported_graph(model, options.session)),
        state(first_state(model.variables)),
        lives(graph),
        tasks(make_tasks(options.session.limits)),
        arena(make_arena(options)),
        digests(run_on_host(options.session.limits)) {}
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;

  std::span<const Task> tasks_of(const Group& group) const {
    return std::span{tasks}.subspan(to_size(group.tasks.begin), to_size(group.tasks.size()));
  }

  ExportTarget target;
  Rounding rounding;
  Subgraph graph;
  std::map<ValueId, std::vector<std::byte>> state;  ///< As it is before the first run.
  Lifetimes lives;
  std::vector<Task> tasks;
  ArenaPlan arena;
  std::map<const Node*, Digest> digests;

 private:
  std::map<ValueId, std::vector<std::byte>> first_state(const std::vector<Value>& variables) const {
    std::map<ValueId, std::vector<std::byte>> contents;
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      if (!graph.value(id).is_state()) continue;
      const Value& variable = variables[to_size(graph.value(id).variable)];
      contents[id].resize(to_size(variable.spec.bytes()));
      start_variable(variable, contents[id].data());
    }
    return contents;
  }

  std::vector<Task> make_tasks(const Limits& limits) {
    const AnyBackend kernels = target.kernels();
    Budget budget{limits};
    std::vector<Task> made;
    Diagnostics problems;
    for (const Node& node : graph.nodes) {
      try {
        WeightStore packed;
        Preparation preparation{{graph, node}, kernels, rounding, budget, packed};
        Index bytes = 0;
        for (const ValueId id : node.outputs) bytes += graph.value(id).spec.bytes();
        if (bytes == 0) continue;
        budget.charge(bytes);
        Task task{{&node, prepare_step(node, preparation)}, join("node_", made.size())};
        const bool is_view = task.step.is_view;
        if (is_view && !state.contains(task.output()) && !state.contains(node.inputs[0])) {
          lives.share(task.output(), node.inputs[0]);
          continue;
        }
        require_support(node.operation.host() == nullptr, host_only);
        task.code = PlanPrinter{task.name, task.step, target.is_host()}.print(node.operation, specs_of(preparation));
        made.push_back(std::move(task));
      } catch (const std::exception&) {
        problems.add(current_problems(label_of(node)));
      }
    }
    if (!problems.empty()) throw Failure{problems};
    return made;
  }

  ArenaPlan make_arena(const ExportOptions& options) {
    std::vector<const Link*> links;
    for (const Task& task : tasks) {
      lives.add_run(*task.node, std::ssize(links));
      links.push_back(&task);
    }
    const Range afterwards{std::ssize(tasks), std::ssize(tasks) + 1};
    for (const ValueId id : graph.outputs) lives.keep(id, afterwards);
    for (const auto& [id, contents] : state) lives.keep(id, afterwards);
    for (const ValueId id : graph.inputs) {
      if (!options.overwrite_input) lives.keep(id, afterwards);
    }
    if (!target.is_host()) return board::smallest_arena(graph, links, lives, options.session.fuse);
    return board::plan_arena(graph, links, lives, {.overlaps = false, .longest = 1}, buffer_alignment);
  }

  /// On the scalar kernels, one whole node at a time: so it shares neither the target's kernels nor its memory plan.
  std::map<const Node*, Digest> run_on_host(const Limits& limits) const {
    Subgraph values = graph;
    for (std::uint32_t seed = 0; const ValueId id : values.inputs) {
      const TensorSpec& spec = values.value(id).spec;
      const std::shared_ptr<std::byte> input = allocate_constant(spec.bytes());
      require_support(!is_sub_byte(spec.type), spec.type, " inputs cannot be exported");
      const ElementType type = is_short_real(spec.type) ? ElementType::uint16 : spec.type;
      fill_for_self_test({input.get(), to_size(spec.bytes())}, type, has_levels(spec), ++seed);
      values.value(id).constant = input;
    }
    for (const auto& [id, contents] : state) {
      const std::shared_ptr<std::byte> copy = allocate_constant(std::ssize(contents));
      std::ranges::copy(contents, copy.get());
      values.value(id).constant = copy;
    }
    std::map<const Node*, Digest> found;
    PerValue<bool> inexact{graph};
    Budget budget{limits};
    for (const Node& node : graph.nodes) {
      evaluate(values, node, rounding, budget);
      const bool reads_inexact =
          std::ranges::any_of(node.inputs, [&](ValueId input) { return input != no_value && inexact[input]; });
      for (const ValueId id : node.outputs)
        inexact[id] = reads_inexact || values.value(id).spec.type == ElementType::float32;
      found[&node] = digest_of(values.value(node.outputs[0]), inexact[node.outputs[0]]);
    }
    return found;
  }

  static Digest digest_of(const Value& value, bool inexact) {
    const std::byte* data = value.constant.get();
    const Index count = value.spec.shape.count();
    if (!inexact) return {checksum_of(data, value.spec.bytes())};
    const float projection = projection_of(data, count, value.spec.type);
    // Levels that come from floats can be one off here and there.
    if (value.spec.type != ElementType::float32) return {0, projection, 2 + 2 * std::sqrt(static_cast<float>(count))};
    double squares = 0;
    for (const float element : std::span{as<float>(data), to_size(count)})
      squares += static_cast<double>(element) * static_cast<double>(element);
    if (!std::isfinite(projection) || !(squares < 1e70)) return {0, 0, Clamp{}.high};
    return {0, projection, static_cast<float>(1e-3 * std::sqrt(squares) + 1e-30)};
  }
};

}  // namespace lapwing::detail::codegen
