// error: inline weights need a constant size
#include "lapwing/backends/dispatch.hpp"
#include "lapwing/ops/conv2d.hpp"

using namespace lapwing;

const Conv2d conv{Dispatch{}, inline_weights, Tensor<float, 4, 3, 3, 2>{}, Tensor<float, 4>{}};
