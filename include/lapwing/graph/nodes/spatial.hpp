#pragma once

#include "lapwing/graph/nodes/filter.hpp"
#include "lapwing/ops/pool2d.hpp"
#include "lapwing/ops/resize.hpp"
