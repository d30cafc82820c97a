#pragma once

#include "lapwing/graph/specs_of.hpp"
#include "lapwing/graph/variables.hpp"
#include "lapwing/ops/copy.hpp"
