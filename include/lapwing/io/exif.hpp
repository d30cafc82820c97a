#pragma once
// The one EXIF tag that changes what a photo shows: its orientation.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lapwing/io/image.hpp"
#include "lapwing/io/image_segments.hpp"

namespace lapwing::detail {

/// From the TIFF structure in a JPEG's APP1 segment or a PNG's eXIf chunk. Damaged metadata leaves a picture upright,
/// as it does in a viewer.
inline Orientation exif_orientation(std::string_view tiff) {
  constexpr std::uint64_t orientation_tag = 0x0112;
  constexpr std::uint64_t entry_bytes = 12;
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
