#pragma once
// From a model to the graph that a board runs. It refuses what needs a host.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/codegen/control_flow.hpp"
#include "lapwing/codegen/fixed_inputs.hpp"
#include "lapwing/codegen/options.hpp"
#include "lapwing/graph/variables.hpp"
#include "lapwing/session/folded_entry.hpp"
#include "lapwing/session/input_shapes.hpp"

namespace lapwing::detail::codegen {

/// Values with their contents.
using Contents = std::map<ValueId, std::vector<std::byte>>;

class ExportedGraph {
 public:
  ExportedGraph(const Graph& model, const ExportOptions& options, bool is_board) {
    require_support(model.context.length < 0,
                    "the model keeps a cache that grows with each token, and an exported one has fixed shapes; "
                    "run it with the library");
    SessionOptions session = options.session;
    session.devices.clear();
    supply_operators(model, options.custom_operators, session.operators);
    Budget budget{session.limits};
    EntryPoint entry = folded_entry_point(model, session, budget);
    entry.model.spares_flash = is_board;
    set_input_shapes(entry.graph, entry.inputs, session.shapes, session.limits);
    const HostResult<> compiled = guarded([&] { compile(entry, options, budget); });
    Diagnostics problems = compiled ? Diagnostics{} : compiled.error();
    refuse_missing(entry, problems);
    if (!problems.empty()) throw Failure{problems};

    gather_state(graph);
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      if (graph.value(id).is_state()) add_state(id, entry.model.variables[to_size(graph.value(id).variable)], budget);
    }
    add_ports(entry, session.feedback, budget);
  }

  Subgraph graph;
  Values inputs;   ///< All of the model's. Those that an output is fed back into are state, and not the graph's.
  Contents state;  ///< As it is before the first run.
  Contents fixed_inputs;

 private:
  /// Stands in for the operators that the firmware will supply, and for those that nobody has.
  void supply_operators(const Graph& model, const std::vector<std::string>& named,
                        std::vector<CustomOperator>& operators) {
    const auto supply = [&](const std::string& name) {
      for (const CustomOperator& known : operators) {
        if (known.name == name) return false;
      }
      operators.push_back({name, [](const CustomCall&) { fail(ErrorKind::unsupported, "only the board has it"); }});
      return true;
    };
    for (const std::string& name : named) supply(name);
    for (const Subgraph& subgraph : model.subgraphs) {
      for (const Node& node : subgraph.nodes) {
        const auto* composite = node.operation.as<nodes::Composite>();
        if (composite != nullptr && composite->needed_operator && supply(*composite->needed_operator))
          missing_.push_back(*composite->needed_operator);
      }
    }
  }

  /// Of all that the entry point may come to call.
  void refuse_missing(const EntryPoint& entry, Diagnostics& problems) const {
    const auto refuse_in = [&](const Subgraph& subgraph) {
      for (const Node& node : subgraph.nodes) {
        const auto* composite = node.operation.as<nodes::Composite>();
        if (composite == nullptr || std::ranges::count(missing_, composite->needed_operator) == 0) continue;
        problems.add(ErrorKind::unsupported,
                     join(label_of(node), ": Lapwing lacks this operator; write it in the firmware, and add ",
                          "--custom-operator ", composite->needed_operator->substr(0, 200)));
      }
    };
    refuse_in(entry.graph);
    std::ranges::for_each(entry.model.subgraphs, refuse_in);
  }

  void compile(EntryPoint& entry, const ExportOptions& options, const Budget& budget) {
    const auto tally = std::make_shared<ControlTally>(ControlTally{budget});
    fix_control_flow(entry.graph, tally, options.session.fuse);
    for (Subgraph& callee : entry.model.subgraphs) fix_control_flow(callee, tally, options.session.fuse);
    // Each round fixes at least one input.
    while (true) {
      *tally = {budget};
      graph = compile_for_board(entry.graph, entry.model, tally->budget, options.session.fuse);
      const std::vector<const Node*> deferred = first_deferred(graph);
      if (deferred.empty()) return;
      Diagnostics problems;
      for (const Node* node : deferred) {
        const auto fix = [&] { fix_inputs_for(*node, graph, entry.graph, entry.model, options.given_inputs); };
        if (const HostResult<> fixed = guarded(fix, label_of(*node)); !fixed) problems.add(fixed.error());
      }
      if (!problems.empty()) throw Failure{problems};
    }
  }

  void add_state(ValueId id, const Value& variable, Budget& budget) {
    check_size(variable.spec, budget.limits());
    budget.charge(variable.spec.bytes());
    state[id].resize(to_size(variable.spec.bytes()));
    start_variable(variable, state[id].data());
  }

  void add_ports(const EntryPoint& entry, const std::vector<Feedback>& links, Budget& budget) {
    for (std::size_t port = 0; port < graph.inputs.size(); ++port) {
      // The graph has let go of a constant that it folded away.
      const Value& input = entry.graph.value(entry.graph.inputs[port]);
      if (!input.constant) continue;
      graph.inputs[port] = graph.add({input.name, input.spec});
      fixed_inputs[graph.inputs[port]].assign(input.constant.get(), input.constant.get() + input.spec.bytes());
    }
    inputs = graph.inputs;
    std::vector<std::pair<Index, ValueId>> fed;
    for (const Feedback& link : links) {
      const ValueId input = inputs[to_size(find_port(entry.inputs, link.input, "input"))];
      fed.emplace_back(find_port(entry.outputs, link.output, "output"), input);
      require_fits(graph.value(graph.outputs[to_size(fed.back().first)]), input);
      add_state(input, graph.value(input), budget);
      graph.value(input).variable = std::ssize(entry.model.variables) + std::ssize(fed);
      std::erase(graph.inputs, input);
    }
    // An output lies in the arena, and keeps its contents when state changes.
    for (ValueId& id : graph.outputs) {
      if (graph.value(id).constant || graph.value(id).is_state()) id = copy_of(graph, id);
    }
    for (const auto& [port, input] : fed) add_copy(graph, graph.outputs[to_size(port)], input);
  }

  void require_fits(const Value& output, ValueId id) const {
    const Value& input = graph.value(id);
    const std::string link = join("output '", output.name, "' cannot be fed back into input '", input.name, "': ");
    require(!input.is_state(), link, "another output is");
    require_support(!fixed_inputs.contains(id), link, "shapes depend on that; leave out its --state");
    require(output.spec.type == input.spec.type, link, "one is ", output.spec.type, " and the other ", input.spec.type);
    require_support(output.spec.shape.count() == input.spec.shape.count(), link, "one is ", to_string(output.spec),
                    " and the other ", to_string(input.spec), "; convert the model with state of a fixed size");
  }

  std::vector<std::string> missing_;  ///< Custom operators.
};

}  // namespace lapwing::detail::codegen
