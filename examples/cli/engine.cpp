// The engine and all operators, with the code generator.

#include "lapwing/linked/engine.hpp"
#include "eigen_choice.hpp"
#include "lapwing/cli/definitions/exporter.hpp"
