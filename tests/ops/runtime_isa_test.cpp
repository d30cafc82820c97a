// Typed layers with weights, on kernels that are chosen at run time.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "lapwing/backends/cortex_m.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/ops.hpp"
#include "stored/packed_layers.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/random.hpp"

using namespace lapwing;
using test::stored::filled;

namespace {

template <Numeric T, Backend B>
auto network_with_every_filter(const B& backend) {
  const Quantization levels = Quantized<T> ? Quantization{0.02F, 3} : Quantization{};
  const Quantization small{0.001F, 0};
  const Requantization same{levels, levels};
  using Bias = Accumulator<T>;
  return Sequential{
      Conv2d{backend, stride<2> | same_padding, filled<T, 20, 3, 3, 3>(1, small), filled<Bias, 20>(2), same, relu6},
      DepthwiseConv2d{backend, same_padding, filled<T, 1, 3, 3, 20>(3, small), filled<Bias, 20>(4), same, relu6},
      Deconv2d{backend, stride<2>, filled<T, 5, 3, 3, 20>(5, small), filled<Bias, 5>(6), same},
      FullyConnected{backend, filled<T, 70, 5>(7, small), filled<Bias, 70>(8), same}};
}

TEST_CASE_TEMPLATE("layers with weights run on any instruction set, in an arena of constant size", T, float, qi8) {
  const auto x = filled<T, 1, 10, 8, 3>(9, Quantized<T> ? Quantization{0.02F, 3} : Quantization{});
  const auto expected = network_with_every_filter<T>(Scalar{})(x);
  REQUIRE(std::ranges::count(expected, expected[0]) < expected.size() / 2);
  for (const Dispatch& kernels : test::all_kernels()) {
    INFO(std::string{kernels.isa()});
    const auto network = network_with_every_filter<T>(ThreadPool<Dispatch>{2, kernels});
    static Arena<decltype(network), decltype(x), 2> arena;
    auto y = expected;
    std::ranges::fill(y, T{});
    const auto before = test::allocations();
    const bool has_run = static_cast<bool>(network(x, y, arena));
    CHECK(test::allocations() == before);
    REQUIRE(has_run);
    CHECK(std::ranges::equal(y, expected, [](T a, T b) {
      return std::fabs(static_cast<double>(a) - static_cast<double>(b)) <= (Quantized<T> ? 0 : 1e-3);
    }));
  }
}

TEST_CASE("such a layer names its kernel, and opens only the bytes of its own instruction set") {
  const Dispatch best = *runtime_simd();
  const auto x = filled<float, 1, 3, 3, 32>(3);
  const Conv2d conv{best, stride<1>, filled<float, 64, 1, 1, 32>(1), filled<float, 64>(2)};
  CHECK(std::ssize(conv.packed().bytes) == conv.packed_bytes());
  CHECK(conv.input_rows(x.shape(), {1, 2}) == Range{1, 2});
  CHECK(std::ranges::equal(Conv2d{best, stride<1>, conv.packed()}(x), conv(x)));
  if (!best.target().is_vector()) return;
  CHECK(std::string{conv.kernel()}.ends_with(best.isa()));
  CHECK_THROWS_WITH((Conv2d{Dispatch{}, stride<1>, conv.packed()}),
                    "these bytes were packed for another backend or instruction set");
}

TEST_CASE("a product of two tensors runs on any instruction set too") {
  const auto a = filled<float, 2, 9, 20>(1);
  const auto b = filled<float, 2, 20, 37>(2);
  const auto expected = MatMul{Scalar{}}(a, b);
  for (const Dispatch& kernels : test::all_kernels()) CHECK(std::ranges::equal(MatMul{kernels}(a, b), expected));
}

TEST_CASE("attention runs on any instruction set") {
  const auto queries = filled<float, 1, 30, 2, 24>(1);
  const auto keys = filled<float, 1, 70, 2, 24>(2);
  const auto expected = Attention{Scalar{}, 0.25F}(queries, keys, keys);
  for (const Dispatch& kernels : test::all_kernels()) {
    CHECK(std::ranges::equal(Attention{kernels, 0.25F}(queries, keys, keys), expected,
                             [](float a, float b) { return std::fabs(a - b) < 1e-5F; }));
  }
}

template <Numeric T>
void check_scratch_bound(test::Random& random, const Target& target) {
  const auto pair = [&](Index most) { return Extent2d{random.between(1, most), random.between(1, most)}; };
  const auto channels = [&] { return random.between(1, random.pick<Index>({8, 70, 2000})); };
  const Index side = random.between(1, 3);
  detail::FilterGeometry geometry{{.taps = {side, side}}, channels(), channels()};
  if (random.one_in(2)) geometry.window = {pair(7), pair(3), pair(random.between(1, 3))};
  if (random.one_in(4)) geometry.groups = geometry.output_channels = geometry.input_channels;
  const Extent2d image = pair(random.pick<Index>({4, 30, 300}));
  const Shape input{1, image.height, image.width, geometry.input_channels};
  const Extent2d tuned_for = random.pick({detail::unknown_output, image, pair(64)});

  const detail::BatchPlacement placement = *place_convolution(input, geometry, {.same = true});
  CHECK(detail::ConvolutionPlan<T>{target, geometry, tuned_for}.workload(placement).scratch_bytes <=
        detail::ConvolutionPlan<T>{Target{}, geometry, tuned_for}.most_scratch_bytes(placement));

  const detail::FilterGeometry matrix{.input_channels = channels(), .output_channels = channels()};
  const detail::BatchPlacement rows = detail::place_vectors(image.area());
  const detail::ConvolutionPlan<T> product{target, matrix, tuned_for};
  const detail::ConvolutionPlan<T> bound{detail::any_target, matrix, tuned_for};
  CHECK(product.packed_bytes() <= bound.packed_bytes());
  CHECK(product.workload(rows).scratch_bytes <= bound.workload(rows).scratch_bytes);

  geometry.groups = 1;
  const detail::BatchPlacement spread = *place_deconvolution(input, geometry, {});
  CHECK(detail::DeconvolutionPlan<T>{target, geometry, {0, 0}, tuned_for}.workload(spread).scratch_bytes <=
        detail::DeconvolutionPlan<T>{Target{}, geometry, {0, 0}, tuned_for}.most_scratch_bytes(spread));
}

TEST_CASE("no kernel needs more scratch than is set aside for any") {
  std::vector<Target> targets{Microcontroller::target(), CortexMDsp::target(), CortexMHelium::target()};
  for (const Dispatch& kernels : test::all_kernels()) targets.push_back(kernels.target());
  for (const Target& target : targets) {
    for (Index seed = 0; seed < 300; ++seed) {
      INFO("seed ", seed, " with ", std::string{target.products[0].name});
      test::Random random{seed};
      check_scratch_bound<float>(random, target);
      check_scratch_bound<qi8>(random, target);
    }
  }
}

}  // namespace
