#pragma once

#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/ops/strided.hpp"
