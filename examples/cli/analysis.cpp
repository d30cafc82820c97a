// The commands that measure and judge: bench, verify, compare, suite and report.

#include "lapwing/cli/analyze.hpp"
#include "lapwing/cli/verify.hpp"
