#pragma once
// Packs small weights straight from the bytes of their file. A language model has billions, so levels move sixteen at a
// time, as the bytes of two integers.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "lapwing/core/short_float.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/kernels/blocks/format.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

template <std::semiregular T>
[[gnu::always_inline]] inline T unaligned_at(const void* data, Index index = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), as<std::byte>(data) + index * bytes_of<T>, sizeof value);
  return value;
}

template <std::semiregular T>
[[gnu::always_inline]] inline void store_unaligned(void* data, Index index, T value) {
  std::memcpy(as<std::byte>(data) + index * bytes_of<T>, &value, sizeof value);
}

/// Requires floats of 16 or 32 bits, or int8.
inline float stored_number(ElementType type, const void* data, Index index) {
  switch (type) {
    case ElementType::float32: return unaligned_at<float>(data, index);
    case ElementType::float16: return unaligned_at<Half>(data, index).value();
    case ElementType::bfloat16: return unaligned_at<BFloat16>(data, index).value();
    default: return unaligned_at<std::int8_t>(data, index);
  }
}

/// Eight levels, the first in the lowest byte.
using Octet = std::uint64_t;

/// Sixteen levels. They are a vector wherever the processor has one.
using HalfBlock [[gnu::vector_size(16)]] = Octet;

constexpr Octet in_each_byte(Index byte) { return static_cast<Octet>(byte) * 0x0101010101010101U; }

/// For each byte, its low four bits as the lowest bits of four bytes, and its high four as the next.
inline constexpr auto spread_bits = [] {
  std::array<std::uint32_t, 256> words{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    for (std::uint32_t bit = 0; bit < 8; ++bit) words[byte] |= (byte >> bit & 1U) << (bit % 4 * 8 + bit / 4);
  }
  return words;
}();

/// Reads one `BitField` of 32 levels, from the level `first` of a record or a row on.
class FieldReader {
 public:
  [[gnu::always_inline]] FieldReader(const BitField& field, Index first)
      : bits_(field.bits), is_dense_(field.run == 1 && field.bits < 8) {
    const int run_bits = std::countr_zero(to_size(field.run));
#pragma GCC unroll 2
    for (Index half = 0; half < 2; ++half) {
      const Index level = first + 16 * half;
      const Index bit = (level >> run_bits) * field.bits;
      offsets_[half] = field.offset + (bit >> 3 << run_bits) + (level & (field.run - 1));
      shifts_[half] = static_cast<Octet>(bit & 7);
    }
  }

  [[gnu::always_inline]] HalfBlock read(const std::byte* record, Index half) const {
    const std::byte* from = record + offsets_[half];
    if (is_dense_) return bits_ == 4 ? read_dense<4, std::uint32_t>(from) : read_dense<2, std::uint16_t>(from);
    HalfBlock bytes;
    std::memcpy(&bytes, from, sizeof bytes);
    return bytes >> shifts_[half] & in_each_byte((1 << bits_) - 1);
  }

  /// Of a field with the one or two top bits of each level: a word after the nibbles, as format.hpp has it.
  template <Index Bits>
  [[gnu::always_inline]] std::uint32_t top_word(const std::byte* record, Index index) const {
    if (Bits == 1 && is_dense_) {
      const auto* bytes = as<std::uint8_t>(record + offsets_[0]);
      return spread_bits[bytes[0]] | spread_bits[bytes[1]] << 2 | spread_bits[bytes[2]] << 4 |
             spread_bits[bytes[3]] << 6;
    }
    // The top bits of the even quads gather in the lower half of an integer, and those of the odd ones in the upper.
    const HalfBlock tops = Bits == 1 ? read(record, 0) | read(record, 1) << 4 : read(record, index);
    const Octet all = tops[0] | tops[1] << 2 * Bits;
    return static_cast<std::uint32_t>(all | all >> 32 << Bits);
  }

 private:
  /// Moves the upper half of the levels apart from the lower, then the halves of each half, and then theirs.
  template <int Bits, class Stored>
  [[gnu::always_inline]] static HalfBlock read_dense(const std::byte* from) {
    HalfBlock levels{unaligned_at<Stored>(from, 0), unaligned_at<Stored>(from, 1)};
    levels = (levels | levels << (32 - 4 * Bits)) & ((1U << 4 * Bits) - 1) * Octet{0x0000000100000001};
    levels = (levels | levels << (16 - 2 * Bits)) & ((1U << 2 * Bits) - 1) * Octet{0x0001000100010001};
    return (levels | levels << (8 - Bits)) & in_each_byte((1 << Bits) - 1);
  }

  Index bits_;
  bool is_dense_;  ///< Neighbours share a byte.
  Index offsets_[2] = {};
  Octet shifts_[2] = {};
};

class BlockPacker {
 public:
  BlockPacker(const BlockMatrix& matrix, const BlockContents& contents, const BlockFormat& format)
      : matrix_(matrix), contents_(contents), format_(format) {}

  /// Requires columns that start on a panel.
  void pack(Range columns, std::byte* packed) const {
    if (format_.has_table && columns.begin == 0) std::memcpy(packed, contents_.table, to_size(format_.first_panel));
    if (!columns.empty() && columns.end == matrix_.columns) {
      const Index end = format_.first_panel + ceil_div(columns.end, format_.panel) * format_.panel_bytes;
      std::memset(packed + end, 0, to_size(packed_bytes_of(format_) - end));
    }
    for (Index first = columns.begin; first < columns.end; first += format_.panel) {
      std::byte* panel = packed + format_.first_panel + first / format_.panel * format_.panel_bytes;
      const Range own{first, smaller(first + format_.panel, columns.end)};
      std::memset(panel, 0, to_size(own.size() < format_.panel ? format_.panel_bytes : format_.levels));
      if (format_.type == ElementType::float32) {
        pack_floats<std::uint32_t>(own, panel);
      } else if (format_.bits == 0) {
        pack_floats<std::uint16_t>(own, panel);
      } else {
        for (Index column = own.begin; column < own.end; ++column) {
          if (matrix_.has_records()) {
            copy_record_numbers(column, column - first, panel);
          } else {
            copy_tensor_numbers(column, column - first, panel);
          }
        }
        pack_levels(own, panel + format_.levels);
      }
    }
  }

 private:
  template <class Bits>
  void pack_floats(Range columns, std::byte* panel) const {
    const Index lanes = format_.panel;
    const Index depth = matrix_.depth;
    const Index count = columns.size();
    const auto* weights = as<std::byte>(contents_.weights);
    if (matrix_.encoding.transposed) {
      for (Index k = 0; k < depth; ++k) {
        std::memcpy(panel + k * lanes * bytes_of<Bits>,
                    weights + (k * matrix_.columns + columns.begin) * bytes_of<Bits>, to_size(count) * sizeof(Bits));
      }
      return;
    }
    // A few columns at a time make one store, and what a run of the depth writes stays in the nearest cache.
    constexpr Index together = bytes_of<Octet> / bytes_of<Bits>;
    constexpr Index run = 128;
    const Index joined_lanes = count / together * together;
    for (Index first = 0; first < depth; first += run) {
      for (Index lane = 0; lane < joined_lanes; lane += together) {
        const std::byte* rows = weights + (columns.begin + lane) * depth * bytes_of<Bits>;
        for (Index k = first, end = smaller(depth, first + run); k < end; ++k) {
          Octet joined = 0;
#pragma GCC unroll 4
          for (Index i = 0; i < together; ++i)
            joined |= Octet{unaligned_at<Bits>(rows, i * depth + k)} << i * 64 / together;
          store_unaligned(panel + (k * lanes + lane) * bytes_of<Bits>, 0, joined);
        }
      }
    }
    for (Index lane = joined_lanes; lane < count; ++lane) {
      for (Index k = 0; k < depth; ++k)
        store_unaligned(panel, k * lanes + lane, unaligned_at<Bits>(weights, (columns.begin + lane) * depth + k));
    }
  }

  void copy_record_numbers(Index column, Index lane, std::byte* panel) const {
    const BlockRecord record = matrix_.encoding.record;
    const Index lanes = format_.panel;
    const Index blocks = matrix_.blocks();
    const std::byte* first = as<std::byte>(contents_.weights) + column * blocks * record.bytes;
    const auto copy_halves = [&](Index offset, std::byte* to) {
#pragma GCC unroll 2
      for (Index block = 0; block < blocks; ++block)
        store_unaligned(to, block * lanes + lane, unaligned_at<std::uint16_t>(first + block * record.bytes + offset));
    };
    copy_halves(record.scale, panel);
    if (record.minimum >= 0) copy_halves(record.minimum, panel + format_.shifts);
    for (Index block = 0; block < blocks && record.factors != BlockFactors::none; ++block) {
      copy_factors(as<std::uint8_t>(first + block * record.bytes + record.factors_offset),
                   panel + block * format_.group_steps * lanes + lane);
    }
  }

  void copy_factors(const std::uint8_t* from, std::byte* to) const {
    const Index lanes = format_.panel;
    auto* of_scale = as<std::uint8_t>(to + format_.scale_factors);
    if (matrix_.encoding.record.factors == BlockFactors::signed_bytes) {
      for (Index step = 0, steps = format_.group_steps; step < steps; ++step) of_scale[step * lanes] = from[step];
      return;
    }
    auto* of_minimum = as<std::int8_t>(to + format_.shift_factors);
    for (Index step = 0; step < 4; ++step) {
      const int scale = from[step];
      const int minimum = from[step + 4];
      const int halves = from[step + 8];
      of_scale[step * lanes] = static_cast<std::uint8_t>(scale & 63);
      of_scale[(step + 4) * lanes] = static_cast<std::uint8_t>((halves & 15) | scale >> 6 << 4);
      of_minimum[step * lanes] = static_cast<std::int8_t>(-(minimum & 63));
      of_minimum[(step + 4) * lanes] = static_cast<std::int8_t>(-(halves >> 4 | minimum >> 6 << 4));
    }
  }

  /// Where a column's items lie in one of the tensors.
  struct Line {
    Index first;
    Index stride;

    Index operator[](Index item) const { return first + item * stride; }
  };

  Line line_of(const BlockTensor& tensor, Index column) const {
    if (tensor.count == 1 && matrix_.row_length(tensor) <= 1) return {0, 0};
    return matrix_.encoding.transposed ? Line{column, matrix_.columns} : Line{column * matrix_.row_length(tensor), 1};
  }

  /// Counted from the lowest of its type.
  std::uint32_t level_at(const void* data, Index index) const {
    const Index bits = matrix_.level_bits();
    const std::int64_t bit = std::int64_t{index} * bits;
    const auto shift = static_cast<Index>(matrix_.encoding.high_first ? 8 - bits - (bit & 7) : bit & 7);
    const std::uint32_t level = std::uint32_t{as<std::uint8_t>(data)[bit >> 3]} >> shift & ((1U << bits) - 1);
    return matrix_.is_signed() ? level ^ 1U << (bits - 1) : level;
  }

  void copy_tensor_numbers(Index column, Index lane, std::byte* panel) const {
    const Line scales = line_of(matrix_.scales, column);
    const Line zero_points = line_of(matrix_.zero_points, column);
    for (Index block = 0, blocks = matrix_.blocks(); block < blocks; ++block) {
      const Index place = block * format_.panel + lane;
      if (format_.scale_type == ElementType::float16) {
        store_unaligned(panel, place, unaligned_at<std::uint16_t>(contents_.scales, scales[block]));
      } else {
        store_unaligned(panel, place, stored_number(matrix_.scales.type, contents_.scales, scales[block]));
      }
      if (format_.shift == BlockShift::none) continue;
      if (format_.shift_type == ElementType::int8) {
        const auto level = static_cast<std::int32_t>(level_at(contents_.zero_points, zero_points[block]));
        store_unaligned(panel + format_.shifts, place, static_cast<std::int8_t>(level - format_.zero));
      } else {
        store_unaligned(panel + format_.shifts, place,
                        stored_number(matrix_.zero_points.type, contents_.zero_points, zero_points[block]));
      }
    }
  }

  void pack_levels(Range columns, std::byte* to) const {
    switch (format_.bits) {
      case 4: return pack_levels<4>(columns, to);
      case 5: return pack_levels<5>(columns, to);
      case 6: return pack_levels<6>(columns, to);
      default: return pack_levels<8>(columns, to);
    }
  }

  template <Index Bits>
  void pack_levels(Range columns, std::byte* to) const {
    const BlockEncoding encoding = matrix_.encoding;
    const Index bits = matrix_.level_bits();
    const Index lanes = format_.panel;
    const bool in_records = matrix_.has_records();
    const bool has_whole_rows = !encoding.transposed && matrix_.weights.bytes() % matrix_.columns == 0 &&
                                (in_records || matrix_.row_length(matrix_.weights) * bits % 8 == 0);
    const Index whole_blocks = has_whole_rows ? matrix_.depth / block_length : 0;
    const Index row_bytes = matrix_.weights.bytes() / matrix_.columns;
    const Octet flip = matrix_.is_signed() ? in_each_byte(1 << (bits - 1)) : 0;
    const bool high_first = encoding.high_first;
    const std::byte* rows = as<std::byte>(contents_.weights) + columns.begin * row_bytes;
    Index first = 0;
    for (Index block = 0; block < whole_blocks; ++block, to += Bits * 4 * lanes) {
      const FieldReader low{in_records ? encoding.record.low : BitField{0, bits, 1}, first};
      const FieldReader high{encoding.record.high, first};
      const std::byte* row = rows;
      for (std::byte *word = to, *end = to + 4 * columns.size(); word < end; word += 4, row += row_bytes) {
        const auto half = [&](Index index) __attribute__((always_inline)) {
          const HalfBlock levels = low.read(row, index);
          return (Bits == 4 && high_first ? with_pairs_swapped(levels) : levels) ^ flip;
        };
        store_levels<Bits>(half(0), half(1), word, lanes);
        if constexpr (Bits == 5 || Bits == 6) store_unaligned(word, 4 * lanes, high.top_word<Bits - 4>(row, 0));
        if constexpr (Bits == 6) store_unaligned(word, 5 * lanes, high.top_word<2>(row, 1));
      }
      first += block_length;
      if (in_records && first == encoding.block) {
        rows += encoding.record.bytes;
        first = 0;
      }
    }
    // Records, which alone have top bits, leave nothing for this.
    for (Index block = whole_blocks; block < format_.blocks; ++block, to += Bits * 4 * lanes) {
      for (Index lane = 0; lane < columns.size(); ++lane) {
        Octet octets[4] = {};
        read_singly(columns.begin + lane, block * block_length, octets);
        store_levels<Bits>(HalfBlock{octets[0], octets[1]}, HalfBlock{octets[2], octets[3]}, to + 4 * lane, lanes);
      }
    }
  }

  [[gnu::always_inline]] static HalfBlock with_pairs_swapped(HalfBlock levels) {
    constexpr Octet even = 0x00FF00FF00FF00FF;
    return (levels & even) << 8 | (levels >> 8 & even);
  }

  void read_singly(Index column, Index first, Octet (&octets)[4]) const {
    const Line line = line_of(matrix_.weights, column);
    for (Index i = 0; i < smaller(block_length, matrix_.depth - first); ++i)
      octets[i / 8] |= Octet{level_at(contents_.weights, line[first + i])} << i % 8 * 8;
  }

  /// Of 8 bits, or else of the low 4.
  template <Index Bits>
  [[gnu::always_inline]] static void store_levels(HalfBlock first, HalfBlock second, std::byte* to, Index lanes) {
    const auto store = [&](Index word, HalfBlock bytes) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) store_unaligned(to, (word + i) * lanes, unaligned_at<std::uint32_t>(&bytes, i));
    };
    store(0, Bits == 8 ? first : first | second << 4);
    if constexpr (Bits == 8) store(4, second);
  }

  BlockMatrix matrix_;
  BlockContents contents_;
  BlockFormat format_;
};

}  // namespace lapwing::detail::inline LAPWING_ISA
