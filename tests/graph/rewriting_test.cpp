// Operators that models spell out: each becomes one step with the same results, and a near miss stays as it is.

#include <doctest/doctest.h>

#include <algorithm>
#include <functional>

#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "support/backends.hpp"
#include "support/net.hpp"

namespace rewriting {
namespace {

using namespace lapwing;
using namespace lapwing::detail;
using namespace lapwing::detail::compose;

/// A value of a model, with arithmetic.
struct Term {
  Builder& b;
  ValueId id;

  Term with(Arithmetic arithmetic, const Term& y) const { return {b, pairwise(b, arithmetic, id, y.id)}; }
  Term number(double value) const { return {b, b.scalar(ElementType::float32, value)}; }
  Term operator+(const Term& y) const { return with(Arithmetic::add, y); }
  Term operator-(const Term& y) const { return with(Arithmetic::subtract, y); }
  Term operator*(const Term& y) const { return with(Arithmetic::multiply, y); }
  Term operator/(const Term& y) const { return with(Arithmetic::divide, y); }
  Term operator+(double y) const { return *this + number(y); }
  Term operator*(double y) const { return *this * number(y); }
  Term operator/(double y) const { return *this / number(y); }

  Term map(Function function) const { return {b, unary(b, function, id)}; }
  Term within(float low, float high) const { return {b, clamp(b, id, {low, high})}; }
  Term average(const Integers& axes, bool keep_axes = true) const { return {b, mean(b, id, axes, keep_axes)}; }
  Term as(const Shape& shape) const { return {b, reshape(b, id, shape)}; }
  Term in_order(const Integers& order) const { return {b, transpose(b, id, order)}; }
  Term times(const Term& y) const { return {b, matrix_product(b, id, y.id)}; }
  Term shares() const { return {b, softmax(b, id, -1)}; }

  Term constant(const Shape& shape) const {
    test::Random random{b.nodes_visited()};
    std::vector<double> elements(to_size(shape.count()));
    for (double& element : elements) element = static_cast<double>(random.real(-1, 1));
    return {b, b.constant(ElementType::float32, shape, elements)};
  }
};

using Recipe = std::function<Term(const Term&)>;

Session session_of(const Shape& input, const Recipe& recipe, const AnyBackend& backend, bool fuse) {
  Subgraph main;
  main.inputs = {main.add({"x", {ElementType::float32, input}})};
  main.outputs = {main.add({.name = "y", .is_typed = false})};
  const auto expand = [=](Builder& b) { b.finish(recipe({b, b.input()}).id); };
  main.nodes = {{"terms", nodes::Composite{"terms", expand}, main.inputs, main.outputs}};
  Session session = test::session_of({.subgraphs = {main}}, backend, {.fuse = fuse}).value();
  test::fill_inputs(session);
  return session;
}

/// Checks the results on every backend, and returns the steps that compute.
std::string steps_of(const Recipe& recipe, const Shape& input = {3, 5, 5}) {
  Session plain = session_of(input, recipe, {}, false);
  const std::string expected = test::run(plain)[0];
  std::string steps;
  for (const Dispatch& kernels : test::all_kernels()) {
    Session fused = session_of(input, recipe, kernels, true);
    CHECK(test::distance(test::run(fused)[0], expected) < 2e-5F);
    steps.clear();
    for (const StepInfo& step : fused.steps()) steps += step.op == "reshape" ? "" : step.op + " ";
  }
  std::ranges::replace(steps, '+', ' ');
  return steps;
}

bool has(const std::string& steps, const char* step) { return steps.find(step) != std::string::npos; }

Term normalized(const Term& x, const Integers& axes, const Integers& variance_axes) {
  const Term centred = x - x.average(axes);
  return centred / ((centred * centred).average(variance_axes) + 1e-3).map(Function::sqrt);
}

Term inverse_deviation(const Term& x, const Term& mean, bool keep_axes) {
  return (x.with(Arithmetic::squared_difference, mean).average({-1}, keep_axes) + 1e-3).map(Function::rsqrt);
}

}  // namespace

TEST_CASE("x times a gate becomes its activation") {
  using enum Function;
  CHECK(steps_of([](const Term& x) { return x.map(logistic) * x; }) == "swish ");
  CHECK(steps_of([](const Term& x) { return x * ((x / 1.4142135).map(erf) + 1) * 0.5; }) == "gelu ");
  CHECK(steps_of([](const Term& x) { return (x * 0.5) * ((x * 0.70710678).map(erf) + 1); }) == "gelu ");
  CHECK(steps_of([](const Term& x) { return x * (((x + x * x * x * 0.044715) * 0.7978846).map(tanh) * 0.5 + 0.5); }) ==
        "gelu_tanh ");
  CHECK(steps_of([](const Term& x) { return x * (x + 3).within(0, 6) / 6; }) == "hard_swish ");
  CHECK(steps_of([](const Term& x) { return x * (x / 6 + 0.5).within(0, 1); }) == "hard_swish ");

  CHECK(!has(steps_of([](const Term& x) { return x * (x * 1.702).map(logistic); }), "swish"));
  CHECK(!has(steps_of([](const Term& x) { return (x + 1) * x.map(logistic); }), "swish"));
  CHECK(!has(steps_of([](const Term& x) { return x * ((x * 0.7).map(erf) + 1) * 0.5; }), "gelu"));
  CHECK(!has(steps_of([](const Term& x) { return x * ((x / 1.4140625).map(erf) + 1) * 0.5; }), "gelu"));
  CHECK(!has(steps_of([](const Term& x) { return x * (x * 0.2 + 0.5).within(0, 1); }), "swish"));
  CHECK(!has(steps_of([](const Term& x) { return x * (x + 3).within(0, 5) / 6; }), "swish"));
}

TEST_CASE("a model that computes in float16 may have rounded an activation's constants") {
  const Recipe recipe = [](const Term& x) {
    const ValueId halves = x.b.add(ops::Cast{.is_implied = true}, {(x * x).id}, ElementType::float16);
    const Term rounded{x.b, cast(x.b, halves, ElementType::float32)};
    return rounded * ((rounded / 1.4140625).map(Function::erf) + 1) * 0.5;
  };
  Session fused = session_of({3, 5}, recipe, {}, true);
  Session plain = session_of({3, 5}, recipe, {}, false);
  CHECK(has(fused.steps().back().op, "gelu"));
  CHECK(test::distance(test::run(fused)[0], test::run(plain)[0]) < 1e-3F);
}

TEST_CASE("a normalisation becomes one step, with its scale and its shift") {
  CHECK(steps_of([](const Term& x) { return normalized(x, {2}, {2}) * x.constant({5}) + x.constant({5}); }) ==
        "layer_norm ");
  CHECK(steps_of([](const Term& x) { return normalized(x, {1, 2}, {1, 2}) * x.constant({5, 5}); }) == "layer_norm ");
  CHECK(steps_of([](const Term& x) { return normalized(x, {0, 2}, {2}); }, {1, 4, 5, 1}) == "layer_norm ");
  CHECK(steps_of([](const Term& x) { return normalized(x, {1}, {1}); }) == "transpose layer_norm transpose ");
  CHECK(steps_of([](const Term& x) {
          return x * (x.number(1) / ((x * x).average({2}) + 1e-3).map(Function::sqrt)) * x.constant({5});
        }) == "rms_norm ");
  CHECK(steps_of([](const Term& x) {
          const Term mean = x.average({2});
          const Term inverse = inverse_deviation(x, mean, true) * x.constant({5});
          return x * inverse + (x.constant({5}) - mean * inverse);
        }) == "layer_norm ");
  CHECK(steps_of([](const Term& x) {
          const Term mean = x.average({2}, false);
          const Term inverse = inverse_deviation(x, mean.as({3, 5, 1}), false);
          return x * inverse.as({3, 5, 1}) + (x.number(0) - inverse * mean).as({3, 5, 1});
        }) == "layer_norm ");

  CHECK(steps_of([](const Term& x) { return normalized(x, {2}, {2}) * x.constant({5, 1}); }) == "layer_norm multiply ");
  CHECK(!has(steps_of([](const Term& x) { return normalized(x, {1}, {2}); }), "layer_norm"));
  CHECK(!has(steps_of([](const Term& x) { return normalized(x, {0, 2}, {0, 2}); }), "norm"));
  CHECK(!has(steps_of([](const Term& x) {
               return x * ((x * x).average({2}) + 1).map(Function::rsqrt).as({3, 1, 5});
             }),
             "norm"));
}

TEST_CASE("attention becomes one step, which reads and writes its heads where they lie") {
  for (const Index rows : {1, 7, 53}) {
    for (const Shape& mask : {Shape{2, 1, 1, rows}, Shape{rows, rows}, Shape{3, rows, 1}}) {
      const auto recipe = [&](const Term& x) {
        const auto heads = [&](Index depth) { return x.times(x.constant({6, 3 * depth})).as({2, rows, 3, depth}); };
        const Term scores = (heads(5).in_order({0, 2, 1, 3}) * 0.7).times(heads(5).in_order({0, 2, 3, 1})) / 3;
        const Term mixed = (x.constant(mask) + scores).shares().times(heads(9).in_order({0, 2, 1, 3}));
        return mixed.in_order({0, 2, 1, 3}).as({2, rows, 27});
      };
      CHECK(steps_of(recipe, {2, rows, 6}) == "fully_connected fully_connected fully_connected attention ");
    }
  }
  CHECK(steps_of([](const Term& x) {
          return x.in_order({0, 2, 1}).times(x).shares().times(x);
        }) == "transpose attention transpose ");
  CHECK(steps_of(
            [](const Term& x) {
              const Term scores = x.times(x).as({2, 3, 5, 5}) + x.constant({2, 1, 1, 5});
              return scores.shares().as({6, 5, 5}).times(x).as({2, 3, 5, 5}).in_order({0, 2, 1, 3});
            },
            {6, 5, 5}) == "attention ");
  CHECK(!has(steps_of([](const Term& x) {
               const Term shares = x.times(x).shares();
               return shares.times(x) + shares;
             }),
             "attention"));
}

}  // namespace rewriting
