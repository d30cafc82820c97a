#pragma once
// Weights as [column][tap][channel], or as [tap][column] if depthwise: what plain loops, and Eigen, read.

#include <cstdint>

#include "lapwing/kernels/product/kernel.hpp"
#include "lapwing/kernels/product/packer.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

struct PlainFormat {
  static constexpr std::uint8_t kind = 0;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    const FilterShape& shape = layout.shape;
    layout.padded_columns = layout.weight_columns = shape.columns;
    layout.segment_length = layout.segment_words = shape.window.taps.width * shape.channels;
    layout.column_bytes = shape.depth() * layout.weight_bytes;
  }

  static constexpr Index scratch_bytes(const FilterLayout& /*layout*/, const Placement& /*placement*/) { return 0; }

  static constexpr Index most_scratch_bytes(const FilterShape& /*shape*/, const Placement& /*placement*/) { return 0; }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    const FilterShape& shape = packing.layout.shape;
    const Extent2d taps = shape.window.taps;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      const Index step = shape.depthwise ? shape.columns : 1;
      Index at = shape.depthwise ? index : index * shape.depth();
      for (Index tap = 0; tap < taps.area(); ++tap) {
        for (Index channel = 0; channel < shape.channels; ++channel, at += step)
          packer.put_weight(at, packer.weight_at(column, tap / taps.width, tap % taps.width, channel));
      }
      return column.bias;
    });
  }
};

constexpr PackFormat plain_format(ProductTypes types) {
  return {.kind = PlainFormat::kind, .weight_bytes = types.weights == ElementType::float32 ? 4 : 1};
}

}  // namespace lapwing::detail::inline LAPWING_ISA
