#pragma once
// How product.comp shares a matrix product among invocations.

#include <limits>

#include "lapwing/devices/vulkan/launch.hpp"

namespace lapwing::detail::vulkan {

struct ProductSize {
  Index matrices = 1;  ///< Groups times phases.
  Index pixels = 1;
  Index quads = 1;  ///< Of columns.
  Index taps = 1;
  Index steps = 1;  ///< At each tap. A step is four channels.
  bool is_bytes = false;
  bool is_aligned = true;  ///< A step is one load.
};

/// A workgroup is `pixel_lanes() x splits x column_lanes` invocations, and each keeps `pixels x quads` sums.
struct Tiling {
  Index pixels = 1;
  Index quads = 1;
  Index column_lanes = 1;
  Index splits = 1;

  Index pixel_lanes() const { return default_lanes / (column_lanes * splits); }
  Index panel_quads() const { return quads * column_lanes; }
  Index padded_quads(const ProductSize& size) const { return round_up(size.quads, panel_quads()); }
  Index shared_quads() const { return splits > 1 ? default_lanes * pixels * quads : 1; }

  /// That each invocation takes.
  double steps(const ProductSize& size) const { return static_cast<double>(size.taps * ceil_div(size.steps, splits)); }

  Index groups(const ProductSize& size) const {
    return size.matrices * ceil_div(size.pixels, pixels * pixel_lanes()) * ceil_div(size.quads, panel_quads());
  }
};

/// Of one invocation, in units of a multiply-add. The constants are fitted to the times of every tiling on an NVIDIA
/// H200.
inline double invocation_cost(const Tiling& tiling, const ProductSize& size) {
  constexpr Index load_cost = 6;
  constexpr Index unaligned_loads = 13;
  constexpr Index tap_cost = 31;
  constexpr Index exchange_cost = 30;
  constexpr Index epilogue_cost = 112;
  constexpr Index setup_cost = 18;
  const Index tile = tiling.pixels * tiling.quads;
  // With fewer than four lanes on a pixel, each load touches more cache lines.
  const Index pixel_loads = (size.is_aligned ? 1 : unaligned_loads) + larger<Index>(0, 4 / tiling.column_lanes - 1);
  const Index loads = tiling.pixels * pixel_loads + (size.is_bytes ? 1 : 4) * tiling.quads;
  const Index step = (size.is_bytes ? 4 : 16) * tile + load_cost * loads;
  const Index finish = (tiling.splits > 1 ? exchange_cost * tile : 0) + epilogue_cost * ceil_div(tile, tiling.splits);
  return tiling.steps(size) * static_cast<double>(step) +
         static_cast<double>(size.taps * tap_cost * tiling.pixels + finish + setup_cost);
}

/// Only comparisons matter.
inline double estimated_cost(const Tiling& tiling, const ProductSize& size, GpuKind kind) {
  if (kind == GpuKind::software) {
    // Invocations take turns on a few threads, and those past the last pixel leave at once.
    const Index invocations = ceil_div(size.pixels, tiling.pixels) * tiling.padded_quads(size) / tiling.quads;
    return static_cast<double>(invocations) * invocation_cost(tiling, size);
  }
  const auto groups = static_cast<double>(tiling.groups(size));
  // Workgroups queue for the cores. The last finishes alone, and waits for its loads at each step.
  constexpr double load_latency = 59;
  const double cores = kind == GpuKind::discrete ? 128 : 8;
  return (groups / cores + 1) * invocation_cost(tiling, size) + load_latency * tiling.steps(size);
}

inline Tiling choose_tiling(const ProductSize& size, const Capabilities& gpu) {
  Tiling best;
  double least = std::numeric_limits<double>::infinity();
  // A software driver pays dearly for a barrier, and has few threads to fill.
  const Index most_splits = gpu.kind == GpuKind::software ? 1 : 32;
  // It also takes one vector of lanes through the whole depth, which in a wider panel strides from page to page.
  const Index most_column_lanes = gpu.kind == GpuKind::software ? 8 : default_lanes;
  // Of equals the first wins. Eight lanes read a whole cache line of weights, and share their pixels.
  for (const Index column_lanes : {8, 16, 32, 64, 128, 4, 2, 1}) {
    if (column_lanes > most_column_lanes) continue;
    if (column_lanes > 1 && column_lanes >= 2 * size.quads) continue;
    for (const auto& [pixels, quads] : {std::pair{1, 1}, {2, 1}, {4, 1}, {8, 1}, {4, 2}, {8, 2}}) {
      for (Index splits = 1; splits <= most_splits && splits * column_lanes <= default_lanes; splits *= 2) {
        const Tiling tiling{pixels, quads, column_lanes, splits};
        if (16 * tiling.shared_quads() > gpu.shared_bytes) continue;
        const double cost = estimated_cost(tiling, size, gpu.kind);
        if (cost < least) {
          least = cost;
          best = tiling;
        }
      }
    }
  }
  return best;
}

}  // namespace lapwing::detail::vulkan
