// What stands on a library of its own: the parsers of CLI11, the GPU, the images of stb and libsndfile's sound.

#include "lapwing/cli/command_line.hpp"
#include "lapwing/cli/definitions/audio.hpp"
#include "lapwing/cli/definitions/gpu.hpp"
#include "lapwing/cli/definitions/images.hpp"
#include "lapwing/cli/tools/options.hpp"
