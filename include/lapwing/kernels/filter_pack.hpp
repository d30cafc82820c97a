#pragma once
// Writes a filter in the layout that its kernel reads. Portable: any host packs for any target.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "lapwing/kernels/cortex_m/layout.hpp"
#include "lapwing/kernels/panel_pack.hpp"
#include "lapwing/kernels/split_scale.hpp"

namespace lapwing::detail {

template <Numeric T>
class FilterPacker {
 public:
  /// `header` has the zero points as the tensors state them. `packed` has `layout.packed_bytes()` bytes.
  FilterPacker(const FilterLayout& layout, const FilterHeader& header, std::byte* packed)
      : layout_(layout), header_(header), packed_(packed) {}

  template <ColumnSource<T> Source>
  void pack(const Source& column_at) {
    // Panels are written whole, and a gap after the last is shorter than the alignment.
    const bool by_panels = PanelPacker::takes(layout_);
    std::memset(packed_, 0, to_size(by_panels ? layout_.weights_offset() : layout_.packed_bytes()));
    if constexpr (!Quantized<T>) {
      if (by_panels) {
        for (const Index end : {layout_.multiplied_bytes(), layout_.packed_bytes()})
          std::memset(packed_ + end - layout_.alignment(), 0, to_size(layout_.alignment()));
        PanelPacker::pack(layout_, column_at, packed_);
      }
    }
    header_.shifts_right = true;
    if constexpr (Quantized<T>) {
      header_.splits_scales = layout_.target.lanes == 16 && has_multipliers();
      for (Index column = 0; header_.splits_scales && column < layout_.shape.columns; ++column)
        header_.splits_scales = can_split(settled(column_at(column)));
    }
    for (Index column = 0; column < layout_.shape.columns; ++column)
      pack_column(column, header_.splits_scales ? settled(column_at(column)) : column_at(column));
    FilterHeader stored = header_;
    stored.weight_zero_point -= level_offset();
    std::memcpy(packed_, &stored, sizeof stored);
  }

 private:
  using Weight = Accumulator<T>;

  /// Subtracted from each weight's level. Bytes cannot hold a level less its zero point, so their kernels correct.
  std::int32_t level_offset() const {
    if constexpr (Quantized<T>) {
      if (layout_.weight_bytes == 1) return layout_.is_for_cortex_m() ? 0 : lowest_level<T> + 128;
    }
    return header_.weight_zero_point;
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

  bool has_multipliers() const {
    return header_.scaling == Scaling::fixed_point || header_.scaling == Scaling::rounded_once;
  }

  /// How far any input can move a quantised column's sum from its bias.
  std::int64_t reach(const FilterColumn<T>& column) const {
    std::int64_t total = 0;
    for (Index depth = 0; depth < layout_.shape.depth(); ++depth) {
      const auto weight = static_cast<std::int32_t>(weight_at(column, depth) - zero());
      total += larger(weight, -weight);
    }
    return 255 * total;
  }

  /// Converters give a dead channel no weights, a tiny scale and a huge bias. This gives its level a small sum instead.
  FilterColumn<T> settled(FilterColumn<T> column) const {
    if constexpr (Quantized<T>) {
      const FixedMultiplier multiplier = FixedMultiplier::from(column.scale);
      if (SplitScale::suits_any_sum(multiplier) || reach(column) != 0) return column;
      const bool twice = header_.scaling == Scaling::fixed_point;
      column.bias = 4 * (twice ? multiplier(column.bias) : multiplier.rounding_once(column.bias));
      column.scale = 0.25;
    }
    return column;
  }

  bool can_split(const FilterColumn<T>& column) const {
    const FixedMultiplier multiplier = FixedMultiplier::from(column.scale);
    if (multiplier.mantissa == 0) return true;
    if (SplitScale::suits_any_sum(multiplier)) return multiplier.exponent < 0;
    const auto bias = static_cast<std::int64_t>(column.bias);
    return larger(bias, -bias) + reach(column) <= SplitScale::largest_exact_sum;
  }

  void put_weight(Index index, Weight weight) {
    std::byte* weights = packed_ + layout_.weights_offset();
    if (!Quantized<T> || layout_.weight_bytes == 4) {
      as<float>(weights)[index] = static_cast<float>(weight);
    } else if (layout_.weight_bytes == 2) {
      as<std::int16_t>(weights)[index] = static_cast<std::int16_t>(weight);
    } else {
      as<std::int8_t>(weights)[index] = static_cast<std::int8_t>(weight);
    }
  }

  template <std::semiregular Word>
  void put_word(Index table, Index column, Word word) {
    static_assert(sizeof word == 4);
    const Index offset = layout_.is_for_cortex_m()
                             ? layout_.table_offset(0) + 4 * cortex_m::word_index(layout_, table, column)
                             : layout_.table_offset(table) + 4 * column;
    std::memcpy(packed_ + offset, &word, sizeof word);
  }

  void pack_column(Index index, const FilterColumn<T>& column) {
    Weight bias = column.bias;
    if (layout_.is_for_cortex_m()) {
      if constexpr (Quantized<T>) bias = pack_for_cortex_m(index, column);
    } else if (PanelPacker::takes(layout_)) {
      // Only its table words are left.
    } else if (layout_.shape.depthwise && layout_.method != FilterMethod::channels) {
      pack_depthwise(index, column);
    } else if (layout_.method == FilterMethod::winograd) {
      if constexpr (Quantized<T>) pack_winograd(index, column);
    } else if (const std::int64_t sum = pack_dense(index, column); layout_.group == 4) {
      // Quad instructions multiply the input's bytes, not its distance from the zero point.
      if constexpr (Quantized<T>) {
        const std::int32_t lowest = layout_.target.dot == IntegerDot::signed_quads ? -128 : 0;
        bias = static_cast<std::int32_t>(bias - sum * (header_.input_zero_point - lowest_level<T> + lowest));
      }
    }
    put_word(0, index, bias);
    if constexpr (Quantized<T>) {
      pack_scale(index, column.scale);
    } else if (layout_.shape.has_slopes) {
      put_word(1, index, static_cast<float>(column.scale));
    }
  }

  void pack_scale(Index column, double scale) {
    if (header_.scaling == Scaling::float32) header_.shifts_right = header_.shifts_right && scale < 0.5;
    if (header_.splits_scales) {
      const SplitScale split = SplitScale::from(FixedMultiplier::from(scale));
      put_word(1, column, split.high);
      put_word(2, column, split.low);
    } else if (has_multipliers()) {
      FixedMultiplier multiplier = FixedMultiplier::from(scale);
      if (multiplier.mantissa == 0) multiplier.exponent = -1;
      header_.shifts_right = header_.shifts_right && multiplier.exponent < 0;
      if (layout_.is_for_cortex_m() && header_.scaling == Scaling::fixed_point)
        multiplier = cortex_m::stored_form(layout_.target, multiplier);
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

  /// Returns the bias, less what the input's zero point adds to each sum.
  std::int32_t pack_for_cortex_m(Index index, const FilterColumn<T>& column) {
    std::int64_t sum = 0;
    for (Index depth = 0; depth < layout_.shape.depth(); ++depth) {
      const Weight weight = weight_at(column, depth);
      put_weight(cortex_m::weight_index(layout_, index, depth), weight);
      sum += weight - zero();
    }
    return static_cast<std::int32_t>(column.bias - sum * header_.input_zero_point);
  }

  /// Where a column's weights go within its panel: `chunk` of them side by side, then on by `step`.
  struct Interleave {
    Index first = 0;
    Index chunk = 1;
    Index step = 1;
  };

  Interleave interleave_of(Index column) const {
    const bool dots = layout_.method == FilterMethod::dots;
    const Index start = column / layout_.panel * layout_.panel;
    const Index width = smaller(layout_.panel, layout_.weight_columns() - start);
    const Index chunk = layout_.group * (dots ? layout_.target.lanes : 1);
    return {start * layout_.column_bytes() / layout_.weight_bytes + (column - start) * chunk, chunk, width * chunk};
  }

  /// Returns the sum of the quantised weights' distances from their zero point.
  std::int64_t pack_dense(Index index, const FilterColumn<T>& column) {
    const Interleave interleave = interleave_of(index);
    Index at = interleave.first;
    Index filled = 0;
    std::int64_t sum = 0;
    const auto put = [&](Weight weight) {
      put_weight(at + filled, weight);
      if constexpr (Quantized<T>) sum += weight - zero();
      if (++filled < interleave.chunk) return;
      filled = 0;
      at += interleave.step;
    };
    const Extent2d taps = layout_.shape.window.taps;
    if (layout_.shape.depthwise) {
      for (Index word = 0; word < layout_.tap_rows() * taps.width; ++word) {
        for (Index row = 0; row < layout_.group; ++row)
          put(weight_at(column, word / taps.width * layout_.group + row, word % taps.width, 0));
      }
      return sum;
    }
    const Index padding = layout_.segment_words * layout_.group - layout_.segment_length;
    for (Index y = 0; y < taps.height; ++y) {
      for (Index x = 0; x < taps.width; ++x) {
        for (Index channel = 0; channel < layout_.shape.channels; ++channel) put(weight_at(column, y, x, channel));
        if (layout_.segments == 1 && x + 1 < taps.width) continue;
        for (Index spare = 0; spare < padding; ++spare) put(zero());
      }
    }
    return sum;
  }

  void pack_depthwise(Index index, const FilterColumn<T>& column) {
    const Extent2d taps = layout_.shape.window.taps;
    const auto put_taps = [&](Index first, Index step) {
      for (Index tap = 0; tap < taps.area(); ++tap)
        put_weight(first + tap * step, weight_at(column, tap / taps.width, tap % taps.width, 0));
    };
    const Index columns = layout_.shape.columns;
    if (layout_.method == FilterMethod::plain) return put_taps(index, columns);
    // The last vector steps back to end on the last channel, so some columns are packed twice.
    const Index lanes = layout_.target.lanes;
    const Index last_vector = layout_.padded_columns - lanes;
    const Index last_start = larger<Index>(0, columns - lanes);
    if (index < last_vector) put_taps(index / lanes * lanes * taps.area() + index % lanes, lanes);
    if (index >= last_start) put_taps(last_vector * taps.area() + index - last_start, lanes);
  }

  /// G g G^T, for quantised weights.
  void pack_winograd(Index index, const FilterColumn<T>& column) {
    const WinogradWeights winograd{layout_};
    const auto& [transform, matrix] = winograd;
    // Stating the bounds keeps g++ from warning of reads past the table.
    const Index points = smaller<Index>(6, layout_.points());
    const Index taps = smaller<Index>(3, layout_.shape.window.taps.width);
    const Interleave interleave = interleave_of(index);
    for (Index channel = 0; channel < layout_.shape.channels; ++channel) {
      const Index place = interleave.first + channel / layout_.group * interleave.step + channel % layout_.group;
      double weights[3][3] = {};
      for (Index y = 0; y < taps; ++y) {
        for (Index x = 0; x < taps; ++x) weights[y][x] = static_cast<double>(weight_at(column, y, x, channel));
      }
      for (Index i = 0; i < points; ++i) {
        double row[3] = {};
        for (Index x = 0; x < 3; ++x)
          row[x] = transform[i][0] * weights[0][x] + transform[i][1] * weights[1][x] + transform[i][2] * weights[2][x];
        for (Index j = 0; j < points; ++j) {
          const double weight = transform[j][0] * row[0] + transform[j][1] * row[1] + transform[j][2] * row[2];
          put_weight((i * points + j) * matrix + place, static_cast<Weight>(weight));
        }
      }
    }
  }

  const FilterLayout& layout_;
  FilterHeader header_;
  std::byte* packed_;
};

}  // namespace lapwing::detail
