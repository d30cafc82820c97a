// The commands that measure: bench, compare, suite and report.

#include "lapwing/cli/analyze.hpp"
