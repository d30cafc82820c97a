#pragma once
// A node that a user's function computes.

#include "lapwing/graph/nodes/composite.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace lapwing::detail::nodes {

struct Custom {
  static constexpr Arity arity{0, any_number, any_number};

  CustomOperator definition;
  std::vector<std::byte> options;
  std::vector<TensorSpec> declared;  ///< The outputs, as the model states them.

  std::string name() const { return definition.name; }

  static std::vector<TensorSpec> input_specs(const Operands& node) {
    std::vector<TensorSpec> specs;
    for (Index index = 0; index < node.input_count(); ++index) specs.push_back(node.in(index));
    return specs;
  }

  void infer(Operands& node) const {
    for (Index index = 0; index < node.output_count(); ++index) node.out(index) = declared[to_size(index)];
    if (!definition.shapes) return;
    const std::vector<Shape> shapes = definition.shapes(input_specs(node), options);
    require(shapes.size() == declared.size(), "it gave ", shapes.size(), " shapes for ", declared.size(), " outputs");
    for (Index index = 0; index < node.output_count(); ++index) node.out(index).shape = shapes[to_size(index)];
  }

  Closure prepare(Preparation& node) const {
    struct Operand {
      std::vector<TensorSpec> specs;
      std::vector<AnyView> views = {};
    };
    const auto operands = std::make_shared<Operand>(Operand{input_specs(node)});
    for (Index index = 0; index < node.output_count(); ++index) operands->specs.push_back(node.out(index));
    operands->views.reserve(operands->specs.size());
    return {.run =
                [self = *this, operands, inputs = node.input_count()](const Call& call) {
                  operands->views.clear();
                  for (Index index = 0; const TensorSpec& spec : operands->specs) {
                    operands->views.emplace_back(spec,
                                                 index < inputs ? call.state(index) : call.output(index - inputs));
                    ++index;
                  }
                  const std::span views{operands->views};
                  self.definition.run({views.first(to_size(inputs)), views.subspan(to_size(inputs)), self.options});
                },
            .kernel = "custom"};
  }
};

inline const CustomOperator* find_operator(const ModelContext& model, const std::string& name) {
  const auto found = std::ranges::find(model.operators, name, &CustomOperator::name);
  return found != model.operators.end() && found->run ? &*found : nullptr;
}

/// The operator of this name among those that the session was given, or else `builtin` if there is one.
inline Operation custom(const std::string& name, std::vector<std::byte> options, Operation builtin = {}) {
  const auto expand = [=](Builder& b) {
    const CustomOperator* found = find_operator(b.model(), name);
    Values inputs = b.inputs();
    if (found == nullptr) return b.finish(b.add_as_declared(builtin, inputs));
    std::erase(inputs, no_value);
    Custom node{*found, options, {}};
    for (Index index = 0; index < b.output_count(); ++index) node.declared.push_back(b.declared(index));
    b.finish(b.add_as_declared(std::move(node), inputs));
  };
  if (builtin) return Composite{builtin.name(), expand};
  return Composite{
      .operator_name = "custom operator " + name.substr(0, 200), .expand = expand, .needed_operator = name};
}

}  // namespace lapwing::detail::nodes
