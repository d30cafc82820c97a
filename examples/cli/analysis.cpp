// The commands that measure and judge: bench, verify, compare, eval, suite and report.

#include "lapwing/cli/analyze.hpp"
#include "parts.hpp"

void program::add_analysis(lapwing::detail::cli::Environment& environment) {
  environment.analyze = lapwing::detail::cli::analyze;
}
