#pragma once
// GGUF's entry in formats/registry.hpp.

#include <cstddef>
#include <span>
#include <string_view>

#include "lapwing/formats/format.hpp"
#include "lapwing/host/input_file.hpp"

#ifndef LAPWING_WITHOUT_GGUF
#include "lapwing/formats/gguf/import.hpp"
#endif

namespace lapwing::detail::gguf {

inline bool is_model(std::span<const std::byte> bytes) { return as_text(bytes).starts_with("GGUF"); }

/// The version follows, which is a small number in four bytes.
inline bool is_surely_model(std::span<const std::byte> bytes) {
  return is_model(bytes) && bytes.size() >= 8 && bytes[5] == std::byte{0} && bytes[6] == std::byte{0};
}

inline constexpr ModelFormat format{
    .name = "GGUF",
    .has_identifier = true,
    .is_model = is_model,
    .is_surely_model = is_surely_model,
#ifndef LAPWING_WITHOUT_GGUF
    .read = read_gguf,
#endif
};

}  // namespace lapwing::detail::gguf
