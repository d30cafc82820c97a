#pragma once
// The integer steps around a Fourier transform that lead from one frame to the magnitudes of its frequency bands.

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <utility>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail::ops {

/// Shifts all samples left as far as they fit, so that a transform in fixed point loses less. The second output says
/// how far.
struct FillRange {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "fill_range", .arity = {1, 1, 2}, .jumps = true};

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == 0 ? ElementType::int16 : ElementType::int32;
  }
  static constexpr Result<Shape> infer(const Specs& node, Index output) {
    return output == 0 ? node.in().shape : Shape{};
  }

  struct Plan {
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(count); }
    constexpr Work work() const { return {.load = {.cost = 8 * count}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto* x = tensors.input<std::int16_t>();
      auto* y = tensors.output<std::int16_t>();
      // TFLite Micro keeps the peak in 16 bits, so a sample of -32768 wraps it, and the search starts again.
      std::int16_t peak = 0;
      for (Index i = 0; i < count; ++i) {
        if (x[i] > peak) {
          peak = x[i];
        } else if (-x[i] > peak) {
          peak = static_cast<std::int16_t>(-x[i]);
        }
      }
      const int shift = peak > 0 ? std::countl_zero(static_cast<std::uint16_t>(peak)) - 1 : 0;
      for (Index i = 0; i < count; ++i) y[i] = static_cast<std::int16_t>(x[i] << shift);
      *tensors.output<std::int32_t>(1) = shift;
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

/// From the real and imaginary parts of a spectrum to a vector of `size` squared magnitudes. Those outside `bins` are
/// 0.
struct Energy {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "energy"};

  Range bins = {};
  Index size = 0;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint32; }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (bins.begin < 0 || bins.begin > bins.end || bins.end > smaller(size, node.in().shape.count() / 2))
      return wrong_shape("the bins are not within the spectrum");
    return Shape{size};
  }

  struct Plan {
    Range bins;
    Index size;

    void fields(FieldVisitor auto& visit) const { visit(bins, size); }
    constexpr Work work() const { return {.load = {.cost = 8 * size}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto* parts = tensors.input<std::int16_t>();
      auto* energies = tensors.output<std::uint32_t>();
      const auto squared = [](std::int32_t part) { return static_cast<std::uint32_t>(part * part); };
      std::fill(energies, energies + bins.begin, 0);
      for (Index bin = bins.begin; bin < bins.end; ++bin)
        energies[bin] = squared(parts[2 * bin]) + squared(parts[2 * bin + 1]);
      std::fill(energies + bins.end, energies + size, 0);
    }
  };

  constexpr Plan bind(const Specs& /*node*/) const { return {bins, size}; }
};

/// Sums energies in bands that overlap by halves. A band rises over one run of bins, and falls over the next. All
/// inputs but the first are int16 constants.
struct FilterBank {
  enum Input : Index {
    energies,
    falling_weights,
    rising_weights,
    // One for each run, of which there is one more than there are bands.
    first_bins,
    first_weights,
    widths,
  };

  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "filter_bank", .arity = {6, 6}, .sums = true};

  Index bands = 0;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint64; }

  constexpr Result<Shape> infer(const Specs& /*node*/) const {
    if (bands < 1) return wrong_operand("it needs at least one band");
    return Shape{bands};
  }

  Result<> check(const Specs& node) const {
    for (Index input = falling_weights; input <= widths; ++input) {
      if (node.in(input).type != ElementType::int16) return wrong_operand("its tables must be int16");
      if (input < first_bins) continue;
      if (node.in(input).constant == nullptr) return unsupported_operand("bands that are not constant are unsupported");
      if (node.in(input).shape.count() <= bands) return wrong_shape("its tables need an entry more than it has bands");
    }
    const Index weights = smaller(node.in(falling_weights).shape.count(), node.in(rising_weights).shape.count());
    for (Index run = 0; run <= bands; ++run) {
      const Index width = node.constant<std::int16_t>(widths)[run];
      const auto fits = [&](Input starts, Index count) {
        const Index first = node.constant<std::int16_t>(starts)[run];
        return width <= 0 || (first >= 0 && first + width <= count);
      };
      if (!fits(first_bins, node.in().shape.count())) return wrong_shape("a band is not within the spectrum");
      if (!fits(first_weights, weights)) return wrong_shape("a band is not within the weights");
    }
    return {};
  }

  struct Plan {
    Index bands;
    Index weights;

    void fields(FieldVisitor auto& visit) const { visit(bands, weights); }
    constexpr Work work() const { return {.load = {.cost = 16 * weights}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto table = [&](Input input) { return tensors.input<std::int16_t>(input); };
      std::uint64_t risen = 0;
      for (Index run = 0; run <= bands; ++run) {
        const Index first_bin = table(first_bins)[run];
        const Index first_weight = table(first_weights)[run];
        const Index width = table(widths)[run];
        std::uint64_t sum = std::exchange(risen, 0);
        for (Index i = 0; i < width; ++i) {
          const std::int64_t energy = tensors.input<std::uint32_t>()[first_bin + i];
          sum += static_cast<std::uint64_t>(energy * table(falling_weights)[first_weight + i]);
          risen += static_cast<std::uint64_t>(energy * table(rising_weights)[first_weight + i]);
        }
        if (run > 0) tensors.output<std::uint64_t>()[run - 1] = sum;
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {bands, node.in(falling_weights).shape.count()}; }
};

/// The nearest square root that fits in half the bits of its square, shifted right by the second input, one int32.
struct ShiftedRoot {
  using Types = TypeList<std::uint64_t>;
  static constexpr Traits traits{.name = "shifted_root", .arity = {2, 2}, .keeps_shape = true};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint32; }

  static constexpr Result<> check(const Specs& node) {
    if (!node.in(1).holds(ElementType::int32, 1)) return wrong_operand("the shift must be one int32");
    return {};
  }

  /// The units are elements.
  struct Plan {
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(count); }
    constexpr Work work() const { return {.load = {.units = count, .cost = 200 * count}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const std::int32_t shift = *tensors.input<std::int32_t>(1) & 31;
      for (Index i = slice.units.begin; i < slice.units.end; ++i) {
        const std::uint64_t square = tensors.input<std::uint64_t>()[i];
        const std::uint32_t root = square > UINT32_MAX ? root_of(square) : root_of(static_cast<std::uint32_t>(square));
        tensors.output<std::uint32_t>()[i] = root >> shift;
      }
    }

    /// Long division, two bits of the square at a time.
    template <std::unsigned_integral T>
    static std::uint32_t root_of(T rest) {
      constexpr T largest = ~T{0} >> 4 * sizeof(T);
      T root = 0;
      for (T bit = T{1} << (std::bit_width(rest | 1) - 1) / 2 * 2; bit != 0; bit >>= 2) {
        const bool fits = rest >= root + bit;
        if (fits) rest -= root + bit;
        root = root / 2 + (fits ? bit : 0);
      }
      return static_cast<std::uint32_t>(smaller<T>(root + (rest > root ? 1 : 0), largest));
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

}  // namespace lapwing::detail::ops
