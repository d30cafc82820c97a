#pragma once
// How filters are packed for microcontrollers, and the scratch that they need. Any host can work these out.
//
// The kernels multiply levels as they are, so packing folds the input's zero point into the bias, and taps outside
// the input read that zero point. Flash is scarce, so dense weights keep their width and no column is padded.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "lapwing/kernels/product/int16_format.hpp"
#include "lapwing/kernels/product/kernel.hpp"
#include "lapwing/kernels/product/packer.hpp"

namespace lapwing::detail::mcu::inline LAPWING_ISA {

inline constexpr Target generic_target{.family = 2, .registers = 16, .lanes = 1};
inline constexpr Target dsp_target{.family = 2, .registers = 14, .lanes = 1};
inline constexpr Target helium_target{.family = 2, .registers = 8, .lanes = 4};

/// The parts of the kernels that a program can reach. An exported model knows, and leaves the others out of its flash.
struct Needs {
  bool depthwise = true;
  bool spare_channels = true;  ///< Of a depthwise filter, past its last whole panel.
  bool any_scaling = true;     ///< Of bytes: other than a fixed-point scale below one half.
  bool weight_zero_points = true;
  bool tiles = true;    ///< Without them, pixels are computed one at a time.
  bool windows = true;  ///< Of a dense filter whose input is not a list of vectors that can be read where they lie.
  bool batches = true;  ///< Of a convolution with several images or groups.

  static constexpr Needs none() { return {false, false, false, false, false, false, false}; }

  friend constexpr Needs operator|(const Needs& a, const Needs& b) {
    return {a.depthwise || b.depthwise,
            a.spare_channels || b.spare_channels,
            a.any_scaling || b.any_scaling,
            a.weight_zero_points || b.weight_zero_points,
            a.tiles || b.tiles,
            a.windows || b.windows,
            a.batches || b.batches};
  }
};

inline constexpr Index most_tile_pixels = 4;

/// How a target goes through a product of some types.
struct Tiling {
  Index pixels = most_tile_pixels;  ///< That share one pass over the weights.
  Index chunk = 32;                 ///< From one pixel's sums to the next one's. The assembly knows it too.
  Index panel = 4;                  ///< The columns of a dense filter whose weights are interleaved.
  Index depthwise_panel = 4;
  Index depthwise_group = 1;  ///< The taps that one instruction takes.
  Index depth_step = 1;       ///< Each column is padded with zeros to a multiple of it.
  /// Of each element, where a tile's patches are interleaved so that one address serves them all; or 0.
  Index staged_bytes = 0;
  Index element_bytes = 1;
};

constexpr Tiling tiling_of(const Target& target, ProductTypes types) {
  const Index bytes = element_bytes(types.input);
  if (target == helium_target)
    return {.pixels = 3, .chunk = 64, .panel = bytes == 4 ? 8 : 1, .depthwise_panel = 8, .element_bytes = bytes};
  if (types == float_product) return {.element_bytes = bytes};
  if (target == generic_target) return {.depth_step = 4, .staged_bytes = bytes, .element_bytes = bytes};
  return {.pixels = 3, .panel = 2, .depthwise_group = 2, .depth_step = 8, .staged_bytes = 2, .element_bytes = bytes};
}

/// Whether the DSP extension's order applies to a panel of byte weights. Of each four depths, the even ones then come
/// first, as its instructions widen them, and the first column is stored 128 higher. mcu/dsp.hpp says why.
constexpr bool is_dsp_pair(const Target& target, ProductTypes types, Index width) {
  return target == dsp_target && types == byte_product && width == 2;
}

constexpr Index dsp_order(Index depth) { return (depth & ~Index{3}) + (depth & 1) * 2 + (depth >> 1 & 1); }

/// Where a depthwise filter has the weight of a tap of a panel's `lane`, from the panel's first weight on. Taps that
/// fill no group come first, by themselves.
constexpr Index tap_index(const Tiling& tiling, Index taps, Index lane, Index tap) {
  const Index group = tiling.depthwise_group;
  if (tap < taps % group) return tap * tiling.depthwise_panel + lane;
  const Index member = (tap - taps % group) % group;
  return (tap - member) * tiling.depthwise_panel + lane * group + member;
}

/// Where a column's bias, mantissa or exponent is, from the first table on. Helium loads those of four columns at once,
/// and the others a column's three.
constexpr Index word_index(const Target& target, Index table_length, Index table, Index column) {
  return target == helium_target ? table * table_length + column : column * 3 + table;
}

/// A scale in the form that the target multiplies by. But for Helium, the mantissa is doubled, so that the high word of
/// a product is the result, and the exponent is negated.
constexpr FixedMultiplier stored_form(const Target& target, FixedMultiplier scale) {
  if (target == helium_target) return scale;
  if (scale.mantissa == 0) scale = {1 << 30, -32};
  return {scale.mantissa << 1, -scale.exponent};
}

constexpr FixedMultiplier plain_form(const Target& target, FixedMultiplier stored) {
  if (target == helium_target) return stored;
  return {static_cast<std::int32_t>(static_cast<std::uint32_t>(stored.mantissa) >> 1), -stored.exponent};
}

/// Whether each output pixel's patch is one input pixel, which can then be read where it lies.
constexpr bool reads_in_place(const FilterLayout& layout, const Placement& placement) {
  const SlidingWindow& window = layout.shape.window;
  return layout.segment_words == layout.shape.channels && placement.top <= 0 && placement.left <= 0 &&
         (placement.output.height - 1) * window.stride.height - placement.top < placement.input.height &&
         (placement.output.width - 1) * window.stride.width - placement.left < placement.input.width;
}

/// Vectors come as an image of one pixel a row.
constexpr bool takes_vectors(const FilterLayout& layout, const Placement& placement) {
  return placement.output.width == 1 && placement.left == 0 && reads_in_place(layout, placement);
}

/// Scratch starts with a row of sums for each pixel of a tile. These are offsets in it.
struct ScratchParts {
  Index staged = 0;  ///< Dense: a tile's interleaved patches. Depthwise: lists of the 32-bit address of each tap.
  Index copies = 0;  ///< Dense: gathered patches. Depthwise: a pixel of zero points.
  Index bytes = 0;
};

/// Whether one buffer serves all of a tile's patches, since each is staged before the next is gathered. The DSP
/// loop for a last, single column reads them as they were.
constexpr bool shares_patches(const Tiling& tiling, const FilterLayout& layout) {
  return tiling.staged_bytes > 0 && (tiling.panel != 2 || layout.shape.columns % 2 == 0);
}

/// The columns whose sums are kept at a time. A long vector is the peak of a model that has little else in
/// memory, and so takes fewer.
constexpr Index chunk_for(const Tiling& tiling, const FilterLayout& layout, const Placement& placement) {
  return placement.output.area() == 1 && !layout.shape.depthwise && layout.shape.columns > 128 ? tiling.chunk / 2
                                                                                               : tiling.chunk;
}

[[gnu::always_inline]] constexpr ScratchParts scratch_parts(const Tiling& tiling, const FilterLayout& layout,
                                                            const Placement& placement) {
  const Index pixels = smaller(placement.output.area(), tiling.pixels);
  const Index last_row = smaller((layout.shape.columns + 7) & -8, chunk_for(tiling, layout, placement));
  const Index sums = ((pixels - 1) * tiling.chunk + last_row) * 4;
  if (layout.shape.depthwise) {
    const Index copies = sums + (pixels + 1) * layout.segment_words * 4;
    return {sums, copies, copies + layout.padded_columns * tiling.element_bytes};
  }
  const bool has_tiles = pixels == tiling.pixels;
  const Index copies = sums + (has_tiles ? pixels * layout.segment_words * tiling.staged_bytes : 0);
  const Index patches = has_tiles && !shares_patches(tiling, layout) ? pixels : 1;
  const Index gathered = reads_in_place(layout, placement) ? 0 : patches * layout.segment_words * tiling.element_bytes;
  return {sums, copies, copies + ((gathered + 3) & -4)};
}

/// Weights as [panel][depth][column]. The last panel may be narrower.
struct DenseFormat {
  static constexpr std::uint8_t kind = 1;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    const FilterShape& shape = layout.shape;
    const Index depth = shape.depth();
    if (shape.types == int16_product) layout.alignment = bytes_of<std::int64_t>;
    layout.padded_columns = shape.depthwise ? round_up(shape.columns, layout.panel) : shape.columns;
    layout.weight_columns = layout.padded_columns;
    layout.segment_length = depth;
    layout.segment_words = shape.depthwise ? depth : round_up(depth, tiling_of(layout.target, shape.types).depth_step);
    layout.column_bytes = layout.segment_words * layout.weight_bytes;
    // Vectors read a narrow last panel as if it were whole, and so go past its end.
    if (layout.target.lanes > 1 && layout.weight_columns % layout.panel != 0)
      layout.column_bytes += ceil_div(layout.panel, shape.columns) * layout.weight_bytes;
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return scratch_parts(tiling_of(layout.target, layout.shape.types), layout, placement).bytes;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& /*placement*/) {
    // The sums; for each depth, a tile's floats or its lists of taps; and a pixel of zero points.
    return 3 * 64 * 4 + (most_tile_pixels + 1) * 4 * round_up(shape.depth(), 8) +
           (shape.depthwise ? 4 * round_up(shape.columns, 8) : 0);
  }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    const FilterLayout& layout = packing.layout;
    const bool is_helium = layout.target == helium_target;
    FilterPacker<T> packer{
        packing,
        {.keeps_levels = is_helium, .words_by_column = Quantized<T> && !is_helium, .stored_form = stored_form}};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      const auto weight_at = [&](Index depth) { return packer.weight_at(column, depth); };
      put_column<T>(layout, packer.weights(), index, weight_at);
      if constexpr (Quantized<T>) {
        std::int64_t sum = 0;
        for (Index depth = 0; depth < layout.shape.depth(); ++depth) sum += weight_at(depth) - packer.zero();
        return static_cast<std::int32_t>(column.bias - sum * packing.header.input_zero_point);
      } else {
        return column.bias;
      }
    });
  }

  /// Where no input can take a sum past 32 bits, and all scales are short, the header has `shifts_right`, and the
  /// tables are as for bytes. Otherwise they are those of `Int16Format`.
  static void pack(const Packing<qi16>& packing) {
    const FilterLayout& layout = packing.layout;
    FilterHeader header = packing.header;
    // Depthwise weights have the room to be stored less their zero point.
    const std::int32_t taken_off = layout.shape.depthwise ? header.weight_zero_point : 0;
    header.weight_zero_point -= taken_off;
    header.shifts_right = header.scaling != Scaling::float64;
    std::memset(packing.packed, 0, to_size(layout.packed_bytes()));
    std::int64_t* biases = as<std::int64_t>(packing.packed + layout.table_offset(0));
    for (Index index = 0; index < layout.shape.columns; ++index) {
      const FilterColumn<qi16> column = packing.column_at(index);
      put_column<qi16>(layout, packing.packed + layout.weights_offset(), index,
                       [&](Index depth) { return level_at(packing, column, depth) - taken_off; });
      const Int16Sums sums = sums_of(packing, column);
      const FixedMultiplier scale = FixedMultiplier::from(column.scale);
      header.shifts_right = header.shifts_right && (sums.fit || header.scaling == Scaling::fixed_point) &&
                            (scale.mantissa == 0 || scale.exponent < 0);
      biases[index] = sums.bias;
      Int16Format::put_scale(packing, index, column.scale);
    }
    std::memcpy(packing.packed, &header, sizeof header);
    for (Index index = 0; header.shifts_right && index < layout.shape.columns; ++index) put_short_words(packing, index);
  }

 private:
  template <Multiplicand T, std::invocable<Index> WeightAt>
  static void put_column(const FilterLayout& layout, std::byte* weights, Index column, const WeightAt& weight_at) {
    using Dense = std::conditional_t<AnyQuantized<T>, std::int8_t, float>;
    using Depthwise = std::conditional_t<AnyQuantized<T>, std::int16_t, float>;
    const Index lane = column % layout.panel;
    if (layout.shape.depthwise) {
      const Tiling tiling = tiling_of(layout.target, layout.shape.types);
      Depthwise* panel = as<Depthwise>(weights) + (column - lane) * layout.segment_words;
      for (Index tap = 0; tap < layout.segment_words; ++tap)
        panel[tap_index(tiling, layout.segment_words, lane, tap)] = static_cast<Depthwise>(weight_at(tap));
      return;
    }
    const Index width = smaller(layout.panel, layout.shape.columns - (column - lane));
    const bool is_pair = is_dsp_pair(layout.target, layout.shape.types, width);
    Dense* first = as<Dense>(weights) + (column - lane) * layout.segment_words + lane;
    for (Index depth = 0; depth < layout.segment_words; ++depth) {
      auto weight = depth < layout.segment_length ? weight_at(depth) : 0;
      if (is_pair && lane == 0) weight += 128;
      first[(is_pair ? dsp_order(depth) : depth) * width] = static_cast<Dense>(weight);
    }
  }

  static std::int32_t level_at(const Packing<qi16>& packing, const FilterColumn<qi16>& column, Index depth) {
    const FilterShape& shape = packing.layout.shape;
    const Index y = depth / shape.channels / shape.window.taps.width;
    const Index x = depth / shape.channels % shape.window.taps.width;
    if (!column.has_tap(y, x)) return packing.header.weight_zero_point;
    return level_of(column.tap_at(y, x)[depth % shape.channels * column.channel_stride]);
  }

  struct Int16Sums {
    std::int64_t bias;  ///< Less the share of the input's zero point.
    bool fit;           ///< In 32 bits, whatever the input is.
  };

  static Int16Sums sums_of(const Packing<qi16>& packing, const FilterColumn<qi16>& column) {
    constexpr std::int64_t limit = std::int64_t{1} << 47;
    std::int64_t bias = clamped(column.bias, -limit, limit);
    std::int64_t reach = 0;
    for (Index depth = 0; depth < packing.layout.segment_length; ++depth) {
      const std::int64_t weight = level_at(packing, column, depth) - packing.header.weight_zero_point;
      bias -= weight * packing.header.input_zero_point;
      reach += larger(weight, -weight) * 32768;
    }
    return {bias, larger(bias, -bias) + reach <= INT32_MAX};
  }

  static void put_short_words(const Packing<qi16>& packing, Index index) {
    const FilterLayout& layout = packing.layout;
    const FilterColumn<qi16> column = packing.column_at(index);
    FixedMultiplier scale = FixedMultiplier::from(column.scale);
    if (packing.header.scaling == Scaling::short_multiplier)
      scale.mantissa = ShortMultiplier::from(scale).mantissa << 16;
    if (scale.mantissa == 0) scale.exponent = -1;
    scale = stored_form(layout.target, scale);
    const std::int32_t words[] = {static_cast<std::int32_t>(sums_of(packing, column).bias), scale.mantissa,
                                  scale.exponent};
    for (Index table = 0; table < 3; ++table) {
      const Index place = word_index(layout.target, layout.padded_columns, table, index);
      std::memcpy(packing.packed + layout.table_offset(0) + 4 * place, &words[table], 4);
    }
  }
};

/// Weights as [panel][group of taps][channel][tap]. Levels are few, and 16 bits wide.
struct DepthwiseFormat : DenseFormat {
  static constexpr std::uint8_t kind = 2;
};

}  // namespace lapwing::detail::mcu::inline LAPWING_ISA
