#pragma once
// What stb_image takes on trust in a JPEG file, and then goes past its buffers.

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lapwing/host/diagnostics.hpp"
#include "lapwing/io/image_segments.hpp"

namespace lapwing::detail {

/// The tables that a JPEG file defines must fit the decoder's, and those that it uses must be defined.
class JpegTables {
 public:
  explicit JpegTables(std::string_view file) : file_(file) {}

  /// Takes each of the file's segments in turn.
  void check(const Segment& segment) {
    const std::size_t marker = static_cast<unsigned char>(segment.name.back());
    const std::size_t end = segment.begin + static_cast<std::size_t>(segment.size);
    if (marker == huffman_tables) define_huffman_tables(segment.begin, end);
    if (marker == quantizers) define_quantizers(segment.begin, end);
    if (marker >= baseline_frame && marker <= progressive_frame) read_frame(marker, segment.begin);
    if (marker == scan) check_scan(segment.begin);
    if (marker == end_of_image)
      require((quantizers_used_ & ~quantizers_).none(), "the image is damaged: it lacks a quantisation table");
  }

 private:
  static constexpr std::size_t baseline_frame = 0xC0;
  static constexpr std::size_t progressive_frame = 0xC2;
  static constexpr std::size_t huffman_tables = 0xC4;
  static constexpr std::size_t end_of_image = 0xD9;
  static constexpr std::size_t scan = 0xDA;
  static constexpr std::size_t quantizers = 0xDB;

  std::size_t byte_at(std::size_t at) const { return static_cast<std::size_t>(number_at(file_, at, 1)); }

  /// Each is a byte that names it, sixteen counts of symbols, and the symbols.
  void define_huffman_tables(std::size_t at, std::size_t end) {
    while (at < end) {
      std::size_t symbols = 0;
      for (std::size_t length = 1; length <= 16; ++length) symbols += byte_at(at + length);
      require(symbols <= 256, "the image is damaged: a Huffman table has ", symbols, " symbols");
      huffman_tables_.set(byte_at(at));
      at += 17 + symbols;
    }
  }

  /// Each is a byte with its precision and its name, and 64 steps of one or two bytes.
  void define_quantizers(std::size_t at, std::size_t end) {
    for (; at < end; at += byte_at(at) < 16 ? 65U : 129U) quantizers_.set(byte_at(at) % 16);
  }

  void read_frame(std::size_t marker, std::size_t at) {
    is_progressive_ = marker == progressive_frame;
    for (std::size_t component = 0; component < byte_at(at + 5); ++component)
      quantizers_used_.set(byte_at(at + 8 + 3 * component));
  }

  /// A progressive scan has either DC or AC coefficients, and refines the former with no table.
  void check_scan(std::size_t at) const {
    const std::size_t band = at + 1 + 2 * byte_at(at);
    const bool uses_dc = !is_progressive_ || (byte_at(band) == 0 && byte_at(band + 2) < 16);
    const bool uses_ac = !is_progressive_ || byte_at(band) != 0;
    for (std::size_t names = at + 2; names < band; names += 2) {
      require(
          (!uses_dc || huffman_tables_[byte_at(names) / 16]) && (!uses_ac || huffman_tables_[16 + byte_at(names) % 16]),
          "the image lacks a Huffman table: it is damaged, or a bare frame of Motion JPEG");
    }
  }

  std::string_view file_;
  std::bitset<256> huffman_tables_;
  std::bitset<256> quantizers_;
  std::bitset<256> quantizers_used_;
  bool is_progressive_ = false;
};

}  // namespace lapwing::detail
