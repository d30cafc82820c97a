#pragma once
// Every typed operator. Include a backend beside it.

#include "lapwing/ops/activation.hpp"
#include "lapwing/ops/arithmetic.hpp"
#include "lapwing/ops/compose.hpp"
#include "lapwing/ops/conv1d.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/deconv2d.hpp"
#include "lapwing/ops/fully_connected.hpp"
#include "lapwing/ops/list.hpp"
