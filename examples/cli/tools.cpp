// The command lines of the tools that Lapwing replaces.

#include "lapwing/cli/tools/table.hpp"
