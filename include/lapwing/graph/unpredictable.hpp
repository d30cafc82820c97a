#pragma once
// How a message says that a well-formed model has no defined result, so that a caller can tell that from a fault.

#include <string_view>

namespace lapwing::detail {

/// The rule that was broken follows it.
inline constexpr std::string_view unpredictable = "the result is unpredictable: ";

}  // namespace lapwing::detail
