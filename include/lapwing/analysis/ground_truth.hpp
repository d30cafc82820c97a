#pragma once
// A dataset's right answers, from labels, arrays or masks.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/analysis/data_options.hpp"
#include "lapwing/analysis/evaluate.hpp"
#include "lapwing/analysis/mask_image.hpp"
#include "lapwing/io/file_list.hpp"
#include "lapwing/io/labels.hpp"
#include "lapwing/io/npy.hpp"

namespace lapwing::detail {

inline std::int32_t counted_class(double label, const DataOptions& options, bool in_mask) {
  require(std::fabs(label) < 1e9 && label == std::floor(label), float_text(label), " is no class");
  const auto number = static_cast<Index>(label);
  // The highest number of 8 or 16 bits marks a mask's void, unless the model has such a class.
  const bool marks_void = (number == 255 || number == 65535) && options.classes.value_or(0) <= number;
  const bool is_void = in_mask && (number < 0 || (!options.ignored && marks_void));
  if (is_void || number == options.ignored) return -1;
  require(number + options.label_offset >= 0, "a class cannot be ", number + options.label_offset);
  return static_cast<std::int32_t>(number + options.label_offset);
}

inline void set_classes(Dataset& data, std::vector<std::int32_t> classes) {
  data.truth = [all = std::move(classes)](Index sample) { return GroundTruth{{1, 1}, {all[to_size(sample)]}}; };
}

/// A sample's label as it is written.
struct Label {
  std::string text;
  Index line = 0;  ///< 0 if it is not from a text file.

  std::string place() const { return line > 0 ? join("line ", line, ": ") : ""; }
};

/// Among class numbers, a missing value or a single word is a bad cell, and no class of its own.
inline void check_for_bad_cells(std::span<const Label> labels, const DataOptions& options) {
  const auto is_word = [](const Label& label) { return !class_number(label.text); };
  const Index words = std::ranges::count_if(labels, is_word);
  const Index missing = std::ranges::count_if(labels, marks_missing_value, &Label::text);
  const bool are_numbers = words < std::ssize(labels) && (words == 1 || words == missing);
  for (const Label& label : labels) {
    if (label.line == 0 || !(is_error_cell(label.text) || (are_numbers && is_word(label)))) continue;
    require(is_class_name(label.text, options), label.place(), quoted_excerpt(label.text),
            " is neither a class's number nor a name in --labels");
  }
}

/// The likeliest to be mistyped.
inline const Label& rarest_label(std::span<const Label> labels) {
  std::map<std::string_view, Index> counts;
  for (const Label& label : labels) ++counts[label.text];
  return *std::ranges::min_element(labels, {}, [&](const Label& label) { return counts[label.text]; });
}

/// A label is a class's name, or else its number. Other words are numbered in their sorted order, as training tools
/// do, provided that all classes are there.
inline void set_labels(Dataset& data, std::span<const Label> labels, const DataOptions& options) {
  check_for_bad_cells(labels, options);
  std::map<std::string, Index> numbers;
  for (const Label& label : labels) numbers[label.text] = 0;
  for (auto& [label, number] : numbers)
    number = std::ranges::find(options.class_names, label) - options.class_names.begin();
  const auto unnamed = std::ranges::find_if(
      labels, [&](const Label& label) { return numbers[label.text] == std::ssize(options.class_names); });
  if (unnamed != labels.end() &&
      std::ranges::all_of(numbers, [](const auto& entry) { return class_number(entry.first).has_value(); })) {
    for (const Label& label : labels) {
      const auto number = static_cast<double>(class_number(label.text).value_or(0));
      const auto counted = guarded([&] { return counted_class(number, options, false); });
      if (!counted) fail(ErrorKind::invalid, label.place(), counted.error().message());
      numbers[label.text] = *counted;
    }
  } else if (unnamed != labels.end()) {
    require(options.class_names.empty(), unnamed->place(), "no class is named '", unnamed->text, "'",
            did_you_mean(unnamed->text, options.class_names));
    const Index count = std::ssize(numbers) + options.label_offset;
    const Label& rarest = rarest_label(labels);
    require(options.label_offset >= 0 && options.classes.value_or(count) == count, rarest.place(), "there are ",
            numbers.size(), " labels such as '", rarest.text, "', but the model has ", options.classes.value_or(0),
            " classes; --labels names the model's classes",
            options.classes == count + 1 ? ", and --label-offset 1 skips a background class" : "");
    data.class_names.resize(to_size(options.label_offset));
    for (auto& [label, number] : numbers) {
      number = counted_class(static_cast<double>(std::ssize(data.class_names) - options.label_offset), options, false);
      data.class_names.push_back(label);
    }
  } else {
    for (auto& [label, number] : numbers) number = number == options.ignored ? -1 : number;
  }
  std::vector<std::int32_t> classes;
  for (const Label& label : labels) classes.push_back(static_cast<std::int32_t>(numbers[label.text]));
  set_classes(data, std::move(classes));
}

/// The last two axes that are not 1, if there are two.
inline Extent2d mask_size(const Shape& shape, Index first_axis) {
  std::vector<Index> extents{shape.begin() + first_axis, shape.end()};
  while (extents.size() > 2 && extents.front() == 1) extents.erase(extents.begin());
  if (extents.size() == 3 && extents.back() == 1) extents.pop_back();
  require(extents.size() == 2 && shape.count() > 0, "a mask has a class number for each row and column, which ", shape,
          " has not");
  return {extents[0], extents[1]};
}

inline GroundTruth mask_in(AnyView array, Extent2d size, Index sample, const DataOptions& options) {
  GroundTruth truth{size};
  for (Index pixel = 0; pixel < size.area(); ++pixel)
    truth.classes.push_back(counted_class(stored_value(array, sample * size.area() + pixel), options, true));
  return truth;
}

inline GroundTruth mask_in(const Image& image, const DataOptions& options) {
  GroundTruth truth{image.size};
  for (const Index number : mask_numbers(image, options.classes))
    truth.classes.push_back(counted_class(static_cast<double>(number), options, true));
  return truth;
}

/// A file's mask has its name, with any extension.
inline void set_mask_folder(Dataset& data, std::span<const std::filesystem::path> files, const DataOptions& options) {
  require(!files.empty(), "a folder of masks goes with a folder or a list of images");
  std::map<std::filesystem::path, std::filesystem::path> by_stem;
  for (const std::filesystem::path& mask : files_in(options.truth).value()) by_stem[mask.stem()] = mask;
  std::vector<std::filesystem::path> masks;
  for (const std::filesystem::path& file : files) {
    require(by_stem.contains(file.stem()), options.truth.string(), ": there is no mask for ", file.filename().string());
    masks.push_back(by_stem[file.stem()]);
  }
  data.has_masks = true;
  data.truth = [masks, options](Index sample) {
    const auto decode = [&](std::span<const std::byte> bytes) {
      if (!as_text(bytes).starts_with(npy_magic)) {
        require(options.decode_image != nullptr, "masks that are images need a decoder");
        return mask_in(options.decode_image(bytes), options);
      }
      AnyTensor array = parse_npy(bytes);
      return mask_in(array.view(), mask_size(array.spec().shape, 0), 0, options);
    };
    return decode_file(masks[to_size(sample)], decode).value();
  };
}

/// A class for each sample, a row with a 1 at its class, or a mask.
inline void set_truth_array(Dataset& data, AnyTensor array, const DataOptions& options) {
  const Shape shape = array.spec().shape;
  require(shape.count() == data.samples || (shape.rank() > 1 && shape[0] == data.samples && shape.count() > 0),
          "it holds ", to_string(array.spec()), ", but there are ", data.samples, " samples");
  const Index width = shape.count() / data.samples;
  if (std::count_if(shape.begin() + smaller<Index>(1, shape.rank()), shape.end(),
                    [](Index extent) { return extent > 1; }) > 1) {
    data.has_masks = true;
    data.truth = [masks = std::make_shared<AnyTensor>(std::move(array)), size = mask_size(shape, 1),
                  options](Index sample) {
      return guarded([&] { return mask_in(masks->view(), size, sample, options); }, options.truth.string()).value();
    };
    return;
  }
  if (const auto strings = array.view().strings(); strings && width == 1) {
    std::vector<Label> labels;
    for (const std::string_view text : *strings) labels.push_back({std::string{text}});
    return set_labels(data, labels, options);
  }
  std::vector<std::int32_t> classes;
  for (Index sample = 0; sample < data.samples; ++sample) {
    const double label =
        width == 1 ? stored_value(array.view(), sample)
                   : static_cast<double>(top_classes(array.view(), {sample * width, (sample + 1) * width}, 1)[0].index);
    classes.push_back(counted_class(label, options, false));
  }
  set_classes(data, std::move(classes));
}

/// A label on each line, or all on one.
inline std::vector<Label> labels_in_text(std::string_view bytes, Index samples, const DataOptions& options) {
  const std::string text = typed_text(bytes);
  std::vector<Label> labels;
  for (Index number = 0; const std::string_view line : split_lines(text)) {
    Label label{bare_label(line), ++number};
    if (!label.text.empty() && (!is_remark(label.text) || is_class_name(label.text, options)))
      labels.push_back(std::move(label));
  }
  if (labels.size() != 1 || samples == 1) return labels;
  const Label all = labels.front();
  constexpr std::string_view separators[] = {"\t", ";", ","};
  const auto* const used = std::ranges::find_if(
      separators, [&](std::string_view separator) { return all.text.find(separator) != std::string::npos; });
  CellFormat format = cells_between(used != std::end(separators) ? *used : " ");
  format.most_cells += samples;
  labels.clear();
  for (std::string& cell : filled_cells(all.text, format, all.line)) labels.push_back({std::move(cell), all.line});
  return labels;
}

/// A row of a table would pass for a label of its own.
inline void check_is_one_label(const Label& label, const DataOptions& options) {
  if (label.text.find_first_of(",;\t") == std::string::npos) return;
  if (class_number(label.text) || is_class_name(label.text, options)) return;
  const std::vector<std::string> cells = filled_cells(label.text, {.separators = ",;\t"}, label.line);
  const auto is_data = [](const std::string& cell) { return parse_number(cell) || named_kind(cell); };
  require(std::ranges::none_of(cells, is_data), "line ", label.line, " has ", cells.size(),
          " cells, but --truth takes one label on each line; a table of files and their labels goes to --data");
}

/// A heading says "label" or the like, perhaps under titles, or is one word too many above numbers.
inline void drop_heading(std::vector<Label>& labels, Index samples, const DataOptions& options) {
  if (labels.empty()) return;
  const Index surplus = std::ssize(labels) - samples;
  const auto last = labels.begin() + clamped<Index>(surplus - 1, 0, std::ssize(labels) - 1);
  const auto is_title = [&](const Label& label) {
    return !class_number(label.text) && !marks_missing_value(label.text) && !is_class_name(label.text, options);
  };
  if (!std::all_of(labels.begin(), last + 1, is_title) || std::ranges::count(labels, last->text, &Label::text) > 1)
    return;
  if (is_label_heading(last->text) || (surplus == 1 && class_number(labels.back().text)))
    labels.erase(labels.begin(), last + 1);
}

inline void set_truth_text(Dataset& data, std::string_view bytes, const DataOptions& options) {
  std::vector<Label> labels = labels_in_text(bytes, data.samples, options);
  drop_heading(labels, data.samples, options);
  for (const Label& label : labels) check_is_one_label(label, options);
  require(std::ssize(labels) == data.samples, "it has ", labels.size(), " labels, but there are ", data.samples,
          " samples");
  set_labels(data, labels, options);
}

}  // namespace lapwing::detail
