#pragma once
// Leaves the code of the operators to the unit that includes linked/operators.hpp.

#include <span>

#include "lapwing/graph/methods.hpp"

namespace lapwing::detail {

extern template std::span<const OperatorMethods> methods_of_all(AllOperators);

}  // namespace lapwing::detail
