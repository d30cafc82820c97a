// What a list of product kernels promises to the kernels in it, shown with a list of the test's own.

#include <doctest/doctest.h>

#include <string>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/ops/conv2d.hpp"

using namespace lapwing;
using namespace lapwing::detail;

namespace {

std::string calls_of_kernels;

/// Costs 10 a call, whatever its size.
struct KernelWithState {
  static constexpr double cost(const FilterLayout& /*layout*/, Extent2d /*output*/, Range /*columns*/) { return 10; }
  static constexpr ProductKernel kernel = named({.format = plain_format(float_product), .cost = cost}, "large", "test");

  static void enter() { calls_of_kernels += "enter "; }
  static void run(const Convolve<float>& job) {
    calls_of_kernels += "large ";
    scalar::convolve(job);
  }
};

/// Costs 1 a pixel.
struct KernelForFewPixels {
  static constexpr double cost(const FilterLayout& /*layout*/, Extent2d output, Range /*columns*/) {
    return static_cast<double>(output.area());
  }
  static constexpr ProductKernel kernel = named({.format = plain_format(float_product), .cost = cost}, "small", "test");

  static void run(const Convolve<float>& job) {
    calls_of_kernels += "small ";
    scalar::convolve(job);
  }
};

struct ListedBackend : Scalar {
  using List = KernelList<KernelWithState, KernelForFewPixels>;
  using Scalar::run;

  static constexpr Target target() { return with_products<List>({.family = 200}); }
  static void run(const Convolve<float>& job) { CompiledKernels<List>::run(job); }
};

TEST_CASE("the cheapest kernel of a list runs, after its thread is set up") {
  const float weights[] = {2, 3};
  const float input[] = {10, 100};
  const auto run_tuned = [&](auto options) {
    calls_of_kernels.clear();
    const Conv2d conv{ListedBackend{}, options, TensorView<const float, 1, 1, 1, 2>{weights}, Tensor<float, 1>{}};
    CHECK(conv(TensorView<const float, 1, 1, 1, 2>{input})[0] == 320);
    return calls_of_kernels + conv.kernel();
  };
  CHECK(run_tuned(tuned_for<3, 3>) == "small f32_small_1x1_test");
  CHECK(run_tuned(tuned_for<4, 4>) == "enter large f32_large_1x1_test");
}

TEST_CASE("types that a list lacks run on the scalar kernels") {
  const qi8 weights[] = {qi8{2}, qi8{3}};
  const Quantization ones{1, 0};
  const TensorView<const qi8, 1, 1, 1, 2> both{weights, ones};
  const Conv2d conv{ListedBackend{}, stride<1>, both, Tensor<std::int32_t, 1>{}, Requantization{ones, ones}};
  CHECK(std::string{conv.kernel()} == "i8_1x1_scalar");
  CHECK(conv(both)[0] == qi8{13});
}

}  // namespace
