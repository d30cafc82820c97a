// The importers.

#include "lapwing/cli/definitions/formats.hpp"
#include "lapwing/linked/extern_operators.hpp"
