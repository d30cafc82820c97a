#pragma once

#include "lapwing/graph/nodes/filter.hpp"
#include "lapwing/ops/deconvolution.hpp"
