#pragma once
// What all formats share in packing: the header, the tables of each column's bias and scale, and the levels that
// weights are stored as. It is portable, so a host packs for any board.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lapwing/kernels/product/column.hpp"
#include "lapwing/kernels/product/split_scale.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Where a format departs from the usual.
struct PackRules {
  bool keeps_levels = false;     ///< Byte weights keep their own sign, and are not all made int8.
  bool words_by_column = false;  ///< A column's three words lie together, and not in three tables.
  /// The form in which a `Scaling::fixed_point` multiplier is stored.
  FixedMultiplier (*stored_form)(const Target&, FixedMultiplier) = [](const Target&, FixedMultiplier plain) {
    return plain;
  };
};

/// For a kernel that multiplies the input's unsigned bytes, and not their distances from its zero point. `weight_sum`
/// is that of the column's distances from theirs.
template <Quantized T>
std::int32_t bias_for_unsigned_inputs(const Packing<T>& packing, std::int32_t bias, std::int64_t weight_sum) {
  return static_cast<std::int32_t>(bias - weight_sum * (packing.header.input_zero_point - lowest_level<T>));
}

template <Numeric T>
class FilterPacker {
 public:
  using Weight = Accumulator<T>;

  explicit FilterPacker(const Packing<T>& packing, const PackRules& rules = {})
      : layout_(packing.layout),
        header_(packing.header),
        column_at_(packing.column_at),
        packed_(packing.packed),
        rules_(rules) {
    if (layout_.shape.output == ElementType::int32) header_.scaling = Scaling::none;
  }

  /// Zeroes all the bytes, and packs them. `put_weights(index, column)` puts a column's weights, and returns its bias.
  template <std::invocable<Index, const FilterColumn<T>&> PutWeights>
  void pack(const PutWeights& put_weights) {
    std::memset(packed_, 0, to_size(layout_.packed_bytes()));
    choose_scales();
    for (Index index = 0; index < layout_.shape.columns; ++index) {
      const FilterColumn<T> column = header_.splits_scales ? settled(column_at_(index)) : column_at_(index);
      put_words(index, put_weights(index, column), column.scale);
    }
    put_header();
  }

  /// Packs all that comes before float weights, for a format that writes those by itself.
  void pack_tables() {
    std::memset(packed_, 0, to_size(layout_.weights_offset()));
    choose_scales();
    for (Index index = 0; index < layout_.shape.columns; ++index) {
      const FilterColumn<T> column = column_at_(index);
      put_words(index, column.bias, column.scale);
    }
    put_header();
  }

  /// The stored weight that stands for zero.
  Weight zero() const { return static_cast<Weight>(header_.weight_zero_point - level_offset()); }

  Weight weight_at(const FilterColumn<T>& column, Index y, Index x, Index channel) const {
    if (!column.has_tap(y, x)) return zero();
    const T weight = unaligned(column.tap_at(y, x) + channel * column.channel_stride);
    if constexpr (Quantized<T>) {
      return level_of(weight) - level_offset();
    } else {
      return weight * column.factor;
    }
  }

  /// At a place along the whole depth: by tap, then by channel.
  Weight weight_at(const FilterColumn<T>& column, Index depth) const {
    const FilterShape& shape = layout_.shape;
    const Index tap = depth / shape.channels;
    return weight_at(column, tap / shape.window.taps.width, tap % shape.window.taps.width, depth % shape.channels);
  }

  void put_weight(Index index, Weight weight) {
    if (!Quantized<T> || layout_.weight_bytes == 4) {
      as<float>(weights())[index] = static_cast<float>(weight);
    } else if (layout_.weight_bytes == 2) {
      as<std::int16_t>(weights())[index] = static_cast<std::int16_t>(weight);
    } else {
      as<std::int8_t>(weights())[index] = static_cast<std::int8_t>(weight);
    }
  }

  std::byte* weights() const { return packed_ + layout_.weights_offset(); }

  /// Subtracted from each weight's level. Bytes cannot hold a level less its zero point, so their kernels correct.
  std::int32_t level_offset() const {
    if constexpr (Quantized<T>) {
      if (layout_.weight_bytes == 1) return rules_.keeps_levels ? 0 : lowest_level<T> + 128;
    }
    return header_.weight_zero_point;
  }

 private:
  bool has_multipliers() const {
    return header_.scaling == Scaling::fixed_point || header_.scaling == Scaling::rounded_once;
  }

  /// How far any input can move a quantised column's sum from its bias.
  std::int64_t reach(const FilterColumn<T>& column) const {
    std::int64_t total = 0;
    for (Index y = column.rows.begin; y < column.rows.end; ++y) {
      for (Index x = column.taps.begin; x < column.taps.end; ++x) {
        const T* weights = column.tap_at(y, x);
        for (Index channel = 0; channel < layout_.shape.channels; ++channel) {
          const std::int32_t weight = level_of(weights[channel * column.channel_stride]) - header_.weight_zero_point;
          total += larger(weight, -weight);
        }
      }
    }
    return 255 * total;
  }

  /// Converters give a dead channel a tiny scale and a huge bias. If no input can change its level, this takes away its
  /// weights, and gives that level a small sum instead.
  FilterColumn<T> settled(FilterColumn<T> column) const {
    if constexpr (Quantized<T>) {
      const FixedMultiplier multiplier = FixedMultiplier::from(column.scale);
      if (SplitScale::suits_any_sum(multiplier)) return column;
      const auto level_at = [&](std::int64_t sum) {
        const auto narrow = static_cast<std::int32_t>(sum);
        return header_.scaling == Scaling::fixed_point ? multiplier(narrow) : multiplier.rounding_once(narrow);
      };
      const std::int64_t moved = reach(column);
      const std::int64_t lowest = column.bias - moved;
      const std::int64_t highest = column.bias + moved;
      if (lowest < INT32_MIN || highest > INT32_MAX || level_at(lowest) != level_at(highest)) return column;
      column.rows = {};
      column.bias = 4 * level_at(lowest);
      column.scale = 0.25;
    }
    return column;
  }

  bool can_split(const FilterColumn<T>& column) const {
    const FixedMultiplier multiplier = FixedMultiplier::from(column.scale);
    if (multiplier.mantissa == 0) return true;
    if (!SplitScale::can_hold(multiplier)) return false;
    const auto bias = static_cast<std::int64_t>(column.bias);
    return SplitScale::suits_any_sum(multiplier) ||
           larger(bias, -bias) + reach(column) <= SplitScale::largest_exact_sum;
  }

  void choose_scales() {
    header_.shifts_right = true;
    if constexpr (Quantized<T>) {
      header_.splits_scales = layout_.target.lanes >= 8 && has_multipliers();
      for (Index column = 0; header_.splits_scales && column < layout_.shape.columns; ++column)
        header_.splits_scales = can_split(settled(column_at_(column)));
    }
  }

  void put_header() {
    FilterHeader stored = header_;
    stored.weight_zero_point -= level_offset();
    std::memcpy(packed_, &stored, sizeof stored);
  }

  template <std::semiregular Word>
  void put_word(Index table, Index column, Word word) {
    static_assert(sizeof word == 4);
    const Index index = rules_.words_by_column ? 3 * column + table : table * layout_.padded_columns + column;
    std::memcpy(packed_ + layout_.table_offset(0) + 4 * index, &word, sizeof word);
  }

  void put_words(Index column, Weight bias, double scale) {
    put_word(0, column, bias);
    if constexpr (Quantized<T>) {
      put_scale(column, scale);
    } else if (layout_.shape.has_slopes) {
      put_word(1, column, static_cast<float>(scale));
    }
  }

  void put_scale(Index column, double scale) {
    if (header_.scaling == Scaling::float32 || header_.scaling == Scaling::float64)
      header_.shifts_right = header_.shifts_right && scale < 0.5;
    if (header_.splits_scales) {
      const SplitScale split = SplitScale::from(FixedMultiplier::from(scale));
      put_word(1, column, split.high);
      put_word(2, column, split.low);
    } else if (has_multipliers()) {
      FixedMultiplier multiplier = FixedMultiplier::from(scale);
      if (multiplier.mantissa == 0) multiplier.exponent = -1;
      header_.shifts_right = header_.shifts_right && multiplier.exponent < 0;
      if (header_.scaling == Scaling::fixed_point) multiplier = rules_.stored_form(layout_.target, multiplier);
      put_word(1, column, multiplier.mantissa);
      put_word(2, column, multiplier.exponent);
    } else if (header_.scaling == Scaling::float32) {
      put_word(1, column, static_cast<float>(scale));
    } else {
      const auto bits = std::bit_cast<std::uint64_t>(scale);
      put_word(1, column, static_cast<std::uint32_t>(bits));
      put_word(2, column, static_cast<std::uint32_t>(bits >> 32));
    }
  }

  const FilterLayout& layout_;
  FilterHeader header_;
  ColumnSource<T> column_at_;
  std::byte* packed_;
  PackRules rules_;
};

}  // namespace lapwing::detail::inline LAPWING_ISA
