#pragma once
// Opens the files of a command's inputs, and fills the session's tensors.

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "lapwing/cli/inputs.hpp"
#include "lapwing/cli/preprocess_request.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "lapwing/io/random.hpp"

namespace lapwing::detail {

/// A grey image in characters, two to a pixel.
inline std::vector<std::string> sketch(const Image& image) {
  constexpr std::string_view shades = " .:+#@";
  std::vector<std::string> lines(to_size(image.size.height));
  for (Index offset = 0; offset < image.size.area(); ++offset) {
    lines[to_size(offset / image.size.width)].append(2, shades[*image.at(0, offset) * shades.size() / 256]);
  }
  return lines;
}

/// The levels nearest to the ends of a range of real values.
inline ValueRange levels_of(ValueRange reals, const TensorSpec& spec) {
  AnyTensor ends{{spec.type, {2}, {{spec.quantization.scales[0]}, {spec.quantization.zero_points[0]}}}};
  set_real_value(ends.view(), 0, reals.low);
  set_real_value(ends.view(), 1, reals.high);
  return {stored_value(ends.view(), 0), stored_value(ends.view(), 1)};
}

[[gnu::used]] inline void Inputs::open_all() {
  preprocessing_of(request_.images);  // Its errors do not wait for an image.
  model_.follow(request_);
  for (Index port = 0; port < std::ssize(model_.input_ports()); ++port) feeds_.push_back({model_.declared_input(port)});
  for (const Feedback& link : model_.options().feedback) feed(model_.find_input(link.input)).is_state = true;
  if (request_.batch) set_batch(*request_.batch);
  open_files();
  for (const NamedValue& range : split_names("--range", request_.ranges)) take_range(range);
}

[[gnu::used]] inline std::vector<InputShape> Inputs::shapes() const {
  std::vector<InputShape> shapes;
  for (Index port = 0; const Feed& each : feeds_) {
    const Shape shape = each.source ? each.source->shape() : each.input.spec.shape;
    const Value& declared = model_.declared_input(port++);
    // Without a shape of its own, an input with free axes would follow another's, and no longer fit its file.
    if (shape != declared.spec.shape || (each.source && declared.free_axes != 0))
      shapes.push_back({each.input.name, shape});
  }
  return shapes;
}

[[gnu::used]] inline void Inputs::fill() {
  for (Index port = 0; port < std::ssize(feeds_); ++port) fill_input(port);
  const auto has_images = [](const Feed& each) { return each.source && each.source->has_images(); };
  const cli::ImageRequest& images = request_.images;
  if ((sets_values(images) || sets_geometry(images) || !images.preset.empty()) &&
      std::ranges::none_of(feeds_, has_images)) {
    note_("no --input is an image, so the preprocessing flags have no effect");
  }
}

[[gnu::used]] inline void Inputs::select(Index item) {
  if (std::exchange(item_, item) == item) return;
  for (Index port = 0; port < std::ssize(feeds_); ++port) {
    if (source(port) != nullptr && source(port)->length()) source(port)->load(item, model_.session().input(port));
  }
}

[[gnu::used]] inline std::vector<std::string> Inputs::warnings() const {
  std::vector<std::string> all;
  for (const Feed& each : feeds_) {
    const std::optional<std::string> warning = each.source ? each.source->warning() : std::nullopt;
    if (warning) all.push_back(join("input '", each.input.name, "': ", *warning));
  }
  return all;
}

inline void Inputs::set_batch(Index batch) {
  for (Index port = 0; Feed & each : feeds_) {
    // An optional input is mostly weights.
    if (model_.is_optional(port++) || each.is_state || each.input.spec.shape.rank() == 0) continue;
    each.input.spec.shape[0] = batch;
    each.input.free_axes &= ~1U;
    guarded([&] { check_size(each.input.spec, model_.limits()); }, "--batch").value();
  }
}

inline void Inputs::open_files() {
  const std::vector<NamedValue> files = split_names("--input", request_.files);
  for (const NamedValue& file : files) check_is_file(file);
  std::vector<Index> states;
  for (Index port = 0; port < std::ssize(feeds_); ++port) {
    if (feed(port).is_state) states.push_back(port);
  }
  const auto find = [&](const std::string& name) { return model_.find_input(name); };
  const std::vector<Index> ports = bind_files("input", files, std::ssize(feeds_), find, states);
  for (std::size_t index = 0; index < files.size(); ++index) open(feed(ports[index]), files[index].value);
}

inline void Inputs::check_is_file(const NamedValue& file) const {
  std::error_code unknown;
  if (file.value.starts_with('@') || std::filesystem::exists(FilePath{file.value}, unknown)) return;
  const auto check = [&](const std::string& name) {
    const std::string meant = join("; did you mean --input ", name, "=");
    require(file.value != name, "'", name, "' is no file, but the name of an input", meant,
            file.name.empty() ? "FILE" : file.name, "?");
    const std::size_t colon = name.size();
    if (!file.value.starts_with(name + ":")) return;
    fail(ErrorKind::invalid, "there is no file '", file.value, "'", meant, file.value.substr(colon + 1), "?");
  };
  for (const Port& port : model_.input_ports()) {
    check(port.name);
    std::ranges::for_each(port.aliases, check);
  }
}

inline void Inputs::open(Feed& to, const std::string& path) {
  require(!to.source, described(to.input), " is given twice: ", to.source ? to.source->files().name : "", " and ", path,
          "; a list or a folder gives an input several files");
  to.source =
      open_source(expand_files(path, to.input.spec.type == ElementType::string), to.input, request_, model_.limits());
  const std::optional<Index> length = to.source->length();
  if (!length) return;
  require(!to.is_state, path, ": --state feeds ", described(to.input), ", so a file can only give its first value");
  require(length_.value_or(*length) == *length, path, ": it is a sequence of ", *length, " items, but another has ",
          length_.value_or(0));
  length_ = length;
}

inline void Inputs::take_range(const NamedValue& argument) {
  const std::vector<double> ends = parse_numbers("--range", argument.value);
  require(ends.size() == 2 && ends[0] <= ends[1], "--range takes LOW,HIGH, as in -1,1, not '", argument.value, "'");
  if (argument.name.empty()) {
    common_range_ = {ends[0], ends[1]};
    return;
  }
  Feed& to = feed(model_.find_input(argument.name));
  require(!to.source && !to.is_state, "--range is for random values, and ", described(to.input), " gets others");
  to.range = {ends[0], ends[1]};
}

inline void Inputs::fill_input(Index port) {
  Feed& from = feed(port);
  const AnyView tensor = model_.session().input(port);
  const std::string input = join("input '", from.input.name, "' ", to_string(tensor.spec()));
  if (!from.range && tensor.spec().type != ElementType::string) from.range = common_range_;
  const std::uint64_t seed = request_.seed + (static_cast<std::uint64_t>(port) << 32);
  if (from.source) {
    from.source->load(0, tensor);
    note_(input, ": ", from.source->description(), from.is_state ? " at first, then fed back" : "");
  } else if (from.is_state) {
    note_(input, ": zero at first, then fed back");
  } else if (from.range) {
    const bool wants_reals = request_.quantize && is_quantized(tensor.spec());
    const ValueRange range = wants_reals ? levels_of(*from.range, tensor.spec()) : *from.range;
    guarded([&] { fill_random(tensor, seed, range).value(); }, "--range for " + input).value();
    note_(input, ": random ", is_quantized(tensor.spec()) ? "levels " : "", "from ", float_text(range.low), " to ",
          float_text(range.high), ", from --seed ", request_.seed);
  } else if (model_.is_builtin() && !request_.batch) {
    const Image image = cli::decode_image(builtin::image(), default_image_pixels).value();
    Preprocessor plain = Preprocessor::make(image.frame(), tensor.spec()).value();
    cli::preprocess(plain, image.frame(), tensor).value();
    note_(input, ": the built-in digit, ", plain.description());
    if (!shows_digit_) return;
    for (const std::string& line : sketch(image)) note_("    ", line);
  } else {
    fill_random(tensor, seed);
    note_(input, ": random, from --seed ", request_.seed);
  }
}

}  // namespace lapwing::detail
