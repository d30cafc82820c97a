#pragma once
// What `export_model` is asked for, and what it gives. This header alone is light to compile.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/session/session.hpp"

namespace lapwing::detail {

/// The most elements of an input whose values an export can fix.
inline constexpr Index longest_fixed_input = 16;

/// The elements of an input. They count only if a shape depends on them.
struct GivenInput {
  Index port = 0;
  std::vector<std::byte> bytes;
};

struct ExportOptions {
  /// "generic", a core such as "cortex-m4" or "rv32", or "host".
  std::string target = "generic";
  std::string name_space = "model";
  std::string section = {};  ///< The linker section of the weights; by default, that of other constants.
  /// Lets the arena's inputs be used for other tensors once they have been read.
  bool overwrite_input = false;
  /// If not empty, the name of a C header to make, with a C++ source file that implements it.
  std::string c_header = {};
  /// The custom operators that the firmware supplies. So it does those of `session`, whose results the self-test knows.
  std::vector<std::string> custom_operators = {};
  std::vector<GivenInput> given_inputs = {};
  /// If not empty, the header speaks MLPerf Tiny's serial protocol, as the benchmark of this name.
  std::string mlperf_tiny = {};
  /// Of these, the rounding, signature, shapes, feedback, operators, limits and `fuse` apply.
  SessionOptions session = {};
  /// The text of lapwing_single.hpp of this release, from which the code that the model needs is copied. For the
  /// host, it must have the vector backend too.
  std::string_view drop_in = {};
};

struct ExportedCode {
  std::string header = {};
  std::string source = {};  ///< Only beside a C header.
  Index arena_bytes = 0;    ///< For the host, without scratch, which depends on the compiler's flags.
  Index weights_bytes = 0;
  Index nodes = 0;
  std::string arena_peak = {};       ///< The node that needs the most of the arena.
  std::string largest_weights = {};  ///< The node that has the most weights.
  Index largest_weights_bytes = 0;
  Index state_bytes = 0;                 ///< The part of the arena that lasts from run to run.
  std::vector<std::string> duties = {};  ///< What the firmware must see to: inputs that are fixed, functions to define.
};

}  // namespace lapwing::detail
