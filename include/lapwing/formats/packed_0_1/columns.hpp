#pragma once
// Reads the plain values back from one filter that release 0.1 packed.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "lapwing/formats/packed_0_1/layout.hpp"

namespace lapwing::detail::packed_0_1 {

struct Header {
  enum Scales : std::uint8_t { fixed_point, float32, float64 };

  std::int32_t input_zero_point;
  std::int32_t stored_zero;  ///< The stored weight that stands for zero.
  std::int32_t output_zero_point;
  std::int32_t lowest_output;
  std::int32_t highest_output;
  float low;  ///< Of a float filter's clamp.
  float high;
  std::uint8_t scales;
  std::uint8_t shifts_right;
  std::uint8_t splits_scales;
  std::uint8_t unused;
};

struct Column {
  std::vector<double> weights;  ///< By tap, then by channel. Quantised ones are distances from their zero point.
  double bias = 0;
  double scale = 1;
};

class ColumnReader {
 public:
  /// `bytes` has `layout.bytes()` bytes, at any address. `lowest_level` is that of a quantised filter's type.
  ColumnReader(const Layout& layout, const std::byte* bytes, std::int32_t lowest_level)
      : layout_(layout), bytes_(bytes), header_(read<Header>(0)), lowest_level_(lowest_level) {}

  const Header& header() const { return header_; }

  Column column(Index index) const {
    const Filter& filter = layout_.filter;
    Column found;
    double total = 0;
    for (Index tap = 0; tap < filter.taps.area(); ++tap) {
      for (Index channel = 0; channel < filter.channels; ++channel) {
        found.weights.push_back(weight(index, tap / filter.taps.width, tap % filter.taps.width, channel));
        total += found.weights.back();
      }
    }
    if (!filter.quantized) {
      found.bias = static_cast<double>(word<float>(0, index));
      return found;
    }
    // Damaged bytes can hold any float where a weight should be.
    const auto sum = std::fabs(total) < 0x1p53 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(total)) : 0;
    found.bias = static_cast<std::int32_t>(word<std::uint32_t>(0, index) + sum * folded_zero_point());
    found.scale = scale(index);
    return found;
  }

 private:
  template <std::semiregular T>
  T read(Index offset) const {
    T value;
    std::memcpy(&value, bytes_ + offset, sizeof value);
    return value;
  }

  template <std::semiregular T>
  T word(Index table, Index column) const {
    const bool by_column = layout_.method == Method::cortex_m && layout_.core.is_dsp();
    return read<T>(layout_.tables_offset() +
                   4 * (by_column ? 3 * column + table : table * layout_.padded_columns + column));
  }

  /// Kernels that multiply the input's bytes as they are had this, times the sum of the weights, taken off the bias.
  std::uint64_t folded_zero_point() const {
    const auto zero_point = static_cast<std::uint64_t>(header_.input_zero_point);
    if (layout_.method == Method::cortex_m) return zero_point;
    if (layout_.group != 4) return 0;
    return zero_point - static_cast<std::uint64_t>(lowest_level_ + (layout_.core.dot == Dot::signed_quads ? 128 : 0));
  }

  double scale(Index column) const {
    if (header_.splits_scales != 0)
      return (static_cast<double>(word<float>(1, column)) + static_cast<double>(word<float>(2, column))) / 2;
    if (header_.scales == Header::float32) return static_cast<double>(word<float>(1, column));
    const std::uint64_t first = word<std::uint32_t>(1, column);
    if (header_.scales == Header::float64)
      return std::bit_cast<double>(std::uint64_t{word<std::uint32_t>(2, column)} << 32 | first);
    const std::int32_t exponent = clamped(word<std::int32_t>(2, column), -64, 64);
    // For the DSP instructions the mantissa is doubled, and the exponent negated.
    return std::ldexp(static_cast<double>(first), layout_.core.is_dsp() ? -exponent - 32 : exponent - 31);
  }

  double stored(Index index) const {
    const Index offset = layout_.weights_offset() + index * layout_.weight_bytes;
    if (layout_.weight_bytes == 4) return static_cast<double>(read<float>(offset));
    if (layout_.weight_bytes == 2) return read<std::int16_t>(offset);
    const bool is_unsigned = layout_.method == Method::cortex_m && lowest_level_ == 0;
    return is_unsigned ? read<std::uint8_t>(offset) : read<std::int8_t>(offset);
  }

  /// The index of the weight at a place along a column. The columns of a panel take turns, a chunk each.
  Index in_panel(Index column, Index place) const {
    const Index start = column / layout_.panel * layout_.panel;
    const Index width = smaller(layout_.panel, layout_.stored_columns() - start);
    const Index chunk = layout_.group * (layout_.method == Method::dots ? layout_.core.lanes : 1);
    return start * layout_.column_length() + (place / chunk * width + column - start) * chunk + place % chunk;
  }

  Index index_of(Index column, Index y, Index x, Index channel) const {
    const Filter& filter = layout_.filter;
    const Index tap = y * filter.taps.width + x;
    if (layout_.method == Method::cortex_m) return in_panel(column, tap * filter.channels + channel);
    if (layout_.method == Method::channels)
      return in_panel(column, (y / layout_.group * filter.taps.width + x) * layout_.group + y % layout_.group);
    if (layout_.method == Method::depthwise) {
      // The last vector steps back to end on the last channel.
      const Index last_vector = layout_.padded_columns - layout_.panel;
      const Index last_start = larger<Index>(0, filter.columns - layout_.panel);
      return in_panel(column < last_vector ? column : last_vector + column - last_start, tap);
    }
    if (filter.depthwise) return tap * filter.columns + column;
    const Index segment = layout_.segment_words * layout_.group;
    return in_panel(column,
                    layout_.segments > 1 ? tap * segment + channel : y * segment + x * filter.channels + channel);
  }

  /// One tap along an axis, from `at(point)`, the polynomial of the taps at 0, 1, -1 and so on, and last at infinity.
  /// Floats were divided there, so their middle tap comes back with a rounding error.
  template <std::invocable<Index> At>
  double untransformed(Index tap, const At& at) const {
    const bool is_small = layout_.points() == 4;
    const bool quantized = layout_.filter.quantized;
    if (tap == layout_.filter.taps.width - 1) return at(layout_.points() - 1);
    if (tap == 0) return at(0) * (quantized || is_small ? 1 : 4);
    return (at(1) - at(2)) * (quantized ? 0.5 : is_small ? 1 : -3);
  }

  double weight(Index column, Index y, Index x, Index channel) const {
    if (layout_.method != Method::winograd) return stored(index_of(column, y, x, channel)) - header_.stored_zero;
    const Index matrix = layout_.padded_columns * layout_.column_length();
    return untransformed(y, [&](Index i) {
      return untransformed(
          x, [&](Index j) { return stored((i * layout_.points() + j) * matrix + in_panel(column, channel)); });
    });
  }

  const Layout& layout_;
  const std::byte* bytes_;
  Header header_;
  std::int32_t lowest_level_;
};

}  // namespace lapwing::detail::packed_0_1
