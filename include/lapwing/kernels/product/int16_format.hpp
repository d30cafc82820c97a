#pragma once
// Int8 weights for int16 inputs, dense or depthwise: panels of columns, and in each the depth in groups.
//
// The tables are each column's 64-bit bias, and then the two words of its scale. The weights keep their levels. Where a
// group is a pair, the input is multiplied as it lies, and the bias takes off the share of its zero point.

#include <bit>
#include <cstdint>
#include <cstring>

#include "lapwing/kernels/product/column.hpp"
#include "lapwing/kernels/product/kernel.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// The epilogue of every kernel for int16.
class Int16Finish {
 public:
  explicit Int16Finish(const PackedFilter& filter)
      : bias_(filter.table<std::int64_t>(0)),
        first_(filter.table<std::int32_t>(2)),
        second_(filter.table<std::int32_t>(3)),
        output_(filter.header().output),
        scaling_(filter.header().scaling) {}

  /// Adds the bias to the sums of `Count` columns from `column` on, and gives their levels.
  template <Index Count>
  [[gnu::always_inline]] void scale(const std::int64_t* sums, Index column, qi16* levels) const {
    if (scaling_ == Scaling::short_multiplier) return scale_as<Scaling::short_multiplier, Count>(sums, column, levels);
    if (scaling_ == Scaling::fixed_point) return scale_as<Scaling::fixed_point, Count>(sums, column, levels);
    scale_as<Scaling::float64, Count>(sums, column, levels);
  }

 private:
  template <Scaling How>
  [[gnu::always_inline]] static std::int64_t scaled(std::int64_t sum, std::int32_t first, std::int32_t second) {
    if constexpr (How == Scaling::short_multiplier) {
      return ShortMultiplier{first, second}(sum);
    } else if constexpr (How == Scaling::fixed_point) {
      return FixedMultiplier{first, second}(static_cast<std::int32_t>(sum));
    } else {
      return round_half_away(static_cast<double>(sum) * double_from_words(first, second));
    }
  }

  template <Scaling How, Index Count>
  [[gnu::always_inline]] void scale_as(const std::int64_t* sums, Index column, qi16* __restrict levels) const {
    const std::int64_t zero = output_.zero_point;
    const std::int64_t low = output_.low;
    const std::int64_t high = output_.high;
    for (Index i = 0; i < Count; ++i) {
      const std::int64_t steps = scaled<How>(sums[i] + bias_[column + i], first_[column + i], second_[column + i]);
      levels[i] = static_cast<qi16>(clamped(steps + zero, low, high));
    }
  }

  const std::int64_t* bias_;
  const std::int32_t* first_;
  const std::int32_t* second_;
  OutputLevels output_;
  Scaling scaling_;
};

struct Int16Format {
  static constexpr std::uint8_t kind = 9;
  /// A kernel of pairs gathers at most so many windows at a time.
  static constexpr Index most_rows = 6;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    const FilterShape& shape = layout.shape;
    layout.alignment = layout.panel > 1 ? buffer_alignment : bytes_of<std::int64_t>;
    layout.splits_columns = !shape.depthwise;
    layout.padded_columns = layout.weight_columns = round_up(shape.columns, layout.panel);
    layout.segment_length = shape.depth();
    layout.segment_words = ceil_div(shape.depth(), layout.group);
    layout.column_bytes = layout.segment_words * layout.group;
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return layout.group == 2 ? most_scratch_bytes(layout.shape, placement) : 0;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& /*placement*/) {
    return shape.types == int16_product ? round_up(most_rows * 4 * ceil_div(shape.depth(), 2), buffer_alignment) : 0;
  }

  static void pack(const Packing<qi16>& packing) {
    const FilterLayout& layout = packing.layout;
    std::memset(packing.packed, 0, to_size(layout.packed_bytes()));
    std::memcpy(packing.packed, &packing.header, sizeof packing.header);
    constexpr std::int64_t limit = std::int64_t{1} << 47;
    for (Index index = 0; index < layout.shape.columns; ++index) {
      const FilterColumn<qi16> column = packing.column_at(index);
      const std::int64_t weight_sum = put_weights(packing, index, column);
      const std::int64_t share = layout.group == 2 ? weight_sum * packing.header.input_zero_point : 0;
      as<std::int64_t>(packing.packed + layout.table_offset(0))[index] = clamped(column.bias, -limit, limit) - share;
      put_scale(packing, index, column.scale);
    }
    for (Index index = layout.shape.columns; index < layout.padded_columns; ++index) put_scale(packing, index, 0);
  }

  static void put_scale(const Packing<qi16>& packing, Index index, double scale) {
    const FixedMultiplier multiplier = FixedMultiplier::from(scale);
    std::int32_t first = multiplier.mantissa;
    std::int32_t second = multiplier.exponent;
    if (packing.header.scaling == Scaling::short_multiplier) {
      first = ShortMultiplier::from(multiplier).mantissa;
      second = ShortMultiplier::from(multiplier).shift;
    } else if (packing.header.scaling == Scaling::float64) {
      const auto bits = std::bit_cast<std::uint64_t>(scale);
      first = static_cast<std::int32_t>(bits);
      second = static_cast<std::int32_t>(bits >> 32);
    }
    as<std::int32_t>(packing.packed + packing.layout.table_offset(2))[index] = first;
    as<std::int32_t>(packing.packed + packing.layout.table_offset(3))[index] = second;
  }

 private:
  /// Returns their sum, less their zero point.
  static std::int64_t put_weights(const Packing<qi16>& packing, Index index, const FilterColumn<qi16>& column) {
    const FilterLayout& layout = packing.layout;
    const Extent2d taps = layout.shape.window.taps;
    const std::int32_t zero = packing.header.weight_zero_point;
    std::int8_t* weights = as<std::int8_t>(packing.packed + layout.weights_offset());
    const Index lane = index % layout.panel;
    const Index first = ((index - lane) * layout.segment_words + lane) * layout.group;
    std::int64_t sum = 0;
    for (Index tap = 0, depth = 0; tap < taps.area(); ++tap) {
      const bool is_there = column.has_tap(tap / taps.width, tap % taps.width);
      const qi8* source = is_there ? column.tap_at(tap / taps.width, tap % taps.width) : nullptr;
      for (Index channel = 0; channel < layout.shape.channels; ++channel, ++depth) {
        const std::int32_t level = is_there ? level_of(source[channel * column.channel_stride]) : zero;
        const Index within = depth & (layout.group - 1);
        weights[first + (depth - within) * layout.panel + within] = static_cast<std::int8_t>(level);
        sum += level - zero;
      }
    }
    return sum;
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
