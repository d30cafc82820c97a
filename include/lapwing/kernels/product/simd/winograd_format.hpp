#pragma once
// Winograd's weights: one matrix of panels for each point of the transformed patch.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/product/simd/panel_format.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Bytes from one of Winograd's matrices of `length` words a patch to the next. The odd cache line keeps them from
/// competing for the same sets.
constexpr Index winograd_stride(const FilterLayout& layout, Index length) {
  return round_up(layout.batch * round_up(length, layout.target.lanes) * 4, 128) + 64;
}

struct WinogradFormat {
  static constexpr std::uint8_t kind = 6;
  static constexpr Index fewest_patches = 12;
  static constexpr Index most_patches = 64;
  static constexpr Index largest_batch_bytes = 2 << 20;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& kernel) {
    layout.segment_length = layout.shape.channels;
    lay_out_panels(layout, 1);
    // A batch should stay near the core, but be large enough to repay one pass over the weights.
    const Index patch_bytes =
        layout.matrices() * (round_up(layout.segment_words, layout.target.lanes) + layout.padded_columns) * 4;
    // Bytes come in few channels too, whose products are so short that starting them would be half of the time.
    const Index least = layout.shape.quantized() ? 96 << 10 : 32 << 10;
    const Index budget = clamped<Index>(layout.multiplied_bytes(), least, largest_batch_bytes);
    layout.batch = round_up(clamped<Index>(budget / patch_bytes, fewest_patches, most_patches), kernel.rows);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& /*placement*/) {
    return layout.matrices() *
           (winograd_stride(layout, layout.segment_words) + winograd_stride(layout, layout.shape.columns));
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& /*placement*/) {
    if (shape.depthwise ||
        (shape.window != SlidingWindow{.taps = {3, 3}} && shape.window != SlidingWindow{.taps = {2, 2}}))
      return 0;
    // Six points a side, vectors of 16 lanes, and a batch that is rounded up to a tile of 8 rows.
    const Index patch_bytes = 36 * (round_up(shape.channels, 16) + round_up(shape.columns, 16)) * 4;
    const Index batch_bytes = clamped(largest_batch_bytes, fewest_patches * patch_bytes, most_patches * patch_bytes);
    return batch_bytes + 7 * patch_bytes + 36 * 2 * (128 + 64);
  }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    if constexpr (std::same_as<T, float>) {
      PanelPacker::pack(packing);
    } else {
      FilterPacker<T> packer{packing};
      packer.pack([&](Index index, const FilterColumn<T>& column) {
        put_transformed(packer, packing.layout, index, column);
        return column.bias;
      });
    }
  }

 private:
  /// G g G^T, for quantised weights.
  template <Quantized T>
  static void put_transformed(FilterPacker<T>& packer, const FilterLayout& layout, Index index,
                              const FilterColumn<T>& column) {
    const WinogradWeights winograd{layout};
    const auto& [transform, matrix] = winograd;
    // Stating the bounds keeps g++ from warning of reads past the table.
    const Index points = smaller<Index>(6, layout.points());
    const Index taps = smaller<Index>(3, layout.shape.window.taps.width);
    PanelCursor<T> cursor{packer, layout, index};
    for (Index channel = 0; channel < layout.shape.channels; ++channel, cursor.skip()) {
      double weights[3][3] = {};
      for (Index y = 0; y < taps; ++y) {
        for (Index x = 0; x < taps; ++x) weights[y][x] = static_cast<double>(packer.weight_at(column, y, x, channel));
      }
      for (Index i = 0; i < points; ++i) {
        double row[3] = {};
        for (Index x = 0; x < 3; ++x)
          row[x] = transform[i][0] * weights[0][x] + transform[i][1] * weights[1][x] + transform[i][2] * weights[2][x];
        for (Index j = 0; j < points; ++j) {
          const double weight = transform[j][0] * row[0] + transform[j][1] * row[1] + transform[j][2] * row[2];
          packer.put_weight((i * points + j) * matrix + cursor.place(), static_cast<std::int32_t>(weight));
        }
      }
    }
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
