// The engine, compiled once for all the files that include lapwing/linked.hpp.

#include "lapwing/linked/engine.hpp"
#include "lapwing/linked/extern_operators.hpp"
