#pragma once
// The integer steps that turn the magnitudes of frequency bands into features: less noise, a steady gain, a logarithm.

#include <bit>
#include <cstdint>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail::ops {

/// Spectral subtraction. The second input is state, and the second output a copy of it: each band's noise, which is a
/// running average of its magnitude.
struct SubtractNoise {
  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "subtract_noise", .arity = {2, 2, 2}, .state = input_set(1)};

  /// Shares have `share_bits` fractional bits. Those in pairs are for the even and for the odd bands.
  struct Rule {
    std::uint32_t new_shares[2] = {};
    std::uint32_t old_shares[2] = {};
    std::uint32_t least_share = 0;  ///< Of a magnitude, that is left.
    std::int32_t share_bits = 0;
    std::int32_t noise_bits = 0;  ///< The fractional bits of the noise.
    bool caps_noise = false;      ///< The noise never exceeds the magnitude.

    void fields(FieldVisitor auto& visit) const {
      visit(new_shares, old_shares, least_share, share_bits, noise_bits, caps_noise);
    }
  };

  Rule rule = {};

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(1).holds(ElementType::uint32, node.in().shape.count()))
      return wrong_shape("the input needs one element for each band");
    if (!is_below(rule.share_bits, 64) || !is_below(rule.noise_bits, 32))
      return wrong_operand("a number of bits is out of range");
    return {};
  }

  struct Plan {
    Index bands;
    Rule rule;

    void fields(FieldVisitor auto& visit) const { visit(bands, rule); }
    constexpr Work work() const { return {.load = {.cost = 40 * bands}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto whole = [&](std::uint64_t shares) { return static_cast<std::uint32_t>(shares >> rule.share_bits); };
      for (Index band = 0; band < bands; ++band) {
        const std::uint32_t magnitude = tensors.input<std::uint32_t>()[band];
        const std::uint32_t lifted = magnitude << rule.noise_bits;
        std::uint32_t& noise = tensors.state<std::uint32_t>(1)[band];
        noise =
            whole(std::uint64_t{lifted} * rule.new_shares[band % 2] + std::uint64_t{noise} * rule.old_shares[band % 2]);
        const std::uint32_t taken = smaller(noise, lifted);
        if (rule.caps_noise) noise = taken;
        tensors.output<std::uint32_t>(0)[band] =
            larger((lifted - taken) >> rule.noise_bits, whole(std::uint64_t{magnitude} * rule.least_share));
        tensors.output<std::uint32_t>(1)[band] = noise;
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in().shape.count(), rule}; }
};

/// Per-channel amplitude normalisation (PCAN): each band times a gain that depends on its noise, with small results
/// shrunk further. They have 6 fractional bits.
struct NormalizeGain {
  enum Input : Index {
    magnitudes,
    noise,
    /// int16. After the gains for a noise of 0 and 1, each power of two has a parabola's 3 coefficients, and a gap.
    gains,
  };
  static constexpr Index gain_count = 125;

  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "normalize_gain", .arity = {3, 3}, .keeps_shape = true};

  std::int32_t shift = 0;  ///< It leaves a product with 12 fractional bits.

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(noise).holds(ElementType::uint32, node.in().shape.count()))
      return wrong_operand("the noise needs one uint32 for each band");
    if (node.in(gains).type != ElementType::int16 || node.in(gains).shape.count() < gain_count)
      return wrong_operand("the table of gains needs 125 int16");
    if (!is_below(shift, 64)) return wrong_operand("the shift must be from 0 to 63");
    return {};
  }

  /// The units are bands.
  struct Plan {
    Index bands;
    std::int32_t shift;

    void fields(FieldVisitor auto& visit) const { visit(bands, shift); }
    constexpr Work work() const { return {.load = {.units = bands, .cost = 40 * bands}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index band = slice.units.begin; band < slice.units.end; ++band) {
        const auto gain = static_cast<std::uint32_t>(
            gain_for(tensors.input<std::uint32_t>(noise)[band], tensors.input<std::int16_t>(gains)));
        const auto ratio =
            static_cast<std::uint32_t>(std::uint64_t{tensors.input<std::uint32_t>()[band]} * gain >> shift);
        // A quarter of the square below 2, and 1 less from there on.
        tensors.output<std::uint32_t>()[band] = ratio < 2 << 12 ? ratio * ratio >> 20 : (ratio >> 6) - (1 << 6);
      }
    }

    static std::int16_t gain_for(std::uint32_t level, const std::int16_t* table) {
      if (level <= 2) return table[level];
      const int zeros = std::countl_zero(level);
      const std::int16_t* parabola = table + 4 * (30 - zeros) + 2;
      const auto fraction = static_cast<std::int32_t>(level << zeros >> 21 & 1023);
      const std::int64_t slope = (parabola[2] * fraction >> 5) + parabola[1] * 32;
      return static_cast<std::int16_t>(parabola[0] + ((slope * fraction + (1 << 14)) >> 15));
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in().shape.count(), shift}; }
};

/// `scale * ln(x << shift)` as int16, and 0 for 0. The second input has 129 uint16: by how much, in units of 2^-16,
/// `log2(1 + i / 128)` exceeds `i / 128`.
struct ScaledLog {
  static constexpr Index correction_count = 129;

  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "scaled_log", .arity = {2, 2}, .keeps_shape = true};

  std::int32_t shift = 0;
  std::uint32_t scale = 1;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int16; }

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(1).holds(ElementType::uint16, correction_count)) return wrong_operand("the table needs 129 uint16");
    if (!is_below(shift, 32)) return wrong_operand("the shift must be from 0 to 31");
    return {};
  }

  /// The units are elements.
  struct Plan {
    Index count;
    std::int32_t shift;
    std::uint32_t scale;

    void fields(FieldVisitor auto& visit) const { visit(count, shift, scale); }
    constexpr Work work() const { return {.load = {.units = count, .cost = 40 * count}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      constexpr std::uint64_t ln_of_2 = 45426;
      constexpr std::uint32_t half = 1 << 15;
      for (Index i = slice.units.begin; i < slice.units.end; ++i) {
        const std::uint32_t x = larger<std::uint32_t>(1, tensors.input<std::uint32_t>()[i] << shift);
        const auto ln =
            static_cast<std::uint32_t>((ln_of_2 * log2_of(x, tensors.input<std::uint16_t>(1)) + half) >> 16);
        tensors.output<std::int16_t>()[i] =
            static_cast<std::int16_t>(smaller<std::uint32_t>((scale * ln + half) >> 16, INT16_MAX));
      }
    }

    /// With 16 fractional bits. TFLite Micro moves a 128th as far towards the next correction as a line would.
    static std::uint32_t log2_of(std::uint32_t x, const std::uint16_t* corrections) {
      const int zeros = std::countl_zero(x);
      const auto fraction = static_cast<std::int32_t>(x << zeros >> 15 & 0xFFFF);
      const std::int32_t below = corrections[fraction / 512];
      const std::int32_t above = corrections[fraction / 512 + 1];
      return static_cast<std::uint32_t>(((31 - zeros) << 16) + fraction + below +
                                        ((above - below) * (fraction % 512) >> 16));
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in().shape.count(), shift, scale}; }
};

}  // namespace lapwing::detail::ops
