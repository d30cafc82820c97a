#pragma once
// TOSA's entry in formats/registry.hpp.

#include <cstddef>
#include <span>
#include <string_view>

#include "lapwing/formats/format.hpp"
#include "lapwing/formats/tosa/encodings.hpp"
#include "lapwing/host/input_file.hpp"

#ifndef LAPWING_WITHOUT_TOSA
#include "lapwing/formats/tosa/import.hpp"
#endif

namespace lapwing::detail::tosa {

inline bool is_surely_model(std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  return is_flatbuffer(bytes) || (is_json(bytes) && (has_utf16_mark(text) || text.find("_minor") < text.size()));
}

inline constexpr ModelFormat format{
    .name = "TOSA",
    .has_identifier = true,
    .is_model = is_model,
    .is_surely_model = is_surely_model,
#ifndef LAPWING_WITHOUT_TOSA
    .read = read_tosa,
#endif
};

}  // namespace lapwing::detail::tosa
