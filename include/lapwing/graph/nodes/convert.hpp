#pragma once

#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/ops/convert.hpp"
