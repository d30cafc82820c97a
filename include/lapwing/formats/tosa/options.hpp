#pragma once
// What a checker of TOSA graphs asks of the importer, and how it tells the importer's verdict from a damaged file.

#include <cstdint>
#include <string_view>

namespace lapwing::detail::tosa {

enum class Precision : std::uint8_t {
  stated,
  float64,  ///< For every floating-point tensor.
  /// The two passes of a compliance test, in float64. The first gives the least result that an inexact RESCALE may
  /// have. The second gives the greatest, and in place of a floating-point result what its error is measured against.
  compliance,
  bounds,
};

struct Options {
  bool is_level_8k = false;  ///< Otherwise there is no level.
  Precision precision = Precision::stated;
};

/// How a message says that an ERROR_IF of the specification holds. The rule follows it.
inline constexpr std::string_view erroneous = "the graph is in error: ";

}  // namespace lapwing::detail::tosa
