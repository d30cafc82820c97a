#pragma once
// How operators that are not spatial walk a range of pixels.

#include <concepts>
#include <cstddef>
#include <cstring>

#include "lapwing/core/copy.hpp"
#include "lapwing/ops/layer.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// For an operator that takes ranges of its output's pixels.
constexpr Workload pixel_workload(const Shape& output, Index cost_per_element) {
  return {.units = output.pixels(),
          .granule = ceil_div(buffer_alignment, larger<Index>(1, output.channels())),
          .cost = output.count() * cost_per_element};
}

/// Each pixel as a run.
template <Element In, Element Out>
constexpr Runs<In, Out> pixel_runs(const Pixels<const In>& input, const Pixels<Out>& output, Range pixels,
                                   Index channels) {
  return {input.at(pixels.begin), output.at(pixels.begin), pixels.size(), channels, input.stride, output.stride};
}

/// As few runs as the strides allow.
template <Element In, Element Out>
constexpr Runs<In, Out> longest_runs(const Pixels<const In>& input, const Pixels<Out>& output, Range pixels,
                                     Index channels) {
  if (input.stride != channels || output.stride != channels) return pixel_runs(input, output, pixels, channels);
  return {input.at(pixels.begin), output.at(pixels.begin), 1, pixels.size() * channels, 0, 0};
}

/// For operators that only move data, and so are compiled once for all element types.
template <Element T>
auto as_bytes(const Pixels<T>& pixels) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::uint8_t, std::uint8_t>;
  return Pixels<Byte>{reinterpret_cast<Byte*>(pixels.data), pixels.stride * static_cast<Index>(sizeof(T)),
                      pixels.first};
}

using InputBytes = Pixels<const std::uint8_t>;
using OutputBytes = Pixels<std::uint8_t>;

/// A call of `memcpy` would cost short runs several times their copying, so they go as two moves that may overlap.
template <Index Move>
void copy_short_runs(const Runs<std::uint8_t, std::uint8_t> runs) {
  if constexpr (Move > 1) {
    if (runs.length < Move) return copy_short_runs<Move / 2>(runs);
  }
  for (Index run = 0; run < runs.count; ++run) {
    const std::uint8_t* from = runs.input + run * runs.input_stride;
    std::uint8_t* to = runs.output + run * runs.output_stride;
    std::memcpy(to, from, Move);
    if (runs.length > Move) std::memcpy(to + runs.length - Move, from + runs.length - Move, Move);
  }
}

inline void copy_pixels(const InputBytes& from, const OutputBytes& to, Range pixels, Index pixel_bytes) {
  if (pixels.empty() || pixel_bytes == 0) return;
  const auto runs = longest_runs(from, to, pixels, pixel_bytes);
  if (runs.input == runs.output) return;
  // Two words at most on a small core, where longer moves are calls anyway.
  constexpr Index longest_move = sizeof(Index) >= 8 ? 32 : 4;
  if (runs.length <= 2 * longest_move) return copy_short_runs<longest_move>(runs);
  for (Index run = 0; run < runs.count; ++run) {
    copy_forwards(runs.output + run * runs.output_stride, runs.input + run * runs.input_stride, runs.length);
  }
}

/// Cuts a range of pixels into *lines*, which differ only along the second last axis, and calls `visit(at, line)` with
/// the indices of each line's first pixel. Requires a rank of 2 or more.
template <std::invocable<const Shape&, Range> Visit>
constexpr void for_each_line(const Shape& shape, Range pixels, const Visit& visit) {
  const Index line_axis = shape.rank() - 2;
  for (Index pixel = pixels.begin; pixel < pixels.end;) {
    Shape at = shape;
    for (Index axis = line_axis, rest = pixel; axis >= 0; rest /= shape.unchecked(axis--))
      at.unchecked(axis) = rest % shape.unchecked(axis);
    const Range line{pixel, smaller(pixels.end, pixel + shape.unchecked(line_axis) - at.unchecked(line_axis))};
    visit(at, line);
    pixel = line.end;
  }
}

}  // namespace lapwing::detail::inline LAPWING_ISA
