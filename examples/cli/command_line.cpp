// The parsers, in the one unit that includes CLI11, and the GPU.

#include "lapwing/cli/command_line.hpp"
#include "lapwing/cli/definitions/gpu.hpp"
#include "lapwing/cli/tools/options.hpp"
