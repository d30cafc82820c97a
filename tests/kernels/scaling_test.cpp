// Fixed-point scaling of a filter's sums, on both sides of the sums at which the level changes.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "lapwing/ops/conv2d.hpp"
#include "naive.hpp"
#include "support/backends.hpp"

using namespace lapwing;
using namespace lapwing::detail;

namespace {

/// Its sum is `bias + weight * pixel`, and its factor `mantissa * 2^(exponent - 31)`.
struct ScaledColumn {
  qu8 weight;
  std::int32_t bias;
  std::int64_t mantissa;
  int exponent;

  double level(Scaling scaling, Index pixel) const {
    const std::int64_t sum = bias + level_of(weight) * pixel;
    if (scaling == Scaling::fixed_point) return test::rounded_twice(static_cast<double>(sum), mantissa, exponent);
    return static_cast<double>((sum * mantissa + (std::int64_t{1} << (30 - exponent))) >> (31 - exponent));
  }
};

constexpr Index scaled_pixels = 8;

/// The level changes among the pixels, at a sum of at most about `largest`.
ScaledColumn across_a_step(test::Random& random, int exponent, double largest, qu8 weight) {
  const std::int64_t mantissa = (1 << 30) + (random.one_in(8) ? 0 : random.between(0, (1 << 30) - 1));
  const double factor = std::ldexp(static_cast<double>(mantissa), exponent - 31);
  const auto levels = static_cast<Index>(std::clamp(largest * factor - 0.5, 0.0, 130.0));
  const double step = std::min((static_cast<double>(random.between(0, levels)) + 0.5) / factor, largest);
  const double first_rounding = std::ldexp(1.0, 30) / static_cast<double>(mantissa);
  const double middle = (step - first_rounding) * random.pick({-1.0, 1.0});
  return {weight, static_cast<std::int32_t>(middle - scaled_pixels / 2.0), mantissa, exponent};
}

Index wrong_levels(const Dispatch& kernels, Scaling scaling, std::int32_t lowest,
                   const std::vector<ScaledColumn>& columns) {
  const Index count = std::ssize(columns);
  const Placement placement{{1, scaled_pixels}, {1, scaled_pixels}};
  const FilterShape shape{.window = {.taps = {1, 1}}, .columns = count, .types = byte_product};
  const FilterLayout layout = choose_layout(kernels.target(), shape, placement.output);
  HeapStorage packed{layout.packed_bytes()};
  const auto column_at = [&](Index index) {
    const ScaledColumn& column = columns[to_size(index)];
    const double factor = std::ldexp(static_cast<double>(column.mantissa), column.exponent - 31);
    return FilterColumn<qu8>{&column.weight, 1, 1, 1, {0, 1}, {0, 1}, column.bias, factor};
  };
  pack_filter<qu8>({layout, {.output = {128, lowest, 255}, .scaling = scaling}, column_at, packed.data()});

  std::vector<qu8> input;
  for (Index pixel = 0; pixel < scaled_pixels; ++pixel) input.push_back(static_cast<qu8>(pixel));
  std::vector<qu8> output(to_size(scaled_pixels * count));
  HeapStorage scratch{scratch_bytes(layout, placement)};
  kernels.run(Convolve<qu8>{{&layout, packed.data()},
                            placement,
                            {input.data(), scaled_pixels, 1},
                            {output.data(), scaled_pixels * count, count},
                            {0, 1},
                            {0, count},
                            scratch.data()});
  // AVX2's kernels change the rounding mode while they run. `fegetround` would not show that.
  const volatile float one = 1;
  REQUIRE(one - 0x1p-30F == 1);
  Index wrong = 0;
  for (Index at = 0; at < std::ssize(output); ++at) {
    const double expected =
        std::clamp<double>(128 + columns[to_size(at % count)].level(scaling, at / count), lowest, 255);
    wrong += level_of(output[to_size(at)]) == expected ? 0 : 1;
  }
  return wrong;
}

}  // namespace

TEST_CASE("fixed-point scaling is exact where the level changes, for every shift, large sums and dead channels") {
  test::Random random{1};
  for (int exponent = -31; exponent <= 0; ++exponent) {
    for (const double largest : {0x1p23 - 300, 0x1p25, 0x1.Fp30}) {
      for (const qu8 weight : {qu8{0}, qu8{1}}) {
        std::vector<ScaledColumn> columns;
        while (columns.size() < 96) columns.push_back(across_a_step(random, exponent, largest, weight));
        columns[0].bias = static_cast<std::int32_t>(-largest);
        for (const Dispatch& kernels : test::all_kernels()) {
          for (const Scaling scaling : {Scaling::fixed_point, Scaling::rounded_once}) {
            // After a ReLU, the kernels take less care of negative sums.
            for (const std::int32_t lowest : {0, 128})
              CHECK_MESSAGE(wrong_levels(kernels, scaling, lowest, columns) == 0, "exponent ", exponent, ", up to ",
                            largest);
          }
        }
      }
    }
  }
}
