// The typed layers for sequences, against plain loops in doubles.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/conv1d.hpp"
#include "lapwing/ops/gru.hpp"
#include "lapwing/ops/lstm.hpp"
#include "lapwing/ops/rotary.hpp"
#include "linked_simd.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/random.hpp"

namespace sequences {
namespace {

using namespace lapwing;
using detail::to_size;
using Reals = std::vector<double>;

constexpr Index steps = 6;
constexpr Index inputs = 5;
constexpr Index units = 19;

template <Index... Extents>
Tensor<float, Extents...> drawn(Index seed, float reach = 0.5F) {
  test::Random random{seed};
  Tensor<float, Extents...> made;
  for (float& element : made) element = random.real(-reach, reach);
  return made;
}

template <TensorLike X>
Reals reals_of(const X& tensor) {
  return {tensor.begin(), tensor.end()};
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// `matrix * vector + bias`, where the vector starts at `first`.
Reals product(const Reals& matrix, const Reals& vector, std::size_t first, const Reals& bias) {
  Reals sums = bias;
  const std::size_t depth = matrix.size() / bias.size();
  for (std::size_t at = 0; at < matrix.size(); ++at) sums[at / depth] += matrix[at] * vector[first + at % depth];
  return sums;
}

Reals plain_lstm(const Reals& x, const Reals& w, const Reals& r, const Reals& bias) {
  Reals outputs;
  Reals hidden(units);
  Reals cells(units);
  for (std::size_t step = 0; step < steps; ++step) {
    const Reals sums = product(r, hidden, 0, product(w, x, step * inputs, bias));
    for (std::size_t unit = 0; unit < units; ++unit) {
      cells[unit] = sigmoid(sums[units + unit]) * cells[unit] + sigmoid(sums[unit]) * std::tanh(sums[2 * units + unit]);
      hidden[unit] = sigmoid(sums[3 * units + unit]) * std::tanh(cells[unit]);
    }
    outputs.insert(outputs.end(), hidden.begin(), hidden.end());
  }
  return outputs;
}

double largest_error(const Reals& actual, const Reals& expected) {
  REQUIRE(actual.size() == expected.size());
  double largest = 0;
  for (std::size_t at = 0; at < actual.size(); ++at) {
    const double error = std::fabs(actual[at] - expected[at]);
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

/// One step at a time, and then, after a reset, as a block. Neither may allocate.
template <LayerLike L>
void check_both_ways(L layer, const Tensor<float, steps, inputs>& x, const Reals& expected) {
  Tensor<float, steps, units> stepped;
  Tensor<float, steps, units> whole;
  const long before = test::allocations();
  for (Index step = 0; step < steps; ++step) {
    layer(TensorView<const float, inputs>{x.data() + step * inputs},
          TensorView<float, units>{stepped.data() + step * units})
        .value();
  }
  layer.reset();
  layer(x, whole).value();
  const long made = test::allocations() - before;
  CHECK(made == 0);
  CHECK(largest_error(reals_of(stepped), expected) < 1e-5);
  CHECK(std::ranges::equal(stepped, whole));
  CHECK(std::equal(layer.hidden().begin(), layer.hidden().end(), whole.end() - units));
}

}  // namespace

TEST_CASE("a typed LSTM keeps its state from call to call") {
  const auto x = drawn<steps, inputs>(1, 2);
  const auto w = drawn<4 * units, inputs>(2);
  const auto r = drawn<4 * units, units>(3);
  const auto bias = drawn<4 * units>(4);
  const Reals expected = plain_lstm(reals_of(x), reals_of(w), reals_of(r), reals_of(bias));
  for (const Dispatch& kernels : test::all_kernels()) check_both_ways(Lstm{kernels, w, r, bias}, x, expected);

  const long before = test::allocations();
  const Lstm on_a_board{test::LinkedSimd{}, inline_weights, w, r, bias};
  const long made = test::allocations() - before;
  CHECK(made == 0);
  check_both_ways(on_a_board, x, expected);

  Tensor<float, steps, units> y;
  CHECK_FALSE(Lstm{Scalar{}, w, r, bias, LstmOptions{.gates = {0, 0, 1, 2}}}(x, y));

  constexpr test::StreamingSimd streaming;
  check_both_ways(Lstm{streaming, w, r, bias}, x, expected);
  CHECK_FALSE(Lstm{streaming, w, r, bias, LstmOptions{.gates = {0, 0, 1, 2}}}(x, y));
  // Other places of the gates, a limit on the cells, and inputs that saturate the gates.
  const LstmOptions options{.gates = {2, 0, 3, 1}, .cell_clip = 0.4F};
  const auto large = drawn<steps, inputs>(6, 30);
  check_both_ways(Lstm{streaming, w, r, bias, options}, large, reals_of(Lstm{Scalar{}, w, r, bias, options}(large)));
}

TEST_CASE("a dense layer of few outputs gives a vector alone what it gives it in a block") {
  const auto x = drawn<steps, units>(1, 2);
  const auto w = drawn<2, units>(2);
  const auto bias = drawn<2>(3);
  const FullyConnected dense{test::StreamingSimd{}, w, bias, relu};
  const auto block = dense(x);
  Tensor<float, 2> y;
  for (Index step = 0; step < steps; ++step) {
    const long before = test::allocations();
    dense(TensorView<const float, units>{x.data() + step * units}, y).value();
    CHECK(test::allocations() == before);
    const Reals sums = product(reals_of(w), reals_of(x), to_size(step * units), reals_of(bias));
    CHECK(largest_error(reals_of(y), {std::max(sums[0], 0.0), std::max(sums[1], 0.0)}) < 1e-5);
    CHECK(std::equal(y.begin(), y.end(), block.begin() + 2 * step));
  }
}

namespace {

/// Long enough for the history to move back several times.
constexpr Index length = 70;
constexpr Index taps = 3;
constexpr Index gap = 4;

/// Of inputs and weights that are real, or levels less their zero points.
Reals plain_causal(const Reals& x, const Reals& w, const Reals& bias) {
  Reals outputs;
  for (Index step = 0; step < length; ++step) {
    Reals window;
    for (Index tap = 0; tap < taps; ++tap) {
      const Index from = step - (taps - 1 - tap) * gap;
      for (Index i = 0; i < inputs; ++i) window.push_back(from < 0 ? 0 : x[to_size(from * inputs + i)]);
    }
    for (const double sum : product(w, window, 0, bias)) outputs.push_back(sum);
  }
  return outputs;
}

/// A step, and then blocks of growing lengths. It first sees all of `x`, which a reset must make it forget.
template <LayerLike L, Numeric T>
Reals streamed(L layer, const Tensor<T, length, inputs>& x, const Quantization& levels = {}) {
  Tensor<T, length, units> y{levels};
  layer(x, y).value();
  layer.reset();
  const long before = test::allocations();
  layer(TensorView<const T, inputs>{x.data(), x.quantization()}, TensorView<T, units>{y.data(), levels}).value();
  for (Index done = 1, count = 1; done < length; done += count) {
    count = std::min(2 * count, length - done);
    layer(TensorView<const T, any_shape>{x.data() + done * inputs, {count, inputs}, x.quantization()},
          TensorView<T, any_shape>{y.data() + done * units, {count, units}, levels})
        .value();
  }
  const long made = test::allocations() - before;
  CHECK(made == 0);
  Reals outputs;
  for (const T element : y) outputs.push_back(static_cast<double>(static_cast<Accumulator<T>>(element)));
  return outputs;
}

}  // namespace

TEST_CASE("a causal convolution goes on from call to call") {
  const auto x = drawn<length, inputs>(1, 2);
  const auto w = drawn<units, taps, inputs>(2);
  const auto bias = drawn<units>(3);
  Reals expected = plain_causal(reals_of(x), reals_of(w), reals_of(bias));
  for (double& sum : expected) sum = std::max(sum, 0.0);
  for (const Dispatch& kernels : test::all_kernels())
    CHECK(largest_error(streamed(Conv1d{kernels, dilation<gap>, w, bias, relu}, x), expected) < 1e-5);

  const long before = test::allocations();
  const Conv1d small{test::StreamingSimd{}, dilation<gap> | inline_weights, w, bias, relu};
  const long made = test::allocations() - before;
  CHECK(made == 0);
  CHECK(largest_error(streamed(small, x), expected) < 1e-5);
  CHECK_FALSE(small.into(Tensor<float, any_shape>{Shape{units}}, Tensor<float, any_shape>{Shape{inputs + 1}}));
}

TEST_CASE("a quantised causal convolution starts from real zeros") {
  test::Random random{4};
  const Requantization levels{{0.5F, 9}, {8, -3}};
  Tensor<qi8, length, inputs> x{levels.input};
  Tensor<qi8, units, taps, inputs> w{Quantization{0.125F}};
  Reals centred;
  Reals weights;
  for (qi8& level : x) centred.push_back(level_of(level = static_cast<qi8>(random.between(-50, 50))) - 9);
  for (qi8& level : w) weights.push_back(level_of(level = static_cast<qi8>(random.between(-30, 30))));
  Reals expected = plain_causal(centred, weights, Reals(units));
  for (double& sum : expected) sum = sum / 128 - 3;
  const Conv1d layer{Scalar{}, dilation<gap>, w, Tensor<std::int32_t, units>{}, levels};
  CHECK(largest_error(streamed(layer, x, levels.output), expected) < 0.51);
}

TEST_CASE("a quantised LSTM stays near the real one, with the same bytes on every backend") {
  test::Random random{5};
  const Requantization levels{{0.02F, 7}, {1.0F / 128, -2}};
  Tensor<qi8, steps, inputs> x{levels.input};
  Tensor<qi8, 4 * units, inputs> w{Quantization{0.004F}};
  Tensor<qi8, 4 * units, units> r{Quantization{0.002F}};
  Tensor<std::int32_t, 4 * units> bias;
  const auto filled = [&](auto& tensor) {
    Reals reals;
    for (qi8& element : tensor) {
      element = saturate<qi8>(static_cast<std::int32_t>(random.between(-127, 127)));
      reals.push_back(static_cast<double>(dequantize(element, tensor.quantization())));
    }
    return reals;
  };
  const Reals operands[] = {filled(x), filled(w), filled(r)};
  Reals shifts;
  for (std::int32_t& shift : bias) {
    shift = static_cast<std::int32_t>(random.between(-4000, 4000));
    shifts.push_back(shift * 0.02 * 0.004);
  }
  const auto y = Lstm{Dispatch{}, w, r, bias, levels}(x);
  Reals actual;
  for (const qi8 level : y) actual.push_back(static_cast<double>(dequantize(level, levels.output)));
  CHECK(largest_error(actual, plain_lstm(operands[0], operands[1], operands[2], shifts)) < 1.5 / 128);
  for (const Dispatch& kernels : test::all_kernels())
    CHECK(std::ranges::equal(Lstm{kernels, w, r, bias, levels}(x), y));
}

TEST_CASE("a typed GRU resets its state after its product, or before") {
  const auto x = drawn<steps, inputs>(1, 2);
  const auto w = drawn<3 * units, inputs>(2);
  const auto r = drawn<3 * units, units>(3);
  const auto input_bias = drawn<3 * units>(4);
  const auto hidden_bias = drawn<3 * units>(5);
  for (const bool resets_after : {true, false}) {
    Reals expected;
    Reals hidden(units);
    for (std::size_t step = 0; step < steps; ++step) {
      const Reals given = product(reals_of(w), reals_of(x), step * inputs, reals_of(input_bias));
      const Reals recalled = product(reals_of(r), hidden, 0, reals_of(hidden_bias));
      const auto gate = [&](std::size_t row) { return sigmoid(given[row] + recalled[row]); };
      Reals reset = hidden;
      for (std::size_t unit = 0; unit < units; ++unit) reset[unit] *= gate(unit);
      const Reals of_reset = product(reals_of(r), reset, 0, reals_of(hidden_bias));
      for (std::size_t unit = 0, row = 2 * units; unit < units; ++unit, ++row) {
        const double candidate = std::tanh(given[row] + (resets_after ? gate(unit) * recalled[row] : of_reset[row]));
        hidden[unit] = (1 - gate(units + unit)) * candidate + gate(units + unit) * hidden[unit];
      }
      expected.insert(expected.end(), hidden.begin(), hidden.end());
    }
    const GruOptions options{.gates = {.update = 1, .reset = 0}, .resets_after = resets_after};
    for (const Dispatch& kernels : test::all_kernels())
      check_both_ways(Gru{kernels, w, r, input_bias, hidden_bias, options}, x, expected);
    check_both_ways(Gru{test::LinkedSimd{}, inline_weights, w, r, input_bias, hidden_bias, options}, x, expected);
    check_both_ways(Gru{test::StreamingSimd{}, w, r, input_bias, hidden_bias, options}, x, expected);
  }
}

TEST_CASE("attention sees only the keys of its window, for few queries and for many") {
  constexpr Index places = 40;
  constexpr Index depth = 7;
  const auto all_queries = drawn<places, depth>(1, 2);
  const auto keys = drawn<1, places, 1, depth>(2, 2);
  const auto values = drawn<1, places, 1, depth>(3);
  for (const Index rows : {1, 3, 31}) {
    for (const AttentionWindow window : {causal, AttentionWindow{2, 1}, AttentionWindow{5, -1, true}}) {
      Reals expected;
      for (Index row = 0; row < rows; ++row) {
        const Index own = window.aligns_ends ? places - rows + row : row;
        Reals mixed(depth);
        double total = 0;
        for (Index key = 0; key < places; ++key) {
          if ((window.back >= 0 && key < own - window.back) || (window.ahead >= 0 && key > own + window.ahead))
            continue;
          double score = 0;
          for (Index i = 0; i < depth; ++i)
            score += static_cast<double>(all_queries.data()[row * depth + i] * keys.data()[key * depth + i]);
          total += std::exp(score / 2);
          for (Index i = 0; i < depth; ++i)
            mixed[to_size(i)] += std::exp(score / 2) * static_cast<double>(values.data()[key * depth + i]);
        }
        for (const double sum : mixed) expected.push_back(sum / total);
      }
      const TensorView<const float, any_shape> queries{all_queries.data(), Shape{1, rows, 1, depth}};
      CHECK(largest_error(reals_of(Attention{Scalar{}, 0.5F, window}(queries, keys, values)), expected) < 1e-5);
      CHECK(largest_error(reals_of(Attention{test::LinkedSimd{}, 0.5F, window}(queries, keys, values)), expected) <
            1e-5);
    }
  }
}

TEST_CASE("a quarter turn of a rotary embedding swaps each pair, and negates one") {
  Tensor<float, 1, 1, 2, 4> x;
  Tensor<float, 1, 2, 2> cosines;
  Tensor<float, 1, 2, 2> sines;
  std::ranges::copy(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}, x.begin());
  std::ranges::copy(std::vector<float>{1, 1, 0, 0}, cosines.begin());
  std::ranges::copy(std::vector<float>{0, 0, 1, 1}, sines.begin());
  CHECK(reals_of(Rotary{Scalar{}}(x, cosines, sines)) == Reals{1, 2, 3, 4, -7, -8, 5, 6});
  CHECK(reals_of(Rotary{Scalar{}, true}(x, cosines, sines)) == Reals{1, 2, 3, 4, -6, 5, -8, 7});
}

}  // namespace sequences
