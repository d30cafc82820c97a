#pragma once
// Layers with seeded random weights. A network of these takes the time of a trained one, and its outputs mean nothing.

#include <cmath>
#include <iostream>
#include <random>

#include "lapwing/backends/simd.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/ops.hpp"
#include "lapwing/reports/table.hpp"
#include "lapwing/runner/host.hpp"

namespace seeded {

using lapwing::Index;

inline constexpr Index threads = 2;
inline const lapwing::ThreadPool<lapwing::Simd> backend{threads};
inline std::minstd_rand generator{1};

template <Index... Extents>
lapwing::Tensor<float, Extents...> values(float limit) {
  lapwing::Tensor<float, Extents...> tensor;
  std::uniform_real_distribution<float> spread{-limit, limit};
  for (float& value : tensor) value = spread(generator);
  return tensor;
}

/// Small enough that values stay in range through many layers.
template <Index Out, Index Height, Index Width, Index In>
auto weights() {
  return values<Out, Height, Width, In>(std::sqrt(3.0F / (Height * Width * In)));
}

/// The bias stands for a batch normalisation, which a trained network folds into it.
template <Index In, Index Out, Index Height, Index Width = Height, class Options, class... Clamp>
auto conv(Options options, Clamp... clamp) {
  return lapwing::Conv2d{backend, options, weights<Out, Height, Width, In>(), values<Out>(0.1F), clamp...};
}

template <Index In, Index Out, Index Size, class Options, class... Clamp>
auto deconv(Options options, Clamp... clamp) {
  return lapwing::Deconv2d{backend, options, weights<Out, Size, Size, In>(), values<Out>(0.1F), clamp...};
}

/// PReLU, with the slope that it has before training.
inline auto prelu() { return lapwing::Activate{backend, lapwing::leaky_relu(0.25F)}; }

/// Times `run`, which writes `scores`. Returns an exit code.
template <std::invocable Run, lapwing::TensorLike Scores>
int report(const char* name, const Run& run, const Scores& scores, Index arena_bytes = 0) {
  lapwing::Report timed = lapwing::Runner{{.warmup = 2, .max_seconds = 2}}.run(run).value();
  timed.model.name = name;
  timed.backend = describe(backend);
  timed.memory.arena_bytes = arena_bytes;

  double squares = 0;
  for (const float score : scores) squares += score * score;
  std::cout << name << " has seeded weights, not trained ones. Its scores have a norm of " << std::sqrt(squares)
            << ".\n\n"
            << to_table(timed) << '\n';
  return std::isnormal(squares) ? 0 : 1;
}

}  // namespace seeded
