#pragma once
// One file of an --input, read and checked against the input that it is for.

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "lapwing/cli/audio_windows.hpp"
#include "lapwing/cli/declarations.hpp"
#include "lapwing/cli/ports.hpp"
#include "lapwing/cli/preprocess_request.hpp"
#include "lapwing/io/blobs.hpp"
#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/npy.hpp"
#include "lapwing/io/raw.hpp"
#include "lapwing/io/tensor_proto.hpp"
#include "lapwing/io/text.hpp"

namespace lapwing::detail {

/// Elements of the input's type, or an image that is still to be preprocessed.
struct InputFile {
  std::optional<Converted> data = {};
  std::optional<Image> image = {};
  Shape shape = {};                  ///< That the input takes for it.
  std::optional<Index> length = {};  ///< If it is a sequence.
  std::string how = {};              ///< The way that the data was read, for a note.
};

/// To add a kind of file, name it in io/file_kind.hpp and give it a case in `decode`.
class InputFileReader {
 public:
  InputFileReader(const Value& input, const cli::InputRequest& request, const Limits& limits)
      : input_(input),
        request_(request),
        limits_(limits),
        values_(request.quantize && is_quantized(input.spec) ? Numbers::real : Numbers::stored) {}

  InputFile read(const std::filesystem::path& path) const {
    return decode_file(path, [&](std::span<const std::byte> bytes) { return decode(path, bytes); }).value();
  }

 private:
  InputFile decode(const std::filesystem::path& path, std::span<const std::byte> bytes) const {
    const TensorSpec& spec = input_.spec;
    const FileKind kind = file_kind(
        path, bytes, bytes_for(values_ == Numbers::real ? ElementType::float32 : spec.type, spec.shape.count()));
    const bool takes_strings = spec.type == ElementType::string;
    const bool fits_raw = kind == FileKind::raw && std::ssize(bytes) == spec.bytes();
    if (!takes_strings && !fits_raw && caffe2::is_tensor_protos(bytes)) return from_array(caffe2::parse_stacked(bytes));
    switch (kind) {
      case FileKind::npy: return from_array(parse_npy(bytes));
      case FileKind::tensor_proto: return from_array(parse_tensor_proto(bytes));
      case FileKind::text: return from_text(as_text(bytes));
      case FileKind::image: return takes_strings ? as_one_string(bytes) : from_image(bytes);
      case FileKind::audio: return takes_strings ? as_one_string(bytes) : from_audio(bytes);
      case FileKind::raw: return takes_strings ? as_one_string(bytes) : from_raw(bytes);
      case FileKind::list: break;
    }
    fail(ErrorKind::invalid, "a list cannot name another list");
  }

  InputFile from_array(AnyTensor array) const {
    const TensorSpec whole = array.spec();
    const bool has_rank = input_.free_axes != any_axes;
    const Index rank = (has_rank ? input_.spec : whole).shape.rank();
    InputFile file;
    if (whole.shape.rank() == rank + 1) file.length = whole.shape[0];
    for (Index axis = file.length ? 1 : 0; axis < whole.shape.rank(); ++axis) file.shape.push_back(whole.shape[axis]);
    file.shape = file.shape.extended_to(rank);

    const std::string misfit = join("it holds ", to_string(whole), ", which does not fit ", described(input_));
    require(file.shape.rank() == rank, misfit);
    require(!has_rank || can_take(input_, file.shape), misfit, "; --shape gives an input another shape");
    require(file.length != 0, "it is a sequence with no items");
    if (whole.type == input_.spec.type) {
      file.data = Converted{std::move(array)};
      return file;
    }
    require(is_number(whole.type) && is_number(input_.spec.type), misfit);
    const bool wants_reals = is_real(whole.type) && is_quantized(input_.spec);
    require(values_ == Numbers::real || request_.cast || whole.type == npy_type_for(input_.spec.type), misfit,
            wants_reals ? "; --quantize quantises real values" : "; --cast converts the type");
    file.data = convert(array.view(), {input_.spec.type, whole.shape, input_.spec.quantization}, values_).value();
    file.how = join(values_ == Numbers::real ? "quantised from " : "cast from ", whole.type);
    return file;
  }

  InputFile from_text(std::string_view text) const {
    HostResult<Converted> parsed = guarded([&] { return parse_text(text, input_.spec, values_); });
    if (!parsed) {
      const bool could_quantize = static_cast<bool>(guarded([&] { parse_text(text, input_.spec, Numbers::real); }));
      fail(parsed.error().kind(), parsed.error().message(), could_quantize ? ", as --quantize does" : advice());
    }
    const bool as_levels = values_ == Numbers::stored && is_quantized(input_.spec);
    return {.data = std::move(*parsed),
            .shape = input_.spec.shape,
            .how = values_ == Numbers::real ? "quantised from text"
                   : as_levels              ? "as levels in text"
                                            : "as text"};
  }

  InputFile from_raw(std::span<const std::byte> bytes) const {
    const TensorSpec& spec = input_.spec;
    const TensorSpec reals{ElementType::float32, spec.shape};
    const bool has_reals = is_quantized(spec) && std::ssize(bytes) == reals.bytes();
    const bool quantizes = has_reals && values_ == Numbers::real;
    require(quantizes || std::ssize(bytes) == spec.bytes(), "as raw data it has ", bytes.size(), " bytes, but ",
            to_string(spec), " takes ", spec.bytes(), has_reals ? "; if they are float32, add --quantize" : advice());
    AnyTensor tensor{quantizes ? reals : spec};
    copy_raw(bytes, tensor.view());
    if (!quantizes) return {.data = Converted{std::move(tensor)}, .shape = spec.shape, .how = "as raw bytes"};
    return {.data = convert(tensor.view(), spec, values_).value(),
            .shape = spec.shape,
            .how = "quantised from raw float32"};
  }

  /// Models that decode their own images or audio take the file as a string.
  InputFile as_one_string(std::span<const std::byte> bytes) const {
    const Shape& shape = input_.spec.shape;
    require(shape.count() == 1, described(input_), " takes its strings from text, one a line, or from npy");
    return {.data = Converted{{shape, {std::string{as_text(bytes)}}}}, .shape = shape, .how = "as one string"};
  }

  InputFile from_image(std::span<const std::byte> bytes) const {
    const cli::ImageRequest& wanted = request_.images;
    Image image = cli::decode_image(bytes, wanted.max_pixels.value_or(default_image_pixels)).value();
    if (wanted.ignore_exif) image.orientation = Orientation::upright;
    const Shape shape = shape_for_image(input_, image.frame(), wanted, preprocessing_for(input_, wanted));
    return {.image = std::move(image), .shape = shape};
  }

  InputFile from_audio(std::span<const std::byte> bytes) const {
    const Audio audio = cli::decode_wav(bytes, limits_.tensor_bytes / bytes_of<float>).value();
    const AudioWindows windows{audio, input_, request_.audio};
    return {.data = windows.elements(limits_),
            .shape = windows.shape(),
            .length = windows.length(),
            .how = windows.description()};
  }

  /// For a file that says nothing of its shape.
  std::string advice() const {
    return input_.free_axes != 0 ? join("; --shape sets the free dimensions of ", described(input_))
                                 : join(" (input '", input_.name, "')");
  }

  const Value& input_;
  const cli::InputRequest& request_;
  const Limits& limits_;
  Numbers values_;
};

}  // namespace lapwing::detail
