#pragma once
// What the dense and the depthwise filter of microcontrollers share: the epilogue, and the borders of the input.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/mcu/portable.hpp"
#include "lapwing/kernels/product/scalar.hpp"

namespace lapwing::detail::mcu {

/// Whether 32 bits hold a quantised filter's sums, with their bias.
template <AnyQuantized T>
bool has_short_sums(const PackedFilter& filter) {
  return Quantized<T> || filter.header().shifts_right;
}

/// For int16 without short sums. Those of a pixel are `stride` after those of the one before.
template <std::signed_integral Long>
[[gnu::noinline]] void store_long_sums(const PackedFilter& filter, const Block<qi16>& block, const Long* sums,
                                       Index stride, qi16* const* outputs) {
  const Int16Finish finish{filter};
  for (Index pixel = 0; pixel < block.pixels; ++pixel) {
    for (Index column = 0; column < block.columns; ++column) {
      const std::int64_t sum = sums[pixel * stride + column];
      finish.scale<1>(&sum, block.first + column, outputs[pixel] + block.first + column);
    }
  }
}

/// For bytes with any scaling, or with none.
template <Core C, Quantized T, ProductOutput<T> Out>
[[gnu::noinline]] void store_each(const PackedFilter& filter, const Block<T>& block, Out* const* outputs) {
  const FilterHeader& header = filter.header();
  const Index table = word_index(C::target, filter.layout->padded_columns, 1, 0);
  for (Index pixel = 0; pixel < block.pixels; ++pixel) {
    const std::int32_t* sums = block.sums + pixel * C::template tiling<T>.chunk;
    Out* output = outputs[pixel];
    for (Index column = block.first, end = column + block.columns; column < end; ++column) {
      const std::int32_t* words = words_of(filter) + word_index(C::target, 0, 0, column);
      std::int32_t value = wrapping_add(*sums++, words[0]);
      if constexpr (std::same_as<Out, T>) {
        FixedMultiplier scale{words[table], words[2 * table]};
        if (header.scaling == Scaling::fixed_point) scale = plain_form(C::target, scale);
        value = header.output(scalar::scale_accumulator(value, header.scaling, scale.mantissa, scale.exponent));
      }
      output[column] = static_cast<Out>(value);
    }
  }
}

/// Stores a block. `outputs` are its pixels, at column 0.
template <Core C, AnyQuantized T, ProductOutput<T> Out>
[[gnu::always_inline]] inline void store(const PackedFilter& filter, const Block<T>& block, Out* const* outputs) {
  [[maybe_unused]] const FilterHeader& header = filter.header();
  if constexpr (!std::same_as<Out, T>) {
    store_each<C>(filter, block, outputs);
  } else if constexpr (!Quantized<T>) {
    if (!header.shifts_right) return store_long_sums(filter, block, block.sums, C::template tiling<T>.chunk, outputs);
    if (header.scaling == Scaling::fixed_point) return C::template finish<Rounds::twice>(filter, block, outputs);
    C::template finish<Rounds::once>(filter, block, outputs);
  } else {
    if constexpr (C::needs.any_scaling) {
      if (header.scaling != Scaling::fixed_point || !header.shifts_right) return store_each<C>(filter, block, outputs);
    }
    if (header.output.low >= header.output.zero_point)
      return C::template finish<Rounds::twice_upwards>(filter, block, outputs);
    C::template finish<Rounds::twice>(filter, block, outputs);
  }
}

/// Each pixel's `residuals`, if there are any, are added to its first `residual_columns` columns.
template <Core C>
[[gnu::noinline]] void store(const PackedFilter& filter, const Block<float>& block, float* const* outputs,
                             const float* const* residuals = nullptr, Index residual_columns = 0) {
  const Clamp clamp = filter.header().clamp;
  const float* biases = as<float>(words_of(filter)) + block.first;
  const Index added = clamped<Index>(residual_columns - block.first, 0, block.columns);
  for (Index pixel = 0; pixel < block.pixels; ++pixel) {
    float* sums = block.sums + pixel * C::template tiling<float>.chunk;
    float* output = outputs[pixel] + block.first;
    if (added > 0) {
      C::add_and_clamp(sums, biases, {}, sums, added);
      C::add_and_clamp(sums, residuals[pixel] + block.first, clamp, output, added);
    }
    if (added < block.columns)
      C::add_and_clamp(sums + added, biases + added, clamp, output + added, block.columns - added);
    if (!filter.layout->shape.has_slopes) continue;
    const float* slopes = biases + filter.layout->padded_columns;
    for (Index column = 0; column < block.columns; ++column) {
      if (output[column] < 0) output[column] *= slopes[column];
    }
  }
}

/// The output pixels of a row whose windows lie wholly inside the input, if their rows do.
constexpr Range inner_pixels(const SlidingWindow& window, const Placement& placement) {
  const Index stride = window.stride.width;
  const Index room = placement.input.width + placement.left - window.span().width;
  return {(larger<Index>(0, placement.left) + stride - 1) / stride, room < 0 ? 0 : room / stride + 1};
}

/// What a tap outside the input reads.
template <Multiplicand T>
T padding_of(const PackedFilter& filter) {
  return static_cast<T>(AnyQuantized<T> ? filter.header().input_zero_point : 0);
}

}  // namespace lapwing::detail::mcu
