#pragma once
// `lapwing convert`: writes files as the tensor that a model would be fed, or that the flags describe.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/input_source.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/cli/preprocess_request.hpp"
#include "lapwing/cli/stack.hpp"
#include "lapwing/cli/tensor_files.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "lapwing/io/tensor_proto.hpp"

namespace lapwing::detail {

inline ElementType element_type_named(const std::string& name) {
  for (const ElementTraits& known : element_types) {
    if (name == known.name) return known.type;
  }
  fail(ErrorKind::invalid, "there is no element type named '", name, "'");
}

/// From `224` or `640x480`.
inline Extent2d parse_size(const std::string& text) {
  const std::size_t cross = text.find('x');
  const Index width = parse_whole<std::int32_t>(text.substr(0, cross)).value_or(0);
  const Index height = parse_whole<std::int32_t>(text.substr(cross + 1)).value_or(0);
  require(width > 0 && height > 0, "--size takes WIDTHxHEIGHT or one number, as in 640x480 or 224, not '", text, "'");
  return {height, width};
}

/// The tensor for a picture, with its height and width free unless --size is given.
inline Value picture_target(const cli::Request& request) {
  const Index channels = request.inputs.images.channels == "grey" ? 1 : 3;
  const bool is_free = request.convert.size.empty();
  const auto [height, width] = is_free ? Extent2d{} : parse_size(request.convert.size);
  const bool planar = request.inputs.images.layout == "nchw";
  return {.spec = {request.inputs.images.bytes ? ElementType::uint8 : ElementType::float32,
                   planar ? Shape{1, channels, height, width} : Shape{1, height, width, channels}},
          .free_axes = !is_free ? 0U
                       : planar ? 0b1100U
                                : 0b0110U};
}

/// What the flags leave open, the first file settles.
inline Value target_of_flags(const cli::Request& request, const std::filesystem::path& first) {
  const cli::ConvertRequest& wanted = request.convert;
  const auto describe = [&](std::span<const std::byte> bytes) -> Value {
    const FileKind kind = file_kind(first, bytes);
    if (kind == FileKind::image) return picture_target(request);
    require(wanted.size.empty(), "--size is for images; --shape gives other data its shape");
    if (kind == FileKind::audio) return {.spec = {.shape = {1}}, .free_axes = 1};
    if (kind == FileKind::npy) return {.spec = parse_npy(bytes).spec()};
    if (kind == FileKind::tensor_proto) return {.spec = parse_tensor_proto(bytes).spec()};
    require(!request.model.shapes.empty(), "it does not tell its shape; give --shape or --model");
    return {};
  };
  Value target = decode_file(first, describe).value();
  target.name = wanted.output;
  if (!request.model.shapes.empty()) {
    target.spec.shape = parse_shape(split_names("--shape", request.model.shapes).back()).shape;
    target.free_axes = 0;
  }
  if (!wanted.type.empty()) target.spec.type = element_type_named(wanted.type);
  if (const std::vector<double>& levels = wanted.quantization; !levels.empty()) {
    require(!wanted.type.empty() && is_number(target.spec.type) && !is_real(target.spec.type),
            "--quantization needs an integer --type");
    require(levels.size() == 2 && levels[0] >= 1e-30 && levels[0] <= 1e30 && std::fabs(levels[1]) < 1e9 &&
                levels[1] == std::floor(levels[1]),
            "--quantization takes a positive scale and a whole zero point, as in 0.0078125,128");
    target.spec.quantization = {{static_cast<float>(levels[0])}, {static_cast<std::int32_t>(levels[1])}};
  }
  return target;
}

inline NamedFiles files_to_convert(const std::vector<std::string>& arguments, bool takes_strings) {
  if (arguments.size() == 1) return expand_files(arguments[0], takes_strings);
  NamedFiles files{arguments[0] + " and others", {}, true};
  for (const std::string& argument : arguments) files.paths.push_back(FilePath{argument});
  return files;
}

/// Without a model, pictures make one batch. All else is stacked into the sequence that `run` takes.
inline AnyTensor load_all(InputSource& source, TensorSpec spec, bool as_batch, Index most_bytes) {
  spec.shape = source.shape();
  AnyTensor item{spec};
  const bool drops_axis = as_batch && source.length() && spec.shape.rank() == 4 && spec.shape[0] == 1;
  if (drops_axis) spec.shape = {spec.shape[1], spec.shape[2], spec.shape[3]};
  Stack stack{source.files().name, source.length(), most_bytes};
  for (Index index = 0; index < source.length().value_or(1); ++index) {
    source.load(index, item.view());
    stack.add({spec, item.bytes().data()});
  }
  return stack.take();
}

inline void convert_command(cli::Request request) {
  const cli::ConvertRequest& wanted = request.convert;
  const Notes note{request.quiet};
  require(!wanted.files.empty(), "convert needs a file, a list or a folder to read");
  require(!wanted.output.empty(), "convert needs a file to write: -o tensor.npy");
  check_output_name(wanted.output);
  const Limits limits = session_options(request.model).limits;
  const bool has_model = !request.model.path.empty();
  cli::ImageRequest& images = request.inputs.images;

  Value target;
  if (has_model) {
    require(wanted.type.empty() && wanted.size.empty() && wanted.quantization.empty(),
            "--model settles the type, size and quantisation; --shape NAME=... changes its input's shape");
    const OpenModel model{request.model};
    require(!model.input_ports().empty(), request.model.path, ": the model has no input");
    target = model.declared_input(wanted.input.empty() ? 0 : model.find_input(wanted.input));
  } else {
    require(wanted.input.empty(), "--for names an input of --model");
    // A picture to look at shows the geometry, whatever values a preset would give.
    if (named_kind(wanted.output) == FileKind::image && wanted.type.empty() && !sets_values(images))
      images.bytes = true;
    target = target_of_flags(request, files_to_convert(wanted.files, wanted.type == "string").paths[0]);
    if (images.layout.empty() && request.model.shapes.empty()) images.layout = "nhwc";
    request.inputs.cast = true;
    request.inputs.quantize = true;
    if (is_quantized(target.spec) && !images.bytes && !sets_values(images) && images.preset.empty()) images.white = 1;
  }
  guarded([&] { check_size(target.spec, limits); }, wanted.output).value();

  const std::unique_ptr<InputSource> source = open_source(
      files_to_convert(wanted.files, target.spec.type == ElementType::string), target, request.inputs, limits);
  AnyTensor result = load_all(*source, target.spec, !has_model && source->has_images(), limits.tensor_bytes);
  note(source->description());
  if (const auto warning = source->warning()) note("warning: ", *warning);
  TensorFiles files{note, {.layout = layout_of(images)}};
  files.add(wanted.output, result.view());
  files.commit();
  print_summary(join(printable(wanted.output), " ", to_string(result.spec()), "\n"), request.quiet);
}

}  // namespace lapwing::detail
