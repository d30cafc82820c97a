#pragma once
// Flags that were pasted from a document, with dashes where the hyphens were.

#include <cstddef>
#include <string_view>

namespace lapwing::detail {

/// The length of the hyphens at the start of a word, counting the dashes that word processors put in their place.
inline std::size_t dash_prefix(std::string_view word) {
  std::size_t length = 0;
  while (true) {
    const std::string_view rest = word.substr(length);
    const bool is_long = rest.starts_with("\u2013") || rest.starts_with("\u2014") || rest.starts_with("\u2212");
    if (!is_long && !rest.starts_with('-')) return length;
    length += is_long ? 3 : 1;
  }
}

inline bool has_long_dash(std::string_view word) {
  return word.substr(0, dash_prefix(word)).find_first_not_of('-') != std::string_view::npos;
}

}  // namespace lapwing::detail
