#pragma once
// The code of every operator, for the engine of linked/engine.hpp. A unit that includes this holds it.

#include <span>

#include "lapwing/linked/extern_operators.hpp"

namespace lapwing::detail {

template std::span<const OperatorMethods> methods_of_all(AllOperators);

}  // namespace lapwing::detail
