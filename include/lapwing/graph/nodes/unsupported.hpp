#pragma once
// A node that an importer could not translate. It stays in the graph, so that all of a model's blockers are listed
// together, and so that outputs which do not depend on it can still be computed.

#include <cstdint>
#include <string>

#include "lapwing/graph/operands.hpp"

namespace lapwing::detail::nodes {

struct Unsupported {
  static constexpr Arity arity{0, any_number, any_number};

  std::string operator_name = {};
  std::string reason = "this operator is unsupported";

  std::string name() const { return operator_name; }
  [[noreturn]] void infer(Operands& /*node*/) const { fail(ErrorKind::unsupported, reason); }
  [[noreturn]] Closure prepare(Preparation& /*node*/) const { fail(ErrorKind::unsupported, reason); }
};

}  // namespace lapwing::detail::nodes
