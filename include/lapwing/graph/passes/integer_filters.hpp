#pragma once
// A float convolution or matrix product whose input and weights have been dequantised, as the same on their bytes.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "lapwing/graph/attributes.hpp"
#include "lapwing/graph/compose/bytes.hpp"
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/graph/passes/level_moves.hpp"
#include "lapwing/ops/real_sums.hpp"

namespace lapwing::detail {

/// Its functions give `no_value` where the integer kernels cannot do the work, which then stays in floats.
class IntegerFilter {
 public:
  IntegerFilter(const Rewriter& graph, Builder& b, const Node& node) : graph_(graph), b_(b), node_(node) {
    if (!node.operation.traits().is_filter && !is_one_of<ops::MatMul>(node)) return;
    const ValueId weights = levels_behind(graph, b, node.inputs[weights_input]);
    if (weights == no_value || element_bytes(b.type(weights)) != 1) return;
    x_ = bytes_behind(graph, b, node.inputs[0]);
    weights_ = weights;
    bias_ = graph.operand(node.outputs[0], bias_input);
  }

  /// With its output clamped and quantised.
  ValueId quantized(const Format& format, Clamp clamp) const {
    return attempt([&] {
      const ValueId bias = integer_bias();
      require_sums_fit(bias);
      const ValueId y = b_.add(clamped_by(clamp), operands(bias), compose::format_as(format, b_.type(x_)));
      return compose::bytes_as(b_, y, format.type);
    });
  }

  /// With its sums scaled to floats.
  ValueId real() const {
    return attempt([&] {
      require_sums_fit(no_value);
      const ValueId sums = b_.add(node_.operation, operands(no_value), ElementType::int32);
      const Dims each{b_.dims(sums).channels()};
      const auto all = [&](ElementType type, double number) {
        return compose::broadcast_to(b_, b_.scalar(type, number), each);
      };
      const std::vector<double> scales = sum_scales(each.is_fixed() ? channels() : 1);
      return b_.add(ops::RealSums{},
                    {sums, all(ElementType::int32, 0),
                     compose::broadcast_to(b_, b_.constant(ElementType::float32, {std::ssize(scales)}, scales), each),
                     bias_ == no_value ? all(ElementType::float32, 0) : bias_});
    });
  }

 private:
  /// The nodes know best what they take, so they are left to refuse.
  ValueId attempt(const std::function<ValueId()>& build) const {
    if (x_ == no_value) return no_value;
    const HostResult<ValueId> built = guarded(build);
    return built ? *built : no_value;
  }

  Index channels() const { return b_.dims(node_.outputs[0]).channels().fixed(); }

  Values operands(ValueId bias) const {
    Values inputs = node_.inputs;
    inputs[0] = x_;
    inputs[weights_input] = compose::bytes_as(b_, weights_, b_.type(x_));
    if (bias_ != no_value) inputs[bias_input] = bias;
    return inputs;
  }

  Operation clamped_by(Clamp clamp) const {
    if (clamp == Clamp{}) return node_.operation;
    require(takes_clamp(node_.operation.traits()), "it takes no clamp");
    return then_clamped(node_.operation, clamp);
  }

  /// What one step of each channel's sum is worth.
  std::vector<double> sum_scales(Index count) const {
    const float input = b_.quantization(x_).scales[0];
    const SharedList<float> weights = b_.quantization(weights_).scales;
    require(weights.size() == 1 || std::ssize(weights) == count, "the scales run along another axis");
    std::vector<double> scales(to_size(count));
    for (std::size_t i = 0; i < scales.size(); ++i)
      scales[i] = static_cast<double>(input * weights[i % weights.size()]);
    return scales;
  }

  /// The weights' axis of output channels.
  Index channel_axis() const {
    if (const auto* layer = node_.operation.as<ops::Convolution>()) return layer->depthwise ? 3 : 0;
    if (const auto* layer = node_.operation.as<ops::FullyConnected>()) return layer->output_axis();
    if (const auto* layer = node_.operation.as<ops::MatMul>())
      return b_.rank(weights_) - (layer->is_transposed ? 2 : 1);
    return 0;
  }

  /// How far any of a tensor's levels can lie from its zero point.
  std::int64_t farthest_level(ValueId id) const {
    const LevelRange levels{b_.type(id)};
    const std::int64_t zero = b_.quantization(id).zero_points[0];
    return larger<std::int64_t>(levels.highest - zero, zero - levels.lowest);
  }

  /// For each output channel, the sum of its constant weights' distances from their zero point.
  std::vector<std::int64_t> weight_totals() const {
    const TensorSpec weights = b_.spec(weights_);
    const Index inner = weights.shape.count({channel_axis() + 1, weights.shape.rank()});
    const std::byte* levels = b_.contents(weights_);
    const std::int32_t flip = weights.type == ElementType::int8 ? 128 : 0;
    const std::int32_t zero = weights.quantization.zero_points[0] + flip;
    std::vector<std::int64_t> totals(to_size(channels()));
    for (const std::byte* end = levels + weights.shape.count(); levels != end;) {
      for (std::int64_t& total : totals) {
        for (Index i = 0; i < inner; ++i) total += std::abs((std::to_integer<std::int32_t>(*levels++) ^ flip) - zero);
      }
    }
    return totals;
  }

  /// The kernels' sums have 32 bits and wrap, which the floats that they stand for would not.
  void require_sums_fit(ValueId bias) const {
    const Dim depth = node_.operation.as<ops::MatMul>() != nullptr
                          ? b_.dims(x_).channels()
                          : Dim{b_.shape(weights_).count() / larger<Index>(1, channels())};
    const auto deepest = static_cast<Index>(INT32_MAX / (farthest_level(x_) * farthest_level(weights_)));
    if (bias == no_value && b_.symbols().is_at_most(depth, deepest)) return;

    require(bias == no_value || (b_.is_constant(bias) && b_.shape(bias).count() == channels()),
            "the bias is not a constant for each channel");
    const std::vector<std::int64_t> starts =
        bias == no_value ? std::vector<std::int64_t>(to_size(channels())) : b_.elements<std::int64_t>(bias);
    const auto fit = [&, input = farthest_level(x_)](const std::vector<std::int64_t>& totals) {
      return std::ranges::equal(starts, totals, [&](std::int64_t start, std::int64_t total) {
        return std::abs(start) + input * total <= INT32_MAX;
      });
    };
    // The weights are read only if the largest that there could be would not fit.
    require(fit(std::vector(starts.size(), depth.fixed() * farthest_level(weights_))) ||
                (b_.is_constant(weights_) && fit(weight_totals())),
            "the sums could overflow");
  }

  /// A bias that is not yet on the scale of the sums is rounded to it.
  ValueId integer_bias() const {
    if (bias_ == no_value) return no_value;
    const std::vector<double> scales = sum_scales(channels());
    const ValueId levels = levels_behind(graph_, b_, bias_);
    if (levels != no_value && b_.type(levels) == ElementType::int32) {
      const TensorQuantization own = b_.quantization(levels);
      bool fits = true;
      for (std::size_t i = 0; i < scales.size(); ++i) {
        const std::size_t at = i % own.scales.size();
        fits =
            fits && own.zero_points[at] == 0 && std::fabs(static_cast<double>(own.scales[at]) / scales[i] - 1) < 1e-6;
      }
      if (fits) return compose::relabel(b_, levels, {});
    }
    const ValueId reals = levels == no_value ? bias_ : compose::to_reals(b_, levels);
    require(b_.is_constant(reals), "the bias is not constant");
    std::vector<double> steps = b_.elements<double>(reals);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i] = std::nearbyint(steps[i] / scales[i]);
      require(std::fabs(steps[i]) < 0x1p30, "the bias could overflow the sums");
    }
    return b_.constant(ElementType::int32, {channels()}, steps);
  }

  const Rewriter& graph_;
  Builder& b_;
  const Node& node_;
  ValueId x_ = no_value;
  ValueId weights_ = no_value;
  ValueId bias_ = no_value;
};

}  // namespace lapwing::detail
