// The float kernels that only loaded models use, against plain loops in doubles. Lengths go from 1 to past 8 vectors.

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

#include "harness.hpp"

using namespace lapwing;
using namespace lapwing::detail;

namespace {

/// Calls `check(kernels, random, length)`.
void for_each_case(const std::function<void(const Dispatch&, test::Random&, Index)>& check) {
  for (const Dispatch& kernels : test::all_kernels()) {
    for (const Index length : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 64, 131}) {
      INFO(std::string{kernels.isa()}, ", length ", length);
      test::Random random{length};
      check(kernels, random, length);
    }
  }
}

std::vector<float> reals(test::Random& random, Index count, float reach = 1) {
  std::vector<float> values(to_size(count));
  for (float& value : values) value = static_cast<float>(random.between(-1000, 1000)) * reach / 1000;
  return values;
}

bool is_near(float actual, double expected) { return std::fabs(actual - expected) <= 1e-5 * (1 + std::fabs(expected)); }

double expected_of(Function function, double x) {
  switch (function) {
    case Function::absolute: return std::fabs(x);
    case Function::sqrt: return std::sqrt(x);
    case Function::rsqrt: return std::pow(x, -0.5);
    case Function::exp: return std::exp(x);
    case Function::log: return std::log(x);
    case Function::sin: return std::sin(x);
    case Function::cos: return std::cos(x);
    case Function::erf: return std::erf(x);
    case Function::gelu: return x * (1 + std::erf(x / std::sqrt(2.0))) / 2;
    case Function::gelu_tanh: return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case Function::swish: return x / (1 + std::exp(-x));
    default: return x < 0 ? std::exp(x) - 1 : x;
  }
}

}  // namespace

TEST_CASE("functions of floats") {
  for_each_case([](const Dispatch& kernels, test::Random& random, Index length) {
    using enum Function;
    for (const Function function : {absolute, sqrt, rsqrt, exp, log, sin, cos, erf, gelu, gelu_tanh, swish, elu}) {
      std::vector<float> input = reals(random, length, 12);
      if (function == Function::sqrt || function == Function::rsqrt || function == Function::log) {
        for (float& value : input) value = std::exp(value);
      }
      std::vector<float> output(input.size());
      kernels.run(MapReals{{input.data(), output.data(), 1, length, 0, 0}, function});
      CHECK_MESSAGE(
          std::ranges::equal(output, input, [&](float y, float x) { return is_near(y, expected_of(function, x)); }),
          name_of(function));
    }
  });
}

TEST_CASE("the logarithm is within a few last places, from subnormals to infinity") {
  std::vector<float> input = {0.0F, -0.0F, -1.0F, -1e-40F, INFINITY, -INFINITY, NAN, 1.0F, 0.99999F, 1.00001F};
  for (int exponent = -149; exponent < 128; ++exponent) {
    for (const float mantissa : {1.0F, 1.2F, 1.414F, 1.415F, 1.999F}) input.push_back(std::ldexp(mantissa, exponent));
  }
  const auto is_logarithm = [](float y, double x) {
    const double expected = std::log(x);
    if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(y) : y == expected;
    return std::fabs(y - expected) <= 4e-7 * std::fabs(expected);
  };
  for (const Dispatch& kernels : test::all_kernels()) {
    std::vector<float> output(input.size());
    kernels.run(MapReals{{input.data(), output.data(), 1, std::ssize(input), 0, 0}, Function::log});
    CHECK_MESSAGE(std::ranges::equal(output, input, is_logarithm), std::string{kernels.isa()});
  }
}

TEST_CASE("sines and cosines are within a few last places, near their zeros and at any angle") {
  std::vector<float> input = {0.0F, -0.0F, INFINITY, -INFINITY, NAN};
  for (int exponent = -140; exponent < 128; ++exponent) input.push_back(std::ldexp(-1.37F, exponent));
  for (int quarters = 1; quarters < 20000; quarters += 7) input.push_back(static_cast<float>(quarters * M_PI / 2));
  for (const Dispatch& kernels : test::all_kernels()) {
    for (const Function function : {Function::sin, Function::cos}) {
      std::vector<float> output(input.size());
      kernels.run(MapReals{{input.data(), output.data(), 1, std::ssize(input), 0, 0}, function});
      const auto is_right = [&](float y, double x) {
        const double expected = expected_of(function, x);
        if (std::isnan(expected)) return std::isnan(y);
        return std::signbit(y) == std::signbit(expected) &&
               std::fabs(y - expected) <= 3e-7 * std::fabs(expected) + 2e-13;
      };
      CHECK_MESSAGE(std::ranges::equal(output, input, is_right), std::string{kernels.isa()}, " ", name_of(function));
    }
  }
}

TEST_CASE("layer normalisation, and the range of a run") {
  for_each_case([](const Dispatch& kernels, test::Random& random, Index length) {
    const std::vector<float> input = reals(random, length);
    const std::vector<float> scales = reals(random, length);
    Clamp range{0, 0};
    kernels.run(FindRange{input.data(), length, &range});
    CHECK(range == Clamp{std::min(0.0F, std::ranges::min(input)), std::max(0.0F, std::ranges::max(input))});
    for (const bool centres : {false, true}) {
      double mean = 0;
      double square = 0.01;
      for (const float x : input) mean += centres ? x / static_cast<double>(length) : 0;
      for (const float x : input) square += (x - mean) * (x - mean) / static_cast<double>(length);
      std::vector<float> output(input.size());
      kernels.run(
          Standardize{{input.data(), output.data(), 1, length, 0, 0}, 0.01F, centres, scales.data(), input.data()});
      for (std::size_t i = 0; i < input.size(); ++i)
        CHECK(is_near(output[i], (input[i] - mean) / std::sqrt(square) * scales[i] + input[i]));
    }
  });
}

TEST_CASE("sums of levels become real values") {
  for_each_case([](const Dispatch& kernels, test::Random& random, Index length) {
    std::vector<std::int32_t> sums(to_size(2 * length));
    for (std::int32_t& sum : sums) sum = static_cast<std::int32_t>(random.between(-500, 500));
    const std::vector<float> scales = reals(random, length);
    const std::vector<float> bias = reals(random, length);
    std::vector<float> output(bias.size());
    kernels.run(ScaleSums{sums.data(), length, -3, 0.01F, sums.data() + length, scales.data(), bias.data(), relu6,
                          output.data()});
    for (std::size_t i = 0; i < output.size(); ++i)
      CHECK(is_near(output[i],
                    std::clamp((sums[i] + 3.0 * sums[output.size() + i]) * 0.01 * scales[i] + bias[i], 0.0, 6.0)));
  });
}

TEST_CASE("a vector times a matrix in either order") {
  for_each_case([](const Dispatch& kernels, test::Random& random, Index length) {
    for (const bool by_rows : {false, true}) {
      const Index other = random.between(1, 9);
      const Index depth = by_rows ? length : other;
      const Index outputs = by_rows ? other : length;
      const std::vector<float> vector = reals(random, depth);
      const std::vector<float> matrix = reals(random, depth * outputs);
      std::vector<float> output(to_size(outputs));
      kernels.run(MultiplyVector{vector.data(), matrix.data(), depth, outputs, by_rows, 0.5F, output.data()});
      for (Index at = 0; at < outputs; ++at) {
        double sum = 0;
        for (Index i = 0; i < depth; ++i)
          sum += 0.5 * vector[to_size(i)] * matrix[to_size(by_rows ? at * depth + i : i * outputs + at)];
        CHECK(is_near(output[to_size(at)], sum));
      }
    }
  });
}

TEST_CASE("the gates of an LSTM and of a GRU") {
  for_each_case([](const Dispatch& kernels, test::Random& random, Index units) {
    const std::vector<float> given = reals(random, 4 * units, 3);
    const std::vector<float> recalled = reals(random, 4 * units, 3);
    const std::vector<float> old = reals(random, units, 1);
    const auto at = [&](const std::vector<float>& sums, Index gate, Index unit) {
      return static_cast<double>(sums[to_size(gate * units + unit)]);
    };
    const auto sum = [&](Index gate, Index unit) { return at(given, gate, unit) + at(recalled, gate, unit); };
    const auto share = [&](Index gate, Index unit) { return 1 / (1 + std::exp(-sum(gate, unit))); };

    std::vector<float> cells = old;
    std::vector<float> hidden(old.size());
    kernels.run(
        UpdateLstm{units, {0, 2, 3, 1}, {-0.75F, 0.75F}, given.data(), recalled.data(), cells.data(), hidden.data()});
    for (Index unit = 0; unit < units; ++unit) {
      const double cell =
          std::clamp(share(2, unit) * at(old, 0, unit) + share(0, unit) * std::tanh(sum(3, unit)), -0.75, 0.75);
      CHECK(is_near(cells[to_size(unit)], cell));
      CHECK(is_near(hidden[to_size(unit)], share(1, unit) * std::tanh(cell)));
    }

    for (const bool resets : {false, true}) {
      std::vector<float> spent = recalled;
      hidden = old;
      kernels.run(UpdateGru{units, {1, 0}, resets, given.data(), spent.data(), hidden.data(), hidden.data()});
      for (Index unit = 0; unit < units; ++unit) {
        const double candidate = std::tanh(at(given, 2, unit) + (resets ? share(0, unit) : 1) * at(recalled, 2, unit));
        CHECK(is_near(hidden[to_size(unit)], (1 - share(1, unit)) * candidate + share(1, unit) * at(old, 0, unit)));
      }
    }
  });
}

TEST_CASE("rotating the pairs of a run is a product of complex numbers") {
  for_each_case([](const Dispatch& kernels, test::Random& random, Index pairs) {
    const std::vector<float> input = reals(random, 4 * pairs, 1);
    const std::vector<float> cosines = reals(random, pairs, 1);
    const std::vector<float> sines = reals(random, pairs, 1);
    std::vector<float> output(input.size());
    for (const bool interleaved : {false, true}) {
      const Runs<float, float> runs{input.data(), output.data(), 2, 2 * pairs, 2 * pairs, 2 * pairs};
      kernels.run(RotatePairs{runs, cosines.data(), sines.data(), interleaved});
      for (std::size_t pair = 0, half = to_size(pairs); pair < 2 * half; ++pair) {
        const std::size_t first = interleaved ? 2 * pair : pair + pair / half * half;
        const std::size_t second = first + (interleaved ? 1 : half);
        const auto turned = std::complex<double>{input[first], input[second]} *
                            std::complex<double>{cosines[pair % half], sines[pair % half]};
        CHECK(is_near(output[first], turned.real()));
        CHECK(is_near(output[second], turned.imag()));
      }
    }
  });
}
