#pragma once
// Activations and pooling on int16 levels, in the arithmetic of the microcontroller runtimes.

#include <cstdint>

#include "lapwing/kernels/sigmoid16.hpp"
#include "lapwing/ops/pool2d.hpp"
#include "lapwing/ops/sampled_softmax.hpp"

namespace lapwing::detail {

/// A function of one level. A host looks its results up, in a table that would fill the flash of a board.
struct Int16Formula {
  enum class Kind : std::uint8_t {
    two_lines,  ///< They meet at the zero point, as in a leaky ReLU.
    logistic,
    tanh,
    sampled,  ///< Interpolated between `int16_samples` samples.
  };

  Kind kind = Kind::two_lines;
  // Of two lines.
  std::int32_t input_zero = 0;
  FixedMultiplier slopes[2] = {};  ///< From the zero point on, and below it.
  bool falls_below = false;        ///< The second slope is negative.
  OutputLevels output = {};
  // Of a sigmoid: from a level to the argument of `logistic16` or `tanh16`.
  std::int32_t factor = 0;
  std::int32_t shift = 0;

  void fields(FieldVisitor auto& visit) const { visit(kind, input_zero, slopes, falls_below, output, factor, shift); }

  constexpr std::int32_t operator()(std::int32_t level, const std::int16_t* samples) const {
    if (kind == Kind::sampled) return interpolate_samples(samples, level);
    if (kind == Kind::two_lines) {
      const std::int32_t centred = level - input_zero;
      const std::int32_t scaled = slopes[centred < 0 ? 1 : 0](centred);
      return output(centred < 0 && falls_below ? -scaled : scaled);
    }
    const std::int32_t place = (level * factor + (shift > 0 ? 1 << (shift - 1) : 0)) >> shift;
    return level_of(saturate<qi16>(kind == Kind::tanh ? tanh16(place) : logistic16(place)));
  }
};

namespace ops {

/// Applies a formula to each level. The second input has its samples, if it takes any.
struct Int16Function {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{
      .name = "int16_function", .arity = {1, 2}, .is_pixelwise = true, .works_in_place = true};

  const char* function = "int16_function";  ///< What a profile calls it. It must outlive the operator.
  Int16Formula formula = {};

  constexpr const char* name() const { return function; }

  constexpr Result<> check(const Specs& node) const {
    if (formula.kind != Int16Formula::Kind::sampled) return {};
    if (node.has(1) && node.in(1).holds(ElementType::int16, int16_samples)) return {};
    return wrong_operand("it needs 513 samples of int16");
  }

  struct Plan {
    Index pixels;
    Index channels;
    Int16Formula formula;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels, formula); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 20); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const auto* samples = tensors.input<std::int16_t>(1);
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel) {
        const qi16* x = tensors.in<qi16>().at(pixel);
        qi16* y = tensors.out<qi16>().at(pixel);
        for (Index i = 0; i < channels; ++i) y[i] = static_cast<qi16>(formula(level_of(x[i]), samples));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), formula};
  }
};

/// As `Pool2d`. Levels stay on their scale, and an average rounds away from zero.
struct Int16Pool {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "pool2d"};

  Pool2d pool = {};

  constexpr const char* name() const { return pool.name(); }
  constexpr void adjust(Traits& own) const { own.sums = pool.pooling == Pooling::average; }
  constexpr Result<Shape> infer(const Specs& node) const { return pool.infer(node); }
  static constexpr Result<> check(const Specs& node) { return check_one_scale(node.out()); }

  /// The units are the output's pixels.
  struct Plan {
    Pooling pooling;
    SlidingWindow window;
    BatchPlacement placement;
    Index channels;
    OutputLevels levels;

    void fields(FieldVisitor auto& visit) const { visit(pooling, window, placement, channels, levels); }

    constexpr Work work() const {
      const Index pixels = placement.output_rows() * placement.output.width;
      const std::int64_t taps = smaller(window.taps.area(), placement.input.area());
      return {.load = {.units = pixels, .cost = cost_of(taps * pixels * channels)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Extent2d input = placement.input;
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel) {
        const Index row = pixel / placement.output.width;
        const Index top = row % placement.output.height * window.stride.height - placement.top;
        const Index left = pixel % placement.output.width * window.stride.width - placement.left;
        const Range down = intersection({top, top + window.taps.height}, {0, input.height});
        const Range across = intersection({left, left + window.taps.width}, {0, input.width});
        const Index corner = (row / placement.output.height * input.height + down.begin) * input.width + across.begin;
        const qi16* x = tensors.input<qi16>() + corner * channels;
        qi16* y = tensors.output<qi16>() + pixel * channels;
        for (Index channel = 0; channel < channels; ++channel)
          y[channel] =
              static_cast<qi16>(clamped(pooled(x + channel, {down.size(), across.size()}), levels.low, levels.high));
      }
    }

   private:
    std::int32_t pooled(const qi16* corner, Extent2d size) const {
      std::int32_t most = INT16_MIN;
      std::int64_t sum = 0;
      for (Index row = 0; row < size.height; ++row) {
        const qi16* line = corner + row * placement.input.width * channels;
        if (pooling == Pooling::maximum) {
          for (Index i = 0; i < size.width; ++i) most = larger(most, level_of(line[i * channels]));
        } else {
          for (Index i = 0; i < size.width; ++i) sum += level_of(line[i * channels]);
        }
      }
      if (pooling == Pooling::maximum) return most;
      const Index count = larger<Index>(1, size.area());
      return static_cast<std::int32_t>((sum > 0 ? sum + count / 2 : sum - count / 2) / count);
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {pool.pooling, pool.window, *place_pool(node.in().shape, pool.window, pool.padding),
            node.in().shape.channels(), OutputLevels::of<qi16>(node.out().quantization, pool.clamp)};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
