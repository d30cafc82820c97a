#pragma once

#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/ops/concatenate.hpp"
#include "lapwing/ops/mean.hpp"
#include "lapwing/ops/pad.hpp"
#include "lapwing/ops/reshape.hpp"
