#pragma once
// Nodes whose work a composite supplies as a function, once it has checked the operands and knows their shapes.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lapwing/graph/nodes/unary.hpp"

namespace lapwing::detail::nodes {

/// Any work on whole, dense operands.
struct Procedure {
  static constexpr Arity arity{0, any_number, any_number};

  std::string procedure_name;
  std::vector<TensorSpec> outputs;
  std::function<void(const Call&)> run;
  Workload work = {};

  std::string name() const { return procedure_name; }

  void infer(Operands& node) const {
    for (Index index = 0; const TensorSpec& output : outputs) node.out(index++) = output;
  }

  Step prepare(Preparation& /*node*/) const {
    Step step{.work = work, .run = run, .kernel = "scalar"};
    step.work.scratch_bytes = round_up(work.scratch_bytes, buffer_alignment);
    return step;
  }
};

/// A function of the stored integers of two operands, which are broadcast. Its results saturate in the output's type.
struct Formula {
  static constexpr Arity arity{2, 2};

  std::string formula_name;
  std::function<void(std::int64_t* first, const std::int64_t* second, Index count)> apply;  ///< In place.

  template <std::invocable<std::int64_t, std::int64_t> Function>
  static Formula of(std::string name, Function function) {
    return {std::move(name), [function](std::int64_t* first, const std::int64_t* second, Index count) {
              for (Index i = 0; i < count; ++i) first[i] = function(first[i], second[i]);
            }};
  }

  std::string name() const { return formula_name; }

  static void infer(Operands& node) {
    require(is_integer(node.in(0).type) && is_integer(node.in(1).type), "it cannot take ", node.in(0).type, " and ",
            node.in(1).type, " together");
    require(is_integer(node.out().type) || node.out().type == ElementType::boolean, "it cannot give ", node.out().type);
    node.out().shape = node.checked(broadcast(node.in(0).shape, node.in(1).shape));
  }

  Step prepare(Preparation& node) const {
    return {.work = element_workload(node.out().shape, 40),
            .run =
                [function = apply, walk = Walk{node.out().shape, node.in(0).shape, node.in(1).shape},
                 types = std::array{node.in(0).type, node.in(1).type, node.out().type}](const Call& call) {
                  const Walk::Offsets steps = walk.innermost().strides;
                  const LevelRange levels{types[2]};
                  walk.for_each_run(call.slice.units, wide_chunk,
                                    [&](Index first, Index count, const Walk::Offsets& at) {
                                      std::int64_t a[wide_chunk];
                                      std::int64_t b[wide_chunk];
                                      load_wide({types[0], call.input(0), at[0], steps[0]}, count, a);
                                      load_wide({types[1], call.input(1), at[1], steps[1]}, count, b);
                                      function(a, b, count);
                                      for (Index i = 0; i < count; ++i) a[i] = levels.saturate(a[i]);
                                      store_wide(a, count, types[2], call.output(), first);
                                    });
                },
            .kernel = "scalar"};
  }
};

}  // namespace lapwing::detail::nodes
