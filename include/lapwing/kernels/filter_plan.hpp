#pragma once
// Chooses a filter's method and tile by estimated cost, and sizes its scratch memory. All of it is `constexpr`.

#include <initializer_list>

#include "lapwing/kernels/cortex_m/layout.hpp"
#include "lapwing/kernels/filter.hpp"
#include "lapwing/kernels/target.hpp"

namespace lapwing::detail {

/// A register tile: `pixels` rows of accumulators, each of `width` vectors (or columns, for `dots`).
struct Tile {
  FilterMethod method = FilterMethod::tiles;
  Index pixels = 0;
  Index width = 0;
};

struct TileList {
  Tile tiles[12] = {};
  Index count = 0;

  constexpr void add(Tile tile) { tiles[count++] = tile; }
  constexpr const Tile* begin() const { return tiles; }
  constexpr const Tile* end() const { return tiles + count; }

  constexpr Index pixels_of(FilterMethod method, Index width) const {
    for (const Tile& tile : *this) {
      if (tile.method == method && tile.width == width) return tile.pixels;
    }
    return 0;
  }
};

inline constexpr Index stream_vectors = 4;
inline constexpr Index dot_columns = 4;

/// Whether a panel's last vector costs only half, if its columns leave it half empty.
[[gnu::always_inline]] constexpr bool has_half_vectors(const Target& target) { return target.lanes == 16; }

/// Whether a quantised depthwise filter takes four rows of taps in one product.
[[gnu::always_inline]] constexpr bool stacks_rows(const Target& target) {
  return target.dot == IntegerDot::unsigned_quads;
}

/// Every tile that a target has. The planner picks from this list, the kernels are instantiated from it, and the
/// tests walk it.
constexpr TileList tiles_of(const Target& target, bool quantized) {
  TileList list;
  // A product of int16 pairs needs a register of its own before it is added.
  const Index spare = quantized && target.dot == IntegerDot::pairs ? 2 : 1;
  for (Index vectors = 1; vectors <= (target.registers >= 32 ? 4 : 3); ++vectors) {
    // More than 8 rows would run out of pointer registers.
    list.add({FilterMethod::tiles, smaller<Index>(8, (target.registers - vectors - spare) / vectors), vectors});
  }
  list.add({FilterMethod::stream, 1, stream_vectors});
  for (Index columns = 1; columns <= dot_columns; ++columns) {
    list.add({FilterMethod::dots, columns == 1 ? 8 : 12 / columns, columns});
  }
  if (quantized) {
    list.add({FilterMethod::channels, 8, 1});
    list.add({FilterMethod::channels, target.registers >= 32 ? 8 : 6, 2});
  }
  return list;
}

constexpr FilterLayout plain_layout(const Target& target, const FilterShape& shape) {
  return {.shape = shape,
          .target = target,
          .padded_columns = shape.columns,
          .segment_length = shape.window.taps.width * shape.channels,
          .segment_words = shape.window.taps.width * shape.channels,
          .weight_bytes = shape.quantized ? 1 : 4};
}

/// The layout for a vector method. `width` is its tile's, and `patch` is Winograd's.
constexpr FilterLayout vector_layout(const Target& target, const FilterShape& shape, FilterMethod method,
                                     Index width = 1, Index patch = 1) {
  FilterLayout layout{.shape = shape, .method = method, .target = target, .weight_bytes = 4, .patch = patch};
  layout.panel = method == FilterMethod::dots ? width : width * target.lanes;
  layout.padded_columns = round_up(shape.columns, method == FilterMethod::stream ? layout.panel : target.lanes);
  const bool adjacent_taps = shape.window.dilation.width == 1 || shape.depthwise;
  layout.segments = adjacent_taps ? 1 : shape.window.taps.width;
  layout.segment_length = shape.channels * (adjacent_taps && patch == 1 ? shape.window.taps.width : 1);
  if (shape.quantized && !shape.depthwise) {
    layout.group = target.dot == IntegerDot::pairs ? 2 : 4;
    layout.weight_bytes = method == FilterMethod::stream ? 1 : 4 / layout.group;
  }
  layout.segment_words =
      round_up(ceil_div(layout.segment_length, layout.group), method == FilterMethod::dots ? target.lanes : 1);
  if (method == FilterMethod::channels && stacks_rows(target)) {
    layout.group = 4;
    layout.weight_bytes = 1;
  } else if (method == FilterMethod::dots) {
    // The last panel's table words are read as a whole vector.
    layout.padded_columns += target.lanes;
  } else if (method == FilterMethod::winograd) {
    // A batch should stay near the core, but be large enough to repay one pass over the weights.
    const Index patch_bytes =
        layout.matrices() * (round_up(layout.segment_words, target.lanes) + layout.padded_columns) * 4;
    const Index budget = clamped<Index>(layout.multiplied_bytes(), 32 << 10, 2 << 20);
    layout.batch = round_up(clamped<Index>(budget / patch_bytes, 12, 64),
                            tiles_of(target, shape.quantized).pixels_of(FilterMethod::tiles, width));
  }
  return layout;
}

/// Estimated time for `pixels` output pixels, in issue slots of a vector multiply-add. Only comparisons matter.
/// The operator has `filters` like this one.
constexpr double estimated_cost(const FilterLayout& layout, Extent2d output, Index filters) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  if (layout.target.family != KernelFamily::simd)
    return real(output.area()) * real(layout.shape.columns * layout.shape.depth());
  const Index lanes = layout.target.lanes;
  const bool dots = layout.method == FilterMethod::dots;
  const bool winograd = layout.method == FilterMethod::winograd;
  const Index pixels = ceil_div(output.height, layout.patch) * ceil_div(output.width, layout.patch);
  const Index runs = winograd ? 1 : layout.shape.window.taps.height * layout.segments;
  const Index steps = runs * layout.segment_words / (dots ? lanes : 1);
  const TileList tiles = tiles_of(layout.target, layout.shape.quantized);

  const auto panel_cost = [&](Index width, bool ends_in_half = false) {
    const Index rows = tiles.pixels_of(winograd ? FilterMethod::tiles : layout.method, width);
    // A step is bound by its products, its loads, or the latency of a float addition.
    const Index step = larger(larger(rows * width - (ends_in_half ? rows / 2 : 0), rows + width + 1),
                              Index{layout.shape.quantized ? 0 : 8});
    const Index finish = dots ? rows * (layout.shape.quantized ? 24 : 14) : rows * width * 3;
    return real(ceil_div(pixels, rows)) *
           (real(steps) * (real(step) + 0.1 * real(rows) + 0.4 * real(width)) + real(runs * 4 + finish + 36));
  };
  const Index units = dots ? layout.shape.columns : layout.padded_columns / lanes;
  const Index width = dots ? layout.panel : layout.panel / lanes;
  const bool ends_in_half = has_half_vectors(layout.target) && layout.method == FilterMethod::tiles &&
                            layout.padded_columns - layout.shape.columns >= lanes / 2;
  const Index earlier_panels = (units - 1) / width;
  double cost = real(layout.matrices()) *
                (real(earlier_panels) * panel_cost(width) + panel_cost(units - earlier_panels * width, ends_in_half));
  if (winograd) {
    const Index vectors = ceil_div(layout.segment_words, lanes) + units;
    const bool leaves_cache = layout.batch * vectors * layout.matrices() * lanes * 4 > 384 << 10;
    cost +=
        real(pixels) * real(vectors * layout.matrices()) * ((layout.points() == 4 ? 10 : 12) + (leaves_cache ? 8 : 0));
    cost += real(ceil_div(pixels, layout.batch) * layout.matrices()) * 200;
  }
  // Weights arrive from the last cache at about 8 bytes a slot, and from memory at 2.
  return cost + real(layout.multiplied_bytes()) / (real(layout.multiplied_bytes()) * real(filters) > 12e6 ? 2 : 8);
}

constexpr bool fits_winograd(const Target& target, const FilterShape& shape, Index points) {
  // Two taps save too little to repay transforming many columns.
  const bool has_window = shape.window == SlidingWindow{.taps = {3, 3}} ||
                          (shape.window == SlidingWindow{.taps = {2, 2}} && shape.columns <= 4 * shape.channels);
  if (!shape.quantized) return has_window && shape.channels >= target.lanes;
  // The transforms leave the sum times 4, or times 64, which must fit 32 bits whatever the bytes are.
  const bool sum_fits = std::int64_t{shape.depth()} * 255 * 255 * (points == 4 ? 4 : 64) <= INT32_MAX;
  return has_window && target.dot == IntegerDot::pairs && shape.channels >= 2 * target.lanes && sum_fits;
}

/// Stands for an output whose size is not known when the weights are packed.
inline constexpr Extent2d typical_output{24, 24};

/// For a plan that will run on outputs of any size.
inline constexpr Extent2d unknown_output{0, 0};

/// The quickest layout for outputs of about the given size. It is correct for any size.
constexpr FilterLayout choose_layout(const Target& target, const FilterShape& shape, Extent2d output, Index filters = 1,
                                     bool may_use_patches = true) {
  if (output == unknown_output) output = typical_output;
  if (target.family == KernelFamily::cortex_m && shape.quantized) return cortex_m::layout_of(target, shape);
  if (target.family != KernelFamily::simd) return plain_layout(target, shape);
  if (shape.depthwise)
    return shape.quantized ? vector_layout(target, shape, FilterMethod::channels, 2)
                           : vector_layout(target, shape, FilterMethod::depthwise);
  FilterLayout best = vector_layout(target, shape, FilterMethod::tiles);
  double least = estimated_cost(best, output, filters);
  const auto consider = [&](const FilterLayout& layout) {
    if (const double cost = estimated_cost(layout, output, filters); cost < least) {
      best = layout;
      least = cost;
    }
  };
  for (const Tile& tile : tiles_of(target, shape.quantized)) {
    if (tile.method != FilterMethod::channels) consider(vector_layout(target, shape, tile.method, tile.width));
    if (may_use_patches && tile.method == FilterMethod::tiles) {
      for (const Index points : {4, 6}) {
        if (fits_winograd(target, shape, points))
          consider(
              vector_layout(target, shape, FilterMethod::winograd, tile.width, points + 1 - shape.window.taps.width));
      }
    }
  }
  return best;
}

/// The vector kernels copy a band of input rows into scratch, with its padding and in the form that they multiply.
struct Staging {
  Index width = 0;  ///< Pixels in a staged row.
  Index pixel_bytes = 0;
  Index output_rows = 0;  ///< That one band gives.
  Index bytes = 0;
};

/// Always inlined, so that units built for different instruction sets do not share its code.
[[gnu::always_inline]] constexpr Staging staging_of(const FilterLayout& layout, Extent2d output) {
  const SlidingWindow& window = layout.shape.window;
  Staging staging{.width = larger<Index>(1, (output.width - 1) * window.stride.width + window.span().width),
                  .pixel_bytes = layout.shape.channels * 4 / layout.group};
  // A band should stay in the first cache, but be tall enough to repay its overlap and one pass over the weights.
  const Index budget = clamped<Index>(layout.packed_bytes(), 20 << 10, 160 << 10);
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

/// Quantised depthwise filters stage a block of their input, a word for each channel: some channels of some rows and
/// columns.
struct ChannelBlock {
  Extent2d output = {};
  Index channels = 0;
  Index bytes = 0;
};

/// Each output row has staged rows of its own, so blocks do not overlap downwards.
[[gnu::always_inline]] constexpr ChannelBlock stacked_block(const FilterLayout& layout, Extent2d output) {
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

[[gnu::always_inline]] constexpr ChannelBlock channel_block(const FilterLayout& layout, Extent2d output) {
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

/// Bytes from one of Winograd's matrices of `length` words a patch to the next. The odd cache line keeps them from
/// competing for the same sets.
constexpr Index winograd_stride(const FilterLayout& layout, Index length) {
  return round_up(layout.batch * round_up(length, layout.target.lanes) * 4, 128) + 64;
}

/// Scratch for one call of the filter's kernel, whichever rows it computes.
constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
  const FilterShape& shape = layout.shape;
  switch (layout.method) {
    case FilterMethod::plain: return 0;
    case FilterMethod::patches:
    case FilterMethod::taps: return cortex_m::scratch_parts(layout, placement).bytes;
    case FilterMethod::winograd:
      return layout.matrices() *
             (winograd_stride(layout, layout.segment_words) + winograd_stride(layout, shape.columns));
    case FilterMethod::depthwise: return 0;
    case FilterMethod::channels: return channel_block(layout, placement.output).bytes;
    default: return staging_of(layout, placement.output).bytes;
  }
}

/// The windows that the float depthwise kernel slides along a row. Any other takes one load per tap.
struct Slide {
  Index taps = 0;
  Index stride = 0;
};

/// 3 and 5 taps, each at strides 1 and 2.
[[gnu::always_inline]] constexpr Slide slide_at(Index index) { return {index < 2 ? 3 : 5, index % 2 + 1}; }
inline constexpr Index no_slide = 4;

/// Pixels of fewer channels than lanes need a masked load that is as quick as a plain one.
[[gnu::always_inline]] constexpr bool slides_narrow_pixels(const Target& target) { return target.lanes == 16; }

/// An index for `slide_at`, or `no_slide`.
[[gnu::always_inline]] constexpr Index slide_of(const FilterLayout& layout) {
  const SlidingWindow& window = layout.shape.window;
  const bool is_too_narrow = layout.shape.columns < layout.target.lanes && !slides_narrow_pixels(layout.target);
  if (is_too_narrow || (window.dilation.width > 1 && window.stride.width > 1)) return no_slide;
  Index index = 0;
  while (index < no_slide &&
         (slide_at(index).taps != window.taps.width || slide_at(index).stride != window.stride.width))
    ++index;
  return index;
}

/// Some of a target's tiles and Winograd patches. A typed layer knows which it needs, and compiles no others.
struct KernelSubset {
  std::uint64_t bits = ~std::uint64_t{0};

  static constexpr std::uint64_t flag(FilterMethod method, Index size) {
    return std::uint64_t{1} << (static_cast<int>(method) * 6 + size);
  }

  static constexpr KernelSubset of(const FilterLayout& layout) {
    const bool winograd = layout.method == FilterMethod::winograd;
    const FilterMethod method = winograd ? FilterMethod::tiles : layout.method;
    const Index unit = method == FilterMethod::dots ? 1 : layout.target.lanes;
    if (layout.target.family != KernelFamily::simd) return {};
    if (layout.method == FilterMethod::depthwise) return {flag(layout.method, slide_of(layout))};
    return {(layout.weight_columns() >= layout.panel ? flag(method, layout.panel / unit) : 0) |
            flag(method, layout.weight_columns() % layout.panel / unit) |
            (winograd                 ? flag(layout.method, layout.patch)
             : layout.shape.depthwise ? 0
                                      : flag(FilterMethod::plain, 0))};
  }

  static_assert(static_cast<int>(FilterMethod::channels) < 10, "six bits for each method");

  /// `size` is a tile's width, a patch's, or the index of a slide. `plain`, with 0, stands for the staging of a
  /// dense filter's input.
  constexpr bool has(FilterMethod method, Index size) const { return (bits & flag(method, size)) != 0; }
  constexpr bool has_any(FilterMethod method) const { return (bits & (flag(method, 6) - flag(method, 0))) != 0; }
};

/// The kernel's name in a profile.
constexpr const char* name_of(const FilterLayout& layout) {
  constexpr const char* names[] = {"plain", "patches",  "taps",      "tiles",   "stream",
                                   "dots",  "winograd", "depthwise", "channels"};
  return names[static_cast<int>(layout.method)];
}

}  // namespace lapwing::detail
