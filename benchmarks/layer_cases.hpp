#pragma once
// Turns each row of a suite into a case for each element type and backend.

#include <memory>
#include <random>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "lapwing/backends/eigen.hpp"
#include "lapwing/backends/simd.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/ops/layer.hpp"
#include "suite.hpp"

namespace bench {

template <class R>
concept LayerRow = requires(const R& row) {
  { row.name } -> std::convertible_to<std::string>;
  { row.outputs } -> std::convertible_to<Index>;
  { row.input() } -> std::same_as<lapwing::Shape>;
  { row.weights() } -> std::same_as<lapwing::Shape>;
};

/// Row `I` of a suite, as types. `Layers::make<I>(backend, weights, bias, requantization)` builds its layer.
template <const auto& Rows, class Layers, std::size_t I>
struct Description {
  static constexpr LayerRow auto row = Rows[I];

  template <lapwing::Numeric T, std::size_t... Axes>
  static lapwing::Tensor<T, row.input()[Axes]...> input(std::index_sequence<Axes...>);
  template <lapwing::Numeric T, std::size_t... Axes>
  static lapwing::Tensor<T, row.weights()[Axes]...> weights(std::index_sequence<Axes...>);

  template <lapwing::Numeric T>
  using Input = decltype(input<T>(std::make_index_sequence<row.input().rank()>{}));
  template <lapwing::Numeric T>
  using Weights = decltype(weights<T>(std::make_index_sequence<row.weights().rank()>{}));

  static auto make(const auto&... arguments) { return Layers::template make<I>(arguments...); }
};

template <class D>
concept LayerDescription = LayerRow<decltype(D::row)>;

template <lapwing::Numeric T>
constexpr const char* type_name = std::same_as<T, float>          ? "f32"
                                  : std::same_as<T, lapwing::qu8> ? "qu8"
                                                                  : "int8";

/// Seeded values from -1 to 1.
template <lapwing::StaticTensor X>
X random_tensor() {
  using T = lapwing::ValueOf<X>;
  X tensor{lapwing::Quantization{1.0F / 127, std::same_as<T, lapwing::qu8> ? 127 : 0}};
  std::minstd_rand generator;
  std::uniform_real_distribution<float> real{-1, 1};
  for (T& element : tensor) {
    if constexpr (lapwing::Quantized<T>) {
      element = lapwing::quantize<T>(real(generator), tensor.quantization());
    } else {
      element = real(generator);
    }
  }
  return tensor;
}

/// Everything that a timed call touches.
template <LayerDescription D, lapwing::Numeric T, lapwing::StaticBackend B>
struct LayerBench {
  using Input = typename D::template Input<T>;
  using Weights = typename D::template Weights<T>;

  static auto make_layer(const B& backend) {
    const auto weights = random_tensor<Weights>();
    const lapwing::Tensor<lapwing::Accumulator<T>, D::row.outputs> bias;
    return D::make(backend, weights, bias,
                   lapwing::Requantization{weights.quantization(), {0.1F, weights.quantization().zero_point}});
  }
  using Layer = decltype(make_layer(std::declval<const B&>()));

  static B make_backend([[maybe_unused]] Index threads) {
    if constexpr (lapwing::Executor<B>) {
      return B{threads};
    } else {
      return {};
    }
  }

  LayerBench(Index copies, Index threads)
      : backend(make_backend(threads)),
        layers(static_cast<std::size_t>(copies), make_layer(backend)),
        output(*Layer::output_shape(Input::shape()), layers[0].template output_quantization<T>({})),
        scratch(Layer::template scratch_bytes<T>(Input::shape(), threads)) {}

  void run(Index copy) {
    layers[static_cast<std::size_t>(copy)](input, output, {scratch.data(), static_cast<std::size_t>(scratch.size())})
        .value();
  }

  B backend;
  std::vector<Layer> layers;
  Input input = random_tensor<Input>();
  lapwing::Tensor<T, lapwing::any_shape> output;
  lapwing::HeapStorage scratch;
};

template <LayerDescription D, lapwing::Numeric T, lapwing::StaticBackend B>
Case layer_case(const char* backend) {
  using Bench = LayerBench<D, T, B>;
  using Layer = typename Bench::Layer;
  constexpr lapwing::Shape input = Bench::Input::shape();
  return {.name = std::string{D::row.name} + "/" + type_name<T> + "/" + backend,
          .kernel = Layer::kernel(),
          .quantized = lapwing::Quantized<T>,
          .threaded = lapwing::Executor<B>,
          .operations = 2 * Layer::macs(input),
          .activation_bytes = (input.count() + Layer::output_shape(input)->count()) * Index{sizeof(T)},
          .weight_bytes = Layer::packed_bytes(),
          .build = [](Index copies, Index threads) {
            const auto bench = std::make_shared<Bench>(copies, threads);
            return Subject{[bench](Index copy) { bench->run(copy); },
                           std::as_bytes(std::span{bench->input.begin(), bench->input.end()})};
          }};
}

template <LayerDescription D, lapwing::Numeric... Types>
void add_on_every_backend(std::vector<Case>& cases) {
  using namespace lapwing;
  (cases.insert(cases.end(),
                {layer_case<D, Types, Scalar>("scalar"), layer_case<D, Types, Simd>("simd"),
                 layer_case<D, Types, ThreadPool<Simd>>("pool"), layer_case<D, Types, EigenBackend>("eigen")}),
   ...);
}

template <const auto& Rows, class Layers>
std::vector<Case> layer_cases() {
  std::vector<Case> cases;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (add_on_every_backend<Description<Rows, Layers, I>, float, lapwing::qu8, lapwing::qi8>(cases), ...);
  }
  (std::make_index_sequence<std::size(Rows)>{});
  return cases;
}

}  // namespace bench
