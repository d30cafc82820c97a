#pragma once
// Every operator. A graph can hold these, the exporter prints them, and the tests and the manual walk them.

#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/layer_norm.hpp"
#include "lapwing/ops/matmul.hpp"

namespace lapwing::detail {

using AllOperators = TypeList<  //
    ops::Attention,             //
    ops::LayerNorm,             //
    ops::MatMul>;

}  // namespace lapwing::detail
