// The engine, with the code generator.

#include "lapwing/linked/engine.hpp"
#include "lapwing/cli/definitions/exporter.hpp"
#include "lapwing/linked/extern_operators.hpp"
