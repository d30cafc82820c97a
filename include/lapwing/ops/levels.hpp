#pragma once
// Quantised operators that have no kernel, on levels of any width.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>

#include "lapwing/kernels/fixed_point.hpp"
#include "lapwing/ops/general.hpp"

namespace lapwing::detail {

/// `1 / sqrt(value)`, by five Newton steps in Q3.
inline FixedMultiplier inverse_square_root(std::int32_t value) {
  if (value <= 1) return {INT32_MAX, 0};
  int shift = 11;
  for (; value >= 1 << 29; value /= 4) ++shift;
  const int pairs = (std::countl_zero(static_cast<std::uint32_t>(value)) - 1) / 2 - 1;
  shift -= pairs;
  const std::int32_t half_value = shift_right_rounding(value << 2 * pairs >> 1, 1);
  std::int32_t root = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const std::int32_t cube = shift_left_saturating(multiply_q31(multiply_q31(root, root), root), 6);
    root = shift_left_saturating(multiply_q31(3 << 27, root) - multiply_q31(half_value, cube), 3);
  }
  constexpr std::int32_t root_of_half = 1518500250;
  return {multiply_q31(root, root_of_half) << larger<int>(0, -shift), -larger(0, shift)};
}

/// `rule(row)` rewrites the levels along the last axis. Its results saturate.
template <std::invocable<std::span<std::int64_t>> Rule>
struct LevelRowsPlan {
  Index rows;
  Index length;
  ElementType from;
  ElementType to;
  Rule rule;

  static constexpr LevelRowsPlan of(const Specs& node, const Rule& rule) {
    return {node.in().shape.pixels(), node.in().shape.channels(), node.in().type, node.out().type, rule};
  }

  void fields(FieldVisitor auto& visit) const { visit(rows, length, from, to, rule); }

  constexpr Work work() const {
    return {.load = {.units = rows,
                     .cost = 40 * rows * length,
                     .scratch_bytes = round_up(length * bytes_of<std::int64_t>, buffer_alignment)}};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const std::span row{as<std::int64_t>(slice.scratch), to_size(length)};
    const LevelRange levels{to};
    for (Index first = slice.units.begin * length; first < slice.units.end * length; first += length) {
      load_wide({from, tensors.input(), first}, length, row.data());
      rule(row);
      for (std::int64_t& level : row) level = levels.saturate(level);
      store_wide(row.data(), length, to, tensors.output(), first);
    }
  }
};

namespace ops {

/// From plain integers to the output's levels: `multiplier * (sum - offset)`.
struct RequantizeSums {
  using Types = TypeList<Through<std::int64_t>>;
  static constexpr Traits traits{.name = "requantize", .is_elementwise = true};

  FixedMultiplier multiplier = FixedMultiplier::from(1);
  std::int64_t offset = 0;
  Clamp clamp = {};
  bool is_wide = false;  ///< The sums have 48 bits and the multiplier 16. Otherwise both have 32.

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }
  static constexpr Result<> check(const Specs& node) { return check_levels(node.out()); }

  struct Plan {
    Index elements;
    ElementType from;
    ElementType to;
    FixedMultiplier multiplier;
    std::int64_t offset;
    LevelLimits limits;
    bool is_wide;

    void fields(FieldVisitor auto& visit) const { visit(elements, from, to, multiplier, offset, limits, is_wide); }
    constexpr Work work() const { return element_work(elements, 30); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for_each_chunk(slice.units, [&](Index first, Index count) {
        std::int64_t values[wide_chunk];
        load_wide({from, tensors.input(), first}, count, values);
        const ShortMultiplier narrow = ShortMultiplier::from(multiplier);
        for (Index i = 0; i < count; ++i)
          values[i] = limits(is_wide ? narrow(values[i] - offset) : multiplier(wrapped(values[i] - offset)));
        store_wide(values, count, to, tensors.output(), first);
      });
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Spec& output = node.out();
    const LevelLimits limits = LevelLimits::of(output.type, output.quantization, clamp);
    return {output.shape.count(), node.in().type, output.type, multiplier, offset, limits, is_wide};
  }
};

/// Scales each row of bytes to a length of 1, in steps of 1/128.
struct NormalizeLevels {
  static constexpr Traits traits{.name = "l2_normalize", .is_pixelwise = true, .pins_last_axis = true};

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  static constexpr Result<> check(const Specs& node) {
    if (!is_integer(node.out().type)) return wrong_operand("the output must hold integers");
    return check_levels(node.in());
  }

  struct Rule {
    std::int32_t zero_point;
    bool is_signed;

    void fields(FieldVisitor auto& visit) const { visit(zero_point, is_signed); }

    void operator()(std::span<std::int64_t> row) const {
      std::int64_t squares = 0;
      for (std::int64_t& level : row) {
        level = wrapped(level - zero_point);
        squares += level * level;
      }
      const FixedMultiplier scale = inverse_square_root(wrapped(smaller<std::int64_t>(squares, INT32_MAX)));
      const FixedMultiplier in_steps{scale.mantissa, scale.exponent + 7};
      for (std::int64_t& level : row) level = is_signed ? in_steps(wrapped(level)) : scale(wrapped(128 * level)) + 128;
    }
  };

  static constexpr LevelRowsPlan<Rule> bind(const Specs& node) {
    return LevelRowsPlan<Rule>::of(node, {node.in().quantization.zero_point, node.out().type == ElementType::int8});
  }
};

/// Softmax, or its logarithm, along the last axis, between any two quantisations. It is rounded once, from doubles.
struct SoftmaxOfLevels {
  static constexpr Traits traits{.name = "softmax", .is_pixelwise = true, .pins_last_axis = true};

  float beta = 1;
  bool gives_logs = false;

  constexpr const char* name() const { return gives_logs ? "log_softmax" : "softmax"; }
  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }
  static constexpr Result<> check(const Specs& node) { return check_all_levels(node); }

  struct Rule {
    double input_step;
    double output_step;
    std::int32_t zero_point;
    bool gives_logs;

    void fields(FieldVisitor auto& visit) const { visit(input_step, output_step, zero_point, gives_logs); }

    void operator()(std::span<std::int64_t> row) const {
      std::int64_t top = row[0];
      for (const std::int64_t level : row) top = larger(top, level);
      double sum = 0;
      for (const std::int64_t level : row) sum += std::exp(input_step * static_cast<double>(level - top));
      const double log_of_sum = std::log(sum);
      for (std::int64_t& level : row) {
        const double logarithm = unfused(input_step * static_cast<double>(level - top)) - log_of_sum;
        level =
            std::int64_t{round_half_away((gives_logs ? logarithm : std::exp(logarithm)) / output_step)} + zero_point;
      }
    }
  };

  constexpr LevelRowsPlan<Rule> bind(const Specs& node) const {
    const Quantization& output = node.out().quantization;
    const double input_step = static_cast<double>(node.in().quantization.scale) * static_cast<double>(beta);
    return LevelRowsPlan<Rule>::of(node,
                                   {input_step, static_cast<double>(output.scale), output.zero_point, gives_logs});
  }
};

}  // namespace ops
}  // namespace lapwing::detail
