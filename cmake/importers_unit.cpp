// The importers, compiled once for all the files that include lapwing/linked.hpp.

#include "lapwing/linked/importers.hpp"
