#pragma once
// Tells a model from the results that Lapwing writes, without loading it.

#include <cstddef>
#include <span>

#include "lapwing/formats/c_array.hpp"
#include "lapwing/formats/registry.hpp"

namespace lapwing::detail {

inline bool has_signs_of_model(std::span<const std::byte> bytes) {
  for (const ModelFormat& format : formats) {
    if (format.is_surely_model(bytes)) return true;
  }
  return false;
}

/// In any format, and as a C array too.
inline bool looks_like_model(std::span<const std::byte> bytes) {
  const HostResult<bool> found = guarded([&] {
    if (has_signs_of_model(bytes)) return true;
    const auto array = read_c_array(bytes).value();
    return array && has_signs_of_model(array->bytes());
  });
  return found && *found;
}

}  // namespace lapwing::detail
