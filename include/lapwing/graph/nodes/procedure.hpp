#pragma once
// Nodes whose work a composite supplies as a function, once it has checked the operands and knows their shapes.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lapwing/graph/operands.hpp"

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

}  // namespace lapwing::detail::nodes
