#pragma once
// Turns a tensor into the file that its name asks for.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "lapwing/cli/console.hpp"
#include "lapwing/cli/declarations.hpp"
#include "lapwing/io/blobs.hpp"
#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/raw.hpp"
#include "lapwing/io/rendering.hpp"
#include "lapwing/io/text.hpp"

namespace lapwing::detail {

/// A name that promises another format is refused, and not given npy bytes.
inline void check_output_name(const std::string& path) {
  constexpr std::string_view others[] = {".json", ".npz", ".pb", ".tflite"};
  const std::string extension = extension_of(path);
  const std::optional<FileKind> kind = named_kind(path);
  const bool is_other =
      kind == FileKind::list || kind == FileKind::audio || (kind == FileKind::image && extension != ".png");
  require(!is_other && std::ranges::count(others, extension) == 0, path,
          ": an output is written as .npy, .txt, .csv, .tsv, .png or .blob, or as raw bytes to .raw or .bin");
}

/// Files that appear together, each in the format of its extension.
class TensorFiles {
 public:
  explicit TensorFiles(Notes note, RenderOptions pictures = {}) : note_(note), pictures_(pictures) {}

  /// Only a BlobProto holds the name.
  void add(const std::string& path, AnyView tensor, const std::string& name = "tensor") {
    const bool is_blob = extension_of(path) == ".blob";
    add_bytes(
        path,
        guarded([&] { return is_blob ? caffe2::encode_blob(tensor, name) : encoded(path, tensor); }, path).value());
  }
  void add_bytes(const std::string& path, std::string_view bytes) { files_.add(path, {bytes}).value(); }
  void commit() { files_.commit().value(); }

 private:
  std::string encoded(const std::string& path, AnyView tensor) const {
    const std::string extension = extension_of(path);
    const std::optional<FileKind> kind = named_kind(path);
    if (kind == FileKind::raw) return std::string{raw_bytes(tensor)};
    if (kind == FileKind::text)
      return encode_text(tensor, extension == ".csv" ? ',' : extension == ".tsv" ? '\t' : ' ');
    if (kind != FileKind::image) return encode_npy(tensor);
    const Rendering picture = render(tensor, pictures_).value();
    note_(path, ": ", size_text(picture.image.size), ", ", picture.description);
    return cli::encode_png(picture.image).value();
  }

  Notes note_;
  RenderOptions pictures_;
  OutputFiles files_;
};

}  // namespace lapwing::detail
