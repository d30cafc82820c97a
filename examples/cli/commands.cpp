// The commands that run, describe and convert, and what opens their models and inputs.

#include "lapwing/cli/definitions/input_source.hpp"
#include "lapwing/cli/definitions/inputs.hpp"
#include "lapwing/cli/definitions/open_model.hpp"
#include "lapwing/cli/definitions/simd.hpp"
#include "lapwing/cli/program.hpp"
