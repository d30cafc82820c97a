#pragma once
// What the readers of labelled data must be told of the model and the files.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/cell_values.hpp"
#include "lapwing/io/image.hpp"

namespace lapwing {

struct DataOptions {
  Index width = 0;                    ///< The numbers in one sample, for the rows of a CSV.
  std::optional<Index> classes = {};  ///< That the model has, if it is known.
  std::filesystem::path truth = {};   ///< A file of labels, an npy of labels or masks, or a folder of masks.
  std::vector<std::string> class_names = {};
  std::string label_column = {};      ///< A heading, "first" or "last".
  Index label_offset = 0;             ///< Added to labels that are numbers, or are numbered by their order.
  std::optional<Index> ignored = {};  ///< A class that does not count. For masks, 255 and 65535 by default.
  std::function<Image(std::span<const std::byte>)> decode_image = {};  ///< For masks that are images.
};

namespace detail {

inline bool is_label_heading(std::string_view cell) {
  constexpr std::string_view headings[] = {"label", "labels", "class", "target", "truth", "category"};
  return std::ranges::count(headings, lower_case(std::string{cell})) > 0;
}

inline bool is_class_name(std::string_view cell, const DataOptions& options) {
  return !cell.empty() && std::ranges::find(options.class_names, cell) != options.class_names.end();
}

inline std::optional<Index> class_number(std::string_view cell) {
  const std::optional<double> value = parse_cell(cell);
  if (!value || !(std::fabs(*value) < 1e9) || *value != std::floor(*value)) return {};
  return static_cast<Index>(*value);
}

}  // namespace detail
}  // namespace lapwing
