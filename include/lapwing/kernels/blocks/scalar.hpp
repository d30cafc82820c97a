#pragma once
// Small weights, read one column at a time: for the scalar product, and for gathering on every backend.

#include <cmath>
#include <cstdint>

#include "lapwing/kernels/blocks/pack.hpp"
#include "lapwing/kernels/reals/scalar.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

class PackedColumn {
 public:
  struct Numbers {
    float scale;
    float zero_point;  ///< Beyond the format's `zero`.
    float minimum;
  };

  PackedColumn(const BlockFormat& format, const std::byte* packed, Index column)
      : format_(format),
        table_(packed),
        panel_(packed + format.first_panel + column / format.panel * format.panel_bytes),
        lane_(column % format.panel) {}

  /// Those of the step that has weight `first`.
  Numbers numbers_at(Index first) const {
    const Index step = first / format_.step;
    const auto number = [&](ElementType type, Index place, Index factors) {
      const float stored = stored_number(type, panel_ + place, step / format_.group_steps * format_.panel + lane_);
      if (!format_.has_factors) return stored;
      return stored * stored_number(ElementType::int8, panel_ + factors, step * format_.panel + lane_);
    };
    // Adding a negative zero changes no number, not even a zero's sign.
    Numbers numbers{number(format_.scale_type, 0, format_.scale_factors), 0, -0.0F};
    if (format_.shift == BlockShift::none) return numbers;
    (format_.shift == BlockShift::minimum ? numbers.minimum : numbers.zero_point) =
        number(format_.shift_type, format_.shifts, format_.shift_factors);
    return numbers;
  }

  /// As distances from the format's `zero`.
  void read_levels(Index block, std::int32_t (&levels)[block_length]) const {
    const auto word = [&](Index index) {
      return unaligned_at<std::uint32_t>(panel_ + format_.levels,
                                         (block * format_.bits + index) * format_.panel + lane_);
    };
    for (Index quad = 0; quad < 8; ++quad) {
      std::uint32_t bytes = format_.bits == 8 ? word(quad) : word(quad % 4) >> quad / 4 * 4 & 0x0F0F0F0FU;
      if (format_.bits == 5) bytes |= (word(4) >> quad & 0x01010101U) << 4;
      if (format_.bits == 6) bytes |= (word(4 + quad / 4) >> quad % 4 * 2 & 0x03030303U) << 4;
      for (Index i = 0; i < 4; ++i)
        levels[4 * quad + i] = static_cast<std::int32_t>(bytes >> 8 * i & 255) - format_.zero;
    }
  }

  /// Writes a block's weights, and returns how many it has.
  Index read_weights(Index block, float* weights) const {
    const Index first = block * block_length;
    const Index count = smaller(block_length, format_.depth - first);
    if (format_.bits == 0) {
      for (Index i = 0; i < count; ++i)
        weights[i] = stored_number(format_.type, panel_, (first + i) * format_.panel + lane_);
      return count;
    }
    std::int32_t levels[block_length];
    read_levels(block, levels);
    for (Index start = 0; start < count; start += format_.step) {
      const Numbers numbers = numbers_at(first + start);
      for (Index i = start; i < smaller(count, start + format_.step); ++i) {
        const float level = format_.has_table ? unaligned_at<float>(table_, levels[i]) : static_cast<float>(levels[i]);
        weights[i] = (level - numbers.zero_point) * numbers.scale + numbers.minimum;
      }
    }
    return count;
  }

 private:
  const BlockFormat& format_;
  const std::byte* table_;
  const std::byte* panel_;
  Index lane_;
};

inline RoundedBlock round_block(const float* inputs, Index count, BlockRounding rounding) {
  RoundedBlock block{};
  float greatest = 0;
  for (Index i = 0; i < count; ++i) {
    if (!std::isfinite(inputs[i])) return {{}, std::fabs(inputs[i]), 0, {}};
    greatest = larger(greatest, std::fabs(inputs[i]));
  }
  const float inverse = greatest < least_rounded ? 0 : 127 / greatest;
  block.scale = greatest / 127;
  std::int32_t sum = 0;
  std::int32_t first_sum = 0;
  for (Index i = 0; i < count; ++i) {
    block.levels[i] = static_cast<std::int8_t>(std::lrint(inputs[i] * inverse));
    sum += block.levels[i];
    if (i < rounding.step) first_sum = sum;
  }
  set_sums(block, rounding, sum, first_sum);
  return block;
}

inline void run(const RoundRows& job) {
  const auto& runs = job.runs;
  for (Index row = 0; row < runs.count; ++row) {
    const float* input = runs.input + row * runs.input_stride;
    auto* blocks = as<RoundedBlock>(runs.output + row * runs.output_stride);
    for (Index first = 0; first < runs.length; first += block_length)
      *blocks++ = round_block(input + first, smaller(block_length, runs.length - first), job.rounding);
  }
}

inline float rounded_product(const BlockFormat& format, const PackedColumn& column, const RoundedBlock* inputs) {
  float total = 0;
  for (Index block = 0; block < format.blocks; ++block) {
    std::int32_t levels[block_length];
    column.read_levels(block, levels);
    for (Index start = 0; start < block_length; start += format.step) {
      std::int32_t products = 0;
      std::int32_t sum = 0;
      for (Index i = start; i < start + format.step; ++i) {
        products += levels[i] * inputs[block].levels[i];
        sum += inputs[block].levels[i];
      }
      const PackedColumn::Numbers numbers = column.numbers_at(block * block_length + start);
      const float centred = static_cast<float>(products) - numbers.zero_point * static_cast<float>(sum);
      total += inputs[block].scale * (numbers.scale * centred + numbers.minimum * static_cast<float>(sum));
    }
  }
  return total;
}

inline float unrounded_product(const BlockFormat& format, const PackedColumn& column, const float* inputs) {
  double total = 0;
  for (Index block = 0; block < format.blocks; ++block) {
    float weights[block_length];
    const Index count = column.read_weights(block, weights);
    float sum = 0;
    for (Index i = 0; i < count; ++i) sum += weights[i] * inputs[block * block_length + i];
    total += static_cast<double>(sum);
  }
  return static_cast<float>(total);
}

inline void run(const MultiplyBlocks& job) {
  const BlockFormat& format = *job.format;
  for (Index row = 0; row < job.rows; ++row) {
    const float* input = job.input + row * format.depth;
    const RoundedBlock* rounded = job.rounded == nullptr ? nullptr : job.rounded + row * format.blocks;
    const bool is_rounded = rounded != nullptr && were_finite(rounded, format.blocks);
    for (Index index = job.columns.begin; index < job.columns.end; ++index) {
      const PackedColumn column{format, job.packed, index};
      const Index place = row * format.columns + index;
      float value = is_rounded ? rounded_product(format, column, rounded) : unrounded_product(format, column, input);
      if (job.bias != nullptr) value += job.bias[index];
      if (job.addend != nullptr) value += job.addend[place];
      if (job.function != Function::identity) value = evaluate(job.function, value);
      if (job.multiplier != nullptr) value *= job.multiplier[place];
      job.output[place] = job.clamp(value);
    }
  }
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
