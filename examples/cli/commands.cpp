// The commands that run, describe and convert.

#include "lapwing/cli/definitions/images.hpp"
#include "lapwing/cli/definitions/simd.hpp"
#include "lapwing/cli/program.hpp"
