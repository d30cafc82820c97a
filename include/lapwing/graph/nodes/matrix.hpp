#pragma once
// The product of two batches of matrices, neither of which need be constant.

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "lapwing/graph/nodes/convolution.hpp"
#include "lapwing/ops/arithmetic.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing::detail::nodes {

/// [..., rows, depth] times [..., depth, columns], with the axes before those broadcast. Each right side is packed as
/// it is met. An int32 output holds the plain sums.
struct BatchProduct {
  static constexpr Arity arity{2, 2};

  bool transposed = false;  ///< The right side is [..., columns, depth].
  float factor = 1;         ///< Of a float product.

  static const char* name() { return "matmul"; }

  static Shape batch_of(const Shape& shape) { return shape_from({shape.begin(), shape.end() - 2}); }
  static Index rows_of(const Shape& shape) { return shape[larger<Index>(0, shape.rank() - 2)]; }

  void infer(Operands& node) const {
    check_filter_types(node);
    const Shape& a = node.in(0).shape;
    const Shape& b = node.in(1).shape;
    require(
        a.rank() >= 2 && b.rank() >= 2 && a.channels() == (transposed ? b.channels() : rows_of(b)) && a.channels() > 0,
        "matrices of shapes ", a, " and ", b, " cannot be multiplied");
    check_filter_values(node, b.rank() - (transposed ? 2 : 1));
    node.out().shape = node.checked(broadcast(batch_of(a), batch_of(b)));
    node.out().shape.push_back(rows_of(a));
    node.out().shape.push_back(transposed ? rows_of(b) : b.channels());
  }

  Operator describe(const Preparation& node) const {
    if (node.in().type != ElementType::float32) return {};
    return op::MatMul{transposed, factor};
  }

  /// Whether a float product has so few rows, or columns, that packing would take longer than multiplying.
  static bool is_thin(Index rows, Index columns) { return rows <= 4 || columns == 1; }

  /// A single column is the vector, and the left side the matrix. Otherwise each row is a vector.
  Step thin_step(const Preparation& node) const {
    const Shape& output = node.out().shape;
    const Index depth = node.in().shape.channels();
    const bool swaps = output.channels() == 1;
    const Index vectors = swaps ? 1 : rows_of(output);
    const Index outputs = swaps ? rows_of(output) : output.channels();
    const Walk batch{batch_of(output), batch_of(node.in(swaps ? 1 : 0).shape), batch_of(node.in(swaps ? 0 : 1).shape)};
    return {.work = {.units = batch.count() * vectors, .cost = 4 * output.count() * depth},
            .run =
                [=, self = *this](const Call& call) {
                  for (Index unit = call.slice.units.begin; unit < call.slice.units.end; ++unit) {
                    const Walk::Offsets at = batch.offsets_of(unit / vectors);
                    call.backend.run(
                        MultiplyVector{call.input<float>(swaps ? 1 : 0) + (at[0] * vectors + unit % vectors) * depth,
                                       call.input<float>(swaps ? 0 : 1) + at[1] * outputs * depth, depth, outputs,
                                       swaps || self.transposed, self.factor, call.output<float>() + unit * outputs});
                  }
                },
            .kernel = node.kernel<MultiplyVector>("vectors"),
            .macs = std::int64_t{output.count()} * depth};
  }

  Step prepare(Preparation& node) const {
    if (node.in().type == ElementType::float32 && is_thin(rows_of(node.out().shape), node.out().shape.channels()))
      return thin_step(node);
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const Shape& output = node.out().shape;
      const FilterGeometry geometry{
          .input_channels = node.in().shape.channels(),
          .output_channels = output.channels(),
          .order = transposed ? WeightOrder::outputs_taps_inputs : WeightOrder::taps_inputs_outputs,
          .gives_sums = gives_sums(node)};
      const BatchPlacement placement = place_vectors(rows_of(output));
      const ConvolutionPlan<T> plan{filter_target(node), geometry, placement.output};
      const Walk batch{batch_of(output), batch_of(node.in(0).shape), batch_of(node.in(1).shape)};
      const Index packed_bytes = round_up(plan.packed_bytes(), buffer_alignment);
      const auto factors = std::make_shared<const std::vector<float>>(to_size(output.channels()), factor);
      const auto levels = std::make_shared<const TensorQuantization>(node.in(1).quantization);
      const FilterValues<T> values{.weight_quantization = levels->view(),
                                   .requantization = node.requantization(),
                                   .gives_sums = geometry.gives_sums,
                                   .factors = factors->data()};
      const Workload each = plan.workload(placement);
      return Step{.work = {.units = batch.count(),
                           .cost = each.cost * batch.count(),
                           .scratch_bytes = packed_bytes + each.scratch_bytes},
                  .run =
                      [=, keeps = std::pair{factors, levels}](const Call& call) {
                        const Index depth = geometry.input_channels;
                        const Pixels<T> y = call.out<T>();
                        FilterValues<T> right = values;
                        for (Index item = call.slice.units.begin; item < call.slice.units.end; ++item) {
                          const Walk::Offsets at = batch.offsets_of(item);
                          const T* weights = call.input<T>(1) + at[1] * depth * geometry.output_channels;
                          if (std::exchange(right.weights, weights) != weights) plan.pack(right, call.slice.scratch);
                          plan.run(filter_kernels(call, plan), call.slice.scratch, placement,
                                   {call.input<T>() + at[0] * each.units * depth, depth, depth},
                                   {y.at(item * each.units), y.stride, y.stride},
                                   {{0, each.units}, call.slice.scratch + packed_bytes});
                        }
                      },
                  .kernel = node.kernel<Convolve<T>>(plan.kernel()),
                  .macs = plan.macs(placement) * batch.count()};
    });
  }
};

}  // namespace lapwing::detail::nodes
