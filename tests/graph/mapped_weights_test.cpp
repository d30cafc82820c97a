// Weights that stay in a mapped file, at an odd address.

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "lapwing/formats/weights_file.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/convolution.hpp"
#include "lapwing/ops/unary.hpp"
#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/net.hpp"

TEST_CASE("weights are read from any address of a mapped file, and again after their pages have been released") {
  using namespace lapwing;
  namespace ops = detail::ops;
  constexpr Index side = 20;
  std::vector<float> weights(side * side);
  for (test::Random random{1}; float& weight : weights) weight = random.real(-1, 1);
  std::string bytes(9 << 20, '\0');
  std::memcpy(&bytes[4097], weights.data(), 4 * weights.size());
  const test::Folder folder;
  const detail::WeightsFile file = detail::open_weights(folder.write("weights", bytes)).value();

  // y = x W + W, in which one node packs the weights and the other reads them in every run.
  const TensorSpec square{ElementType::float32, {side, side}};
  detail::Subgraph main{
      .values = {{"x", square}, {"w", square, {file.owner, &file.bytes[4097]}}, {"xw", square}, {"y", square}},
      .nodes = {{"product", ops::FullyConnected{.transposed = true}, {0, 1}, {2}}, {"sum", ops::Binary{}, {2, 1}, {3}}},
      .inputs = {0},
      .outputs = {3}};
  for (const bool adds : {false, true}) {
    main.outputs = {adds ? 3 : 2};
    for (const Dispatch& kernels : test::all_kernels()) {
      Session session = test::session_of({.subgraphs = {main}}, kernels).value();
      test::fill_inputs(session);
      const std::vector<float> y = test::floats_of(test::run(session)[0]);
      const std::span<float> x = session.input().elements<float>().value();
      float worst = 0;
      for (std::size_t at = 0; at < y.size(); ++at) {
        float sum = adds ? weights[at] : 0;
        for (std::size_t i = 0; i < side; ++i) sum += x[at / side * side + i] * weights[i * side + at % side];
        worst = detail::larger(worst, std::fabs(y[at] - sum));
      }
      CHECK(worst < 1e-4F);
    }
  }
}
