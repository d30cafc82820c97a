// Int16 inputs times int8 weights on every list of kernels, against naive loops.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/backends/cortex_m.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/deconv2d.hpp"
#include "support/backends.hpp"
#include "support/random.hpp"

using namespace lapwing;
using namespace lapwing::detail;

namespace {

/// The weights are [output][height][width][input of the group].
struct Layer16 {
  Shape input;
  Shape weights;
  WindowOptions options = {};
  bool is_transposed = false;
};

/// The scales are powers of two, so that every way to round has a plain formula.
struct Data16 {
  std::vector<qi16> input = {};
  std::vector<qi8> weights = {};
  std::vector<std::int64_t> bias = {};
  std::vector<float> scales = {};
  std::int32_t input_zero = 0;
  std::int32_t weight_zero = 0;
  std::int32_t output_zero = 0;
};

std::int64_t naive_sum(const Layer16& layer, const Data16& data, Index y, Index x, Index column) {
  const WindowOptions& window = layer.options;
  const Index depth = layer.weights[3];
  const Index first = column / (layer.weights[0] / window.groups) * depth;
  // The input's place along one axis, or -1.
  const auto source = [&](Index place, Index tap, Index stride, Index dilation, Index before, Index extent) -> Index {
    Index at = place * stride + tap * dilation - before;
    if (layer.is_transposed)
      at = (place + before - tap * dilation) % stride == 0 ? (place + before - tap * dilation) / stride : -1;
    return at < extent ? at : -1;
  };
  std::int64_t sum = data.bias[to_size(column)];
  for (Index tap = 0; tap < layer.weights[1] * layer.weights[2]; ++tap) {
    const Index row = source(y, tap / layer.weights[2], window.stride.height, window.dilation.height,
                             window.padding.top, layer.input[1]);
    const Index pixel = source(x, tap % layer.weights[2], window.stride.width, window.dilation.width,
                               window.padding.left, layer.input[2]);
    for (Index i = 0; row >= 0 && pixel >= 0 && i < depth; ++i) {
      const qi16 level = data.input[to_size((row * layer.input[2] + pixel) * layer.input[3] + first + i)];
      const qi8 weight = data.weights[to_size((column * layer.weights[1] * layer.weights[2] + tap) * depth + i)];
      sum += std::int64_t{level_of(level) - data.input_zero} * (level_of(weight) - data.weight_zero);
    }
  }
  return sum;
}

template <class Plan>
std::vector<qi16> results_of(const Plan& plan, const Dispatch& kernels, const Layer16& layer,
                             const BatchPlacement& placement, const Data16& data) {
  HeapStorage packed{plan.packed_bytes()};
  HeapStorage scratch{plan.workload(placement).scratch_bytes};
  plan.pack({.weights = data.weights.data(),
             .bias = data.bias.data(),
             .weight_quantization = Quantization::per_channel(data.scales, data.weight_zero),
             .requantization = {{1, data.input_zero}, {1, data.output_zero}}},
            packed.data());
  const Index columns = layer.weights[0];
  std::vector<qi16> output(to_size(placement.output.area() * columns));
  const Index parts = plan.workload(placement).column_parts > 1 ? 2 : 1;
  for (Index part = 0; part < parts; ++part) {
    plan.run(kernels, packed.data(), placement, {data.input.data(), layer.input[2] * layer.input[3], layer.input[3]},
             {output.data(), placement.output.width * columns, columns},
             {{0, placement.output.height}, scratch.data(), part, parts});
  }
  return output;
}

void check_layer(const Layer16& layer, const Data16& data) {
  const FilterGeometry geometry = *filter_geometry(layer.weights, layer.options);
  const BatchPlacement placement = layer.is_transposed
                                       ? *place_deconvolution(layer.input, geometry, layer.options)
                                       : *place_convolution(layer.input, geometry, layer.options.padding);
  std::vector<qi16> expected;
  for (Index at = 0; at < placement.output.area() * layer.weights[0]; ++at) {
    const Index pixel = at / layer.weights[0];
    const Index column = at % layer.weights[0];
    const std::int64_t sum =
        naive_sum(layer, data, pixel / placement.output.width, pixel % placement.output.width, column);
    const double level =
        std::floor(static_cast<double>(sum) * static_cast<double>(data.scales[to_size(column)]) + 0.5) +
        data.output_zero;
    expected.push_back(static_cast<qi16>(static_cast<std::int16_t>(std::clamp(level, -32768.0, 32767.0))));
  }
  std::vector<Dispatch> lists = test::all_kernels();
  lists.push_back(Dispatch::of<CortexMDsp>());
  for (const Dispatch& kernels : lists) {
    INFO(std::string{kernels.isa()}, ", ", layer.weights[0], " columns of depth ", layer.weights.count({1, 4}));
    const Target target = kernels.target();
    if (layer.is_transposed) {
      const DeconvolutionPlan<qi16> plan{target, geometry, {placement.top, placement.left}, placement.input};
      CHECK((results_of(plan, kernels, layer, placement, data) == expected));
    } else {
      CHECK((results_of(ConvolutionPlan<qi16>{target, geometry, placement.output}, kernels, layer, placement, data) ==
             expected));
    }
  }
}

}  // namespace

TEST_CASE("int16 layers over random geometry") {
  for (Index seed = 0; seed < 60; ++seed) {
    INFO("seed ", seed);
    test::Random random{seed};
    const bool is_depthwise = seed % 4 == 1;
    const Index groups = is_depthwise ? random.between(2, 37) : random.between(1, 2);
    const Index depth = is_depthwise ? 1 : random.between(1, 9);
    const Index columns = is_depthwise ? groups : groups * random.between(1, seed % 4 == 0 ? 150 : 20);
    const Extent2d taps = seed % 4 == 0 ? Extent2d{} : Extent2d{random.between(1, 3), random.between(1, 4)};
    const Layer16 layer{
        {1, random.between(5, 6), random.between(7, 8), groups * depth},
        {columns, taps.height, taps.width, depth},
        {.stride = {random.between(1, 3), random.between(1, 3)},
         .dilation = {random.between(1, 2), random.between(1, 2)},
         .padding = {random.between(0, 2), random.between(0, 2), random.between(0, 2), random.between(0, 2)},
         .groups = groups},
        seed % 4 == 3};
    const auto number = [&](Index low, Index high) { return static_cast<std::int32_t>(random.between(low, high)); };
    Data16 data{.input_zero = number(-999, 999), .weight_zero = number(-9, 9), .output_zero = number(-99, 99)};
    for (Index i = 0; i < layer.input.count(); ++i) data.input.push_back(saturate<qi16>(number(-32768, 32767)));
    for (Index i = 0; i < layer.weights.count(); ++i) data.weights.push_back(saturate<qi8>(number(-128, 127)));
    for (Index i = 0; i < columns; ++i) {
      data.bias.push_back(number(-999999, 999999));
      data.scales.push_back(std::ldexp(1.0F, number(-11, -8)));
    }
    check_layer(layer, data);
  }
}

TEST_CASE("int16 sums pass 32 bits without loss") {
  const Layer16 layers[] = {{{1, 7, 1, 1031}, {17, 1, 1, 1031}}, {{1, 16, 16, 17}, {17, 16, 16, 1}, {.groups = 17}}};
  for (const Layer16& layer : layers) {
    for (const std::int32_t input_zero : {0, 32767}) {
      check_layer(layer, {.input = std::vector(to_size(layer.input.count()), saturate<qi16>(-32768)),
                          .weights = std::vector(to_size(layer.weights.count()), saturate<qi8>(-128)),
                          .bias = std::vector<std::int64_t>(17, -(std::int64_t{1} << 33)),
                          .scales = std::vector(17, 0x1p-19F),
                          .input_zero = input_zero,
                          .weight_zero = 127});
    }
  }
}
