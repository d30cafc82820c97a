#pragma once
// How quantised filters are packed for Cortex-M cores, and the scratch that they need. Any host can work these out.
//
// Both kernels multiply levels as they are, so packing folds the input's zero point into the bias, and taps outside
// the input read that zero point. Weights stay bytes, since flash is scarce; the few depthwise ones are 16 bits wide.

#include <cstdint>

#include "lapwing/kernels/product/kernel.hpp"
#include "lapwing/kernels/product/packer.hpp"

namespace lapwing::detail::cortex_m::inline LAPWING_ISA {

inline constexpr Target dsp_target{.family = 2, .registers = 14, .lanes = 1};
inline constexpr Target helium_target{.family = 2, .registers = 8, .lanes = 4};

/// The pixels that share one pass over the weights.
inline constexpr Index tile_pixels = 4;
/// The columns whose sums are kept at a time. The assembly knows a row of them as 128 bytes.
inline constexpr Index chunk_columns = 32;

/// The parts of the kernels that a program can reach. An exported model knows, and leaves the others out of its flash.
struct Needs {
  bool depthwise = true;
  bool spare_channels = true;  ///< Of a depthwise filter, past its last whole panel.
  bool any_scaling = true;     ///< Other than a fixed-point scale below one half.
  bool weight_zero_points = true;
};

constexpr bool is_dsp(const Target& target) { return target.lanes == dsp_target.lanes; }

constexpr const char* isa_of(const Target& target) { return is_dsp(target) ? "dsp" : "helium"; }

/// Where the weight at `depth` of a column is.
constexpr Index weight_index(const FilterLayout& layout, Index column, Index depth) {
  const Index word = column / layout.panel * layout.segment_words + depth / layout.group;
  return (word * layout.panel + column % layout.panel) * layout.group + depth % layout.group;
}

/// Where a column's word of a table is, from the first table on. DSP cores load a column's three words at once.
constexpr Index word_index(const FilterLayout& layout, Index table, Index column) {
  return is_dsp(layout.target) ? column * 3 + table : table * layout.padded_columns + column;
}

/// A scale in the form that the target multiplies by. The DSP form has the mantissa doubled, for an instruction that
/// keeps the high word of a product, and the exponent negated.
constexpr FixedMultiplier stored_form(const Target& target, FixedMultiplier scale) {
  if (!is_dsp(target)) return scale;
  if (scale.mantissa == 0) scale = {1 << 30, -32};
  return {scale.mantissa << 1, -scale.exponent};
}

constexpr FixedMultiplier plain_form(const Target& target, FixedMultiplier stored) {
  if (!is_dsp(target)) return stored;
  return {static_cast<std::int32_t>(static_cast<std::uint32_t>(stored.mantissa) >> 1), -stored.exponent};
}

/// Whether each output pixel's patch is one input pixel, which can then be read where it lies.
constexpr bool reads_in_place(const FilterLayout& layout, const Placement& placement) {
  const SlidingWindow& window = layout.shape.window;
  return window.taps.area() == 1 && layout.segment_words == layout.segment_length && placement.top <= 0 &&
         placement.left <= 0 &&
         (placement.output.height - 1) * window.stride.height - placement.top < placement.input.height &&
         (placement.output.width - 1) * window.stride.width - placement.left < placement.input.width;
}

/// Scratch starts with the sums. These are offsets in it.
struct ScratchParts {
  Index staged = 0;  ///< Dense: a tile of patches, widened to 16 bits. Depthwise: the 32-bit address of each tap.
  Index copies = 0;  ///< Dense: gathered patches. Depthwise: a pixel of zero points.
  Index bytes = 0;
};

constexpr ScratchParts scratch_parts(const FilterLayout& layout, const Placement& placement) {
  const bool has_tiles = !layout.shape.depthwise && placement.output.area() >= tile_pixels;
  const Index depth = layout.segment_words * layout.group;
  const Index sums =
      ((has_tiles ? tile_pixels - 1 : 0) * chunk_columns + smaller(layout.shape.columns, chunk_columns)) * 4;
  if (layout.shape.depthwise) return {sums, sums + 4 * depth, sums + 4 * depth + layout.padded_columns};
  const bool widens = has_tiles && is_dsp(layout.target);
  const Index copies = sums + (widens ? tile_pixels * depth * 2 : 0);
  const Index patches = reads_in_place(layout, placement) ? 0 : has_tiles && !widens ? tile_pixels : 1;
  return {sums, copies, copies + patches * depth};
}

/// Weights as [column][depth], padded with zeros to whole steps of the inner loop.
struct DenseFormat {
  static constexpr std::uint8_t kind = 1;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    const Index depth = layout.shape.depth();
    const Index step = is_dsp(layout.target) ? 8 : 16;
    layout.padded_columns = layout.weight_columns = round_up(layout.shape.columns, layout.panel);
    layout.segment_length = depth;
    layout.segment_words = layout.shape.depthwise ? ceil_div(depth, layout.group) : round_up(depth, step);
    layout.column_bytes = layout.segment_words * layout.group * layout.weight_bytes;
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return scratch_parts(layout, placement).bytes;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& /*placement*/) {
    if (!shape.quantized()) return 0;
    // The sums, a tile of patches as bytes and widened, and a pixel of zero points.
    return tile_pixels * (4 * chunk_columns + 3 * round_up(shape.depth(), 16)) + round_up(shape.columns, 8);
  }

  template <Quantized T>
  static void pack(const Packing<T>& packing) {
    const FilterLayout& layout = packing.layout;
    FilterPacker<T> packer{
        packing, {.keeps_levels = true, .words_by_column = is_dsp(layout.target), .stored_form = stored_form}};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      std::int64_t sum = 0;
      for (Index depth = 0; depth < layout.shape.depth(); ++depth) {
        const std::int32_t weight = packer.weight_at(column, depth);
        packer.put_weight(weight_index(layout, index, depth), weight);
        sum += weight - packer.zero();
      }
      return static_cast<std::int32_t>(column.bias - sum * packing.header.input_zero_point);
    });
  }
};

/// Weights as [panel][group of taps][column][tap], where the DSP instructions take two taps at once.
struct DepthwiseFormat : DenseFormat {
  static constexpr std::uint8_t kind = 2;
};

}  // namespace lapwing::detail::cortex_m::inline LAPWING_ISA
