#pragma once
// The numbers in a FlexBuffers map, which is how most custom operators store their options.

#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <string>

#include "lapwing/formats/flatbuffer.hpp"

namespace lapwing::detail::tflite {

/// Booleans count as numbers. Entries of other types are left out.
inline std::map<std::string, double> flexbuffer_numbers(std::span<const std::byte> bytes) {
  enum Type : std::uint8_t { integer = 1, natural, real, map = 9, boolean = 26 };
  const FlatFile file{bytes};
  const auto word = [&](std::uint64_t at, std::uint64_t width) {
    require(width >= 1 && width <= 8, "its options are damaged");
    std::uint64_t value = 0;
    std::memcpy(&value, file.slice(at, width).data(), static_cast<std::size_t>(width));
    return value;
  };
  // Offsets point backwards, and the root is at the end.
  const auto target = [&](std::uint64_t at, std::uint64_t width) { return at - word(at, width); };
  const std::uint64_t end = bytes.size();
  const std::uint64_t root_type = word(end - 2, 1);
  require(root_type / 4 == map, "its options are not a FlexBuffers map");
  const std::uint64_t values = target(end - 2 - word(end - 1, 1), word(end - 1, 1));
  const std::uint64_t width = std::uint64_t{1} << root_type % 4;
  const std::uint64_t keys = target(values - 3 * width, width);
  const std::uint64_t key_width = word(values - 2 * width, width);
  const std::uint64_t count = word(values - width, width);

  std::map<std::string, double> numbers;
  for (std::uint64_t index = 0; index < count; ++index) {
    std::string key;
    for (std::uint64_t at = target(keys + index * key_width, key_width); word(at, 1) != 0 && key.size() < 64; ++at)
      key += file.read<char>(at);
    const std::uint64_t at = values + index * width;
    const std::uint64_t type = word(values + count * width + index, 1) / 4;
    const std::uint64_t spare_bits = 64 - 8 * width;
    if (type == real) numbers[key] = width == 8 ? file.read<double>(at) : static_cast<double>(file.read<float>(at));
    if (type == integer)
      numbers[key] = static_cast<double>(static_cast<std::int64_t>(word(at, width) << spare_bits) >> spare_bits);
    if (type == natural || type == boolean) numbers[key] = static_cast<double>(word(at, width));
  }
  return numbers;
}

}  // namespace lapwing::detail::tflite
