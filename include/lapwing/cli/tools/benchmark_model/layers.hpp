#pragma once
// benchmark_model's inputs, from the --input_layer flags: their names, shapes, ranges and files.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/benchmark_model/log.hpp"
#include "lapwing/cli/tools/model.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/io/raw.hpp"

namespace lapwing::detail::benchmark_model {

inline std::string replaced(std::string text, std::string_view old, std::string_view with) {
  replace_all(text, old, with);
  return text;
}

/// The tool's parser takes `::` for a colon, and its help says `\:`.
inline std::string unescaped(const std::string& text) { return replaced(replaced(text, "::", ":"), "\\:", ":"); }

inline ValueRange default_range(ElementType type) {
  if (is_real(type) || type == ElementType::complex64) return {-0.5, 0.5};
  if (type == ElementType::uint8) return {0, 254};
  if (type == ElementType::int8) return {-127, 127};
  return {0, type == ElementType::boolean ? 1.0 : 99.0};
}

/// Each ended by a NUL, which the last may lack; or all of a `.pb` file as one.
inline std::vector<std::string> strings_in(const std::string& path, std::string_view bytes) {
  if (path.ends_with(".pb")) return {std::string{bytes}};
  std::vector<std::string> strings;
  while (!bytes.empty()) {
    strings.emplace_back(bytes.substr(0, bytes.find('\0')));
    bytes.remove_prefix(smaller(bytes.size(), strings.back().size() + 1));
  }
  return strings;
}

class InputLayers {
 public:
  /// Checks the flags against the model.
  InputLayers(const Flags& flags, const OpenModel& model, Log& log)
      : model_(model),
        log_(log),
        seed_(static_cast<std::uint64_t>(flags.integer("seed"))),
        layers_(model.input_ports().size()) {
    take_names(items_of(flags.text("input_layer"), ","));
    take_shapes(flags.text("input_layer_shape"));
    take_ranges(flags.text("input_layer_value_range"));
    for (const std::string& item : items_of(flags.text("input_layer_value_files"), ",")) take_file(item);
  }

  const std::vector<InputShape>& shapes() const { return shapes_; }
  bool any_is_random() const {
    return std::ranges::any_of(layers_, [](const Layer& layer) { return layer.file.empty(); });
  }

  /// The session reads strings from this object, which must outlive its runs.
  void fill(Session& session) {
    for (std::size_t port = 0; port < layers_.size(); ++port) {
      const AnyView input = session.input(static_cast<Index>(port));
      const auto fill_input = [&] { fill_one(layers_[port], input, seed_ + (std::uint64_t{port} << 32)); };
      guarded(fill_input, join("input '", model_.input_ports()[port].name, "'")).value();
    }
  }

 private:
  struct Layer {
    std::optional<ValueRange> range;
    std::string file;
    std::vector<std::string> strings;
  };

  /// Those of --input_layer come first, and bind by position.
  void take_names(const std::vector<std::string>& given) {
    for (std::size_t port = 0; port < given.size(); ++port) names_.emplace_back(given[port], port);
    for (std::size_t port = 0; port < layers_.size(); ++port) {
      const Port& real = model_.input_ports()[port];
      names_.emplace_back(real.name, port);
      for (const std::string& alias : real.aliases) names_.emplace_back(alias, port);
    }
    require(given.empty() || given.size() == layers_.size(), "--input_layer must name every input: it has ",
            given.size(), ", but ", what_it_takes(model_));
    for (std::size_t port = 0; port < given.size(); ++port) {
      const Port& real = model_.input_ports()[port];
      const std::string name = unescaped(given[port]);
      if (name == unescaped(real.name) || std::ranges::count(real.aliases, name) > 0) continue;
      std::error_code unknown;
      require(!std::filesystem::is_regular_file(FilePath{name}, unknown), "--input_layer takes names, and ", name,
              " is a file: ", what_it_takes(model_), "; did you mean --input_layer_value_files=", real.name, ":", name,
              "?");
      log_.warn("Tensor # ", port, " is named ", real.name, " but flags call it ", given[port]);
    }
  }

  /// A scalar's shape is empty, so each gets a comma that keeps it in the list.
  void take_shapes(const std::string& text) {
    std::vector<std::string> given = items_of(replaced(text, ":", ",:") + (text.empty() ? "" : ","), ":");
    if (given.size() > layers_.size()) std::erase(given, ",");
    require(given.empty() || given.size() == layers_.size(), "--input_layer_shape must have a shape for every input, ",
            "with colons between: it has ", given.size(), ", but ", what_it_takes(model_));
    for (Index port = 0; port < std::ssize(given); ++port) {
      const Shape shape = shape_in(given[to_size(port)], "--input_layer_shape");
      if (model_.declared_input(port).spec.type == ElementType::string) continue;
      shapes_.push_back(checked_shape(model_, port, shape, "--input_layer_shape"));
    }
  }

  /// Since names have colons too, an item ends at the first colon after its second comma.
  void take_ranges(std::string_view text) {
    while (!text.empty()) {
      const std::size_t second_comma = text.find(',', text.find(',') + 1);
      const std::string_view item = text.substr(0, text.find(':', second_comma));
      text.remove_prefix(smaller(text.size(), item.size() + 1));
      const std::vector<std::string> parts = items_of(item, ",");
      const std::optional<double> low = parts.size() == 3 ? parse_number(parts[1]) : std::nullopt;
      const std::optional<double> high = parts.size() == 3 ? parse_number(parts[2]) : std::nullopt;
      require(low && high && *low <= *high,
              "--input_layer_value_range takes NAME,LOW,HIGH with LOW at most HIGH, not '", item, "'");
      const auto named =
          std::ranges::find_if(names_, [&](const auto& name) { return unescaped(name.first) == unescaped(parts[0]); });
      require(named != names_.end(), "--input_layer_value_range: no input is named '", parts[0],
              "': ", what_it_takes(model_));
      layers_[named->second].range = fitted({*low, *high}, model_.declared_input(static_cast<Index>(named->second)));
    }
  }

  /// The tool would wrap values that the type cannot hold, and go on.
  ValueRange fitted(ValueRange range, const Value& input) {
    if (!is_number(input.spec.type) || is_real(input.spec.type)) return range;
    const auto [lowest, highest] = range_of(input.spec.type);
    const auto within = [low = static_cast<double>(lowest), high = static_cast<double>(highest)](double bound) {
      return clamped(bound, low, high);
    };
    if (within(range.low) != range.low || within(range.high) != range.high) {
      log_.warn("The range of ", described(input), " is cut to fit ", lowest, " to ", highest, ".");
    }
    return {within(range.low), within(range.high)};
  }

  /// `NAME:FILE`, split after the longest name that fits in any spelling.
  void take_file(const std::string& item) {
    Layer* layer = nullptr;
    std::size_t length = 0;
    for (const auto& [name, port] : names_) {
      for (const char* colon : {":", "::", "\\:"}) {
        const std::string start = replaced(name, ":", colon) + ":";
        if (start.size() <= length || !item.starts_with(start)) continue;
        layer = &layers_[port];
        length = start.size();
      }
    }
    require(layer != nullptr && length < item.size(), "--input_layer_value_files takes NAME:FILE, not '", item,
            "': ", what_it_takes(model_));
    const std::string path = item.substr(length);
    std::error_code unknown;
    layer->file = std::filesystem::exists(FilePath{path}, unknown) ? path : unescaped(path);
    if (layer->range) log_.warn("The input ", item.substr(0, length - 1), " has a file, so its range is ignored.");
  }

  static void fill_one(Layer& layer, AnyView input, std::uint64_t seed) {
    const auto strings = input.strings();
    if (layer.file.empty()) {
      if (strings) return fill_random(input, seed);
      return fill_random(input, seed, layer.range.value_or(default_range(input.spec().type))).value();
    }
    if (!strings) return read_raw(FilePath{layer.file}, input).value();
    layer.strings = strings_in(layer.file, as_text(read_file(layer.file).value()->bytes()));
    require(layer.strings.size() == strings->size(), layer.file, ": it has ", layer.strings.size(), " strings, but ",
            to_string(input.spec()), " takes ", strings->size(), ", each ended by a NUL");
    std::ranges::copy(layer.strings, strings->begin());
  }

  const OpenModel& model_;
  Log& log_;
  std::uint64_t seed_;
  std::vector<Layer> layers_;
  std::vector<std::pair<std::string, std::size_t>> names_;
  std::vector<InputShape> shapes_;
};

}  // namespace lapwing::detail::benchmark_model
