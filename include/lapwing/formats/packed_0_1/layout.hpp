#pragma once
// The layout that release 0.1 chose for a filter. Its bytes do not say, so the choice is made again here, by that
// release's rules and estimates. They are a record of a file format: do not let them follow kernels/product/.

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "lapwing/core/image.hpp"
#include "lapwing/core/rounding.hpp"

namespace lapwing::detail::packed_0_1 {

enum class Family : std::uint8_t { scalar, vector, cortex_m };
enum class Dot : std::uint8_t { pairs, unsigned_quads, signed_quads };

struct Core {
  std::string_view isa;
  Family family = Family::scalar;
  Index lanes = 1;
  Index registers = 0;
  Dot dot = Dot::pairs;

  bool is_dsp() const { return family == Family::cortex_m && lanes == 1; }
};

inline constexpr Core cores[] = {{"generic"},
                                 {"sse2", Family::vector, 4, 16},
                                 {"sse4.1", Family::vector, 4, 16},
                                 {"avx2", Family::vector, 8, 16},
                                 {"avx512", Family::vector, 16, 32},
                                 {"avx512vnni", Family::vector, 16, 32, Dot::unsigned_quads},
                                 {"neon", Family::vector, 4, 32},
                                 {"neon-dot", Family::vector, 4, 32, Dot::signed_quads},
                                 {"dsp", Family::cortex_m, 1},
                                 {"helium", Family::cortex_m, 4}};

struct Filter {
  Extent2d taps = {};
  Extent2d stride = {};
  Extent2d dilation = {};
  Index channels = 1;
  Index columns = 1;
  bool depthwise = false;
  bool quantized = false;

  Index depth() const { return taps.area() * channels; }
};

enum class Method : std::uint8_t { plain, cortex_m, tiles, stream, dots, winograd, depthwise, channels };

/// A header of 32 bytes, then tables of a word for each column, then the weights in panels of columns.
struct Layout {
  Core core;
  Filter filter;
  Method method = Method::plain;
  Index panel = 1;
  Index padded_columns = filter.columns;
  Index segments = 1;  ///< In a row of taps.
  Index group = 1;     ///< Weights in a word.
  Index segment_words = filter.taps.width * filter.channels;
  Index weight_bytes = filter.quantized ? 1 : 4;
  Index patch = 1;

  Index alignment() const { return core.family == Family::vector ? 64 : 4; }
  Index tables_offset() const { return round_up(32, alignment()); }
  Index weights_offset() const {
    return round_up(tables_offset() + (filter.quantized ? 12 : 4) * padded_columns, alignment());
  }
  Index points() const { return patch + filter.taps.width - 1; }
  Index matrices() const { return method == Method::winograd ? points() * points() : 1; }
  Index stored_columns() const { return method == Method::dots ? filter.columns : padded_columns; }

  /// The weights of one column in one matrix, with their padding.
  Index column_length() const {
    if (method == Method::winograd || method == Method::cortex_m) return segment_words * group;
    return ceil_div(filter.taps.height, filter.depthwise ? group : 1) * segments * segment_words * group;
  }

  Index bytes() const {
    return round_up(weights_offset() + matrices() * stored_columns() * column_length() * weight_bytes, alignment());
  }
};

inline Layout cortex_m_layout(const Core& core, const Filter& filter) {
  Layout layout{core, filter, Method::cortex_m};
  layout.segment_words = round_up(filter.depth(), core.is_dsp() ? 8 : 16);
  if (!filter.depthwise) return layout;
  layout.panel = core.is_dsp() ? 4 : 8;
  layout.group = core.is_dsp() ? 2 : 1;
  layout.weight_bytes = 2;
  layout.padded_columns = round_up(filter.columns, layout.panel);
  layout.segment_words = ceil_div(filter.depth(), layout.group);
  return layout;
}

/// `width` counts a tile's vectors, or its columns for `dots`.
inline Layout vector_layout(const Core& core, const Filter& filter, Method method, Index width, Index patch = 1) {
  const bool dots = method == Method::dots;
  Layout layout{.core = core, .filter = filter, .method = method, .weight_bytes = 4, .patch = patch};
  layout.panel = dots ? width : width * core.lanes;
  layout.padded_columns =
      round_up(filter.columns, method == Method::stream ? layout.panel : core.lanes) + (dots ? core.lanes : 0);
  if (filter.dilation.width > 1 && !filter.depthwise) layout.segments = filter.taps.width;
  if (filter.quantized && !filter.depthwise) {
    layout.group = core.dot == Dot::pairs ? 2 : 4;
    layout.weight_bytes = method == Method::stream ? 1 : 4 / layout.group;
  }
  const Index segment_taps = patch == 1 ? filter.taps.width / layout.segments : 1;
  layout.segment_words = round_up(ceil_div(segment_taps * filter.channels, layout.group), dots ? core.lanes : 1);
  if (method == Method::channels && core.dot == Dot::unsigned_quads) {
    layout.group = 4;
    layout.weight_bytes = 1;
  }
  return layout;
}

inline Index tile_pixels(const Layout& layout, Index width) {
  if (layout.method == Method::stream) return 1;
  if (layout.method == Method::dots) return width == 1 ? 8 : 12 / width;
  const Index spare_registers = layout.filter.quantized && layout.core.dot == Dot::pairs ? 2 : 1;
  return smaller<Index>(8, (layout.core.registers - width - spare_registers) / width);
}

/// The release worked its estimates out at compile time, where every product is rounded.
inline double times(Index count, double each) { return unfused(static_cast<double>(count) * each); }

inline double panel_cost(const Layout& layout, Index pixels, Index width, bool ends_in_half) {
  const bool dots = layout.method == Method::dots;
  const bool quantized = layout.filter.quantized;
  const Index runs = layout.method == Method::winograd ? 1 : layout.filter.taps.height * layout.segments;
  const Index steps = runs * layout.segment_words / (dots ? layout.core.lanes : 1);
  const Index rows = tile_pixels(layout, width);
  const Index slots =
      larger(larger(rows * width - (ends_in_half ? rows / 2 : 0), rows + width + 1), Index{quantized ? 0 : 8});
  const Index finish = dots ? rows * (quantized ? 24 : 14) : rows * width * 3;
  const double step = times(slots, 1) + times(rows, 0.1) + times(width, 0.4);
  return times(ceil_div(pixels, rows), times(steps, step) + times(runs * 4 + finish + 36, 1));
}

/// Of a layout of the vector kernels, for an operator that has `filters` such.
inline double cost_of(const Layout& layout, Extent2d output, Index filters) {
  const Index lanes = layout.core.lanes;
  const bool dots = layout.method == Method::dots;
  const Index pixels = ceil_div(output.height, layout.patch) * ceil_div(output.width, layout.patch);
  const Index units = dots ? layout.filter.columns : layout.padded_columns / lanes;
  const Index width = dots ? layout.panel : layout.panel / lanes;
  const Index full = (units - 1) / width;
  const bool ends_in_half =
      lanes == 16 && layout.method == Method::tiles && layout.padded_columns - layout.filter.columns >= 8;
  double cost = times(layout.matrices(), times(full, panel_cost(layout, pixels, width, false)) +
                                             panel_cost(layout, pixels, units - full * width, ends_in_half));
  if (layout.method == Method::winograd) {
    const Index vectors = (ceil_div(layout.segment_words, lanes) + units) * layout.matrices();
    const Index patch_bytes = vectors * lanes * 4;
    const Index budget = clamped<Index>(layout.bytes(), 32 << 10, 2 << 20);
    const Index batch = round_up(clamped<Index>(budget / patch_bytes, 12, 64), tile_pixels(layout, width));
    cost += times(pixels, times(vectors, (layout.points() == 4 ? 10 : 12) + (batch * patch_bytes > 384 << 10 ? 8 : 0)));
    cost += times(ceil_div(pixels, batch) * layout.matrices(), 200);
  }
  return cost + times(layout.bytes(), times(layout.bytes(), times(filters, 1)) > 12e6 ? 0.5 : 0.125);
}

inline bool suits_winograd(const Core& core, const Filter& filter, Index points) {
  if (filter.stride != Extent2d{} || filter.dilation != Extent2d{}) return false;
  if (filter.taps != Extent2d{3, 3} && (filter.taps != Extent2d{2, 2} || filter.columns > 4 * filter.channels))
    return false;
  if (!filter.quantized) return filter.channels >= core.lanes;
  return core.dot == Dot::pairs && filter.channels >= 2 * core.lanes &&
         std::int64_t{filter.depth()} * 255 * 255 * (points == 4 ? 4 : 64) <= INT32_MAX;
}

/// Of equal estimates, the first that is considered wins.
inline Layout layout_of(const Core& core, const Filter& filter, Extent2d output, Index filters, bool allows_winograd) {
  if (core.family == Family::cortex_m && filter.quantized) return cortex_m_layout(core, filter);
  if (core.family != Family::vector) return {core, filter};
  if (filter.depthwise && filter.quantized) return vector_layout(core, filter, Method::channels, 2);
  if (filter.depthwise) return vector_layout(core, filter, Method::depthwise, 1);
  Layout best = vector_layout(core, filter, Method::tiles, 1);
  const auto consider = [&](Method method, Index width, Index patch) {
    const Layout other = vector_layout(core, filter, method, width, patch);
    if (cost_of(other, output, filters) < cost_of(best, output, filters)) best = other;
  };
  for (Index width = 1; width <= (core.registers >= 32 ? 4 : 3); ++width) {
    consider(Method::tiles, width, 1);
    for (const Index points : {4, 6}) {
      if (allows_winograd && suits_winograd(core, filter, points))
        consider(Method::winograd, width, points + 1 - filter.taps.width);
    }
  }
  consider(Method::stream, 4, 1);
  if (!filter.quantized && output.area() == 1 && filter.depth() <= 2 * core.lanes) return best;
  for (Index columns = 1; columns <= 4; ++columns) consider(Method::dots, columns, 1);
  return best;
}

}  // namespace lapwing::detail::packed_0_1
