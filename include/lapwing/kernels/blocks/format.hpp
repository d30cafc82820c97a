#pragma once
// The one packed order of small weights, which serves one row, many rows and gathering, and the job that multiplies it.
//
// Columns lie in panels, with a lane of a vector for each. A panel of floats is four vectors wide, and is simply
// [depth][lane]. A panel of levels is one vector wide. It starts with its scales, shifts and factors, and then has the
// levels of each 32 weights as so many words, [word][lane], as a level has bits:
//
//   8 bits      word q is quad q: the levels 4q to 4q + 3, one in each byte
//   fewer       words 0 to 3 have quad q in their low nibbles, and quad q + 4 in the high ones
//   5 bits      in word 4, bit q of each byte tops quad q
//   6 bits      in word 4 + q / 4, pair q % 4 of each byte tops quad q

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lapwing/core/isa.hpp"
#include "lapwing/core/quantization.hpp"
#include "lapwing/kernels/blocks/encoding.hpp"
#include "lapwing/kernels/functions.hpp"
#include "lapwing/kernels/real_jobs.hpp"

namespace lapwing::detail {

/// How many weights are unpacked together, and how many inputs are rounded with one scale.
inline constexpr Index block_length = 32;
inline constexpr Index table_entries = 16;

enum class BlockShift : std::uint8_t {
  none,
  minimum,     ///< `scale * (level - zero) + shift`
  zero_point,  ///< `scale * (level - zero - shift)`
};

struct BlockFormat {
  Index columns = 0;
  Index depth = 0;
  Index panel = 1;                        ///< In columns.
  Index strip = 1;                        ///< The most columns that a kernel works on together.
  ElementType type = ElementType::uint8;  ///< That of floats; uint8 for levels, which are never signed here.
  Index bits = 0;                         ///< Of a level: 4, 5, 6 or 8. 0 for floats.
  std::int32_t zero = 0;
  bool has_table = false;  ///< Before the first panel.

  Index blocks = 0;           ///< Of `block_length` weights.
  Index step = block_length;  ///< For so many weights, 16 or 32, the scale cannot change.
  Index group_steps = 1;      ///< So many steps share a stored scale and shift.
  bool has_factors = false;   ///< Each step has an int8 that multiplies the scale, and one for any shift.
  BlockShift shift = BlockShift::none;
  ElementType scale_type = ElementType::float32;  ///< Or float16.
  ElementType shift_type = ElementType::float32;  ///< Or float16, or int8.

  // In bytes. The first four are places in a panel, which starts with the scales.
  Index shifts = 0;
  Index scale_factors = 0;
  Index shift_factors = 0;
  Index levels = 0;
  Index first_panel = 0;
  Index panel_bytes = 0;
};

/// Below this, a block's greatest magnitude has no reciprocal to round with, and all its levels are 0.
inline constexpr float least_rounded = 0x1p-120F;

/// 32 inputs as `scale * level`, with what the kernels need of their sums.
struct RoundedBlock {
  std::int8_t levels[block_length];
  float scale;  ///< If it is not finite, neither were the inputs, and the rest means nothing.
  float sum;    ///< Of the rounded values.
  /// For each step: what makes up for the weights' `zero`. With one step, the second serves for levels less 128.
  std::int32_t starts[2];
};

/// What rounded inputs have to know of the weights that they will meet, as `BlockFormat` has it.
struct BlockRounding {
  std::int32_t zero = 0;
  Index step = block_length;

  void fields(auto& visit) const { visit(zero, step); }
  friend constexpr bool operator==(const BlockRounding&, const BlockRounding&) = default;
};

/// Each 32 inputs become levels from -127 to 127, ties to even. The output's bytes are `RoundedBlock`s.
struct RoundRows {
  Runs<float, std::uint8_t> runs;
  BlockRounding rounding;
};

/// `output = clamp(function(input * weights + bias + addend) * multiplier)`, for some columns of some rows. A row's
/// result depends on nothing but that row.
struct MultiplyBlocks {
  const BlockFormat* format;
  const std::byte* packed;
  const float* input;  ///< [rows][depth]
  Index rows;
  Range columns;  ///< They start on a multiple of the format's `strip`.
  /// Null, or the same rows rounded, [rows][blocks], which then stand for all that are finite.
  const RoundedBlock* rounded;
  const float* bias;  ///< Each of these three may be null.
  const float* addend;
  const float* multiplier;
  Function function;  ///< The identity, or one of `MapReals`.
  Clamp clamp;
  float* output;  ///< [rows][all columns], as are the addend and the multiplier.
  std::byte* scratch;
};

inline namespace LAPWING_ISA {

inline constexpr Index strip_vectors = 4;
/// How many weights of each column are widened to floats at a time.
inline constexpr Index widened_depth = 768;
/// Every height of tile divides it.
inline constexpr Index block_row_granule = 12;

/// Whole words, as an exported header holds them.
constexpr Index packed_bytes_of(const BlockFormat& format) {
  return round_up(format.first_panel + ceil_div(format.columns, format.panel) * format.panel_bytes, 4);
}

/// Whether the format has kernels for rounded inputs. The rare ones that have none keep their inputs as floats.
constexpr bool takes_rounded_input(const BlockFormat& format) {
  return format.bits > 0 && !format.has_table && (format.step == 16) == (format.bits == 6) &&
         (format.step == block_length || format.shift == BlockShift::none);
}

/// It spells the types of the input and of the weights.
constexpr const char* block_kernel_name(const BlockFormat& format, bool rounds_input) {
  switch (format.bits) {
    case 4: return rounds_input ? "i8_i4_blocks" : "f32_i4_blocks";
    case 5: return rounds_input ? "i8_i5_blocks" : "f32_i5_blocks";
    case 6: return rounds_input ? "i8_i6_blocks" : "f32_i6_blocks";
    case 8: return rounds_input ? "i8_i8_blocks" : "f32_i8_blocks";
    default: break;
  }
  if (format.type == ElementType::float32) return "f32_panels";
  return format.type == ElementType::float16 ? "f32_f16_panels" : "f32_bf16_panels";
}

constexpr BlockRounding rounding_for(const BlockFormat& format) { return {format.zero, format.step}; }
constexpr Index rounded_row_bytes(Index depth) { return ceil_div(depth, block_length) * bytes_of<RoundedBlock>; }

/// Completes a block whose levels sum to `sum`, and to `first_sum` in its first step. The sums of a block that is not
/// finite are any numbers, so these may wrap.
[[gnu::always_inline]] inline void set_sums(RoundedBlock& block, BlockRounding rounding, std::int64_t sum,
                                            std::int64_t first_sum) {
  const std::int64_t second =
      rounding.step < block_length ? -rounding.zero * (sum - first_sum) : (128 - rounding.zero) * sum;
  block.sum = block.scale * static_cast<float>(sum);
  block.starts[0] = static_cast<std::int32_t>(-rounding.zero * first_sum);
  block.starts[1] = static_cast<std::int32_t>(second);
}

/// Whether the inputs that they were rounded from are.
inline bool were_finite(const RoundedBlock* blocks, Index count) {
  std::uint32_t greatest = 0;
  for (Index block = 0; block < count; ++block) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &blocks[block].scale, sizeof bits);
    greatest = larger(greatest, bits);
  }
  return greatest < 0x7F800000U;
}

/// The vector kernels keep widened weights there, and align them.
constexpr Index scratch_bytes(const BlockFormat& format, Index rows, bool rounds_input) {
  if (format.strip == 1) return 0;
  // Two panels, with up to 16 vectors of levels and 4 of scales for each block; or a strip of weights and of sums.
  // Either has room for a row of inputs instead.
  const Index strip_words = (widened_depth + round_up(rows, block_row_granule)) * format.strip;
  const Index words =
      rounds_input ? 2 * 20 * format.blocks * format.panel : larger(strip_words, format.blocks * block_length);
  return round_up(4 * words, buffer_alignment) + buffer_alignment;
}

/// Sets what the levels, scales and shifts of a matrix become.
constexpr void choose_levels(BlockFormat& format, const BlockMatrix& matrix) {
  const BlockEncoding& encoding = matrix.encoding;
  const std::int32_t middle = 1 << (matrix.level_bits() - 1);
  format.bits = larger<Index>(4, matrix.level_bits());
  format.has_table = matrix.table.count > 0;
  format.zero = matrix.is_signed() ? middle : 0;
  if (matrix.zero_points.count == 0) {
    format.zero += encoding.zero_point;
  } else {
    format.shift = BlockShift::zero_point;
    if (is_integer(matrix.zero_points.type)) {
      format.zero = middle;
      format.shift_type = ElementType::int8;
    }
  }
  if (matrix.has_records() || matrix.scales.type == ElementType::float16) format.scale_type = ElementType::float16;
  if (encoding.record.minimum >= 0) {
    format.shift = BlockShift::minimum;
    format.shift_type = ElementType::float16;
  }
  format.has_factors = encoding.record.factors != BlockFactors::none;
  if (encoding.block == 16 || encoding.record.factors == BlockFactors::signed_bytes) format.step = 16;
  format.group_steps = (encoding.block == 0 ? format.blocks * block_length : encoding.block) / format.step;
}

constexpr BlockFormat format_for(const BlockMatrix& matrix, Index lanes) {
  BlockFormat format{.columns = matrix.columns, .depth = matrix.depth, .panel = lanes};
  format.strip = lanes > 1 ? strip_vectors * lanes : 1;
  format.blocks = ceil_div(matrix.depth, block_length);
  if (is_real(matrix.weights.type)) {
    format.type = matrix.weights.type;
    format.panel = format.strip;
    format.panel_bytes = bytes_for(format.type, matrix.depth * format.panel);
    return format;
  }
  choose_levels(format, matrix);
  const Index steps = format.blocks * block_length / format.step;
  const Index groups = ceil_div(steps, format.group_steps);
  const Index factor_bytes = format.has_factors ? steps * lanes : 0;
  const bool has_shifts = format.shift != BlockShift::none;
  format.shifts = bytes_for(format.scale_type, groups * lanes);
  format.scale_factors = format.shifts + (has_shifts ? bytes_for(format.shift_type, groups * lanes) : 0);
  format.shift_factors = format.scale_factors + factor_bytes;
  format.levels = round_up(format.shift_factors + (has_shifts ? factor_bytes : 0), 4 * lanes);
  format.first_panel = format.has_table ? 4 * table_entries : 0;
  format.panel_bytes = format.levels + format.blocks * format.bits * 4 * lanes;
  return format;
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail
