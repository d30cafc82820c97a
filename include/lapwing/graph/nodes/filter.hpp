#pragma once

#include "lapwing/graph/specs_of.hpp"
#include "lapwing/ops/convolution.hpp"

namespace lapwing::detail::nodes {

using detail::addend_input;
using detail::bias_input;
using detail::most_window_pixels;
using detail::slopes_input;
using detail::weights_input;

}  // namespace lapwing::detail::nodes
