#pragma once
// Keypoints from heatmaps: where each map peaks, to a fraction of a pixel, in the box that it covers.

#include <cmath>

#include "lapwing/kernels/long_sum.hpp"
#include "lapwing/ops/operator.hpp"

namespace lapwing::detail::ops {

/// The maps are [box][keypoint][side][side], and a box's row starts with its left, top, right and bottom. For each box
/// the output has every keypoint's column, then every row, then every score, and then every probability.
struct HeatmapPeaks {
  enum Input : Index { heatmaps, boxes };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "heatmap_max_keypoint", .arity = {2, 2}};

  bool gives_probabilities = false;  ///< Otherwise they are 0.

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& maps = node.in(heatmaps).shape;
    const Shape& rows = node.in(boxes).shape;
    if (maps.rank() != 4 || maps[2] != maps[3] || maps[2] < 2 || rows.rank() != 2 || rows[0] != maps[0] || rows[1] < 4)
      return wrong_shape("it needs square heatmaps, and a box for each set of them");
    return Shape{maps[0], 4, maps[1]};
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  struct Peak {
    float column;
    float row;
    float height;
  };

  /// The top of the quadric through a pixel and its eight neighbours, which are mirrored at the edges.
  static Peak refined_peak(const float* map, Index side, Index pixel) {
    const Index row = pixel / side;
    const Index column = pixel % side;
    const auto mirrored = [&](Index place) { return place < 0 ? 1 : place == side ? side - 2 : place; };
    const auto at = [&](Index down, Index across) {
      return map[mirrored(row + down) * side + mirrored(column + across)];
    };
    const float slope_x = (at(0, 1) - at(0, -1)) / 2;
    const float slope_y = (at(1, 0) - at(-1, 0)) / 2;
    const float xx = at(0, -1) - 2 * at(0, 0) + at(0, 1);
    const float yy = at(-1, 0) - 2 * at(0, 0) + at(1, 0);
    const float xy = (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / 4;
    const float determinant = xx * yy - xy * xy;
    const bool is_flat = std::fabs(determinant) < 1e-4F;
    float x = is_flat ? 0 : (xy * slope_y - yy * slope_x) / determinant;
    float y = is_flat ? 0 : (xy * slope_x - xx * slope_y) / determinant;
    const float excess = larger(1.0F, larger(std::fabs(x), std::fabs(y)) / 1.5F);
    x /= excess;
    y /= excess;
    return {static_cast<float>(column) + x, static_cast<float>(row) + y,
            at(0, 0) + slope_x * x + slope_y * y + (xx * x * x + 2 * xy * x * y + yy * y * y) / 2};
  }

  struct Plan {
    Shape maps;
    Index box_length;
    bool gives_probabilities;

    void fields(FieldVisitor auto& visit) const { visit(maps, box_length, gives_probabilities); }

    constexpr Work work() const {
      return {.load = {.units = maps[0] * maps[1], .cost = cost_of(std::int64_t{20} * maps.count())}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) find_peak(tensors, unit);
    }

    void find_peak(const Tensors& tensors, Index unit) const {
      const Index keypoints = maps[1];
      const Index side = maps[2];
      const float* map = tensors.input<float>(heatmaps) + unit * side * side;
      Index best = 0;
      for (Index pixel = 1; pixel < side * side; ++pixel) {
        if (map[best] < map[pixel]) best = pixel;
      }
      LongSum sum;
      for (Index pixel = 0; gives_probabilities && pixel < side * side; ++pixel)
        sum.add(std::exp(map[pixel] - map[best]));

      const float* box = tensors.input<float>(boxes) + unit / keypoints * box_length;
      const auto in_box = [&](float place, Index axis) {
        return box[axis] + (place + 0.5F) * larger(box[axis + 2] - box[axis], 1.0F) / static_cast<float>(side);
      };
      const Peak peak = refined_peak(map, side, best);
      float* results = tensors.output<float>() + unit / keypoints * 4 * keypoints + unit % keypoints;
      results[0] = in_box(peak.column, 0);
      results[keypoints] = in_box(peak.row, 1);
      results[2 * keypoints] = peak.height;
      results[3 * keypoints] = gives_probabilities ? 1 / sum.value() : 0;
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in(heatmaps).shape, node.in(boxes).shape[1], gives_probabilities};
  }
};

}  // namespace lapwing::detail::ops
