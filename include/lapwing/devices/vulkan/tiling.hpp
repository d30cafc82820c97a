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

  Index groups(const ProductSize& size) const {
    return size.matrices * ceil_div(size.pixels, pixels * pixel_lanes()) * ceil_div(size.quads, panel_quads());
  }
};

/// In a core's issue slots. Only comparisons matter. The constants are rough figures for GPUs at large, fitted to none.
inline double estimated_cost(const Tiling& tiling, const ProductSize& size, GpuKind kind) {
  constexpr double load_slots = 12;
  constexpr double epilogue_slots = 40;
  constexpr double setup_slots = 60;
  constexpr double load_latency = 300;
  const auto real = [](Index count) { return static_cast<double>(count); };
  const double tile = real(tiling.pixels * tiling.quads);
  const double steps = real(size.taps * ceil_div(size.steps, tiling.splits));
  const double loads = real(tiling.pixels + (size.is_bytes ? 1 : 4) * tiling.quads);
  const double products = (size.is_bytes ? 8 : 16) * tile;
  const double workgroup = steps * (products + load_slots * loads) + epilogue_slots * tile + setup_slots;
  if (kind == GpuKind::software) return real(tiling.groups(size)) * workgroup;
  // Workgroups queue for the cores, and an invocation waits for its loads at each step.
  const double cores = kind == GpuKind::discrete ? 128 : 8;
  return larger(real(tiling.groups(size)) / cores, 1.0) * workgroup + load_latency * steps;
}

inline Tiling choose_tiling(const ProductSize& size, const Capabilities& gpu) {
  Tiling best;
  double least = std::numeric_limits<double>::infinity();
  // A software driver pays dearly for a barrier, and has few threads to fill.
  const Index most_splits = gpu.kind == GpuKind::software ? 1 : 32;
  // Of equals the first wins. Eight lanes read a whole cache line of weights, and share their pixels.
  for (const Index column_lanes : {8, 16, 32, 64, 128, 4, 2, 1}) {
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
