// Typed layers with several inputs, held weights and state, against plain loops.

#include <doctest/doctest.h>

#include <cmath>
#include <string_view>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/ops.hpp"
#include "support/allocations.hpp"
#include "support/random.hpp"

namespace operator_layers {

using namespace lapwing;

template <Index... Extents>
Tensor<float, Extents...> reals(Index seed) {
  Tensor<float, Extents...> made;
  for (test::Random random{seed}; float& element : made) element = random.real(-1, 1);
  return made;
}

doctest::Approx near(double value) { return doctest::Approx{value}.epsilon(1e-5); }

/// Adds its input to its state, and gives the sum.
struct RunningSum {
  using Types = detail::TypeList<float>;
  static constexpr detail::Traits traits{.name = "running_sum", .arity = {2, 2}, .state = detail::input_set(1)};

  struct Plan {
    Index count;

    static constexpr detail::Work work() { return {}; }
    void run(const Backend auto& /*backend*/, const detail::Tensors& tensors, const detail::Slice& /*slice*/) const {
      for (Index i = 0; i < count; ++i)
        tensors.output<float>()[i] = tensors.state<float>(1)[i] += tensors.input<float>()[i];
    }
  };

  static constexpr Plan bind(const detail::Specs& node) { return {node.in().shape.count()}; }
};

using Total = detail::HeldState<InlineTensor<float, 2, 3>>;

struct Accumulating : detail::OperatorLayer<Accumulating, RunningSum, Scalar, Total> {
  Accumulating() : OperatorLayer(Scalar{}, {}, Total{{}}) {}
};

TEST_CASE("layer normalisation keeps its scale and shift, and can stand in a sequence") {
  const auto x = reals<3, 5>(1);
  const auto scale = reals<5>(2);
  const auto shift = reals<5>(3);
  const Tensor<float, 3, 5> y = Sequential{LayerNorm{Scalar{}, 0.01F, scale, shift}, Identity{}}(x);
  const Tensor<float, 3, 5> rms = RmsNorm{Scalar{}, 0.01F, scale.view()}(x);
  for (Index row = 0; row < 3; ++row) {
    double mean = 0;
    double square = 0;
    for (Index i = 0; i < 5; ++i) {
      mean += x(row, i) / 5.0;
      square += x(row, i) * x(row, i) / 5.0;
    }
    for (Index i = 0; i < 5; ++i) {
      CHECK(y(row, i) == near((x(row, i) - mean) / std::sqrt(square - mean * mean + 0.01) * scale[i] + shift[i]));
      CHECK(rms(row, i) == near(x(row, i) / std::sqrt(square + 0.01) * scale[i]));
    }
  }
}

TEST_CASE("a matrix product broadcasts its batch, for few rows and for many") {
  const ThreadPool<Scalar> pool{2};
  const auto b = reals<2, 6, 4>(2);
  for (const Index rows : {1, 4, 5, 900}) {
    Tensor<float, any_shape> a{Shape{3, 1, rows, 6}};
    for (test::Random random{rows}; float& element : a) element = random.real(-1, 1);
    const auto y = MatMul{pool}(a, b);
    REQUIRE(y.shape() == Shape{3, 2, rows, 4});
    double worst = 0;
    for (Index at = 0; at < y.size(); ++at) {
      double sum = 0;
      for (Index i = 0; i < 6; ++i) sum += a(at / (8 * rows), 0, at / 4 % rows, i) * b(at / (4 * rows) % 2, i, at % 4);
      worst = std::fmax(worst, std::fabs(y[at] - sum));
    }
    CHECK(worst < 1e-5);
  }
}

TEST_CASE("a quantised matrix product takes a transposed right side, and its caller's scratch") {
  Tensor<qi8, 1, 2> a{Quantization{0.5F, 1}};
  Tensor<qi8, 2, 2> b{Quantization{0.25F, -1}};
  a[0] = qi8{5};
  a[1] = qi8{-3};
  for (Index i = 0; i < 4; ++i) b[i] = static_cast<qi8>(4 * i * i - 1);
  const MatMul product{Scalar{}, transposed, Quantization{0.5F, 2}};
  Tensor<qi8, 1, 2> y{Quantization{0.5F, 2}};
  InlineStorage<product.scratch_bytes<qi8>({1, 2}, 1, Shape{2, 2})> scratch;
  const long before = test::allocations();
  product.into(y, {scratch.data(), scratch.size()}, a, b).value();
  CHECK(test::allocations() == before);
  // (2, -2) times the rows (0, 1) and (4, 9).
  CHECK(dequantize(y[0], y.quantization()) == -2);
  CHECK(dequantize(y[1], y.quantization()) == -10);
  CHECK(product.into(y, {}, a, b).error().required_bytes == scratch.size());
}

TEST_CASE("attention weighs the values by the softmax of masked scores") {
  const auto queries = reals<2, 7, 3, 4>(1);
  const auto keys = reals<2, 5, 3, 4>(2);
  const auto values = reals<2, 5, 3, 2>(3);
  const auto mask = reals<7, 5>(4);
  const Tensor<float, 2, 7, 3, 2> y = Attention{Scalar{}, 0.5F}(queries, keys, values, mask);
  for (Index at = 0; at < y.size(); ++at) {
    const Index item = at / 42;
    const Index row = at / 6 % 7;
    const Index head = at / 2 % 3;
    double mixed = 0;
    double total = 0;
    for (Index place = 0; place < 5; ++place) {
      double score = 0;
      for (Index i = 0; i < 4; ++i) score += queries(item, row, head, i) * keys(item, place, head, i);
      const double share = std::exp(score / 2 + mask(row, place));
      mixed += share * values(item, place, head, at % 2);
      total += share;
    }
    CHECK(y[at] == near(mixed / total));
  }
}

TEST_CASE("a triangle keeps the elements on one side of a diagonal, and makes the others real zeros") {
  Tensor<qi8, 2, 3, 4> x{Quantization{1, -7}};
  for (Index at = 0; at < x.size(); ++at) x[at] = static_cast<qi8>(at);
  for (const Index diagonal : {-9, -1, 0, 2, 9}) {
    const auto lower = Triangle{Scalar{}, TriangleSide::lower, diagonal}(x);
    const auto upper = Triangle{Scalar{}, TriangleSide::upper, diagonal}(x);
    for (Index at = 0; at < x.size(); ++at) {
      const Index above = at % 4 - at / 4 % 3;
      CHECK(level_of(lower[at]) == (above <= diagonal ? at : -7));
      CHECK(level_of(upper[at]) == (above >= diagonal ? at : -7));
    }
  }
}

TEST_CASE("a layer refuses shapes that do not fit, and strides that its plan would ignore") {
  const MatMul product{Scalar{}};
  Tensor<float, 2, 4> y;
  CHECK_FALSE(product(Tensor<float, any_shape>{Shape{2, 5}}, reals<3, 4>(1), y));
  const auto wide = reals<2, 6>(2);
  const Result<> strided = product(wide.view().channels({0, 3}), reals<3, 4>(1), y);
  CHECK(std::string_view{strided.error().message()}.ends_with("pixel stride"));
}

TEST_CASE("a layer's state lasts from call to call, until it is reset") {
  Accumulating layer;
  const auto x = reals<2, 3>(1);
  CHECK(layer(x)[4] == x[4]);
  CHECK(layer(x)[4] == 2 * x[4]);
  layer.reset();
  CHECK(layer(x)[4] == x[4]);
}

}  // namespace operator_layers
