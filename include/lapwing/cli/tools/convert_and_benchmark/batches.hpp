#pragma once
// Reads the batches of an input from a list of images or from a text file of values.

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/tools/convert_and_benchmark/images.hpp"
#include "lapwing/graph/operands.hpp"
#include "lapwing/host/cell_values.hpp"
#include "lapwing/host/cells.hpp"
#include "lapwing/io/conversion.hpp"
#include "lapwing/io/file_list.hpp"
#include "lapwing/runner/host.hpp"

namespace lapwing::detail::convert_and_benchmark {

using Batches = std::vector<AnyTensor>;

class BatchReader {
 public:
  BatchReader(const Flags& flags, Transcript& out)
      : out_(out), converter_(flags), times_(flags.text("report_time"), out), size_(flags.integer("batch_size")) {
    require(size_ != 0, "--batch_size cannot be 0; a negative one puts all items in one batch");
  }

  Batches images(const std::string& list, ImageLayout layout) const {
    const std::vector<std::string> paths = listed_images(list);
    const std::size_t size = batch_size(list, std::ssize(paths));
    std::vector<AnyTensor> items;
    for (const std::string& path : paths) {
      out_.line("Converting ", path);
      const auto decode = [&](std::span<const std::byte> bytes) {
        return cli::decode_image(bytes, default_image_pixels).value();
      };
      const Image image = decode_file(path, decode).value();
      times_.add("image_preprocess", "convert",
                 Runner{}.time([&] { items.push_back(converter_.convert(image, layout)); }));
      const std::size_t first = (items.size() - 1) / size * size;
      require(items.back().spec() == items[first].spec(), path, " becomes ", items.back().spec().shape, ", but ",
              paths[first], " in the same batch becomes ", items[first].spec().shape,
              "; give --crop, --warp=true or --batch_size=1");
    }
    return packed(items, size);
  }

  /// The first line has the count of items and an item's extents. Each item then has a line.
  Batches values(const std::string& path) const {
    const std::vector<AnyTensor> items = decode_file(path, parse_items).value();
    return packed(items, batch_size(path, std::ssize(items)));
  }

 private:
  /// A path counts from the current folder, or from the list's if it exists only there.
  static std::vector<std::string> listed_images(const std::string& list) {
    namespace fs = std::filesystem;
    std::vector<std::string> paths =
        decode_file(list, [](std::span<const std::byte> bytes) { return listed_names(as_text(bytes)); }).value();
    for (std::string& path : paths) {
      for (const char separator : {',', ';', '\t'}) {
        if (std::ranges::count(path, separator) != 2) continue;
        path = std::string{trimmed(std::string_view{path}.substr(path.rfind(separator) + 1), " \t\"")};
        break;
      }
      std::error_code unknown;
      const fs::path beside = folder_of(list) / FilePath{path};
      if (!fs::exists(FilePath{path}, unknown) && fs::exists(beside, unknown)) path = beside.string();
    }
    return paths;
  }

  static std::vector<AnyTensor> parse_items(std::span<const std::byte> file) {
    const std::string text = typed_text(as_text(file));
    CellReader reader{
        text, {.separators = ",;", .gaps = " \t\"", .skips_empty = true, .most_cells = Limits{}.tensor_bytes / 4}};
    std::vector<Index> extents;
    std::vector<AnyTensor> items;
    while (const CellRow* row = reader.next()) {
      const auto& [number, words] = *row;
      std::vector<float> values;
      for (const std::string_view word : words) {
        const std::optional<double> value = parse_number(word);
        if (!value) fail_as_no_number(number, word);
        values.push_back(converted<float>(*value));
      }
      if (extents.empty()) {
        extents = parse_extents(words);
        continue;
      }
      const TensorSpec spec{ElementType::float32, shape_from(extents).with(0, 1)};
      require(std::ssize(values) == spec.shape.count(), "line ", number, " has ", values.size(),
              " values, but an item takes ", spec.shape.count());
      std::ranges::copy(values, as<float>(items.emplace_back(spec).bytes().data()));
    }
    require(!extents.empty(), "the file is empty");
    require(std::ssize(items) == extents[0], "its first line promises ", extents[0], " items, but it has ",
            items.size());
    return items;
  }

  static std::vector<Index> parse_extents(const std::vector<std::string_view>& words) {
    std::vector<Index> extents;
    for (const std::string_view word : words) {
      const double extent = parse_number(word).value_or(0);
      extents.push_back(extent >= 1 && extent <= INT32_MAX && extent == std::floor(extent) ? static_cast<Index>(extent)
                                                                                           : 0);
    }
    require(extents.size() >= 2 && std::ranges::count(extents, 0) == 0,
            "its first line must have the count of items and an item's extents, as in 2, 3, 224, 224");
    check_size({ElementType::float32, shape_from(extents)}, {});
    return extents;
  }

  std::size_t batch_size(const std::string& file, Index items) const {
    require(items > 0, file, ": it lists no files");
    require(size_ < 0 || items % size_ == 0, file, ": --batch_size=", size_, " does not divide its ", items, " items");
    return to_size(size_ < 0 ? items : size_);
  }

  Batches packed(const std::vector<AnyTensor>& items, std::size_t size) const {
    Batches batches;
    const auto pack = [&] {
      for (std::size_t index = 0; const AnyTensor& item : items) {
        if (index % size == 0)
          batches.emplace_back(TensorSpec{ElementType::float32, item.spec().shape.with(0, static_cast<Index>(size))});
        std::ranges::copy(item.bytes(), batches.back().bytes().subspan(index++ % size * item.bytes().size()).begin());
      }
    };
    times_.add("preprocess", "data_pack", Runner{}.time(pack));
    return batches;
  }

  Transcript& out_;
  ImageConverter converter_;
  TimeReport times_;
  Index size_;
};

}  // namespace lapwing::detail::convert_and_benchmark
