// Convolution, depthwise, fully connected and transposed convolution, against plain loops.

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "filter_case.hpp"
#include "harness.hpp"
#include "lapwing/backends/cortex_m.hpp"
#include "lapwing/ops/deconv2d.hpp"
#include "lapwing/ops/fully_connected.hpp"

using namespace lapwing;
using namespace lapwing::detail;
using namespace test;

namespace {

std::string describe(const FilterCase& filter) {
  const WindowOptions& options = filter.options;
  std::string text;
  const auto add = [&](const char* name, const Shape& numbers) {
    text += name;
    for (const Index number : numbers) text += " " + std::to_string(number);
  };
  add("input", filter.input);
  add(", weights", filter.weights);
  add(", stride", {options.stride.height, options.stride.width});
  add(", dilation", {options.dilation.height, options.dilation.width});
  add(", padding", {options.padding.top, options.padding.left, options.padding.bottom, options.padding.right});
  add(", adjustment", {options.adjustment.height, options.adjustment.width});
  return text;
}

/// A case's values in the library's types.
template <Numeric T>
struct Operands {
  Operands(Random& random, const FilterCase& given, bool channels_last = false)
      : filter(given),
        data(random, filter, kind_of<T>),
        weights(channels_last ? transposed(data.weights) : data.weights),
        bias(data.bias),
        addend(data.addend, filter.addend_channels > 0 ? random_gap(random) : 0),
        geometry(channels_last ? *depthwise_geometry({1, filter.weights[1], filter.weights[2], filter.weights[0]},
                                                     filter.options, filter.input[3])
                               : *filter_geometry(filter.weights, filter.options)),
        placement(filter.transposed ? *place_deconvolution(filter.input, geometry, filter.options)
                                    : *place_convolution(filter.input, geometry, filter.options.padding)) {
    geometry.has_slopes = filter.has_slopes;
    REQUIRE(placement.output_shape(filter.weights[0]) == filter.output());
  }

  static Array transposed(const Array& weights) {
    Array result = weights;
    const Index outputs = weights.shape[0];
    for (Index at = 0; at < result.size(); ++at)
      result[at] = weights[at % outputs * (result.size() / outputs) + at / outputs];
    return result;
  }

  FilterValues<T> values() const {
    Quantization levels = Quantization::per_channel(data.weight_scales, data.weight_zero_point);
    if (data.weight_scales.size() == 1) levels = {data.weight_scales[0], data.weight_zero_point};
    return {.weights = weights.data(),
            .bias = data.has_bias ? bias.data() : nullptr,
            .weight_quantization = levels,
            .requantization = data.scales,
            .clamp = data.clamp,
            .slopes = filter.has_slopes ? data.slopes.data() : nullptr,
            .fully_connected = filter.fully_connected};
  }

  Addend<T> residual() const {
    if (filter.addend_channels == 0) return {};
    return {addend.in().rows_of(placement.output.width), filter.addend_channels};
  }

  /// Inputs and weights are at most 1, so the depth bounds a float sum.
  void check(Random& random, const Subject<T>& subject) const {
    INFO(describe(filter), ", rounding ", std::string{name_of(data.scales.rounding)});
    check_subject(random, subject, data.input, data.expected, Quantized<T> ? 0 : 1e-6 * (filter.depth() + 2));
  }

  FilterCase filter;
  FilterData data;
  Buffer<T> weights;
  Buffer<Accumulator<T>> bias;
  Buffer<T> addend;
  FilterGeometry geometry;
  BatchPlacement placement;
};

/// Returns the name of the kernel that ran.
template <Numeric T, class Plan, class... Addends>
std::string check_plan(Random& random, const Dispatch& kernels, const Operands<T>& operands, const Plan& plan,
                       const Addends&... addend) {
  const BatchPlacement& placement = operands.placement;
  INFO(std::string{plan.kernel(placement)});
  // Packed bytes hold no pointer, so a copy elsewhere serves as well.
  const Bytes packed{plan.packed_bytes()};
  {
    const Bytes first{plan.packed_bytes()};
    plan.pack(operands.values(), first.data());
    std::ranges::copy(first.span(), packed.data());
  }
  operands.check(random,
                 {plan.workload(placement),
                  [&](Pixels<const T> x, Pixels<T> y, const Slice& slice) {
                    plan.run(kernels, packed.data(), placement, x.rows_of(placement.input.width),
                             y.rows_of(placement.output.width), slice, addend...);
                  },
                  [&](Range rows) { return pixels_of_rows(plan.input_rows(placement, rows), placement.input.width); }});
  return plan.kernel(placement);
}

/// With a random epilogue and order of weights.
template <Numeric T>
std::string check_convolution(Random& random, const Dispatch& kernels, FilterCase filter,
                              const std::function<ConvolutionPlan<T>(const FilterGeometry&)>& plan_of) {
  filter.has_slopes = !Quantized<T> && random.one_in(4);
  if (!Quantized<T> && filter.options.groups == 1 && random.one_in(3))
    filter.addend_channels = random.pick({filter.weights[0], random.between(1, filter.weights[0])});
  const Operands<T> operands{random, filter, filter.weights[3] == 1 && random.one_in(2)};
  return check_plan(random, kernels, operands, plan_of(operands.geometry), operands.residual());
}

template <Numeric T>
std::string check_filter(Random& random, const Dispatch& kernels, FilterCase filter) {
  // A plan that was tuned for another size must be as right.
  const Extent2d output{filter.output()[1], filter.output()[2]};
  const Extent2d drawn = random.pick({output, output, Extent2d{1, 1}, Extent2d{64, 64}, unknown_output});
  const Extent2d size = filter.options.tuned_for.area() > 0 ? filter.options.tuned_for : drawn;
  if (!filter.transposed) {
    return check_convolution<T>(random, kernels, filter, [&](const FilterGeometry& geometry) {
      return ConvolutionPlan<T>{kernels.target(), geometry, size};
    });
  }
  filter.has_slopes = !Quantized<T> && random.one_in(4);
  const Operands<T> operands{random, filter};
  const Extent2d crop{operands.placement.top, operands.placement.left};
  return check_plan(random, kernels, operands, DeconvolutionPlan<T>{kernels.target(), operands.geometry, crop, size});
}

Extent2d random_pair(Random& random, Index low, Index high) {
  return {random.between(low, high), random.between(low, high)};
}

/// Padding can be wider than the window, which leaves outputs that read no input.
Padding random_padding(Random& random) {
  const Index most = random.pick<Index>({0, 1, 1, 2, 6});
  return {random.between(0, most), random.between(0, most), random.between(0, most), random.between(0, most)};
}

/// Draws until the output is not empty, and the work is small enough for unoptimised loops.
FilterCase draw(const std::function<FilterCase()>& attempt, Index most_products = 12'000) {
  for (;;) {
    const FilterCase filter = attempt();
    const Shape output = filter.output();
    const Index products = (filter.transposed ? filter.input : output).pixels() * filter.weights.count();
    if (output[1] > 0 && output[2] > 0 && products + 4 * (output.count() + filter.input.count()) <= most_products)
      return filter;
  }
}

/// `channels` is that of the input or of the output, so that seeds walk both from 1 to 33.
FilterCase random_filter(Random& random, Index seed, bool transposed) {
  const Index channels = seed / 2 % 33 + 1;
  const Index groups = channels <= 8 && random.one_in(2) ? random.between(2, 4) : 1;
  const Index other = random.pick<Index>({random.between(1, 4), random.between(1, 20)});
  const Index inputs = seed % 2 == 0 ? channels : other;
  const Index outputs = seed % 2 == 0 ? other : channels;
  return draw([&] {
    const Extent2d taps = random.one_in(5) ? Extent2d{} : random_pair(random, 1, transposed ? 6 : 4);
    return FilterCase{{random.pick<Index>({1, 1, 2, 3}), random.between(1, 7), random.between(1, 12), inputs * groups},
                      {outputs * groups, taps.height, taps.width, inputs},
                      {.stride = random_pair(random, 1, transposed ? 4 : random.between(1, 3)),
                       .dilation = random_pair(random, 1, random.pick<Index>({1, 1, 4})),
                       .padding = random_padding(random),
                       .groups = groups,
                       .adjustment = random_pair(random, 0, transposed ? random.pick<Index>({0, 3}) : 0)},
                      transposed};
  });
}

template <Numeric T>
bool has_winograd(const Dispatch& kernels) {
  return !Quantized<T> || kernels.target().dot == IntegerDot::pairs;
}

/// A filter of any kind that some kernel might want, with `outputs` columns.
FilterCase any_filter(Random& random, bool depthwise, Index outputs, Index lanes) {
  const Index side = random.between(1, 3);
  if (depthwise) {
    return {{1, random.between(1, 6), random.between(1, 30), outputs},
            {outputs, random.between(1, 5), random.between(1, 5), 1},
            {random_pair(random, 1, 2), random_pair(random, 1, side), random_padding(random), outputs}};
  }
  const Index inputs = random.pick({random.between(1, 7), random.between(1, 5 * lanes)});
  FilterCase filter{{1, random.between(1, 9), random.between(1, 11), inputs}, {outputs, side, side, inputs}};
  filter.options.padding = random_padding(random);
  if (random.one_in(2)) return filter;
  filter.weights[1] = random.between(1, 2);
  filter.options.stride = random_pair(random, 1, 2);
  filter.options.dilation = random_pair(random, 1, 2);
  return filter;
}

/// Runs one kernel of a list on a filter that it takes, whether or not the planner would choose it.
template <Numeric T>
void check_kernel(Random& random, const Dispatch& kernels, std::uint8_t place) {
  const Target target = kernels.target();
  const ProductKernel& kernel = target.products[place];
  INFO(std::string{kernel.name});
  // At least one whole tile, and any remainder.
  const Index width = std::max<Index>(kernel.columns, kernel.depthwise ? 2 : 1);
  const Index outputs = width + random.pick<Index>({0, 1, random.between(0, 2 * width), width - 1});
  FilterCase filter;
  for (Index attempts = 0;; ++attempts) {
    REQUIRE_MESSAGE(attempts < 10'000, "no filter was drawn that this kernel takes");
    filter = draw([&] { return any_filter(random, kernel.depthwise, outputs, target.lanes); },
                  std::max<Index>(12'000, 2000 * width));
    if (takes(kernel, ConvolutionPlan<T>::shape_of(*filter_geometry(filter.weights, filter.options)))) break;
  }
  const auto plan_of = [&](const FilterGeometry& geometry) {
    return ConvolutionPlan<T>{geometry, layout_for(target, place, ConvolutionPlan<T>::shape_of(geometry))};
  };
  CHECK(check_convolution<T>(random, kernels, filter, plan_of) == kernel.name);
}

/// Those of microcontrollers run here as plain loops.
std::vector<Dispatch> all_lists() {
  std::vector<Dispatch> lists = all_kernels();
  lists.insert(lists.end(),
               {Dispatch::of<Microcontroller>(), Dispatch::of<CortexMDsp>(), Dispatch::of<CortexMHelium>()});
  return lists;
}

}  // namespace

TEST_CASE_TEMPLATE("convolution over random geometry", T, float, qi8, qu8) {
  for_each_case(132, [](Random& random, const Dispatch& kernels, Index seed) {
    check_filter<T>(random, kernels, random_filter(random, seed, false));
  });
}

TEST_CASE_TEMPLATE("transposed convolution over random geometry", T, float, qi8, qu8) {
  for_each_case(132, [](Random& random, const Dispatch& kernels, Index seed) {
    check_filter<T>(random, kernels, random_filter(random, seed, true));
  });
}

TEST_CASE_TEMPLATE("depthwise convolution: each width of window, stride and dilation", T, float, qi8, qu8) {
  for_each_case(135, [](Random& random, const Dispatch& kernels, Index seed) {
    // Every kind of window meets fewer channels than lanes, and more.
    const Index channels = seed < 99 ? seed % 33 + 1 : random.between(16, 70);
    const Index multiplier = channels < 8 && random.one_in(2) ? random.between(2, 9) : 1;
    const auto attempt = [&] {
      return FilterCase{{random.pick<Index>({1, 1, 2}), random.between(1, 6), random.between(1, 30), channels},
                        {channels * multiplier, random.between(1, 5), seed % 5 + 1, 1},
                        {.stride = {random.between(1, 3), seed / 5 % 3 + 1},
                         .dilation = {random.between(1, 2), seed / 15 % 3 == 2 ? random.between(2, 4) : 1},
                         .padding = random_padding(random),
                         .groups = channels}};
    };
    check_filter<T>(random, kernels, draw(attempt, 16'000));
  });
}

TEST_CASE_TEMPLATE("fully connected layers of 1 to 33 inputs and outputs, and wider", T, float, qi8, qu8) {
  for_each_case(80, [](Random& random, const Dispatch& kernels, Index seed) {
    const Index inputs = seed < 33 ? seed + 1 : random.between(1, seed < 66 ? 33 : 100);
    const Index outputs = seed < 33 ? random.between(1, 33) : seed < 66 ? seed - 32 : random.between(34, 150);
    check_filter<T>(random, kernels,
                    {.input = {1, random.pick<Index>({1, 1, 2, 9}), 1, inputs},
                     .weights = {outputs, 1, 1, inputs},
                     .fully_connected = true});
  });
}

TEST_CASE_TEMPLATE("every kernel of every list", T, float, qi8, qu8) {
  for (const Dispatch& kernels : all_lists()) {
    for (std::uint8_t place = 0; place < kernels.target().product_count; ++place) {
      if (kernels.target().products[place].types != product_types<T>) continue;
      for (Index seed = 0; seed < (kernels.target().products[place].format.patch > 1 ? 4 : 12); ++seed) {
        INFO("seed ", seed);
        Random random{seed};
        check_kernel<T>(random, kernels, place);
      }
    }
  }
}

TEST_CASE("no kernel has types that go untested") {
  // int16_test.cpp has the last.
  const ProductTypes tested[] = {float_product, byte_product, int16_product};
  for (const Dispatch& kernels : all_lists()) {
    for (const ProductKernel& kernel : std::span{kernels.target().products, kernels.target().product_count})
      CHECK_MESSAGE(std::ranges::count(tested, kernel.types) == 1, kernel.name);
  }
}

TEST_CASE("no two kernels of a list have one name") {
  for (const Dispatch& kernels : all_lists()) {
    const std::span products{kernels.target().products, kernels.target().product_count};
    std::set<std::string> names;
    for (const ProductKernel& kernel : products) CHECK_MESSAGE(names.insert(kernel.name).second, kernel.name);
  }
  CHECK(std::string{CortexMDsp::target().products[0].name} == "i8_3x32_dsp");
  constexpr ProductTypes mixed{ElementType::bfloat16, ElementType::uint4, ElementType::float32, 32};
  CHECK(std::string{named({.types = mixed, .rows = 16, .columns = 128}, "", "amx").name} == "bf16_u4_16x128_amx");
}

// `check_subject` also requires the very same bits from each row alone as from all together.
TEST_CASE_TEMPLATE("tiles of all heights read one packed matrix", T, float, qi8, qu8) {
  for_each_case(40, [](Random& random, const Dispatch& kernels, Index seed) {
    const Target target = kernels.target();
    if (!target.is_vector()) return;
    const std::span products{target.products, target.product_count};
    const auto one_row = std::ranges::find_if(
        products, [](const ProductKernel& kernel) { return kernel.rows == 1 && kernel.types == product_types<T>; });
    REQUIRE(one_row != products.end());
    const auto plan_of = [&](const FilterGeometry& geometry) {
      const auto place = static_cast<std::uint8_t>(one_row - products.begin());
      return ConvolutionPlan<T>{geometry,
                                with_all_heights(layout_for(target, place, ConvolutionPlan<T>::shape_of(geometry)))};
    };
    const Index inputs = random.between(1, 12);
    const Index outputs = random.between(1, 9 * target.lanes);
    check_convolution<T>(random, kernels, {{1, seed / 2 + 1, 1, inputs}, {outputs, 1, 1, inputs}}, plan_of);
  });
}

TEST_CASE_TEMPLATE("a matrix for any number of rows is small, and has a tile for one row and one for many", T, float,
                   qi8) {
  for (const Dispatch& kernels : all_kernels()) {
    if (!kernels.target().is_vector()) continue;
    INFO(std::string{kernels.isa()});
    for (const Extent2d matrix : {Extent2d{384, 384}, Extent2d{1536, 384}, Extent2d{768, 3072}, Extent2d{1024, 1000}}) {
      const FilterGeometry geometry{.input_channels = matrix.height, .output_channels = matrix.width};
      const ConvolutionPlan<T> plan{kernels.target(), geometry, unknown_output};
      CHECK(plan.packed_bytes() < matrix.area() * bytes_of<T> * 11 / 10);
      CHECK(std::string{plan.kernel(place_vectors(1))} ==
            ConvolutionPlan<T>{kernels.target(), geometry, {1, 1}}.kernel());
      CHECK(product_kernel(plan.layout(), {1, 1}).rows == 1);
      CHECK(product_kernel(plan.layout(), {512, 1}).rows >= 6);
    }
  }
}

TEST_CASE("every list gives the sums of bytes as they are") {
  for (const Index groups : {1, 11}) {
    Random random{groups};
    const FilterCase filter{{1, 4, 5, 11}, {11, 2, 3, 11 / groups}, {.groups = groups}};
    const Array input = random_array(random, filter.input, kind_of<qi8>, 0, 400);
    const Array weights = random_array(random, filter.weights, kind_of<qi8>, 0, 400);
    const Shape shape = filter.output();
    std::vector<std::int32_t> expected(to_size(shape.count()));
    for (Index at = 0; at < shape.count(); ++at) {
      for (Index term = 0; term < filter.depth(); ++term) {
        const Index tap = term / filter.weights[3];
        const double* pixel = input.pixel(0, at / 11 / shape[2] + tap / 3, at / 11 % shape[2] + tap % 3);
        const double product = pixel[groups == 1 ? term % 11 : at % 11] * weights[at % 11 * filter.depth() + term];
        expected[to_size(at)] += static_cast<std::int32_t>(product);
      }
    }
    const FilterGeometry geometry = *filter_geometry(filter.weights, filter.options);
    const BatchPlacement placement = *place_convolution(filter.input, geometry, {});
    for (const Dispatch& kernels : all_lists()) {
      const ConvolutionPlan<qi8, std::int32_t> plan{kernels.target(), geometry, placement.output};
      const Bytes packed{plan.packed_bytes()};
      const Bytes scratch{plan.workload(placement).scratch_bytes};
      plan.pack({.weights = Buffer<qi8>{weights}.data()}, packed.data());
      std::vector<std::int32_t> sums(expected.size());
      plan.run(kernels, packed.data(), placement, Buffer<qi8>{input}.in().rows_of(5), {sums.data(), 11 * shape[2], 11},
               {{0, shape[1]}, scratch.data()});
      CHECK_MESSAGE(sums == expected, std::string{plan.kernel()});
    }
  }
}

TEST_CASE_TEMPLATE("layers large enough for bands, blocks and every method", T, float, qi8, qu8) {
  const Padding ones{1, 1, 1, 1};
  const FilterCase cases[] = {
      {{1, 26, 26, 17}, {16, 3, 3, 17}, {.padding = ones}},  // several bands, or batches of patches
      {{1, 12, 12, 35}, {32, 3, 3, 35}, {.padding = ones, .tuned_for = {64, 64}}},  // patches of bytes
      {{2, 5, 7, 16}, {32, 3, 3, 16}, {.padding = {0, 2, 5, 1}}},                   // patches across images
      {{1, 1, 1, 420}, {256, 1, 1, 420}},                                           // several blocks of weights
      {{1, 9, 40, 64}, {1, 2, 2, 64}},                                              // one column
      {{1, 30, 30, 3}, {16, 3, 3, 3}, {.stride = {2, 2}}},                          // a first layer
      {{1, 9, 60, 70}, {70, 3, 3, 1}, {.padding = ones, .groups = 70}},             // several blocks of channels
      {{1, 20, 50, 70}, {70, 3, 5, 1}, {.dilation = {2, 3}, .padding = ones, .groups = 70}},  // several bands
      {{1, 5, 30, 210}, {210, 5, 2, 1}, {.padding = ones, .groups = 210}},                    // and of stacked rows
      {{1, 16, 17, 9}, {9, 16, 16, 1}, {.groups = 9}},  // the most taps that floats sum exactly
      {{1, 17, 18, 9}, {9, 17, 17, 1}, {.groups = 9}},  // and more
      {{1, 24, 90, 4}, {3, 3, 4, 4}, {.stride = {2, 2}, .padding = ones}, true},  // several buffers of cells
      {{1, 9, 50, 3}, {5, 3, 5, 3}, {.padding = {1, 2, 1, 2}}},  // floats in place, with a staged border
      {{1, 7, 131, 2}, {9, 2, 3, 2}, {.stride = {3, 3}, .dilation = {2, 2}, .padding = {1, 7, 3, 5}}},
      {{1, 3, 45, 5}, {6, 3, 3, 5}, {.stride = {2, 2}, .padding = ones, .adjustment = {1, 1}}, true},
      {{2, 6, 7, 33}, {17, 4, 4, 33}, {.stride = {2, 2}, .padding = {1, 0, 2, 1}}, true},  // phases by Winograd
      {{1, 2, 2, 5}, {5, 16, 16, 5}, {.stride = {8, 8}, .padding = {4, 4, 4, 4}}, true}};
  for (const Dispatch& kernels : all_kernels()) {
    if (!kernels.target().is_vector()) continue;
    INFO(std::string{kernels.isa()});
    Random random{kind_of<T>.lowest};
    std::string names;
    for (const FilterCase& filter : cases) names += check_filter<T>(random, kernels, filter) + ' ';
    const auto has_run = [&](const char* part) { return names.find(part) != std::string::npos; };
    CHECK(has_run(Quantized<T> ? "i8_8x" : "f32_8x") + has_run(Quantized<T> ? "i8_6x" : "f32_6x") > 0);
    CHECK(has_run("dots"));
    CHECK(has_run("depthwise"));
    CHECK(has_run("winograd") == has_winograd<T>(kernels));
  }
}

TEST_CASE("transposed convolution with same padding, for kernels of 1 to 10 by 1 to 10") {
  for_each_case(100, [](Random& random, const Dispatch& kernels, Index seed) {
    const Extent2d taps{seed / 10 + 1, seed % 10 + 1};
    // The output is twice the input: any surplus is cropped, its odd pixel at the end, and any lack is added there.
    const Extent2d surplus{std::max<Index>(0, taps.height - 2), std::max<Index>(0, taps.width - 2)};
    const FilterCase filter{
        {1, 2, 3, 1},
        {2, taps.height, taps.width, 1},
        {.stride = {2, 2},
         .padding = {surplus.height / 2, surplus.width / 2, (surplus.height + 1) / 2, (surplus.width + 1) / 2},
         .adjustment = {taps.height == 1, taps.width == 1}},
        true};
    const BatchPlacement same = *place_deconvolution(filter.input, *filter_geometry(filter.weights, filter.options),
                                                     {.stride = {2, 2}, .padding = {.same = true}});
    CHECK(same.output == Extent2d{4, 6});
    CHECK(same.top == filter.options.padding.top);
    CHECK(same.left == filter.options.padding.left);
    check_filter<float>(random, kernels, filter);
  });
}

TEST_CASE("Eigen's products") {
  for (Index seed = 0; seed < 66; ++seed) {
    INFO("seed ", seed);
    Random random{seed};
    check_filter<float>(random, eigen_kernels(), random_filter(random, seed, seed % 3 == 0));
  }
  Random random{0};
  check_filter<float>(random, eigen_kernels(), {{1, 9, 50, 2}, {3, 2, 2, 2}});  // several blocks of rows
}
