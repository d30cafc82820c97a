// The commands that measure and judge: bench, verify, compare, eval, suite and report.

#include "lapwing/cli/analyze.hpp"
