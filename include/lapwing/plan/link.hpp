#pragma once
// A node with its step, as both of the planner's policies see it.

#include <vector>

#include "lapwing/graph/graph.hpp"
#include "lapwing/graph/step.hpp"

namespace lapwing::detail {

struct Link {
  const Node* node = nullptr;
  Step step = {};
  std::vector<Binding> bindings = {};  ///< The inputs', then the outputs'.
  SymbolSet symbols = 0;               ///< That its shapes depend on.
  bool is_steady = false;              ///< It reads only constants and shapes, so each run gives the same.
  bool is_left_out = false;            ///< It is a view, and its output shares its input's memory.
  Index stage = 0;                     ///< On a host.

  ValueId output() const { return node->outputs[0]; }
  bool is_pixelwise(Index input) const { return includes(step.pixelwise_inputs, input); }

  Call call(const AnyBackend& backend) const {
    return {backend, bindings.data(), bindings.data() + node->inputs.size()};
  }
};

}  // namespace lapwing::detail
