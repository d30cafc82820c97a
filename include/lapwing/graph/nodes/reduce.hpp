#pragma once

#include "lapwing/graph/specs_of.hpp"
#include "lapwing/ops/arg_max.hpp"
#include "lapwing/ops/mean.hpp"
