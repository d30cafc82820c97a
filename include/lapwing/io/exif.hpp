#pragma once
// The one EXIF tag that changes what a photo shows: its orientation.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lapwing/io/image.hpp"

namespace lapwing::detail {

inline std::string_view bytes_from(std::string_view bytes, std::uint64_t at) {
  return at < bytes.size() ? bytes.substr(static_cast<std::size_t>(at)) : std::string_view{};
}

/// An unsigned number of up to four bytes, or 0 past the end.
inline std::uint64_t number_at(std::string_view bytes, std::uint64_t at, std::size_t size, bool little_endian = false) {
  const std::string_view digits = bytes_from(bytes, at);
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < size && size <= digits.size(); ++index) {
    number = number << 8 | static_cast<std::uint8_t>(digits[little_endian ? size - 1 - index : index]);
  }
  return number;
}

/// The TIFF structure in a JPEG's APP1 segment or a PNG's eXIf chunk, or nothing.
inline std::string_view exif_block(std::string_view file) {
  if (file.starts_with("\x89PNG")) {
    for (std::uint64_t at = 8; at < file.size(); at += 12 + number_at(file, at, 4)) {
      if (bytes_from(file, at + 4).starts_with("eXIf"))
        return bytes_from(file, at + 8).substr(0, number_at(file, at, 4));
    }
  } else if (file.starts_with("\xFF\xD8")) {
    constexpr std::uint64_t app1 = 0xFFE1;
    constexpr std::uint64_t start_of_scan = 0xFFDA;
    constexpr std::uint64_t fill = 0xFFFF;
    for (std::uint64_t at = 2; number_at(file, at, 1) == 0xFF && number_at(file, at, 2) != start_of_scan;) {
      const std::uint64_t marker = number_at(file, at, 2);
      const std::string_view segment = bytes_from(file, at + 2).substr(0, number_at(file, at + 2, 2));
      if (marker == app1 && bytes_from(segment, 2).starts_with("Exif")) return bytes_from(segment, 8);
      at += marker == fill ? 1 : 2 + segment.size();
    }
  }
  return {};
}

/// Metadata that is missing or damaged leaves a picture upright, as it does in a viewer.
inline Orientation exif_orientation(std::string_view file) {
  constexpr std::uint64_t orientation_tag = 0x0112;
  constexpr std::uint64_t entry_bytes = 12;
  const std::string_view tiff = exif_block(file);
  const auto read = [&](std::uint64_t at, std::size_t size) {
    return number_at(tiff, at, size, tiff.starts_with("II"));
  };
  const std::uint64_t directory = read(4, 4);
  for (std::uint64_t index = 0; index < read(directory, 2); ++index) {
    const std::uint64_t entry = directory + 2 + index * entry_bytes;
    const std::uint64_t value = read(entry + 8, 2);
    if (read(entry, 2) == orientation_tag && value >= 1 && value <= 8) return static_cast<Orientation>(value);
  }
  return Orientation::upright;
}

}  // namespace lapwing::detail
