#pragma once
// The whole command line, as in lapwing/cli/main.hpp, but from units that compile side by side.

#include <vector>

#include "lapwing/graph/custom_operator.hpp"

namespace program {

int main(int count, const char* const* arguments, const std::vector<lapwing::CustomOperator>& operators = {});

}  // namespace program
