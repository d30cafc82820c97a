// Long sums, infinities and the ends of functions' ranges, against plain loops in doubles.

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "filter_case.hpp"
#include "harness.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/deconv2d.hpp"
#include "lapwing/ops/mean.hpp"

using namespace lapwing;
using namespace lapwing::detail;

namespace {

using Floats = std::vector<float>;

/// With Eigen, which has float products of its own.
void on_every_backend(const std::function<void(const Dispatch&)>& check) {
  std::vector<Dispatch> all = test::all_kernels();
  all.push_back(test::eigen_kernels());
  for (const Dispatch& kernels : all) {
    INFO(std::string{kernels.name()}, " on ", std::string{kernels.isa()});
    check(kernels);
  }
}

/// Infinities and NaN must match exactly.
bool is_close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  return std::isinf(expected) ? actual == expected : std::fabs(actual - expected) <= tolerance;
}

bool are_all_near(const Floats& actual, double expected, double relative_error = 2e-6) {
  return std::ranges::all_of(actual, [&](float y) { return is_close(y, expected, relative_error * expected); });
}

// Equal terms are the worst case, since all their roundings go one way. One running float is off by 1e-3 after these.
constexpr Index many = 1 << 18;
constexpr float term = 0.1F;

Floats mean_of(const Dispatch& kernels, const Floats& input, const Shape& shape, AxisSet reduced) {
  const MeanPlan<float> plan{shape, shape.channels(), reduced, {}};
  const Index count = plan.workload().units;
  Floats output(to_size(count));
  plan.run(kernels, input.data(), {output.data(), count}, count, {0, count});
  return output;
}

TEST_CASE("a long mean is precise along any axes, and keeps an infinity") {
  Floats input(2 * many, term);
  on_every_backend([&](const Dispatch& kernels) {
    for (const double expected : {double{term}, double{INFINITY}}) {
      input[0] = input[1] = input[2] = static_cast<float>(expected);
      CHECK(are_all_near(mean_of(kernels, input, {2 * many}, 0b1), expected));
      CHECK(are_all_near(mean_of(kernels, input, {many, 2}, 0b01), expected));
      CHECK(are_all_near(mean_of(kernels, input, {many / 4, 2, 2}, 0b101), expected));
    }
  });
}

TEST_CASE("a large average pool is precise") {
  const Floats input(2 * many, term);
  on_every_backend([&](const Dispatch& kernels) {
    for (const Extent2d window : {Extent2d{512, 512}, Extent2d{1, many}, Extent2d{many, 1}}) {
      Floats output(2);
      kernels.run(Pool<float>{Pooling::average,
                              {window},
                              {window, {}},
                              2,
                              {},
                              {input.data(), 2 * window.width, 2},
                              {output.data(), 2, 2},
                              {0, 1}});
      CHECK(are_all_near(output, term));
    }
  });
}

TEST_CASE("a long softmax and a long normalisation are precise") {
  Floats logits(many, -2.5F);
  logits[0] = 0;
  const double total = 1 + (many - 1) * std::exp(-2.5);
  // Far from zero for their spread, so that an error in the mean shows.
  Floats pixels(many, 100.1F);
  std::fill_n(pixels.begin(), many / 2, 100.35F);
  on_every_backend([&](const Dispatch& kernels) {
    Floats output(many);
    kernels.run(Normalize<float>{{logits.data(), output.data(), 1, many, 0, 0}, 1, nullptr});
    CHECK(are_all_near({output[0]}, 1 / total));
    CHECK(are_all_near({output[1], output.back()}, std::exp(-2.5) / total));
    kernels.run(Standardize{{pixels.data(), output.data(), 1, many, 0, 0}, 0, true, nullptr, nullptr});
    CHECK(are_all_near({output[0], -output.back()}, 1, 1e-3));
  });
}

TEST_CASE("a long vector times a matrix is precise") {
  constexpr Index depth = many + 3;
  const Floats vector(depth, term);
  on_every_backend([&](const Dispatch& kernels) {
    for (const bool by_rows : {false, true}) {
      Floats matrix(2 * depth);
      for (Index at = 0; at < 2 * depth; ++at) matrix[to_size(at)] = (by_rows ? at / depth : at % 2) == 0 ? 1 : 2;
      Floats output(2);
      kernels.run(MultiplyVector{vector.data(), matrix.data(), depth, 2, by_rows, 0.5F, output.data()});
      CHECK(are_all_near({2 * output[0], output[1]}, double{term} * depth, 2e-5));
    }
  });
}

/// A float convolution or its transpose, with a clamp, on any values.
class FloatFilter {
 public:
  FloatFilter(const test::FilterCase& filter, test::Random& random)
      : input(to_size(filter.input.count())), weights(to_size(filter.weights.count())), filter_(filter) {
    for (float& value : input) value = static_cast<float>(random.between(-8, 8)) / 8;
    for (float& value : weights) value = static_cast<float>(random.between(-8, 8)) / 64;
    for (Index out = 0; out < filter.weights[0]; ++out) bias_.push_back(static_cast<float>(out % 5));
  }

  /// Returns the name of the kernel that ran. Rows are computed together, and then one at a time.
  std::string check(const Dispatch& kernels, double tolerance, Extent2d tuned_for = {32, 32}) const {
    const FilterGeometry geometry = *filter_geometry(filter_.weights, filter_.options);
    if (!filter_.transposed) {
      return check_plan(ConvolutionPlan<float>{kernels.target(), geometry, tuned_for}, kernels,
                        *place_convolution(filter_.input, geometry, filter_.options.padding), tolerance);
    }
    const BatchPlacement placement = *place_deconvolution(filter_.input, geometry, filter_.options);
    return check_plan(DeconvolutionPlan<float>{kernels.target(), geometry, {placement.top, placement.left}, tuned_for},
                      kernels, placement, tolerance);
  }

  /// Call it once the values are set.
  void work_out_plainly() {
    const Shape output = filter_.output();
    const Shape& anchors = filter_.transposed ? filter_.input : output;
    const Shape& reached = filter_.transposed ? output : filter_.input;
    const auto [outputs, width, channels] = std::tuple{output[3], filter_.weights[2], filter_.weights[3]};
    const Index taps = filter_.weights[1] * width;
    const WindowOptions& options = filter_.options;
    expected_.clear();
    for (Index at = 0; at < output.count(); ++at) expected_.push_back(bias_[to_size(at % outputs)]);
    for (Index anchor = 0; anchor < anchors.pixels(); ++anchor) {
      for (Index tap = 0; tap < taps; ++tap) {
        const Index y =
            anchor / anchors[2] * options.stride.height + tap / width * options.dilation.height - options.padding.top;
        const Index x =
            anchor % anchors[2] * options.stride.width + tap % width * options.dilation.width - options.padding.left;
        if (y < 0 || y >= reached[1] || x < 0 || x >= reached[2]) continue;
        const float* from = input.data() + (filter_.transposed ? anchor : y * reached[2] + x) * channels;
        double* to = expected_.data() + (filter_.transposed ? y * reached[2] + x : anchor) * outputs;
        for (Index out = 0; out < outputs; ++out) {
          const float* row = weights.data() + (out * taps + tap) * channels;
          for (Index in = 0; in < channels; ++in) to[out] += double{from[in]} * row[in];
        }
      }
    }
    for (double& value : expected_) value = value < clamp.low ? clamp.low : value;
  }

  Floats input;
  Floats weights;
  Clamp clamp = {};

 private:
  template <class Plan>
  std::string check_plan(const Plan& plan, const Dispatch& kernels, const BatchPlacement& placement,
                         double tolerance) const {
    INFO(std::string{plan.kernel()});
    const test::Bytes packed{plan.packed_bytes()};
    const test::Bytes scratch{plan.workload(placement).scratch_bytes};
    plan.pack({.weights = weights.data(), .bias = bias_.data(), .clamp = clamp}, packed.data());
    const auto run = [&](Index rows) {
      Floats output(expected_.size());
      const Pixels<const float> x{input.data(), filter_.input[3]};
      const Pixels<float> y{output.data(), filter_.weights[0]};
      for (Index row = 0; row < placement.output.height; row += rows) {
        plan.run(kernels, packed.data(), placement, x.rows_of(placement.input.width), y.rows_of(placement.output.width),
                 {{row, row + rows}, scratch.data()});
      }
      return output;
    };
    const Floats whole = run(placement.output.height);
    CHECK(std::ranges::equal(whole, expected_, [&](float y, double exact) { return is_close(y, exact, tolerance); }));
    CHECK(std::ranges::equal(run(1), whole, [](float y, float other) { return is_close(y, other, 0); }));
    return plan.kernel();
  }

  test::FilterCase filter_;
  Floats bias_;
  std::vector<double> expected_;
};

TEST_CASE("a deep filter is precise") {
  test::Random random{0};
  FloatFilter flat{{{1, 1, 1, many}, {2, 1, 1, many}}, random};
  std::ranges::fill(flat.input, term);
  std::ranges::fill(flat.weights, 1.0F);
  flat.work_out_plainly();
  on_every_backend([&](const Dispatch& kernels) { flat.check(kernels, 3e-5 * many * term); });
}

TEST_CASE("a deep filter's pieces cover it, whichever tile multiplies them") {
  for (const Index columns : {3, 21, 64}) {
    test::Random random{columns};
    const Index width = columns == 3 ? 28 : 3;
    FloatFilter deep{{{1, 2, width, 4101}, {columns, 2, 2, 4101}, {.dilation = {1, columns == 21 ? 2 : 1}}}, random};
    deep.clamp = relu;
    deep.work_out_plainly();
    for (const Dispatch& kernels : test::all_kernels()) {
      INFO(columns, " columns on ", std::string{kernels.isa()});
      // These sums are exact in any order.
      deep.check(kernels, 0, columns == 64 ? Extent2d{1, 1} : Extent2d{2, 3});
    }
  }
}

constexpr float odd_values[] = {INFINITY, -INFINITY, NAN};

TEST_CASE("in Winograd's method an infinity or NaN reaches only its own outputs, and large values do not overflow") {
  const test::FilterCase convolution{{1, 9, 10, 32}, {32, 3, 3, 32}, {.padding = {1, 1, 1, 1}}};
  const test::FilterCase transposed{{1, 6, 7, 64}, {32, 4, 4, 64}, {.stride = {2, 2}, .padding = {1, 1, 1, 1}}, true};
  for (const test::FilterCase& shape : {convolution, transposed}) {
    test::Random random{1};
    FloatFilter odd{shape, random};
    FloatFilter large = odd;
    odd.clamp = relu;
    for (const float value : odd_values) odd.input[to_size(random.between(0, shape.input.count() - 1))] = value;
    for (Index pixel = 20; pixel < 23; ++pixel) large.input[to_size(pixel * shape.input[3])] = 3e38F;
    odd.work_out_plainly();
    large.work_out_plainly();
    for (const Dispatch& kernels : test::all_kernels()) {
      if (!kernels.target().is_vector()) continue;
      INFO(std::string{kernels.isa()});
      CHECK(odd.check(kernels, 1e-4).starts_with("f32_winograd"));
      large.check(kernels, 3e38 * 1e-5);
    }
  }
}

TEST_CASE("a transposed convolution makes no NaN of the taps and inputs that it lacks") {
  for (Index seed = 0; seed < 24; ++seed) {
    test::Random random{seed};
    const Index channels = random.pick<Index>({2, 19, 70});
    const Index spacing = random.one_in(4) ? 2 : 1;
    const test::FilterCase shape{{1, 3, 4, channels},
                                 {random.pick<Index>({1, 3, 9}), random.between(1, 5), random.between(1, 5), channels},
                                 {.stride = {random.between(1, 3), random.between(2, 3)},
                                  .dilation = {spacing, spacing},
                                  .padding = {random.between(0, 1), random.between(0, 1)},
                                  .adjustment = {random.between(0, 1), random.between(0, 1)}},
                                 true};
    FloatFilter filter{shape, random};
    Floats& values = seed % 3 == 0 ? filter.weights : filter.input;
    values[to_size(random.between(0, std::ssize(values) - 1))] = odd_values[random.between(0, 2)];
    filter.work_out_plainly();
    INFO("seed ", seed);
    on_every_backend([&](const Dispatch& kernels) { filter.check(kernels, 1e-4); });
  }
}

TEST_CASE("functions keep their precision to the ends of their ranges") {
  Floats input = {INFINITY, -INFINITY, NAN, 88.72F, 88.73F, 1e30F, -1e30F, 1e-30F, -1e-30F, -1e-7F, -87.3F};
  for (int step = -840; step < 720; ++step) input.push_back(static_cast<float>(step) / 8 + 0.01F);
  const auto holds = [&](const Floats& output, double (*exact)(double), double least_error) {
    return std::ranges::equal(output, input, [&](float y, float x) {
      const double expected = exact(x) > std::numeric_limits<float>::max() ? INFINITY : exact(x);
      return is_close(y, expected, 2e-6 * std::fabs(expected) + least_error);
    });
  };
  on_every_backend([&](const Dispatch& kernels) {
    Floats output(input.size());
    const Runs<float, float> runs{input.data(), output.data(), 1, std::ssize(input), 0, 0};
    kernels.run(MapReals{runs, Function::exp});
    CHECK(holds(
        output, [](double x) { return std::exp(x); }, 0x1p-149));
    kernels.run(MapReals{runs, Function::elu});
    CHECK(holds(
        output, [](double x) { return x < 0 ? std::expm1(x) : x; }, 0));
    kernels.run(ApplyActivation{runs, {Activation::Function::logistic}});
    CHECK(holds(
        output, [](double x) { return 1 / (1 + std::exp(-x)); }, 0x1p-126));
    kernels.run(ApplyActivation{runs, {Activation::Function::tanh}});
    CHECK(holds(
        output, [](double x) { return std::tanh(x); }, 0));

    // Each of these is the identity on the largest floats.
    const float largest = std::numeric_limits<float>::max();
    const Runs<float, float> one{&largest, output.data(), 1, 1, 0, 0};
    for (const Function function : {Function::gelu, Function::gelu_tanh, Function::swish}) {
      kernels.run(MapReals{one, function});
      CHECK(output[0] == largest);
    }
    kernels.run(ApplyActivation{one, {Activation::Function::hard_swish}});
    CHECK(output[0] == largest);
  });
}

}  // namespace
