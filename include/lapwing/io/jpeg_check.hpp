#pragma once
// What stb_image before 2.28 takes on trust in a JPEG file, and then writes past its buffers.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lapwing/graph/diagnostics.hpp"
#include "lapwing/io/exif.hpp"

namespace lapwing::detail {

/// Each table is a byte that names it, sixteen counts of symbols, and the symbols.
inline void check_huffman_tables(std::string_view file, std::uint64_t at, std::uint64_t end) {
  while (at < end) {
    std::uint64_t symbols = 0;
    for (std::uint64_t length = 1; length <= 16; ++length) symbols += number_at(file, at + length, 1);
    require(symbols <= 256, "the image is damaged: a Huffman table has ", symbols, " symbols");
    at += 17 + symbols;
  }
}

inline void check_jpeg_segments(std::string_view file) {
  constexpr std::uint64_t huffman_tables = 0xC4;
  constexpr std::uint64_t end_of_image = 0xD9;
  for (std::size_t at = 0; at < file.size(); at = file.find('\xFF', at + 1)) {
    const std::uint64_t marker = number_at(file, at + 1, 1);
    if (marker == end_of_image) return;
    // These have no length: a stuffed or a fill byte, a restart, the start of the image.
    if (marker == 0 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8)) continue;
    const std::size_t end = at + 2 + static_cast<std::size_t>(number_at(file, at + 2, 2));
    if (marker == huffman_tables) check_huffman_tables(file, at + 4, end);
    at = end - 1;
  }
}

}  // namespace lapwing::detail
