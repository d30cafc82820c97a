#pragma once
// Decoding, preprocessing and encoding images, for the commands.

#include <cstddef>
#include <span>
#include <string>

#include "lapwing/cli/declarations.hpp"
#include "lapwing/io/image_file.hpp"
#include "lapwing/io/png.hpp"
#include "lapwing/io/preprocessor.hpp"

namespace lapwing::detail::cli {

[[gnu::used]] inline HostResult<Image> decode_image(std::span<const std::byte> file, Index most_pixels) {
  return lapwing::decode_image(file, most_pixels);
}

[[gnu::used]] inline HostResult<Index> preprocess(Preprocessor& steps, const Frame& frame, AnyView input) {
  return steps.run(frame, input);
}

[[gnu::used]] inline HostResult<std::string> encode_png(const Image& image) { return lapwing::encode_png(image); }

}  // namespace lapwing::detail::cli
