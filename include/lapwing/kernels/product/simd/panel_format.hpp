#pragma once
// The formats of dense filters on vectors: panels of columns, whose weights take turns along the depth.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/product/kernel.hpp"
#include "lapwing/kernels/product/simd/float_pack.hpp"
#include "lapwing/kernels/product/simd/octet_format.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// The vector kernels copy a band of input rows into scratch, with its padding and in the form that they multiply.
struct Staging {
  Index width = 0;  ///< Pixels in a staged row.
  Index pixel_bytes = 0;
  Index output_rows = 0;  ///< That one band gives.
  Index bytes = 0;
};

inline constexpr Index largest_band = 160 << 10;

/// For a band of about `budget` bytes, if that is tall enough to repay its overlap.
constexpr Staging staging_of(const SlidingWindow& window, Index pixel_bytes, Index budget, Extent2d output) {
  Staging staging{.width = larger<Index>(1, (output.width - 1) * window.stride.width + window.span().width),
                  .pixel_bytes = pixel_bytes};
  const Index row_bytes = larger<Index>(1, staging.width * staging.pixel_bytes);
  const Index overlap = larger<Index>(0, window.span().height - window.stride.height);
  const Index wanted =
      larger((budget / row_bytes - overlap) / window.stride.height, ceil_div(3 * overlap, window.stride.height));
  staging.output_rows = clamped<Index>(wanted, 1, larger<Index>(1, output.height));
  const Index rows = (staging.output_rows - 1) * window.stride.height + window.span().height;
  // The spare vector lets a row be written, and its last word read, whole.
  staging.bytes = round_up(larger<Index>(0, rows) * row_bytes, buffer_alignment) + buffer_alignment;
  return staging;
}

constexpr Staging staging_of(const FilterLayout& layout, Extent2d output) {
  // A band should stay in the first cache, but be tall enough to repay one pass over the weights.
  const Index budget = clamped<Index>(layout.packed_bytes(), 20 << 10, largest_band);
  return staging_of(layout.shape.window, layout.shape.channels * 4 / layout.group, budget, output);
}

/// Sizes the columns of a vector format, whose segments are known. A column has `runs` of those, each padded to a
/// multiple of `step_words`.
constexpr void lay_out_panels(FilterLayout& layout, Index runs, Index step_words = 1) {
  layout.alignment = buffer_alignment;
  layout.padded_columns = round_up(layout.shape.columns, layout.pads_panels ? layout.panel : layout.target.lanes);
  layout.weight_columns = layout.padded_columns;
  const Index inputs_in_word = layout.shape.depthwise ? 1 : layout.group;
  layout.segment_words = round_up(ceil_div(layout.segment_length, inputs_in_word), step_words);
  layout.column_bytes = runs * layout.segment_words * layout.group * layout.weight_bytes;
}

/// Puts one column's weights into its panel, one after another: `side_by_side` words, then the other columns' turn.
template <Numeric T>
class PanelCursor {
 public:
  PanelCursor(FilterPacker<T>& packer, const FilterLayout& layout, Index column, Index side_by_side = 1)
      : packer_(packer), chunk_(layout.group * side_by_side) {
    const Index start = column / layout.panel * layout.panel;
    at_ = start * layout.column_bytes / layout.weight_bytes + (column - start) * chunk_;
    step_ = smaller(layout.panel, layout.weight_columns - start) * chunk_;
  }

  Index place() const { return at_ + filled_; }

  void skip() {
    if (++filled_ < chunk_) return;
    filled_ = 0;
    at_ += step_;
  }

  void put(Accumulator<T> weight) {
    packer_.put_weight(place(), weight);
    if constexpr (Quantized<T>) sum_ += weight - packer_.zero();
    skip();
  }

  /// As `put`, for quantised weights that are packed as `Stored`. Storing one could change any member, so this works on
  /// copies.
  template <std::signed_integral Stored>
  void put_levels(const T* weights, Index stride, Index count) requires Quantized<T> {
    auto* const packed = as<Stored>(packer_.weights());
    const std::int32_t offset = packer_.level_offset();
    const Index chunk = chunk_;
    const Index step = step_;
    Index at = at_;
    Index filled = filled_;
    std::int64_t sum = 0;
    for (Index i = 0; i < count; ++i) {
      const std::int32_t weight = level_of(weights[i * stride]) - offset;
      packed[at + filled] = static_cast<Stored>(weight);
      sum += weight;
      if (++filled < chunk) continue;
      filled = 0;
      at += step;
    }
    at_ = at;
    filled_ = filled;
    sum_ += sum - std::int64_t{count} * packer_.zero();
  }

  /// All channels of one tap.
  void put_tap(const FilterLayout& layout, const FilterColumn<T>& column, Index y, Index x) {
    const Index channels = layout.shape.channels;
    if constexpr (Quantized<T>) {
      if (column.has_tap(y, x) && layout.weight_bytes == 1)
        return put_levels<std::int8_t>(column.tap_at(y, x), column.channel_stride, channels);
      if (column.has_tap(y, x)) return put_levels<std::int16_t>(column.tap_at(y, x), column.channel_stride, channels);
    }
    for (Index channel = 0; channel < channels; ++channel) put(packer_.weight_at(column, y, x, channel));
  }

  /// Quad instructions multiply the input's bytes, not its distance from the zero point, so the bias makes up for that.
  Accumulator<T> corrected([[maybe_unused]] const Packing<T>& packing, Accumulator<T> bias) const {
    if constexpr (Quantized<T>) {
      const std::int32_t lowest = packing.layout.target.dot == IntegerDot::signed_quads ? -128 : 0;
      if (packing.layout.group == 4)
        return static_cast<std::int32_t>(bias - sum_ * (packing.header.input_zero_point - lowest_level<T> + lowest));
    }
    return bias;
  }

 private:
  FilterPacker<T>& packer_;
  Index chunk_;
  Index at_ = 0;
  Index step_ = 0;
  Index filled_ = 0;
  std::int64_t sum_ = 0;  ///< Of the weights' distances from their zero point.
};

/// Lanes across columns: a step along the depth is one word of each column of a panel.
struct PanelFormat {
  static constexpr std::uint8_t kind = 3;  // And 4, in a label, with `pads_panels`.

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    lay_out_windows(layout, 1);
    layout.splits_columns = true;
    Octets::make_room(layout);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return staging_of(layout, placement.output).bytes;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    if (shape.depthwise) return 0;
    const Index pixel_bytes = shape.channels * (shape.quantized() ? 2 : 4);
    const Staging widest = staging_of(shape.window, pixel_bytes, largest_band, placement.output);
    // Narrower pixels may fill the budget more closely.
    const bool is_whole = widest.output_rows >= placement.output.height;
    return is_whole ? widest.bytes : larger(widest.bytes, largest_band + buffer_alignment);
  }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    if constexpr (std::same_as<T, float>) {
      PanelPacker::pack(packing);
    } else if (!OctetPacker<T>::pack(packing)) {
      pack_windows(packing, 1);
    }
  }

 protected:
  static constexpr void lay_out_windows(FilterLayout& layout, Index side_by_side) {
    const SlidingWindow& window = layout.shape.window;
    layout.segments = window.dilation.width == 1 ? 1 : window.taps.width;
    layout.segment_length = layout.shape.channels * window.taps.width / layout.segments;
    lay_out_panels(layout, window.taps.height * layout.segments, side_by_side);
  }

  template <Numeric T>
  static void pack_windows(const Packing<T>& packing, Index side_by_side) {
    const FilterLayout& layout = packing.layout;
    const Extent2d taps = layout.shape.window.taps;
    const Index padding = layout.segment_words * layout.group - layout.segment_length;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      PanelCursor<T> cursor{packer, layout, index, side_by_side};
      for (Index y = 0; y < taps.height; ++y) {
        for (Index x = 0; x < taps.width; ++x) {
          cursor.put_tap(layout, column, y, x);
          if (layout.segments == 1 && x + 1 < taps.width) continue;
          for (Index spare = 0; spare < padding; ++spare) cursor.put(packer.zero());
        }
      }
      return cursor.corrected(packing, column.bias);
    });
  }
};

/// Lanes along the depth: a step is a whole vector of each column of a panel.
struct DotFormat : PanelFormat {
  static constexpr std::uint8_t kind = 5;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    lay_out_windows(layout, layout.target.lanes);
    layout.weight_columns = layout.shape.columns;
    // The last panel's table words are read as a whole vector.
    layout.padded_columns += layout.target.lanes;
  }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    pack_windows(packing, packing.layout.target.lanes);
  }
};

/// How many words of one column of a dense filter lie together.
constexpr Index words_side_by_side(const FilterLayout& layout) {
  return layout.kind == DotFormat::kind ? layout.target.lanes : 1;
}

}  // namespace lapwing::detail::inline LAPWING_ISA
