#pragma once
// What `export_model` is asked for, and what it gives. This header alone is light to compile.

#include <string>
#include <string_view>
#include <vector>

#include "lapwing/session/session.hpp"

namespace lapwing::detail {

struct ExportOptions {
  /// "generic", a core such as "cortex-m4" or "rv32", or "host".
  std::string target = "generic";
  std::string name_space = "model";
  std::string section = {};  ///< The linker section of the weights; by default, that of other constants.
  /// Lets the arena's inputs be used for other tensors once they have been read.
  bool overwrite_input = false;
  /// If not empty, the name of a C header to make, with a C++ source file that implements it.
  std::string c_header = {};
  /// Of these, the rounding, signature, shapes, limits and `fuse` apply.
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
};

}  // namespace lapwing::detail
