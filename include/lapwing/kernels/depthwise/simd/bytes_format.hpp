#pragma once
// Quantised depthwise weights, in panels of channels. A word is a float, or one tap of four rows.

#include <cstdint>
#include <initializer_list>

#include "lapwing/kernels/product/simd/panel_format.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Whether a quantised depthwise filter takes four rows of taps in one product.
constexpr bool stacks_rows(const Target& target) { return target.dot == IntegerDot::unsigned_quads; }

/// Quantised depthwise filters stage a block of their input, a word for each channel: some channels of some rows and
/// columns.
struct ChannelBlock {
  Extent2d output = {};
  Index channels = 0;
  Index bytes = 0;
};

/// Each output row has staged rows of its own, so blocks do not overlap downwards.
constexpr ChannelBlock stacked_block(const FilterLayout& layout, Extent2d output) {
  constexpr Index budget = 20 << 10;
  const SlidingWindow& window = layout.shape.window;
  const Index piece = 4 * layout.target.lanes;
  const auto channel_bytes = [&](Index width) {
    return 4 * layout.tap_rows() * ((width - 1) * window.stride.width + window.span().width);
  };
  // Whole pixels are staged as one run, so channels are split only in small images, whose tiles need several rows.
  ChannelBlock block{.channels = layout.shape.columns};
  if (block.channels > 3 * piece) {
    const Index rows = smaller(output.height, ceil_div(48, output.width));
    block.channels = clamped(budget / channel_bytes(output.width) / rows / piece * piece, piece, block.channels);
  }
  const Index fitting = (budget / block.channels / channel_bytes(1) * window.span().width) / window.stride.width;
  block.output.width =
      smaller(output.width, round_up(ceil_div(output.width, ceil_div(output.width, larger<Index>(16, fitting))), 8));
  const Index row_bytes = block.channels * channel_bytes(block.output.width);
  block.output.height = clamped<Index>(budget / row_bytes, 1, output.height);
  // The last piece is written whole.
  block.bytes = round_up(row_bytes * block.output.height + 4 * piece, buffer_alignment);
  return block;
}

constexpr ChannelBlock channel_block(const FilterLayout& layout, Extent2d output) {
  if (stacks_rows(layout.target)) return stacked_block(layout, output);
  constexpr Index budget = 24 << 10;
  const SlidingWindow& window = layout.shape.window;
  const Extent2d span = window.span();
  const auto width_under = [&](Index width) { return (width - 1) * window.stride.width + span.width; };
  const auto height_under = [&](Index height) { return (height - 1) * window.stride.height + span.height; };
  // Small images go whole, and larger ones in pieces that stay in the first cache and are large for their overlap.
  const Index fitting =
      budget / 4 / width_under(output.width) / height_under(output.height) / layout.panel * layout.panel;
  ChannelBlock block{.channels = smaller(layout.padded_columns, larger(fitting, 2 * layout.panel))};
  block.output.width =
      ceil_div(output.width, ceil_div(output.width, larger<Index>(24 / window.stride.width, 3 * span.width)));
  const Index row_bytes = 4 * block.channels * width_under(block.output.width);
  block.output.height =
      clamped<Index>((budget / row_bytes - span.height) / window.stride.height + 1,
                     smaller(output.height, 2 * span.height / window.stride.height + 1), output.height);
  block.bytes = round_up(row_bytes * height_under(block.output.height), buffer_alignment);
  return block;
}

struct ByteDepthwiseFormat {
  static constexpr std::uint8_t kind = 8;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    layout.segment_length = layout.shape.window.taps.width;
    lay_out_panels(layout, layout.tap_rows());
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return channel_block(layout, placement.output).bytes;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    Index most = 0;
    if (!shape.depthwise || !shape.quantized()) return most;
    for (const Index lanes : {4, 8, 16}) {
      for (const IntegerDot dot : {IntegerDot::pairs, IntegerDot::unsigned_quads}) {
        const Target target{.dot = dot, .lanes = lanes};
        FilterLayout layout{{.panel = 2 * lanes, .group = stacks_rows(target) ? 4 : 1}, shape, target};
        layout.padded_columns = round_up(shape.columns, lanes);
        most = larger(most, scratch_bytes(layout, placement));
      }
    }
    return most;
  }

  template <Quantized T>
  static void pack(const Packing<T>& packing) {
    const FilterLayout& layout = packing.layout;
    const Index width = layout.shape.window.taps.width;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      PanelCursor<T> cursor{packer, layout, index};
      for (Index word = 0; word < layout.tap_rows() * width; ++word) {
        for (Index row = 0; row < layout.group; ++row)
          cursor.put(packer.weight_at(column, word / width * layout.group + row, word % width, 0));
      }
      return cursor.corrected(packing, column.bias);
    });
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
