#pragma once

#include "lapwing/ops/rescale.hpp"
