#pragma once
// JPEG, PNG, BMP and binary PNM files, through stb_image.

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>

#include "lapwing/io/exif.hpp"
#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/image.hpp"
#include "lapwing/io/image_checks.hpp"
#include "lapwing/io/input_file.hpp"

// Each unit gets a private copy of stb_image, which cannot clash with one that the program links. A unit that has
// included stb_image.h before this header uses that one instead.
#ifndef STBI_INCLUDE_STB_IMAGE_H
#define STBIDEF [[maybe_unused]] static
#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>
#undef STB_IMAGE_IMPLEMENTATION
#endif

namespace lapwing {

namespace detail {

/// Feeds stb_image, and notices when it wants bytes past the end. It would take them for zeros, and return a file that
/// is cut off as if it were whole.
class ImageSource {
 public:
  explicit ImageSource(std::span<const std::byte> bytes) : rest_(bytes) {}

  bool ran_out() const { return ran_out_; }

  static int read(void* user, char* target, int wanted) {
    ImageSource& self = *static_cast<ImageSource*>(user);
    if (self.read_ahead_ == nullptr) self.read_ahead_ = target;
    const int count = static_cast<int>(smaller<Index>(wanted, std::ssize(self.rest_)));
    // Its own buffer, which it fills first, asks for more than it needs. Other reads are exact.
    self.ran_out_ = self.ran_out_ || count < (target == self.read_ahead_ ? 1 : wanted);
    if (count > 0) std::memcpy(target, self.rest_.data(), to_size(count));
    skip(user, count);
    return count;
  }

  static void skip(void* user, int count) {
    ImageSource& self = *static_cast<ImageSource*>(user);
    self.rest_ = self.rest_.subspan(to_size(clamped<Index>(count, 0, std::ssize(self.rest_))));
  }

  static int at_end(void* user) { return static_cast<ImageSource*>(user)->rest_.empty() ? 1 : 0; }

 private:
  std::span<const std::byte> rest_;
  const char* read_ahead_ = nullptr;
  bool ran_out_ = false;
};

/// Refuses, before anything is allocated, an image that its file cannot hold or that is past the limit.
inline void check_image_header(std::span<const std::byte> bytes, Index most_pixels) {
  const ImageFormat format = image_format(bytes);
  require(!bytes.empty(), "it is empty");
  require(format != ImageFormat::unknown, "it is not a JPEG, PNG, BMP or binary PNM image");
  if (bytes.size() > INT_MAX) fail(ErrorKind::limit, "an image file can have up to 2 GB");
  if (format == ImageFormat::jpeg) JpegTables{as_text(bytes)}.check();
  if (format == ImageFormat::png) check_png_chunks(as_text(bytes));
  const auto* data = as<unsigned char>(bytes.data());
  const int size = static_cast<int>(bytes.size());
  int width = 0;
  int height = 0;
  require(stbi_info_from_memory(data, size, &width, &height, nullptr) != 0, "the image's header is damaged or cut off");
  require(format != ImageFormat::pnm || stbi_is_16_bit_from_memory(data, size) == 0,
          "a PNM image must have 8 bits a channel");

  const std::int64_t pixels = std::abs(std::int64_t{width} * height);  // A BMP from the top down has a negative height.
  // At best a pixel takes one bit, and deflate shrinks that 1032 times.
  const std::int64_t pixels_per_byte = format == ImageFormat::png || format == ImageFormat::jpeg ? 8 * 1032 : 8;
  require(pixels > 0, "the image has no pixels");
  require(pixels <= size * pixels_per_byte, "the image is cut off: ", size, " bytes cannot hold ", pixels, " pixels");
  if (pixels > most_pixels) fail(ErrorKind::limit, "the image has ", pixels, " pixels; the limit is ", most_pixels);
}

inline Image parse_image(std::span<const std::byte> bytes, Index most_pixels) {
  check_image_header(bytes, most_pixels);
  ImageSource source{bytes};
  const stbi_io_callbacks callbacks{ImageSource::read, ImageSource::skip, ImageSource::at_end};
  int width = 0;
  int height = 0;
  int channels = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> pixels{
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, &channels, 0), stbi_image_free};
  require(!source.ran_out(), "the image is cut off");
  if (pixels == nullptr) {
    const char* reason = stbi_failure_reason();
    fail(ErrorKind::invalid, "the image is damaged: ", reason != nullptr ? reason : "it cannot be decoded");
  }
  return {{height, width},
          channels,
          {pixels.get(), pixels.get() + Index{height} * width * channels},
          exif_orientation(as_text(bytes))};
}

}  // namespace detail

/// With the channels that the file has, and the orientation that its EXIF data asks for.
inline HostResult<Image> decode_image(std::span<const std::byte> bytes, Index most_pixels = default_image_pixels) {
  return detail::guarded([&] { return detail::parse_image(bytes, most_pixels); });
}

inline HostResult<Image> read_image(const std::filesystem::path& path, Index most_pixels = default_image_pixels) {
  return detail::decode_file(path,
                             [&](std::span<const std::byte> bytes) { return detail::parse_image(bytes, most_pixels); });
}

}  // namespace lapwing
