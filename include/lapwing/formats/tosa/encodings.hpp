#pragma once
// Tells the two encodings of a TOSA graph.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/host/plain_text.hpp"

namespace lapwing::detail::tosa {

inline bool is_flatbuffer(std::span<const std::byte> bytes) { return has_identifier(bytes, "TOSA"); }

inline bool is_json(std::span<const std::byte> bytes) {
  const std::string_view text{as<char>(bytes.data()), bytes.size()};
  if (has_utf16_mark(text)) {
    const HostResult<std::string> narrow = guarded([&] { return utf8_text(text); });
    return narrow && is_json(std::as_bytes(std::span{*narrow}));
  }
  const std::size_t start = text.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return start < text.size() && text[start] == '{' && text.find("_major") < text.size();
}

inline bool is_model(std::span<const std::byte> bytes) { return is_flatbuffer(bytes) || is_json(bytes); }

}  // namespace lapwing::detail::tosa
