#pragma once
// Writes PNG files, through stb_image_write.

#include <climits>
#include <filesystem>
#include <string>

#include "lapwing/io/image.hpp"
#include "lapwing/io/output_file.hpp"

// A private copy in each unit, as of stb_image in image_file.hpp.
#ifndef INCLUDE_STB_IMAGE_WRITE_H
#define STB_IMAGE_WRITE_STATIC
#define STBIWDEF [[maybe_unused]] static
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>
#undef STB_IMAGE_WRITE_IMPLEMENTATION
#endif

namespace lapwing {

/// The pixels as they are stored.
inline HostResult<std::string> encode_png(const Image& image) {
  return detail::guarded([&] {
    const auto [height, width] = image.size;
    detail::require(height > 0 && width > 0 && image.channels >= 1 && image.channels <= 4 &&
                        std::ssize(image.pixels) == height * width * image.channels,
                    "the image's pixels do not match its size");
    if (image.pixels.size() > INT_MAX / 4)
      detail::fail(ErrorKind::limit, "a PNG can be written of up to 512 MiB of pixels");
    std::string file;
    const auto append = [](void* target, void* data, int size) {
      static_cast<std::string*>(target)->append(static_cast<const char*>(data), detail::to_size(size));
    };
    if (stbi_write_png_to_func(append, &file, static_cast<int>(width), static_cast<int>(height),
                               static_cast<int>(image.channels), image.pixels.data(), 0) == 0) {
      detail::fail(ErrorKind::limit, "out of memory");
    }
    return file;
  });
}

inline HostResult<> write_png(const std::filesystem::path& path, const Image& image) {
  const HostResult<std::string> file = encode_png(image);
  return file ? write_file(path, {*file}) : file.error();
}

}  // namespace lapwing
