#pragma once
// The class numbers in a mask that is an image.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "lapwing/io/image.hpp"
#include "lapwing/io/rendering.hpp"

namespace lapwing::detail {

using Colour = std::array<std::uint8_t, 3>;
using MaskNumbers = std::vector<std::uint16_t>;

inline bool is_grey(const Colour& colour) { return colour[0] == colour[1] && colour[1] == colour[2]; }

/// The class that each of PASCAL VOC's colours stands for.
inline const std::map<Colour, std::uint16_t>& voc_classes() {
  static const auto classes = [] {
    std::map<Colour, std::uint16_t> all;
    for (std::uint16_t number = 0; number < 256; ++number)
      all[{class_colour(number, 0), class_colour(number, 1), class_colour(number, 2)}] = number;
    return all;
  }();
  return classes;
}

/// A pixel's index is its class, unless an editor or an optimiser made the palette from a mask of VOC's colours or of
/// grey class numbers. That reorders the entries, and so the colours count.
inline MaskNumbers indexed_mask_numbers(const Image& image, std::optional<Index> classes) {
  std::array<bool, 256> is_used{};
  for (const std::uint8_t index : image.indices) is_used[index] = true;
  std::set<Colour> used;
  for (std::size_t index = 0; index < image.palette.size(); ++index) {
    if (is_used[index]) used.insert(image.palette[index]);
  }
  const auto is_voc = [](const Colour& colour) { return voc_classes().contains(colour); };
  const auto is_number = [&](const Colour& colour) {
    return is_grey(colour) && (colour[0] < classes.value_or(255) || colour[0] == 255);
  };
  // A palette that is meant to be seen has no grey this close to black.
  const auto is_hidden = [](const Colour& colour) { return colour[0] > 0 && colour[0] < 32; };
  const bool is_distinct = std::ssize(used) == std::ranges::count(is_used, true);
  const bool by_colour = is_distinct && std::ranges::all_of(image.palette, is_voc);
  const bool by_level =
      is_distinct && std::ranges::all_of(image.palette, is_number) && std::ranges::any_of(image.palette, is_hidden);

  MaskNumbers of_index;
  for (std::uint16_t index = 0; const Colour& colour : image.palette) {
    of_index.push_back(by_colour ? voc_classes().at(colour) : by_level ? std::uint16_t{colour[0]} : index);
    ++index;
  }
  MaskNumbers numbers;
  for (const std::uint8_t index : image.indices) numbers.push_back(of_index[index]);
  return numbers;
}

/// The indices of a palette and grey levels are class numbers as they are stored. Colours are those of PASCAL VOC.
inline MaskNumbers mask_numbers(const Image& image, std::optional<Index> classes) {
  if (!image.indices.empty()) return indexed_mask_numbers(image, classes);
  const auto colour_of = [&](Index pixel) {
    const std::uint8_t* channels = image.at(0, pixel);
    return Colour{channels[0], channels[1], channels[2]};
  };
  bool has_levels = true;
  for (Index pixel = 0; has_levels && pixel < image.size.area() && image.channels >= 3; ++pixel) {
    const Index level = image.stored(pixel);
    has_levels = level == image.stored(pixel, 1) && level == image.stored(pixel, 2) &&
                 (level == 0 || image.maximum != 255 || !voc_classes().contains(colour_of(pixel)));
  }
  MaskNumbers numbers;
  for (Index pixel = 0; pixel < image.size.area(); ++pixel) {
    if (has_levels) {
      numbers.push_back(static_cast<std::uint16_t>(image.stored(pixel)));
      continue;
    }
    const auto entry = voc_classes().find(colour_of(pixel));
    const auto is_exact = [&](Index channel) {
      return image.stored(pixel, channel) == rescaled_sample(image.at(0, pixel)[channel], 255, image.maximum);
    };
    require(entry != voc_classes().end() && is_exact(0) && is_exact(1) && is_exact(2), "the colour ",
            image.stored(pixel, 0), ",", image.stored(pixel, 1), ",", image.stored(pixel, 2),
            " is not one of PASCAL VOC's; save masks as grey class numbers");
    numbers.push_back(entry->second);
  }
  return numbers;
}

}  // namespace lapwing::detail
