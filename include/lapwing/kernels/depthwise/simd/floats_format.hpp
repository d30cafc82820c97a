#pragma once
// Float depthwise weights, as [vector of channels][tap][lane].

#include <cstdint>

#include "lapwing/kernels/product/simd/panel_format.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

struct FloatDepthwiseFormat {
  static constexpr std::uint8_t kind = 7;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    layout.segment_length = layout.shape.window.taps.width;
    lay_out_panels(layout, layout.tap_rows());
  }

  static constexpr Index scratch_bytes(const FilterLayout& /*layout*/, const Placement& /*placement*/) { return 0; }

  static constexpr Index most_scratch_bytes(const FilterShape& /*shape*/, const Placement& /*placement*/) { return 0; }

  static void pack(const Packing<float>& packing) {
    const FilterLayout& layout = packing.layout;
    const Extent2d taps = layout.shape.window.taps;
    const Index lanes = layout.target.lanes;
    // The last vector steps back to end on the last channel, so some columns are packed twice.
    const Index last_vector = layout.padded_columns - lanes;
    const Index last_start = larger<Index>(0, layout.shape.columns - lanes);
    FilterPacker<float> packer{packing};
    packer.pack([&](Index index, const FilterColumn<float>& column) {
      const auto put_taps = [&](Index first) {
        for (Index tap = 0; tap < taps.area(); ++tap)
          packer.put_weight(first + tap * lanes, packer.weight_at(column, tap / taps.width, tap % taps.width, 0));
      };
      if (index < last_vector) put_taps(index / lanes * lanes * taps.area() + index % lanes);
      if (index >= last_start) put_taps(last_vector * taps.area() + index - last_start);
      return column.bias;
    });
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
