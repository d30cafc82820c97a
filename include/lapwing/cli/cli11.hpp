#pragma once
// CLI11, also where Xlib.h has made a macro of one of its names.

#pragma push_macro("Success")
#undef Success
#include <CLI/CLI.hpp>

namespace lapwing::detail {

/// Thrown for --help and --version.
using EarlyExit = CLI::Success;

}  // namespace lapwing::detail
#pragma pop_macro("Success")
