#pragma once
// Labelled samples as people keep them: class folders, npy arrays, CSV, lists of files, and folders of masks.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/analysis/ground_truth.hpp"
#include "lapwing/analysis/labelled_csv.hpp"
#include "lapwing/io/file_list.hpp"

namespace lapwing {

/// The samples are `files`, or else the first axis of `array`.
struct LabelledData {
  Dataset dataset = {};
  std::vector<std::filesystem::path> files = {};
  std::optional<AnyTensor> array = {};
};

namespace detail {

/// Returns each file's label.
inline std::vector<Label> read_class_folders(LabelledData& data, const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> folders;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator{folder}) {
    if (entry.is_directory() && !entry.path().filename().string().starts_with('.') && !std::filesystem::is_empty(entry))
      folders.push_back(entry);
  }
  require(!folders.empty(), folder.string(), ": it has no folder for each class; for its own files, give --truth");
  std::ranges::sort(folders);
  std::vector<Label> labels;
  for (const std::filesystem::path& each : folders) {
    std::ranges::copy(files_in(each).value(), std::back_inserter(data.files));
    labels.resize(data.files.size(), {each.filename().string()});
  }
  return labels;
}

inline std::vector<Label> read_rows(LabelledData& data, const std::filesystem::path& path, std::string_view bytes,
                                    const DataOptions& options) {
  const LabelledCsv table{bytes, options};
  if (!table.has_files()) {
    const std::vector<float> numbers = table.numbers();
    data.array.emplace(TensorSpec{ElementType::float32, {std::ssize(table.rows()), options.width}});
    std::ranges::copy(numbers, data.array->view().elements<float>().value().begin());
  }
  const std::filesystem::path folder = folder_of(path);
  std::vector<Label> labels;
  for (const CellRow& row : table.rows()) {
    if (options.truth.empty()) labels.push_back({std::string{table.label(row)}, row.line});
    if (table.has_files()) {
      data.files.push_back(folder / FilePath{std::string{table.file(row)}});
      require(names_file(table.file(row)) || std::filesystem::exists(data.files.back()), "line ", row.line, ": ",
              quoted_excerpt(table.file(row)), " is no file");
      count_as_input(data.files.back());
    } else {
      data.dataset.sample_names.push_back(join("line ", row.line));
    }
  }
  return labels;
}

/// Returns the labels, where they come with the samples.
inline std::vector<Label> read_samples(LabelledData& data, const std::filesystem::path& path,
                                       const DataOptions& options) {
  if (std::filesystem::is_directory(path)) {
    if (options.truth.empty()) return read_class_folders(data, path);
    data.files = files_in(path).value();
    return {};
  }
  const auto decode = [&](std::span<const std::byte> bytes) -> std::vector<Label> {
    const FileKind kind = file_kind(path, bytes);
    require(kind != FileKind::image && kind != FileKind::audio && kind != FileKind::raw,
            "the data is a folder, an npy file, a CSV file or a list of files");
    if (kind == FileKind::npy) {
      data.array = parse_npy(bytes);
      require(data.array->spec().shape.rank() > 0 && data.array->spec().shape.count() > 0, "it holds no samples");
      require(!options.truth.empty(), "an npy file has no labels; give them with --truth");
      return {};
    }
    if (options.truth.empty() || !is_file_list(as_text(bytes))) return read_rows(data, path, as_text(bytes), options);
    data.files = read_file_list(path).value();
    return {};
  };
  return decode_file(path, decode).value();
}

}  // namespace detail

/// From a folder with a folder for each class; a CSV of numbers and labels, or of files and labels; or with
/// `options.truth`, a folder, a list, an npy or a CSV of samples alone.
inline HostResult<LabelledData> read_labelled_data(const std::filesystem::path& path, const DataOptions& options) {
  using namespace detail;
  return guarded([&] {
    LabelledData data{{.class_names = options.class_names}};
    Dataset& dataset = data.dataset;
    const std::vector<Label> labels = read_samples(data, path, options);
    dataset.samples = data.array ? data.array->spec().shape[0] : std::ssize(data.files);
    for (const std::filesystem::path& file : data.files) dataset.sample_names.push_back(file.string());
    const auto take_truth = [&](std::span<const std::byte> bytes) {
      as_text(bytes).starts_with(npy_magic) ? set_truth_array(dataset, parse_npy(bytes), options)
                                            : set_truth_text(dataset, as_text(bytes), options);
    };
    if (options.truth.empty()) {
      guarded([&] { set_labels(dataset, labels, options); }, path.string()).value();
    } else if (std::filesystem::is_directory(options.truth)) {
      set_mask_folder(dataset, data.files, options);
    } else {
      decode_file(options.truth, take_truth).value();
    }
    return data;
  });
}

}  // namespace lapwing
