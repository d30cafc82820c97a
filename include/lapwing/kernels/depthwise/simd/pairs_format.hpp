#pragma once
// Quantised depthwise weights as pairs of int16, for a tile that slides along a row. A word has one tap of two rows. A
// last row that is left over has two adjacent taps in a word: first for windows that start on such a pair of pixels,
// and then for those that start between two.

#include <cstdint>

#include "lapwing/kernels/product/simd/panel_format.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

struct PairDepthwiseFormat {
  static constexpr std::uint8_t kind = 12;
  static constexpr Index longest_tile = 8;

  static constexpr bool takes(const FilterShape& shape) {
    const SlidingWindow& window = shape.window;
    return (window.taps.width == 3 || window.taps.width == 5) &&
           (window.stride.width == 1 || (window.stride.width == 2 && window.dilation.width == 1));
  }

  static constexpr Index words_of(Extent2d taps) {
    return taps.height / 2 * taps.width + taps.height % 2 * (taps.width + 1);
  }

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    layout.segment_length = words_of(layout.shape.window.taps);
    lay_out_panels(layout, 1);
  }

  /// Unsigned bytes, with their padding.
  static constexpr Staging staging_for(const FilterShape& shape, Extent2d output) {
    return staging_of(shape.window, shape.columns, 20 << 10, output);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return most_scratch_bytes(layout.shape, placement);
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    if (!shape.depthwise || !shape.quantized() || !takes(shape)) return 0;
    // The last tile of a row may hang over its end.
    const Index overhang = longest_tile * shape.window.stride.width * shape.window.dilation.width * shape.columns;
    return staging_for(shape, placement.output).bytes + round_up(overhang, buffer_alignment);
  }

  template <Quantized T>
  static void pack(const Packing<T>& packing) {
    const Extent2d taps = packing.layout.shape.window.taps;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      PanelCursor<T> cursor{packer, packing.layout, index};
      std::int64_t sum = 0;
      for (Index tap = 0; tap < taps.area(); ++tap) sum += packer.weight_at(column, tap);
      for (Index y = 0; y + 1 < taps.height; y += 2) {
        for (Index i = 0; i < 2 * taps.width; ++i) cursor.put(packer.weight_at(column, y + i % 2, i / 2, 0));
      }
      for (Index start = 0; start < 2 && taps.height % 2 != 0; ++start) {
        for (Index x = 0; x <= taps.width; ++x) cursor.put(packer.weight_at(column, taps.height - 1, x - start, 0));
      }
      return bias_for_unsigned_inputs(packing, column.bias, sum);
    });
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
