// What stands on a library of its own: the parsers of CLI11, the GPU and the images of stb.

#include "lapwing/cli/command_line.hpp"
#include "lapwing/cli/definitions/gpu.hpp"
#include "lapwing/cli/definitions/images.hpp"
#include "lapwing/cli/tools/options.hpp"
