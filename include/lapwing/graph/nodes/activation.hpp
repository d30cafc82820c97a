#pragma once

#include "lapwing/ops/softmax.hpp"
