#pragma once
// The filters that release 0.1 packed for a layer, one after another, and the layer's weights that each holds.

#include <numeric>
#include <vector>

#include "lapwing/formats/packed_0_1/layout.hpp"

namespace lapwing::detail::packed_0_1 {

struct LayerShape {
  Extent2d taps = {};
  Extent2d stride = {};
  Extent2d dilation = {};
  Index groups = 1;
  Index group_inputs = 1;
  Index group_outputs = 1;
  bool quantized = false;
  bool transposed = false;
  Extent2d crop = {0, 0};   ///< From the top and left of a transposed convolution's output.
  Extent2d tuned_for = {};  ///< The size of a convolution's output, or of a transposed one's input.
};

/// For each tap of a filter's window along one axis, the layer's tap that it holds, or -1.
using TapMap = std::vector<Index>;

/// Its columns run over the phases down, the phases across, and `outputs` channels from `first_output` on.
struct PackedPart {
  Layout layout;
  Index first_output;
  Index outputs;
  std::vector<TapMap> down;
  std::vector<TapMap> across;
};

inline std::vector<PackedPart> convolution_parts(const Core& core, const LayerShape& layer) {
  const bool depthwise =
      layer.groups > 1 && layer.group_inputs == 1 && layer.group_outputs == 1 && layer.taps.area() <= 256;
  const Index columns = depthwise ? layer.groups : layer.group_outputs;
  const Filter filter{layer.taps, layer.stride, layer.dilation, layer.group_inputs,
                      columns,    depthwise,    layer.quantized};
  const Layout layout = layout_of(core, filter, layer.tuned_for, 1, true);
  TapMap rows(to_size(layer.taps.height));
  TapMap taps(to_size(layer.taps.width));
  std::iota(rows.begin(), rows.end(), 0);
  std::iota(taps.begin(), taps.end(), 0);
  std::vector<PackedPart> parts;
  for (Index first = 0; first < layer.groups * layer.group_outputs; first += columns)
    parts.push_back({layout, first, columns, {rows}, {taps}});
  return parts;
}

/// One axis of a transposed convolution. A *run* is some neighbouring phases of its stride that share a filter.
struct Axis {
  using Run = std::vector<TapMap>;

  Index taps;
  Index stride;
  Index dilation;
  Index crop;

  Index input_step() const { return dilation / std::gcd(stride, dilation); }

  /// The taps that reach a place of the uncropped output, from its earliest input on. At least `length` of them.
  TapMap taps_at(Index place, Index length = 1) const {
    TapMap reaching;
    for (Index tap = taps - 1; tap >= 0; --tap) {
      if ((place - tap * dilation) % stride == 0) reaching.push_back(tap);
    }
    reaching.insert(reaching.begin(), to_size(larger<Index>(0, length - std::ssize(reaching))), -1);
    return reaching;
  }

  /// With `joins`, a run ends only where a cell of the uncropped output does, or where the number of taps changes.
  std::vector<Run> runs(bool joins) const {
    std::vector<Run> all;
    for (Index phase = 0; phase < stride; ++phase) {
      const Index within = (phase + crop) % stride;
      if (phase == 0 || !joins || within == 0 || within == taps % stride) all.emplace_back();
      all.back().push_back(taps_at(phase + crop));
    }
    return all;
  }

  std::vector<Run> as_one_run() const {
    Run all;
    for (Index phase = 0; phase < stride; ++phase) all.push_back(taps_at(phase, ceil_div(taps, stride)));
    return {all};
  }
};

struct CostedParts {
  std::vector<PackedPart> parts;
  double cost = 0;
};

inline CostedParts parts_of_runs(const Core& core, const LayerShape& layer, Extent2d dilation,
                                 const std::vector<Axis::Run>& downs, const std::vector<Axis::Run>& acrosses,
                                 bool allows_winograd) {
  CostedParts all;
  for (const Axis::Run& down : downs) {
    for (const Axis::Run& across : acrosses) {
      const Filter filter{.taps = {std::ssize(down[0]), std::ssize(across[0])},
                          .dilation = dilation,
                          .channels = layer.group_inputs,
                          .columns = std::ssize(down) * std::ssize(across) * layer.group_outputs,
                          .quantized = layer.quantized};
      const Index filters = layer.stride.area() * layer.groups * layer.group_outputs / filter.columns;
      const Layout layout = layout_of(core, filter, layer.tuned_for, filters, allows_winograd);
      for (Index group = 0; group < layer.groups; ++group)
        all.parts.push_back({layout, group * layer.group_outputs, layer.group_outputs, down, across});
      if (core.family != Family::vector) continue;
      const double staging = times(layer.tuned_for.area() * filter.channels, 2.0 / static_cast<double>(core.lanes));
      all.cost += cost_of(layout, layer.tuned_for, filters) + staging;
    }
  }
  return all;
}

inline std::vector<PackedPart> transposed_parts(const Core& core, const LayerShape& layer) {
  const Axis down{layer.taps.height, layer.stride.height, layer.dilation.height, layer.crop.height};
  const Axis across{layer.taps.width, layer.stride.width, layer.dilation.width, layer.crop.width};
  const Extent2d dilation{down.input_step(), across.input_step()};
  const bool joins = core.family == Family::vector && layer.groups == 1 && layer.dilation == Extent2d{};
  const CostedParts direct = parts_of_runs(core, layer, dilation, down.runs(false), across.runs(joins), true);
  if (!joins || layer.group_outputs >= 2 * core.lanes) return direct.parts;
  const CostedParts folded = parts_of_runs(core, layer, dilation, down.as_one_run(), across.as_one_run(), false);
  const Index cell_row_bytes = across.stride * layer.group_outputs * (layer.quantized ? 1 : 4);
  const Index copies = layer.tuned_for.area() * down.stride * (4 + cell_row_bytes / 16);
  return folded.cost + times(copies, 1) < direct.cost ? folded.parts : direct.parts;
}

}  // namespace lapwing::detail::packed_0_1
