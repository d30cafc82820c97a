// The operators, compiled once for all the files that include lapwing/linked.hpp.

#include "lapwing/linked/operators.hpp"
