#pragma once
// The second half of an SVDF layer: a short memory of each filter's responses, weighed over time.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail::ops {

/// From [batch][filters] responses to [batch][filters / rank] sums. They are floats, or else int32 sums that become
/// levels of the memory's type, and at last int8.
struct TimeFilter {
  enum Input : Index {
    responses,
    weights,  ///< [filters][steps], of the memory's type.
    memory,   ///< State: [batch][filters][steps], the oldest first.
    bias,     ///< Optional, of the responses' type.
  };

  template <Element T>
  struct Remembering {
    using Value = T;
    static constexpr bool fits(const Specs& node) { return node.in(memory).type == element_type_of<T>; }
  };

  using Types = TypeList<Remembering<float>, Remembering<qi8>, Remembering<qi16>>;
  static constexpr Traits traits{.name = "time_filter", .arity = {3, 4}, .state = input_set(memory), .sums = true};

  Index rank = 1;
  Clamp clamp = {};  ///< Of floats.
  FixedMultiplier to_memory = {};
  FixedMultiplier to_output = {};

  static constexpr ElementType output_type(const Specs& node) {
    return is_real(node.in().type) ? ElementType::float32 : ElementType::int8;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Shape& taps = node.in(weights).shape;
    if (input.rank() != 2 || taps.rank() != 2 || taps[0] != input[1] || taps[1] == 0 || rank < 1 || taps[0] % rank != 0)
      return wrong_shape("the time weights do not fit the filters and their rank");
    return Shape{input[0], taps[0] / rank};
  }

  static constexpr Result<> check(const Specs& node) {
    const ElementType type = node.in(memory).type;
    const ElementType sums = is_real(type) ? type : ElementType::int32;
    if (node.in().type != sums || node.in(weights).type != type)
      return wrong_operand("the responses and the time weights do not fit the type of the state");
    if (node.in(memory).shape.count() != node.in().shape[0] * node.in(weights).shape.count())
      return wrong_shape("the state needs an element for each item and time weight");
    if (node.has(bias) && !node.in(bias).holds(sums, node.out().shape.channels()))
      return wrong_operand("the bias needs one sum for each output");
    return is_real(type) ? Result<>{} : check_one_scale(node.out());
  }

  /// The units are outputs.
  template <Element T>
  struct Plan {
    using Sum = std::conditional_t<std::same_as<T, float>, float, std::int32_t>;

    Index batch;
    Index outputs;
    Index rank;
    Index steps;
    Clamp clamp;
    FixedMultiplier to_memory;
    FixedMultiplier to_output;
    std::int32_t weight_zero;
    std::int32_t memory_zero;
    OutputLevels levels;
    bool wraps;  ///< TFLite Micro saturates a response before it adds the zero point.

    void fields(FieldVisitor auto& visit) const {
      visit(batch, outputs, rank, steps, clamp, to_memory, to_output, weight_zero, memory_zero, levels, wraps);
    }

    constexpr Work work() const {
      const std::int64_t macs = std::int64_t{batch} * outputs * rank * steps;
      return {.load = {.units = batch * outputs, .cost = cost_of(8 * macs)}, .macs = macs};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Sum* shifts = tensors.input<Sum>(bias);
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const Index output = unit % outputs;
        Sum sum = shifts != nullptr ? shifts[output] : 0;
        for (Index part = 0; part < rank; ++part) {
          const Index filter = unit * rank + part;
          sum = advance(sum, remembered(tensors.input<Sum>()[filter]), tensors.state<T>(memory) + filter * steps,
                        tensors.input<T>(weights) + (output * rank + part) * steps);
        }
        if constexpr (std::same_as<T, float>) {
          tensors.output<float>()[unit] = clamp(sum);
        } else {
          tensors.output<qi8>()[unit] = static_cast<qi8>(levels(to_output(sum)));
        }
      }
    }

   private:
    T remembered(Sum response) const {
      if constexpr (std::same_as<T, float>) {
        return response;
      } else {
        const std::int32_t distance = clamped(to_memory(response), -rounding_limit, rounding_limit);
        if (!wraps) return saturate<T>(distance + memory_zero);
        return static_cast<T>(static_cast<std::underlying_type_t<T>>(level_of(saturate<T>(distance)) + memory_zero));
      }
    }

    /// Moves one filter's memory on, and adds its products to `sum`.
    Sum advance(Sum sum, T newest, T* __restrict kept, const T* __restrict taps) const {
      const Index last = steps - 1;
      for (Index step = 0; step < last; ++step) {
        kept[step] = kept[step + 1];
        sum = with_product(sum, kept[step], taps[step]);
      }
      kept[last] = newest;
      return with_product(sum, newest, taps[last]);
    }

    Sum with_product(Sum sum, T value, T weight) const {
      if constexpr (std::same_as<T, float>) {
        return sum + value * weight;
      } else {
        const auto centred = static_cast<std::uint32_t>(level_of(value) - memory_zero);
        const auto factor = static_cast<std::uint32_t>(level_of(weight) - weight_zero);
        return wrapping_add(sum, static_cast<std::int32_t>(centred * factor));
      }
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    return {.batch = node.out().shape[0],
            .outputs = node.out().shape[1],
            .rank = rank,
            .steps = node.in(weights).shape[1],
            .clamp = clamp,
            .to_memory = to_memory,
            .to_output = to_output,
            .weight_zero = node.in(weights).quantization.zero_point,
            .memory_zero = node.in(memory).quantization.zero_point,
            .levels = OutputLevels::of<qi8>(node.out().quantization),
            .wraps = node.rounding == Rounding::tflm};
  }
};

}  // namespace lapwing::detail::ops
