#pragma once
// Small quantised weights as *octets*: eight bytes along the depth, which AVX2 multiplies in five instructions where
// four pairs of int16 take eight.
//
// Those instructions sum each half of an octet in 16 bits. Whatever the input is, that is exact if the half's positive
// weights add up to at most 127, and its negative ones to at least -128. The few weights that would break this are
// taken out, into a sparse *remainder* that is multiplied by itself.
//
// Whether that pays depends on the weights, and a format is chosen without them. So octets are no format of their own:
// they take the room of a filter's pairs, and its header says which of the two it holds. They lie as byte quads do, in
// panels of one vector. Then come the start of each vector of columns in the remainder, the end of the last, and the
// remainder.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "lapwing/kernels/product/kernel.hpp"
#include "lapwing/kernels/product/packer.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Whether a target multiplies octets.
constexpr bool has_octets(const Target& target) { return target.dot == IntegerDot::pairs && target.lanes == 8; }

/// One weight of the remainder.
struct SpareWeight {
  std::int16_t weight;  ///< Its distance from the zero point.
  std::uint16_t place;  ///< In its segment.
  std::uint8_t segment;
  std::uint8_t skipped_rows;  ///< The rows of taps before it, if a row has several segments.
  std::uint16_t lane;
};

struct Octets {
  static constexpr Index lanes = 8;

  /// What the kernels see in place of a layout of pairs.
  static constexpr FilterLayout layout_of(FilterLayout layout) {
    layout.pads_panels = false;
    layout.panel = lanes;
    layout.group = 4;
    layout.weight_bytes = 1;
    layout.segment_words = 2 * ceil_div(layout.segment_length, 8);
    layout.column_bytes = 4 * layout.segment_words * runs_of(layout);
    layout.weight_columns = layout.padded_columns;
    return layout;
  }

  /// From the first weight.
  static constexpr Index starts_offset(const FilterLayout& octets) {
    return octets.padded_columns * octets.column_bytes;
  }
  static constexpr Index remainder_offset(const FilterLayout& octets) {
    return starts_offset(octets) + 4 * (octets.padded_columns / lanes + 1);
  }

  /// The largest remainder of a vector of columns with which octets are quicker than these pairs. Negative if none is.
  static constexpr Index affordable_remainder(const FilterLayout& pairs) {
    if (!has_octets(pairs.target) || !pairs.shape.quantized()) return -1;
    if (pairs.segment_length > UINT16_MAX || runs_of(pairs) > UINT8_MAX) return -1;
    // In tenths of a cycle, as measured on a Zen 3. The tile is smaller, and so has more to do besides.
    const Index pair = pairs.weight_bytes == 1 ? 7 : 6;
    const Index saved = runs_of(pairs) * (pair * pairs.segment_words - 17 * ceil_div(pairs.segment_length, 8)) - 10;
    return floor_div(saved, 12);
  }

  /// Pairs that are packed as bytes get some more columns, as room for the padding and the remainder of octets.
  static constexpr void make_room(FilterLayout& pairs) {
    if (pairs.weight_bytes != 1 || affordable_remainder(pairs) < 0) return;
    const Index bytes = starts_offset(layout_of(pairs));
    pairs.weight_columns = ceil_div(bytes + bytes / 20, pairs.column_bytes);
  }

 private:
  static constexpr Index runs_of(const FilterLayout& layout) {
    return layout.shape.window.taps.height * layout.segments;
  }
};

template <Quantized T>
class OctetPacker {
 public:
  /// Returns false, and leaves any bytes behind, if octets would not pay or do not fit.
  static bool pack(const Packing<T>& packing) {
    const FilterLayout& pairs = packing.layout;
    Index affordable = Octets::affordable_remainder(pairs);
    if (affordable < 0) return false;
    // With one or two rows, finding a weight's input takes far longer than multiplying it.
    if (pairs.target.products[pairs.kernels.usual].rows <= 2) affordable /= 4;
    OctetPacker packer{packing};
    const Index free_bytes = pairs.weight_columns * pairs.column_bytes - Octets::remainder_offset(packer.layout_);
    packer.room_ = floor_div(free_bytes, bytes_of<SpareWeight>);
    const Index most = smaller(packer.room_, affordable * ceil_div(pairs.shape.columns, Octets::lanes));
    return packer.estimate_remainder() <= most && packer.write();
  }

 private:
  explicit OctetPacker(const Packing<T>& packing) : packing_(packing), layout_(Octets::layout_of(packing.layout)) {}

  /// From some of the columns, so that little time is lost on weights that stay pairs.
  Index estimate_remainder() const {
    const Index columns = layout_.shape.columns;
    const Index samples = smaller(columns, 16 + columns / 32);
    std::int64_t found = 0;
    for (Index sample = 0; sample < samples; ++sample) {
      split(
          packing_.column_at(sample * (columns - 1) / larger<Index>(1, samples - 1)), [](const std::int16_t*) {},
          [&](const SpareWeight&) { ++found; });
    }
    return static_cast<Index>(found * columns / samples);
  }

  bool write() const {
    Packing<T> marked = packing_;
    marked.header.holds_octets = true;
    FilterPacker<T> packer{marked};
    std::byte* const starts = packer.weights() + Octets::starts_offset(layout_);
    std::byte* const remainder = packer.weights() + Octets::remainder_offset(layout_);
    std::int32_t count = 0;
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      constexpr Index step = 4 * Octets::lanes;
      const Index lane = index % Octets::lanes;
      std::byte* to = packer.weights() + (index - lane) * layout_.column_bytes + 4 * lane;
      const auto put_octet = [&](const std::int16_t* weights) {
        std::int8_t bytes[8];
        for (Index i = 0; i < 8; ++i) bytes[i] = static_cast<std::int8_t>(weights[i]);
        std::memcpy(to, bytes, 4);
        std::memcpy(to + step, bytes + 4, 4);
        to += 2 * step;
      };
      const std::int64_t sum = split(column, put_octet, [&](SpareWeight spare) {
        spare.lane = static_cast<std::uint16_t>(lane);
        if (count++ < room_) std::memcpy(remainder + (count - 1) * bytes_of<SpareWeight>, &spare, sizeof spare);
      });
      std::memcpy(starts + 4 * (index / Octets::lanes + 1), &count, sizeof count);
      return bias_for_unsigned_inputs(packing_, column.bias, sum);
    });
    return count <= room_;
  }

  /// Passes on a column's octets and its remainder, each in order. Returns the sum of all its weights.
  template <std::invocable<const std::int16_t*> PutOctet, std::invocable<const SpareWeight&> PutSpare>
  std::int64_t split(const FilterColumn<T>& column, const PutOctet& put_octet, const PutSpare& put_spare) const {
    const Index segments = layout_.segments;
    const Index length = layout_.segment_length;
    std::int64_t sum = 0;
    for (Index run = 0; run < layout_.shape.window.taps.height * segments; ++run) {
      Place from{run / segments, run % segments, 0};
      for (Index first = 0; first < length; first += 8) {
        std::int16_t weights[8] = {};
        read(column, from, smaller<Index>(8, length - first), weights);
        std::int16_t total = 0;
        for (const std::int16_t weight : weights) total = static_cast<std::int16_t>(total + weight);
        sum += total;
        for (Index excess = find_excess(weights); excess >= 0; excess = find_excess(weights)) {
          put_spare(SpareWeight{.weight = weights[excess],
                                .place = static_cast<std::uint16_t>(first + excess),
                                .segment = static_cast<std::uint8_t>(run),
                                .skipped_rows = static_cast<std::uint8_t>(segments > 1 ? from.y : 0),
                                .lane = 0});
          weights[excess] = 0;
        }
        put_octet(weights);
      }
    }
    return sum;
  }

  struct Place {
    Index y;
    Index x;
    Index channel;
  };

  /// The next `count` weights of a row of taps, as distances from their zero point.
  [[gnu::always_inline]] void read(const FilterColumn<T>& column, Place& from, Index count,
                                   std::int16_t (&weights)[8]) const {
    const Index channels = layout_.shape.channels;
    const auto centred = [zero = packing_.header.weight_zero_point](T weight) {
      return static_cast<std::int16_t>(level_of(weight) - zero);
    };
    if (from.channel + 8 <= channels && column.channel_stride == 1 && column.has_tap(from.y, from.x)) {
      // The usual case, which compilers vectorise.
      const T* adjacent = column.tap_at(from.y, from.x) + from.channel;
      for (Index i = 0; i < 8; ++i) weights[i] = centred(adjacent[i]);
      from.channel += 8;
      return;
    }
    for (Index i = 0; i < count; ++i, ++from.channel) {
      if (from.channel == channels) from = {from.y, from.x + 1, 0};
      if (column.has_tap(from.y, from.x))
        weights[i] = centred(column.tap_at(from.y, from.x)[from.channel * column.channel_stride]);
    }
  }

  /// The place of the largest weight among some that could overflow 16 bits together, or -1.
  [[gnu::always_inline]] static Index find_excess(const std::int16_t (&weights)[8]) {
    std::int16_t positive[8];
    std::int16_t negative[8];
    for (Index i = 0; i < 8; ++i) {
      positive[i] = larger<std::int16_t>(weights[i], 0);
      negative[i] = smaller<std::int16_t>(weights[i], 0);
    }
    for (const Index half : {0, 2}) {
      const auto total = [&](const std::int16_t* of) { return of[half] + of[half + 1] + of[half + 4] + of[half + 5]; };
      const int sign = total(positive) > 127 ? 1 : total(negative) < -128 ? -1 : 0;
      if (sign == 0) continue;
      Index largest = half;
      for (const Index other : {half + 1, half + 4, half + 5}) {
        if (sign * weights[other] > sign * weights[largest]) largest = other;
      }
      return largest;
    }
    return -1;
  }

  const Packing<T>& packing_;
  FilterLayout layout_;
  Index room_ = 0;  ///< For weights of the remainder.
};

}  // namespace lapwing::detail::inline LAPWING_ISA
