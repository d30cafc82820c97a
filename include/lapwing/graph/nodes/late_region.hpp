#pragma once
// Nodes that are compiled during the run, as one node of the graph around them. See plan/late_regions.hpp.

#include <memory>
#include <string>

#include "lapwing/graph/operands.hpp"

namespace lapwing::detail::nodes {

/// Its first inputs are those of its body. The constants and the state that the body has copies of follow.
struct LateRegion {
  static constexpr Arity arity{0, any_number, any_number};

  std::string region_name;
  std::shared_ptr<const Subgraph> body;

  std::string name() const { return region_name; }
  bool is_one_node() const { return body->nodes.size() == 1; }
  // It is deferred, so neither is called.
  [[noreturn]] static void infer(Operands& /*node*/) { throw NeedsRunTimeValue{}; }
  [[noreturn]] static Closure prepare(Preparation& /*node*/) { throw NeedsRunTimeValue{}; }
};

}  // namespace lapwing::detail::nodes
