// The shaders' roundings, at and beside their ties, against the processor's definitions.

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "gpu/driver.hpp"
#include "support/random.hpp"

using namespace lapwing;

namespace {

/// Runs a node of one input that is not constant.
template <Element Out, Element In>
std::vector<Out> run_node(Device& gpu, const NodeView& node, const std::vector<In>& input) {
  REQUIRE(gpu.takes(node));
  std::vector<Out> output(detail::to_size(node.output.spec->shape.count()));
  const std::span<const std::byte> inputs[] = {std::as_bytes(std::span{input})};
  const std::span<std::byte> outputs[] = {std::as_writable_bytes(std::span{output})};
  gpu.compile({{node}, {node.input()}, {node.output}}).value()->run({inputs, outputs}).value();
  return output;
}

template <std::floating_point T>
T nudged(T value, Index steps) {
  for (Index left = std::abs(steps); left > 0; --left) value = std::nextafter(value, steps > 0 ? T{1e30F} : T{-1e30F});
  return value;
}

std::int32_t scaled_on_host(std::int32_t sum, double scale, op::Scaling scaling) {
  if (scaling == op::Scaling::fixed_point) return op::FixedMultiplier::from(scale)(sum);
  if (scaling == op::Scaling::rounded_once) return op::FixedMultiplier::from(scale).rounding_once(sum);
  if (scaling == op::Scaling::float64) return detail::round_half_away(sum * scale);
  return detail::round_half_even(static_cast<float>(sum) * static_cast<float>(scale));
}

}  // namespace

TEST_CASE("each scaling of a sum gives the processor's level") {
  constexpr Index count = 20'000;
  const std::shared_ptr<Gpu> gpu = *test::open_as(test::plain_driver);
  for (const op::Scaling scaling :
       {op::Scaling::fixed_point, op::Scaling::rounded_once, op::Scaling::float32, op::Scaling::float64}) {
    // The input is zero, so each channel's sum is its bias.
    test::Random random{static_cast<Index>(scaling)};
    op::Convolution conv{
        .output_channels = count, .weight_strides = {1, 1, 1}, .scaling = scaling, .output = {0, -128, 127}};
    std::vector<std::int32_t> sums = {INT32_MIN, INT32_MAX, 0, 1, -1, 77, INT32_MAX};
    conv.scales = {0x1p-25, 0x1p-25, 0.5, 0x1p29, 0x1p-40, 0, 0x1p29};
    while (std::ssize(sums) < count) {
      const Index magnitude = random.between(1, (Index{1} << random.between(1, 31)) - 1);
      const double tie = (static_cast<double>(random.between(0, 130)) + 0.5) / static_cast<double>(magnitude);
      const Index steps = random.between(-2, 2);
      sums.push_back(static_cast<std::int32_t>(random.one_in(2) ? magnitude : -magnitude));
      conv.scales.push_back(random.one_in(2) ? nudged(tie, steps) : double{nudged(static_cast<float>(tie), steps)});
    }
    const std::vector<std::int8_t> weights(count, 1);
    const TensorSpec one{ElementType::int8, {1, 1}};
    const TensorSpec levels{ElementType::int8, {1, count}};
    const TensorSpec bias{ElementType::int32, {count}};
    const NodeView node{"scale",
                        conv,
                        {{0, &one},
                         {1, &levels, std::as_bytes(std::span{weights}).data()},
                         {2, &bias, std::as_bytes(std::span{sums}).data()}},
                        {3, &levels}};
    const std::vector<std::int8_t> actual = run_node<std::int8_t, std::int8_t>(*gpu, node, {0});
    Index wrong = 0;
    for (std::size_t index = 0; index < sums.size(); ++index)
      wrong += actual[index] != conv.output(scaled_on_host(sums[index], conv.scales[index], scaling));
    CHECK_MESSAGE(wrong == 0, "scaling ", static_cast<int>(scaling));
  }
}

TEST_CASE("quantising divides as the processor does") {
  const std::shared_ptr<Gpu> gpu = *test::open_as(test::plain_driver);
  test::Random random{1};
  for (int trial = 0; trial < 40; ++trial) {
    const bool ties_to_even = trial % 2 == 0;
    const float scale = std::ldexp(trial < 4 ? 1 : random.real(1, 2), static_cast<int>(random.between(-40, 40)));
    std::vector<float> reals = {0, -0.0F, 1e-44F, 3e38F, -3e38F, INFINITY, -INFINITY, NAN};
    for (int level = -140; level < 140; ++level) {
      for (Index steps = -3; steps <= 3; ++steps)
        reals.push_back(nudged((static_cast<float>(level) + 0.5F) * scale, steps));
    }
    const TensorSpec input{ElementType::float32, {std::ssize(reals)}};
    const TensorSpec output{ElementType::int8, input.shape, {{scale}, {3}}};
    const auto actual =
        run_node<std::int8_t>(*gpu, {"quantize", op::Quantize{ties_to_even}, {{0, &input}}, {1, &output}}, reals);
    Index wrong = 0;
    for (std::size_t index = 0; index < reals.size(); ++index) {
      const float ratio = reals[index] / scale;
      const std::int32_t level = ties_to_even ? detail::round_half_even(ratio) : detail::round_half_away(ratio);
      wrong += actual[index] != std::clamp(level + 3, -128, 127);
    }
    CHECK_MESSAGE(wrong == 0, "scale ", scale);
  }
}

TEST_CASE("functions of floats are right to the ends of their ranges") {
  using enum detail::Function;
  const std::pair<Operator, double (*)(double)> cases[] = {
      {op::Activate{{absolute}}, [](double x) { return std::fabs(x); }},
      {op::Activate{{sqrt}}, [](double x) { return std::sqrt(x); }},
      {op::Activate{{rsqrt}}, [](double x) { return 1 / std::sqrt(x); }},
      {op::Activate{{exp}}, [](double x) { return std::exp(x); }},
      {op::Activate{{log}}, [](double x) { return std::log(x); }},
      {op::Activate{{erf}}, [](double x) { return std::erf(x); }},
      {op::Activate{{gelu}}, [](double x) { return x / 2 * std::erfc(-x / std::sqrt(2.0)); }},
      {op::Activate{{gelu_tanh}},
       [](double x) { return x / 2 * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))); }},
      {op::Activate{{swish}}, [](double x) { return x / (1 + std::exp(-x)); }},
      {op::Activate{{elu}}, [](double x) { return x < 0 ? std::expm1(x) : x; }},
      {op::Activate{{logistic}}, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {op::Activate{{tanh}}, [](double x) { return std::tanh(x); }},
      {op::Activate{{hard_swish}}, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
      {op::Activate{{leaky_relu, 0.25F, {-1, 4}}}, [](double x) { return std::clamp(x < 0 ? x / 4 : x, -1.0, 4.0); }}};
  std::vector<float> reals = {0, 1e-30F, -1e-30F, 88.5F, 89, -80, -200, 1e30F, -1e30F, INFINITY, -INFINITY, NAN};
  for (int step = -300; step <= 300; ++step) reals.push_back(static_cast<float>(step * std::abs(step)) / 8000);
  const TensorSpec spec{ElementType::float32, {std::ssize(reals)}};

  const std::shared_ptr<Gpu> gpu = *test::open_as(test::plain_driver);
  for (Index number = 0; const auto& [function, formula] : cases) {
    const std::vector<float> actual = run_node<float>(*gpu, {"function", function, {{0, &spec}}, {1, &spec}}, reals);
    for (std::size_t index = 0; index < reals.size(); ++index) {
      const double wide = formula(reals[index]);
      const double expected = std::fabs(wide) > std::numeric_limits<float>::max() ? wide * HUGE_VAL : wide;
      const double ours = actual[index];
      const bool agrees = std::isfinite(expected) ? std::fabs(ours - expected) <= 1e-6 + 1e-5 * std::fabs(expected)
                                                  : ours == expected || (std::isnan(ours) && std::isnan(expected));
      if (!agrees) FAIL_CHECK("function ", number, " of ", reals[index], " is ", ours, ", not ", expected);
    }
    ++number;
  }
}
