#pragma once
// Seeded random cases that a microcontroller's backend must compute as `Scalar` does. It needs no heap, so the same
// cases run on the host, for the portable loops, and on the emulated cores, for the assembly.

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "lapwing/backends/cortex_m.hpp"
#include "lapwing/ops/arithmetic.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/deconv2d.hpp"
#include "lapwing/ops/pool2d.hpp"

namespace test {

/// `exact(slot, bytes, alignment)` gives memory of just that size, until the slot is asked for again. Touching the
/// byte after it must stop the program.
template <class M>
concept ExactMemory = requires(M memory) {
  { memory.exact(0, lapwing::Index{}, lapwing::Index{}) } -> std::same_as<std::byte*>;
};

template <lapwing::Backend B, lapwing::Multiplicand T, ExactMemory Memory>
class KernelCase {
  using Index = lapwing::Index;
  using Weight = lapwing::WeightOf<T>;
  static constexpr bool is_real = std::same_as<T, float>;

 public:
  KernelCase(Memory& memory, std::uint32_t seed) : memory_(memory), state_(seed * 2654435761U + 1) {}

  /// Whether the two backends agree.
  bool run() {
    const Index kind = between(0, lapwing::Quantized<T> ? 10 : is_real ? 8 : 7);
    if (kind < 7) return filter(kind < 3 ? Kind::dense : kind < 6 ? Kind::depthwise : Kind::transposed);
    if (kind == 7) return filter(Kind::deep);
    if constexpr (lapwing::Quantized<T>) {
      if (kind > 8) return kind == 9 ? pooling() : summing();
    }
    if constexpr (lapwing::Numeric<T>) return addition();
    return false;
  }

 private:
  enum class Kind : std::uint8_t { dense, depthwise, transposed, deep };
  enum Slot : std::uint8_t {
    input_slot,
    other_slot,
    packed_slot,
    scratch_slot,
    expected_slot,
    actual_slot,
    addend_slot
  };
  static constexpr Index most_columns = 80;

  Index between(Index low, Index high) {
    state_ = state_ * 1664525 + 1013904223;
    return low + static_cast<Index>(state_ >> 8) % (high - low + 1);
  }
  bool one_in(Index count) { return between(1, count) == 1; }
  float power_of_two(Index low, Index high) {
    float power = one_in(4) ? 1 : static_cast<float>(between(1000, 1999)) / 1000;
    const Index exponent = between(low, high);
    for (Index step = 0; step < (exponent < 0 ? -exponent : exponent); ++step) power *= exponent < 0 ? 0.5F : 2.0F;
    return power;
  }
  template <lapwing::Multiplicand Of = T>
  std::int32_t level() {
    if constexpr (lapwing::AnyQuantized<Of>)
      return static_cast<std::int32_t>(between(lapwing::lowest_level<Of>, lapwing::highest_level<Of>));
    return 0;
  }
  lapwing::Clamp activation() { return one_in(2) ? lapwing::Clamp{} : one_in(2) ? lapwing::relu : lapwing::relu6; }

  /// Floats are eighths, whose sums are exact in any order. Levels may all be extreme, or even all the same.
  template <lapwing::Multiplicand Of = T>
  Of* levels(Slot slot, Index count) {
    Of* data = lapwing::detail::as<Of>(memory_.exact(slot, count * lapwing::detail::bytes_of<Of>, 1));
    const Index extremes = one_in(4) ? between(1, 3) : 0;
    for (Index i = 0; i < count; ++i) {
      if constexpr (lapwing::AnyQuantized<Of>) {
        const bool is_low = extremes == 1 || (extremes == 2 && one_in(2));
        data[i] = static_cast<Of>(extremes == 0 ? level<Of>()
                                  : is_low      ? lapwing::lowest_level<Of>
                                                : lapwing::highest_level<Of>);
      } else {
        data[i] = static_cast<float>(between(-16, 16)) / 8;
      }
    }
    return data;
  }

  /// An image whose pixels and rows may have gaps between them.
  struct Image {
    Index row_stride;
    Index pixel_stride;
    Index count;
  };

  Image image(lapwing::Extent2d size, Index channels) {
    const Index pixel = channels + (one_in(4) ? between(1, 3) : 0);
    const Index row = size.width * pixel + (one_in(4) ? between(1, 5) : 0);
    return {row, pixel, (size.height - 1) * row + (size.width - 1) * pixel + channels};
  }

  /// `compute(backend, output)` must leave the same bytes with either backend, those in gaps included.
  template <std::invocable<const B&, T*> Compute>
  bool agree(Index count, const Compute& compute) {
    T* expected = levels(expected_slot, count);
    T* actual = levels(actual_slot, count);
    std::copy_n(expected, count, actual);
    compute(lapwing::Scalar{}, expected);
    compute(B{}, actual);
    return std::equal(expected, expected + count, actual, [](T a, T b) {
      if constexpr (is_real) return a == b || (std::isnan(a) && std::isnan(b));
      return a == b;
    });
  }

  bool filter(Kind kind) {
    using namespace lapwing::detail;
    const bool pointwise = kind == Kind::deep || (kind == Kind::dense && one_in(3));
    lapwing::WindowOptions options{.stride = {between(1, 3), between(1, 3)}};
    if (one_in(4)) options.dilation = {between(1, 2), between(1, 3)};
    if (one_in(2)) options.padding = {between(0, 3), between(0, 3), between(0, 2), between(0, 2)};
    const lapwing::Extent2d taps = pointwise ? lapwing::Extent2d{} : lapwing::Extent2d{between(1, 3), between(1, 4)};
    FilterGeometry geometry{{taps, options.stride, options.dilation}};
    if (kind == Kind::depthwise) {
      geometry.groups = geometry.input_channels = geometry.output_channels = between(2, most_columns);
      geometry.order = WeightOrder::taps_inputs_outputs;
    } else if (kind == Kind::deep) {
      geometry.input_channels = between(250, is_real ? 300 : 1100);
      geometry.output_channels = between(1, 11);
    } else {
      geometry.groups = one_in(5) ? 2 : 1;
      geometry.input_channels = geometry.groups * (pointwise ? 8 * between(1, 6) : between(1, 11));
      geometry.output_channels = geometry.groups * between(1, one_in(3) ? most_columns / geometry.groups : 9);
    }
    geometry.has_slopes = is_real && kind != Kind::transposed && one_in(4);
    const lapwing::Shape input{1, between(1, kind == Kind::deep ? 2 : 6), between(1, 7), geometry.input_channels};
    const auto placement = kind == Kind::transposed ? place_deconvolution(input, geometry, options)
                                                    : place_convolution(input, geometry, options.padding);
    if (!placement) return filter(kind);
    if (kind != Kind::transposed) {
      return run_filter(geometry, *placement, [&](const lapwing::Target& target) {
        return ConvolutionPlan<T>{target, geometry, placement->output};
      });
    }
    return run_filter(geometry, *placement, [&](const lapwing::Target& target) {
      return DeconvolutionPlan<T>{target, geometry, {placement->top, placement->left}, placement->input};
    });
  }

  template <std::invocable<const lapwing::Target&> MakePlan>
  bool run_filter(const lapwing::detail::FilterGeometry& geometry, const lapwing::detail::BatchPlacement& placement,
                  const MakePlan& make_plan) {
    using Bias = lapwing::Accumulator<T>;
    Bias bias[most_columns];
    std::int32_t narrow_bias[most_columns];
    float scales[most_columns];
    // Mostly scales that spread the results over the levels; sometimes vanishing or large ones, and sums that wrap.
    const bool wild = one_in(6);
    const Index largest = one_in(2) ? -2 : 3;
    for (Index column = 0; column < most_columns; ++column) {
      narrow_bias[column] = static_cast<std::int32_t>(between(-4000, 4000) * (wild && one_in(2) ? 536'870 : 1));
      bias[column] = static_cast<Bias>(is_real ? between(-9, 9) : narrow_bias[column]);
      if constexpr (std::same_as<T, lapwing::qi16>) bias[column] *= wild && one_in(2) ? 512 : 1;
      scales[column] = wild ? power_of_two(-36, largest) : power_of_two(-11, -6);
      if (geometry.input_channels > 200 && !wild) scales[column] /= 128;
    }
    const Index count = geometry.output_channels * geometry.window.taps.area() * geometry.group_inputs();
    // A zero point at the lowest level with `relu` is what converters write.
    const auto zero_point = [&] { return one_in(2) ? level() : std::same_as<T, lapwing::qi8> ? -128 : 0; };
    const lapwing::detail::FilterValues<T> values{
        .weights = levels<Weight>(other_slot, count),
        .bias = bias,
        .weight_quantization = lapwing::Quantization::per_channel(
            {scales, lapwing::detail::to_size(geometry.output_channels)}, one_in(2) ? level<Weight>() : 0),
        .requantization = {{0.0625F, zero_point()},
                           {0.0625F, zero_point()},
                           static_cast<lapwing::Rounding>(between(0, 4) % 3)},
        .clamp = activation(),
        .slopes = geometry.has_slopes ? scales : nullptr,
        .fully_connected = one_in(2),
        .narrow_bias = std::same_as<T, lapwing::qi16> && one_in(4) ? narrow_bias : nullptr};
    const Image in = image(placement.input, geometry.input_channels);
    const Image out = image(placement.output, geometry.output_channels);
    T* x = levels(input_slot, in.count);
    // A NaN goes through the activation. Elsewhere than in a window of one tap, it could meet padding.
    if constexpr (is_real) {
      if (geometry.window.taps.area() == 1 && one_in(4)) x[0] = std::bit_cast<float>(0x7FC00000);
    }
    const Index added = is_real && geometry.groups == 1 && one_in(2) ? between(1, geometry.output_channels) : 0;
    const T* addend = levels(addend_slot, out.count);
    const Index split = between(0, placement.output.height);
    return agree(out.count, [&](const auto& backend, T* y) {
      const auto plan = make_plan(backend.target());
      std::byte* packed = memory_.exact(packed_slot, plan.packed_bytes(), 4);
      plan.pack(values, packed);
      std::byte* scratch = memory_.exact(scratch_slot, plan.workload(placement).scratch_bytes, 4);
      for (const lapwing::Range rows : {lapwing::Range{split, placement.output.height}, lapwing::Range{0, split}}) {
        if (rows.empty()) continue;
        const lapwing::ImageRows<const T> input{x, in.row_stride, in.pixel_stride};
        const lapwing::ImageRows<T> output{y, out.row_stride, out.pixel_stride};
        if constexpr (std::same_as<decltype(plan), const lapwing::detail::ConvolutionPlan<T>>) {
          plan.run(backend, packed, placement, input, output, {rows, scratch},
                   {{addend, out.row_stride, out.pixel_stride}, added});
        } else {
          plan.run(backend, packed, placement, input, output, {rows, scratch});
        }
      }
    });
  }

  bool addition() {
    const lapwing::Shape shape{between(1, 4), between(1, 37)};
    const lapwing::Shape other = one_in(4) ? shape.with(between(0, 1), 1) : shape;
    const auto arithmetic = one_in(4) ? lapwing::Arithmetic::subtract : lapwing::Arithmetic::add;
    const auto quantization = [&] { return lapwing::Quantization{power_of_two(one_in(9) ? -30 : -6, -3), level()}; };
    [[maybe_unused]] const lapwing::Quantization a_levels = quantization();
    [[maybe_unused]] const lapwing::Quantization b_levels = quantization();
    [[maybe_unused]] const lapwing::Quantization sum_levels = quantization();
    lapwing::detail::ArithmeticPlan<T> plan{
        .arithmetic = arithmetic, .a = shape, .b = other, .output = shape, .clamp = activation()};
    if constexpr (!is_real)
      plan.scales = lapwing::detail::arithmetic_scales<T>(arithmetic, a_levels, b_levels, sum_levels, plan.clamp);
    const T* a = levels(input_slot, shape.count());
    const T* b = levels(other_slot, other.count());
    const Index stride = shape[1] + between(0, 1);
    return agree((shape[0] - 1) * stride + shape[1], [&](const auto& backend, T* y) {
      plan.run(backend, {a, shape[1]}, {b, other[1]}, {y, stride}, {0, shape[0]});
    });
  }

  bool pooling() {
    const lapwing::detail::SlidingWindow window{{between(1, 4), between(1, 4)}, {between(1, 3), between(1, 3)}};
    const lapwing::Shape input{1, between(1, 6), between(1, 6), between(1, 70)};
    const auto placement = lapwing::detail::place_pool(input, window, {.same = one_in(2)});
    if (!placement) return pooling();
    const lapwing::Quantization quantization{0.05F, level()};
    const lapwing::detail::PoolPlan<T> plan{static_cast<lapwing::Pooling>(between(0, 1)), window, *placement, input[3],
                                            lapwing::detail::pool_clamp<T>(activation(), quantization)};
    const Image in = image(placement->input, input[3]);
    const Image out = image(placement->output, input[3]);
    const T* x = levels(input_slot, in.count);
    return agree(out.count, [&](const auto& backend, T* y) {
      plan.run(backend, {x, in.row_stride, in.pixel_stride}, {y, out.row_stride, out.pixel_stride},
               {0, placement->output.height});
    });
  }

  bool summing() {
    const Index count = between(1, 9);
    const Index length = between(1, 32);
    const T* x = levels(input_slot, count * length);
    std::int32_t expected[33] = {};
    std::int32_t actual[33] = {};
    lapwing::Scalar::run(lapwing::detail::Accumulate<T>{x, count, length, length, expected});
    B::run(lapwing::detail::Accumulate<T>{x, count, length, length, actual});
    return std::ranges::equal(expected, actual);
  }

  Memory& memory_;
  std::uint32_t state_;
};

/// The first seed below `count` on which the backends differ, or `count`.
template <lapwing::Backend B, ExactMemory Memory>
std::uint32_t first_disagreement(Memory& memory, std::uint32_t count) {
  std::uint32_t seed = 0;
  while (seed < count && KernelCase<B, lapwing::qi8, Memory>{memory, seed}.run() &&
         KernelCase<B, lapwing::qu8, Memory>{memory, seed}.run() &&
         KernelCase<B, lapwing::qi16, Memory>{memory, seed}.run() && KernelCase<B, float, Memory>{memory, seed}.run())
    ++seed;
  return seed;
}

}  // namespace test
