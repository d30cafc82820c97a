// Every product kernel of this processor's list, each on a layer that it takes. Then one matrix at several numbers of
// rows, packed for that number and packed for any. As bytes it also comes with small weights, which AVX2 multiplies
// faster.

#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "lapwing/backends/simd.hpp"
#include "lapwing/ops/fully_connected.hpp"
#include "suite.hpp"

namespace {

using namespace lapwing;
using namespace lapwing::detail;

/// Seeded values from -1 to 1, or levels up to `largest`.
template <Multiplicand T>
HeapStorage random_elements(Index count, int largest = 127) {
  HeapStorage storage{count * bytes_of<T>};
  std::minstd_rand generator;
  for (Index at = 0; at < count; ++at) {
    const int level = static_cast<int>(generator() % to_size(2 * largest + 1)) - largest;
    if constexpr (AnyQuantized<T>) {
      as<T>(storage.data())[at] = static_cast<T>(level);
    } else {
      as<T>(storage.data())[at] = static_cast<float>(level) / 127;
    }
  }
  return storage;
}

/// Everything that a timed call touches.
template <Multiplicand T>
struct ProductBench {
  ProductBench(const ConvolutionPlan<T>& given_plan, const BatchPlacement& given_placement, Index copies,
               int largest_weight)
      : plan(given_plan),
        placement(given_placement),
        input(random_elements<T>(placement.input.area() * plan.geometry().input_channels)),
        output(placement.output.area() * plan.geometry().output_channels * bytes_of<T>),
        scratch(plan.workload(placement).scratch_bytes),
        packed(to_size(copies), HeapStorage{plan.packed_bytes()}) {
    const HeapStorage weights =
        random_elements<WeightOf<T>>(plan.geometry().output_channels * plan.layout().shape.depth(), largest_weight);
    const FilterValues<T> values{.weights = as<WeightOf<T>>(weights.data()),
                                 .weight_quantization = {1.0F / 127, 0},
                                 .requantization = {{1.0F / 127, 0}, {0.1F, 0}}};
    for (HeapStorage& copy : packed) plan.pack(values, copy.data());
  }

  void run(Index copy) {
    const Pixels<const T> x{as<T>(input.data()), plan.geometry().input_channels};
    const Pixels<T> y{as<T>(output.data()), plan.geometry().output_channels};
    plan.run(Simd{}, packed[to_size(copy)].data(), placement, x.rows_of(placement.input.width),
             y.rows_of(placement.output.width), {{0, placement.output.height}, scratch.data()});
  }

  ConvolutionPlan<T> plan;
  BatchPlacement placement;
  HeapStorage input;
  HeapStorage output;
  HeapStorage scratch;
  std::vector<HeapStorage> packed;
};

template <Multiplicand T>
bench::Case case_of(const std::string& name, const ConvolutionPlan<T>& plan, const BatchPlacement& placement,
                    int largest_weight = 127) {
  const Index elements = placement.input.area() * plan.geometry().input_channels +
                         placement.output.area() * plan.geometry().output_channels;
  return {.name = name +
                  (Quantized<T>      ? "/int8"
                   : AnyQuantized<T> ? "/int16"
                                     : "/f32") +
                  "/simd",
          .kernel = plan.kernel(placement),
          .quantized = AnyQuantized<T>,
          .operations = 2 * plan.macs(placement),
          .activation_bytes = elements * bytes_of<T>,
          .weight_bytes = plan.packed_bytes(),
          .build = [=](Index copies, Index /*threads*/) {
            const auto bench = std::make_shared<ProductBench<T>>(plan, placement, copies, largest_weight);
            return bench::Subject{[bench](Index copy) { bench->run(copy); },
                                  {bench->input.data(), to_size(bench->input.size())}};
          }};
}

/// The layer with the smallest window, and the most channels, that the kernel takes. Its tiles are all whole.
template <Multiplicand T>
bench::Case case_of_kernel(std::uint8_t place) {
  const ProductKernel& kernel = Simd::target().products[place];
  const Index columns = round_up(96, kernel.columns);
  for (Index taps = kernel.depthwise ? 3 : 1; taps <= 7; ++taps) {
    for (const Index stride : {1, 2}) {
      for (const Index channels : {256, 48}) {
        const FilterGeometry geometry{.window = {{taps, taps}, {stride, stride}},
                                      .input_channels = kernel.depthwise ? columns : channels,
                                      .output_channels = columns,
                                      .groups = kernel.depthwise ? columns : 1};
        const FilterShape shape = ConvolutionPlan<T>::shape_of(geometry);
        if (!takes(kernel, shape)) continue;
        const Index side = 24 * stride;
        return case_of<T>(kernel.name, {geometry, layout_for(Simd::target(), place, shape)},
                          *place_convolution({1, side, side, geometry.input_channels}, geometry, {.same = true}));
      }
    }
  }
  throw std::runtime_error{std::string{kernel.name} + " takes none of the benchmark's layers"};
}

template <Multiplicand T>
void add_cases(std::vector<bench::Case>& cases) {
  constexpr Target target = Simd::target();
  for (std::uint8_t place = 0; place < target.product_count; ++place) {
    if (target.products[place].types == product_types<T>) cases.push_back(case_of_kernel<T>(place));
  }
  const FilterGeometry matrix{.input_channels = 384, .output_channels = 1536};
  for (const Index rows : {1, 2, 7, 32, 512}) {
    const std::string name = std::to_string(rows) + "x384x1536";
    cases.push_back(case_of<T>(name + "_fixed", {target, matrix, {rows, 1}}, place_vectors(rows)));
    cases.push_back(case_of<T>(name + "_any", {target, matrix, unknown_output}, place_vectors(rows)));
    if constexpr (Quantized<T>)
      cases.push_back(case_of<T>(name + "_small", {target, matrix, unknown_output}, place_vectors(rows), 40));
  }
}

}  // namespace

std::vector<bench::Case> bench::cases() {
  std::vector<Case> all;
  add_cases<float>(all);
  add_cases<qi8>(all);
  add_cases<qi16>(all);
  return all;
}
