#pragma once
// Decodes JPEG, PNG and BMP files through stb_image, and binary PNM files.

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/input_file.hpp"
#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/image.hpp"
#include "lapwing/io/image_header.hpp"
#include "lapwing/io/pnm.hpp"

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
inline void check_image_size(std::int64_t pixels, std::span<const std::byte> file, Index most_pixels) {
  // At best a pixel takes one bit, and deflate shrinks that 1032 times.
  const ImageFormat format = image_format(file);
  const std::int64_t pixels_per_byte = format == ImageFormat::png || format == ImageFormat::jpeg ? 8 * 1032 : 8;
  require(pixels > 0, "the image has no pixels");
  require(pixels <= std::ssize(file) * pixels_per_byte, "the image is cut off: ", file.size(), " bytes cannot hold ",
          pixels, " pixels");
  if (pixels > most_pixels) fail(ErrorKind::limit, "the image has ", pixels, " pixels; the limit is ", most_pixels);
}

template <class Sample>
struct Decoded {
  Extent2d size;
  Index channels;
  std::vector<Sample> samples;
};

/// `load` is stb_image's function for samples of that type.
template <std::unsigned_integral Sample>
Decoded<Sample> decode_with(Sample* (*load)(const stbi_io_callbacks*, void*, int*, int*, int*, int),
                            std::span<const std::byte> file) {
  ImageSource source{file};
  const stbi_io_callbacks callbacks{ImageSource::read, ImageSource::skip, ImageSource::at_end};
  int width = 0;
  int height = 0;
  int channels = 0;
  errno = 0;
  const std::unique_ptr<Sample, void (*)(void*)> samples{load(&callbacks, &source, &width, &height, &channels, 0),
                                                         stbi_image_free};
  // stb_image gives no reason for some allocations that fail, so only errno tells of those.
  const bool lacks_memory = samples == nullptr && errno == ENOMEM;
  if (lacks_memory) fail(ErrorKind::limit, "out of memory while decoding the image");
  require(!source.ran_out(), "the image is cut off");
  if (samples == nullptr) {
    const std::string_view reason = stbi_failure_reason() != nullptr ? stbi_failure_reason() : "it cannot be decoded";
    if (reason == "outofmem" || reason == "too large")
      fail(ErrorKind::limit, "the image is too large for the decoder's memory");
    fail(ErrorKind::invalid, "the image is damaged: ", reason);
  }
  return {{height, width}, channels, {samples.get(), samples.get() + Index{height} * width * channels}};
}

inline Image decode_bytes(std::span<const std::byte> file) {
  Decoded decoded = decode_with(stbi_load_from_callbacks, file);
  return {decoded.size, decoded.channels, std::move(decoded.samples)};
}

inline Image decode_16_bits(std::span<const std::byte> file) {
  Decoded decoded = decode_with(stbi_load_16_from_callbacks, file);
  return image_of_samples(decoded.size, decoded.channels, std::move(decoded.samples), 65535);
}

/// stb_image gives only colours, so it gets a copy of the file in which each colour is its own index.
inline Image decode_indexed(std::span<const std::byte> file, const PaletteTable& table) {
  std::vector<std::byte> copy{file.begin(), file.end()};
  std::vector<std::array<std::uint8_t, 3>> palette(table.colours);
  for (std::size_t colour = 0; colour < table.colours; ++colour) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      std::byte& level = copy[table.offset(colour, channel)];
      palette[colour][channel] = static_cast<std::uint8_t>(std::exchange(level, static_cast<std::byte>(colour)));
    }
  }
  Image image = decode_bytes(copy);
  require(image.channels >= 3, "the image's header is damaged");
  image.indices.resize(to_size(image.size.area()));
  for (std::uint8_t* pixel = image.pixels.data(); std::uint8_t & index : image.indices) {
    index = *pixel;
    require(index < palette.size(), "the image is damaged: a pixel's colour is not in its palette");
    std::ranges::copy(palette[index], pixel);
    pixel += image.channels;
  }
  image.palette = std::move(palette);
  return image;
}

inline Image parse_image(std::span<const std::byte> file, Index most_pixels) {
  const ImageFormat format = image_format(file);
  require(!file.empty(), "it is empty");
  require(format != ImageFormat::unknown, "it is not a JPEG, PNG, BMP or binary PNM image");
  if (file.size() > INT_MAX) fail(ErrorKind::limit, "an image file can have up to 2 GB");
  if (format == ImageFormat::pnm) {
    const PnmFile pnm = read_pnm_header(as_text(file));
    check_image_size(std::int64_t{pnm.size.width} * pnm.size.height, file, most_pixels);
    return decode_pnm(pnm);
  }

  const ImageHeader header = read_image_header(as_text(file), format);
  int width = 0;
  int height = 0;
  const int is_known =
      stbi_info_from_memory(as<unsigned char>(file.data()), static_cast<int>(file.size()), &width, &height, nullptr);
  require(is_known != 0, "the image's header is damaged or cut off");
  // A BMP from the top down has a negative height.
  check_image_size(std::abs(std::int64_t{width} * height), file, most_pixels);
  Image image = header.palette         ? decode_indexed(file, *header.palette)
                : header.maximum > 255 ? decode_16_bits(file)
                                       : decode_bytes(file);
  image.maximum = header.maximum;
  image.orientation = header.orientation;
  return image;
}

}  // namespace detail

/// With the channels and the depth that the file has, and the orientation that its EXIF data asks for.
inline HostResult<Image> decode_image(std::span<const std::byte> bytes, Index most_pixels = default_image_pixels) {
  return detail::guarded([&] { return detail::parse_image(bytes, most_pixels); });
}

inline HostResult<Image> read_image(const std::filesystem::path& path, Index most_pixels = default_image_pixels) {
  return detail::decode_file(path,
                             [&](std::span<const std::byte> bytes) { return detail::parse_image(bytes, most_pixels); });
}

}  // namespace lapwing
