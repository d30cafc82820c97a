#pragma once
// Puts quantised operators back together that a model spells out in exact integer steps: int32 sums or an addition,
// then a rescaling and a clamp.
//
// The kernels check nothing, so steps are fused only where no input can leave them without a result.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "lapwing/graph/attributes.hpp"
#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/graph/specs_of.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/unary.hpp"

namespace lapwing::detail {

inline double real_factor(ScaleAndShift factor) { return std::ldexp(factor.multiplier, -factor.shift); }

/// Whether a kernel with this scaling gives what `plan` does with this factor, for all values within `bound` of zero.
inline bool kernel_matches(const RescalePlan& plan, ScaleAndShift factor, std::int64_t bound, Scaling scaling) {
  if (!factor.takes(bound) || bound > INT32_MAX) return false;
  if (factor.multiplier == 0) return true;
  if (plan.scaling == Scaling::float32 || scaling == Scaling::float32) return plan.scaling == scaling;
  // A kernel shifts its multiplier up to 31 bits, which moves the place of a first rounding.
  if (plan.scaling == Scaling::fixed_point && factor.shift > 31)
    return scaling == plan.scaling && factor.multiplier >= 1 << 30;
  return scaling == Scaling::rounded_once || real_factor(factor) >= 0.5;
}

/// The sums that one output channel can have.
struct SumRange {
  std::int64_t low = INT32_MIN;
  std::int64_t high = INT32_MAX;
};

/// The same for a range of sums. Converters give a channel whose weights are all zero a huge bias and a factor that no
/// kernel states exactly; but both scalings rise with the sum, so it is enough that they have one result at both ends.
inline bool kernel_matches(const RescalePlan& plan, ScaleAndShift factor, SumRange sums, Scaling scaling) {
  if (kernel_matches(plan, factor, larger(-sums.low, sums.high), scaling)) return true;
  const FixedMultiplier fixed = FixedMultiplier::from(real_factor(factor));
  if (scaling != plan.scaling || scaling != Scaling::fixed_point || fixed.exponent > 0 ||
      larger(-sums.low, sums.high) > INT32_MAX)
    return false;
  const auto by_kernel = [&](std::int64_t sum) {
    return LevelRange{plan.to}.saturate(std::int64_t{fixed(static_cast<std::int32_t>(sum))} + plan.output_zero);
  };
  SumRange levels = sums;
  return plan.apply(factor, levels.low) && plan.apply(factor, levels.high) && levels.low == levels.high &&
         by_kernel(sums.low) == levels.low && by_kernel(sums.high) == levels.low;
}

class IntegerFusion {
 public:
  /// Requires inferred shapes. Deferred nodes are left alone.
  explicit IntegerFusion(Subgraph& graph) : graph_(graph), readers_(count_readers(graph)), producers_(graph, nullptr) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.outputs.size() != 1 || node.is_deferred) continue;
      if (const std::optional<Rescaling> rescale = rescaling_of(node); rescale && ends_in_bytes(node, *rescale)) {
        if (!fuse_filter(node, *rescale)) fuse_arithmetic(node, *rescale);
      } else if (const auto* activate = node.operation.as<ops::Unary>()) {
        fuse_clamp(node, activate->activation);
      }
      producers_[node.outputs[0]] = &node;
    }
    drop_removed_nodes(graph_);
  }

 private:
  /// An int32 operand that only depends on the same element of an int8 tensor.
  struct Lifted {
    ValueId bytes = no_value;
    std::int32_t zero = 0;
    std::vector<Node*> steps = {};
    double scale = 1;
    std::array<std::int64_t, 256> values = {};  ///< From the lowest level up.

    std::int64_t bound() const { return larger(-values.front(), values.back()); }
  };

  const TensorSpec& spec(ValueId id) const { return graph_.value(id).spec; }

  struct Rescaling {
    RescalePlan plan;
    std::span<const ScaleAndShift> factors;
  };

  std::optional<Rescaling> rescaling_of(const Node& node) const {
    const auto* rescale = node.operation.as<ops::Rescale>();
    if (rescale == nullptr || !graph_.value(node.inputs[1]).constant) return {};
    const auto* factors = as<ScaleAndShift>(graph_.value(node.inputs[1]).constant.get());
    return Rescaling{rescale->plan, {factors, to_size(rescale->plan.factor_count)}};
  }

  static bool has_plain_levels(const TensorSpec& spec, std::int32_t zero) {
    return spec.type == ElementType::int8 && spec.quantization == TensorQuantization{{1}, {zero}};
  }

  bool ends_in_bytes(const Node& node, const Rescaling& rescale) const {
    const RescalePlan& plan = rescale.plan;
    return plan.from == ElementType::int32 && plan.input_zero == 0 && plan.to == ElementType::int8 &&
           has_plain_levels(spec(node.outputs[0]), plan.output_zero) && plan.run_length == 1 &&
           (plan.factor_count == 1 || plan.factor_count == spec(node.outputs[0]).shape.channels());
  }

  /// The operation that writes `id`, if it is a `D` and only one operand reads that value.
  template <Definition D>
  const D* private_source(ValueId id) const {
    return readers_[id] == 1 && producers_[id] != nullptr ? producers_[id]->operation.as<D>() : nullptr;
  }

  /// `node` does the work of `first` too, under its name, as `operation`.
  static void replace(Node& node, Node& first, Operation operation, Values inputs) {
    first.absorbed.push_back(std::move(node.name));
    node = {std::move(first.name), std::move(operation), std::move(inputs), node.outputs, std::move(first.absorbed)};
    first.operation = {};
  }

  /// `roughly` does not look at the weights.
  static SumRange sum_range(const Operands& node, const FilterGeometry& filter, Index channel, bool roughly) {
    const auto* weights = node.constant<std::int8_t>(weights_input);
    const auto* bias = node.constant<std::int32_t>(bias_input);
    if (node.has(bias_input) && bias == nullptr) return {};
    const auto reach = [](std::int32_t zero) { return larger(127 - zero, zero + 128); };
    const std::int32_t zero = node.in(weights_input).quantization.view().zero_point;
    std::int64_t total = std::int64_t{filter.window.taps.area()} * filter.group_inputs() * reach(zero);
    if (weights != nullptr && !roughly) {
      const WeightStrides strides = filter.weight_strides();
      total = 0;
      for (Index tap = 0; tap < filter.window.taps.area(); ++tap) {
        const std::int8_t* row = weights + channel * strides.output + tap * strides.tap;
        for (Index i = 0; i < filter.group_inputs(); ++i) total += (std::abs)(row[i * strides.input] - zero);
      }
    }
    const std::int64_t offset = bias == nullptr ? 0 : bias[channel];
    total *= reach(node.in().quantization.view().zero_point);
    return {offset - total, offset + total};
  }

  /// Whether a filter writes `id`, and only one operand reads that value.
  bool is_private_filter(ValueId id) const {
    return readers_[id] == 1 && producers_[id] != nullptr && producers_[id]->operation.traits().is_filter;
  }

  bool fuse_filter(Node& node, const Rescaling& rescale) {
    if (!is_private_filter(node.inputs[0])) return false;
    Node& producer = *producers_[node.inputs[0]];
    const Operands operands{graph_, producer};
    if (operands.in().type != ElementType::int8 || operands.in().quantization.empty()) return false;
    const FilterGeometry filter = geometry_of(producer.operation, specs_of(operands));
    const auto factor = [&](Index channel) { return rescale.factors[to_size(channel) % rescale.factors.size()]; };
    for (const Scaling scaling : {Scaling::fixed_point, Scaling::rounded_once, Scaling::float32}) {
      const auto matches = [&](Index channel, bool roughly) {
        return kernel_matches(rescale.plan, factor(channel), sum_range(operands, filter, channel, roughly), scaling);
      };
      std::vector<double> scales;
      for (Index channel = 0; channel < filter.output_channels && (matches(channel, true) || matches(channel, false));
           ++channel)
        scales.push_back(real_factor(factor(channel)));
      if (std::ssize(scales) < filter.output_channels) continue;
      Values inputs = producer.inputs;
      inputs.resize(stated_scales_input, no_value);
      inputs.push_back(add_vector(graph_, producer.name + "/scales", scales));
      replace(node, producer, with_stated_scaling(producer.operation, scaling), inputs);
      return true;
    }
    return false;
  }

  std::optional<Lifted> lifted(ValueId id) const {
    Lifted operand;
    for (; spec(id).type == ElementType::int32; id = producers_[id]->inputs[0]) {
      if (private_source<ops::Rescale>(id) == nullptr) return {};
      const std::optional<Rescaling> step = rescaling_of(*producers_[id]);
      if (!step || step->factors.size() != 1 || step->plan.output_zero != 0) return {};
      operand.steps.insert(operand.steps.begin(), producers_[id]);
    }
    if (operand.steps.empty()) return {};
    const RescalePlan& first = operand.steps[0]->operation.as<ops::Rescale>()->plan;
    if (first.from != ElementType::int8 || !has_plain_levels(spec(id), first.input_zero)) return {};
    operand.bytes = id;
    operand.zero = first.input_zero;
    for (std::int64_t level = -128; std::int64_t & value : operand.values) value = level++;
    for (const Node* node : operand.steps) {
      const Rescaling step = *rescaling_of(*node);
      operand.scale *= real_factor(step.factors[0]);
      for (std::int64_t& value : operand.values) {
        if (!step.plan.apply(step.factors[0], value)) return {};
      }
    }
    return operand;
  }

  /// Sets the factor of one side, and tries it on every level.
  static bool reproduces(ArithmeticScales& scales, Arithmetic arithmetic, int side, const Lifted& operand) {
    const FixedMultiplier factor = FixedMultiplier::from(std::ldexp(operand.scale, -ArithmeticScales::headroom));
    scales.operands[side] = factor;
    scales.zero_points[side] = operand.zero;
    std::int32_t distance = -128 - operand.zero;
    return factor.exponent <= 3 && std::ranges::all_of(operand.values, [&](std::int64_t value) {
             const std::int32_t own = distance++;
             return value == (arithmetic == Arithmetic::multiply
                                  ? own
                                  : scales.scaled(factor, own << ArithmeticScales::headroom));
           });
  }

  static std::optional<ArithmeticScales> scales_for(Arithmetic arithmetic, const Lifted& a, const Lifted& b,
                                                    const Rescaling& last) {
    const bool multiplies = arithmetic == Arithmetic::multiply;
    const auto is_halved = [](const Lifted& operand) { return operand.scale == 1 << (ArithmeticScales::headroom - 1); };
    const std::int64_t bound = multiplies ? a.bound() * b.bound() : a.bound() + b.bound();
    for (const bool once : {false, true}) {
      if (multiplies ? once : !once && !is_halved(a) && !is_halved(b)) continue;
      ArithmeticScales scales{.result = FixedMultiplier::from(real_factor(last.factors[0])),
                              .output = {last.plan.output_zero, -128, 127},
                              .rounds_once = once};
      if (kernel_matches(last.plan, last.factors[0], bound, once ? Scaling::rounded_once : Scaling::fixed_point) &&
          reproduces(scales, arithmetic, 0, a) && reproduces(scales, arithmetic, 1, b))
        return scales;
    }
    return {};
  }

  bool fuse_arithmetic(Node& node, const Rescaling& rescale) {
    const auto* source = private_source<ops::Binary>(node.inputs[0]);
    if (source == nullptr || source->integers != IntegerRule::exact || !is_ring_operation(source->arithmetic) ||
        source->shift != 0 || rescale.factors.size() != 1)
      return false;
    Node& producer = *producers_[node.inputs[0]];
    const Arithmetic arithmetic = source->arithmetic;
    const std::optional<Lifted> a = lifted(producer.inputs[0]);
    const std::optional<Lifted> b = lifted(producer.inputs[1]);
    const std::optional<ArithmeticScales> scales = a && b ? scales_for(arithmetic, *a, *b, rescale) : std::nullopt;
    if (!a || !b || !scales) return false;
    for (const Lifted* operand : {&*a, &*b}) {
      for (Node* step : operand->steps) {
        producer.absorbed.push_back(std::move(step->name));
        step->operation = {};
      }
    }
    replace(node, producer, ops::Binary{arithmetic, {}, scales}, {a->bytes, b->bytes});
    return true;
  }

  void fuse_clamp(Node& node, Activation activation) {
    const TensorSpec& levels = spec(node.inputs[0]);
    if (activation.function != Function::identity || levels != spec(node.outputs[0])) return;
    Node* producer = producers_[node.inputs[0]];
    const Clamp clamp = activation.clamp;
    if (is_private_filter(node.inputs[0]) && Operands{graph_, *producer}.has(stated_scales_input))
      return replace(node, *producer, then_clamped(producer->operation, clamp), producer->inputs);
    if (const auto* binary = private_source<ops::Binary>(node.inputs[0]); binary != nullptr && binary->stated_scales) {
      ops::Binary fused = *binary;
      fused.clamp = both_clamps(fused.clamp, clamp);
      fused.stated_scales->output = OutputLevels::of<qi8>(levels.quantization.view(), fused.clamp);
      replace(node, *producer, fused, producer->inputs);
    }
  }

  Subgraph& graph_;
  PerValue<Index> readers_;  ///< An output of the graph counts as one, which keeps it from being fused away.
  PerValue<Node*> producers_;
};

}  // namespace lapwing::detail
