#pragma once
// What a variable holds before the first run.

#include <algorithm>

#include "lapwing/graph/elements.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

inline void start_variable(const Value& variable, std::byte* state) {
  if (!variable.constant) return fill_with_zero(variable.spec, state);
  std::copy_n(variable.constant.get(), variable.spec.bytes(), state);
}

}  // namespace lapwing::detail
