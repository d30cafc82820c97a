#pragma once
// Spatial nodes without weights: pooling and resizing. Both leave quantised levels on their scale.

#include <vector>

#include "lapwing/graph/nodes/filter.hpp"
#include "lapwing/ops/pool2d.hpp"
#include "lapwing/ops/resize.hpp"

namespace lapwing::detail::nodes {

/// For a plan with `placement`, `workload()` and `run(backend, input rows, output rows, range)`.
template <Numeric T, class Plan>
Step spatial_step(const Plan& plan, std::string kernel) {
  return {.work = plan.workload(),
          .run =
              [plan](const Call& call) {
                plan.run(call.backend, call.in<T>().rows_of(plan.placement.input.width),
                         call.out<T>().rows_of(plan.placement.output.width), call.slice.units);
              },
          .kernel = std::move(kernel),
          .pixels_per_unit = plan.placement.output.width};
}

struct Pool2d {
  static constexpr Arity arity{};
  /// More levels than this could overflow their sum.
  static constexpr Index most_quantized_taps = 1 << 23;

  Pooling pooling = Pooling::maximum;
  SlidingWindow window = {};
  Padding padding = {};
  Clamp clamp = {};

  const char* name() const { return pooling == Pooling::maximum ? "max_pool2d" : "average_pool2d"; }

  void infer(Operands& node) const {
    node.require_numeric();
    check_window_size(window, padding);
    if (node.in().type != ElementType::float32 && window.taps.area() > most_quantized_taps) {
      fail(ErrorKind::limit, "a quantised pooling window has at most ", most_quantized_taps, " pixels");
    }
    node.out().shape =
        node.checked(place_pool(node.in().shape, window, padding)).output_shape(node.in().shape.channels());
  }

  template <Numeric T>
  PoolPlan<T> plan(const Operands& node) const {
    const Shape& input = node.in().shape;
    return {pooling, window, *place_pool(input, window, padding), input.channels(),
            pool_clamp<T>(clamp, node.out().quantization.view())};
  }

  Step prepare(Preparation& node) const {
    return Operands::with_numeric(
        node.in(), [&]<Numeric T>(Type<T>) { return spatial_step<T>(plan<T>(node), node.kernel<Pool<T>>()); });
  }

  Operator describe(const Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const PoolPlan<T> planned = plan<T>(node);
      return op::Pool{pooling, window_of(window, planned.placement), planned.clamp};
    });
  }
};

/// The second input holds the new height and width.
struct Resize {
  static constexpr Arity arity{2, 2};

  Interpolation interpolation = Interpolation::bilinear;
  Alignment alignment = Alignment::origin;

  const char* name() const { return interpolation == Interpolation::bilinear ? "resize_bilinear" : "resize_nearest"; }

  static void infer(Operands& node) {
    node.require_numeric();
    const std::vector<Index> size = node.integers(1, "the new size");
    require(size.size() == 2, "the new size needs 2 elements, not ", size.size());
    node.out().shape =
        node.checked(place_resize(node.in().shape, {size[0], size[1]})).output_shape(node.in().shape.channels());
  }

  Step prepare(Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const Shape& output = node.out().shape;
      const ResizePlan<T> plan{interpolation, alignment, *place_resize(node.in().shape, {output[1], output[2]}),
                               output.channels()};
      return spatial_step<T>(plan, interpolation == Interpolation::bilinear ? node.kernel<Interpolate<T>>() : "copy");
    });
  }

  Operator describe(const Preparation& node) const {
    const bool is_bilinear = interpolation == Interpolation::bilinear;
    const auto blends_along = [&](Index axis) {
      const ResizeAxis along{node.in().shape[axis], node.out().shape[axis], alignment};
      std::vector<Blend> blends;
      for (Index index = 0; index < along.output; ++index) {
        const Blend blend = node.in().type == ElementType::int8 ? along.blend<qi8>(index) : along.blend<float>(index);
        blends.push_back(is_bilinear ? blend : Blend{along.inside(along.nearest(index)), 0, 0});
      }
      return blends;
    };
    return op::Resize{is_bilinear, blends_along(1), blends_along(2)};
  }
};

}  // namespace lapwing::detail::nodes
