#pragma once

#include "lapwing/graph/nodes/filter.hpp"
