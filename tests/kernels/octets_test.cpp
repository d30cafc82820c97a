// AVX2 sums small weights in 16 bits, and takes out those that could overflow. These inputs make every such sum as
// large, or as small, as it can be.

#include "filter_case.hpp"
#include "harness.hpp"
#include "lapwing/ops/fully_connected.hpp"

using namespace lapwing;
using namespace lapwing::detail;
using namespace test;

namespace {

/// Calls `visit(output offset, input offset, weight offset)` for each term of a convolution.
void for_each_term(const FilterCase& filter, const std::function<void(Index, Index, Index)>& visit) {
  const Shape output = filter.output();
  const WindowOptions& options = filter.options;
  const Index channels = filter.input[3];
  for (Index at = 0; at < output.count(); ++at) {
    const Shape pixel = unravel(at, output);
    for (Index tap = 0; tap < filter.weights[1] * filter.weights[2]; ++tap) {
      const Index y = pixel[1] * options.stride.height + tap / filter.weights[2] * options.dilation.height;
      const Index x = pixel[2] * options.stride.width + tap % filter.weights[2] * options.dilation.width;
      for (Index channel = 0; channel < channels; ++channel)
        visit(at, (y * filter.input[2] + x) * channels + channel, pixel[3] * filter.depth() + tap * channels + channel);
    }
  }
}

/// Compares the sums with a plain loop's, where the first pixel's inputs follow the signs of one column's weights, and
/// others lie at either end. `weights` are distances from `zero_point`. Returns whether they were packed as octets.
template <Quantized T>
bool check_sums(Random& random, const Dispatch& kernels, const FilterCase& filter, const Array& weights,
                Index zero_point, Extent2d tuned_for) {
  const Kind kind = kind_of<T>;
  const Index input_zero = kind.lowest + random.between(0, 255);
  const Index column = random.between(0, filter.weights[0] - 1);
  const double sign = random.pick({-1.0, 1.0});
  Array input{filter.input};
  for (double& level : input.values) level = random.one_in(4) ? kind.lowest : kind.highest();
  for_each_term(filter, [&](Index at, Index from, Index weight) {
    if (at == column) input[from] = sign * weights[weight] > 0 ? kind.highest() : kind.lowest;
  });
  Array expected{filter.output()};
  for_each_term(filter, [&](Index at, Index from, Index weight) {
    expected[at] += (input[from] - input_zero) * weights[weight];
  });

  Array levels = weights;
  for (double& level : levels.values) level += zero_point;
  const FilterGeometry geometry = *filter_geometry(filter.weights, filter.options);
  const BatchPlacement placement = *place_convolution(filter.input, geometry, {});
  const ConvolutionPlan<T, std::int32_t> plan{kernels.target(), geometry, tuned_for};
  const Bytes packed{plan.packed_bytes()};
  plan.pack({.weights = Buffer<T>{levels}.data(),
             .weight_quantization = {1, static_cast<std::int32_t>(zero_point)},
             .requantization = {{1, static_cast<std::int32_t>(input_zero)}, {}}},
            packed.data());
  const auto run = [&](Pixels<const T> x, Pixels<std::int32_t> y, const Slice& slice) {
    plan.run(kernels, packed.data(), placement, x.rows_of(placement.input.width), y.rows_of(placement.output.width),
             slice);
  };
  check_subject(random, Subject<T, std::int32_t>{plan.workload(placement), run}, input, expected, 0);
  return PackedFilter{&plan.layout(), packed.data()}.header().holds_octets;
}

std::vector<Dispatch> kernels_with_octets() {
  std::vector<Dispatch> found = all_kernels();
  std::erase_if(found, [](const Dispatch& kernels) { return !has_octets(kernels.target()); });
  return found;
}

}  // namespace

TEST_CASE_TEMPLATE("octets are exact with outliers among their weights, in any window", T, qi8, qu8) {
  for (const Dispatch& kernels : kernels_with_octets()) {
    Index as_octets = 0;
    constexpr Index seeds = 40;
    for (Index seed = 0; seed < seeds; ++seed) {
      INFO("seed ", seed);
      Random random{seed};
      const Extent2d taps = seed % 2 == 0 ? Extent2d{} : Extent2d{random.between(1, 2), random.between(2, 3)};
      const Index channels = random.between(45, 130) / taps.width;
      const FilterCase filter{{1, taps.height * 2 - 1 + random.between(0, 2), taps.width * 2 - 1 + seed % 4, channels},
                              {random.pick<Index>({8, 16, 23, 32, 41, 48}), taps.height, taps.width, channels},
                              {.stride = {1, random.between(1, 2)}, .dilation = {2, random.between(1, 2)}}};
      // With a zero point near an end of the levels, an outlier does not even fit a byte.
      const Index above_lowest = random.pick<Index>({20, 128, 235});
      Array weights{filter.weights};
      for (double& weight : weights.values)
        weight = random.one_in(250) ? random.pick<Index>({0, 255}) - above_lowest : random.between(-20, 20);
      const Extent2d tuned_for = random.pick({Extent2d{1, 1}, Extent2d{64, 64}, unknown_output});
      as_octets += check_sums<T>(random, kernels, filter, weights, kind_of<T>.lowest + above_lowest, tuned_for);
    }
    CHECK(as_octets > seeds * 3 / 4);
  }
}

TEST_CASE("octets are exact on both sides of the largest sums that fit 16 bits") {
  for (const Dispatch& kernels : kernels_with_octets()) {
    Random random{0};
    const FilterCase filter{{1, 1, 5, 128}, {16, 1, 1, 128}};
    for (const Index total : {-130, -129, -128, 127, 128, 129}) {
      INFO("a sum of ", total);
      // Column c has the sum in half of its octet c.
      Array weights{filter.weights};
      for (Index column = 0; column < 16; ++column) {
        double* half = &weights[column * 128 + column * 8 + column % 2 * 2];
        for (Index part = 0; part < std::abs(total); ++part)
          half[column < 4 ? part % 2 : random.pick<Index>({0, 1, 4, 5})] += total < 0 ? -1 : 1;
      }
      CHECK(check_sums<qi8>(random, kernels, filter, weights, 0, {64, 64}));
    }
  }
}

TEST_CASE("large weights stay pairs, even where they are in columns that the estimate skips") {
  for (const Dispatch& kernels : kernels_with_octets()) {
    Random random{0};
    const FilterCase filter{{1, 1, 3, 64}, {64, 1, 1, 64}};
    for (const Range large : {Range{0, 64}, Range{1, 3}}) {
      Array weights{filter.weights};
      for (Index at = 64 * large.begin; at < 64 * large.end; ++at) weights[at] = at / 64 % 2 == 0 ? 127 : -128;
      CHECK(!check_sums<qi8>(random, kernels, filter, weights, 0, {1, 1}));
    }
  }
}
