// The layout pass and the folding of scales: they change no result, and leave the steps that one would write by hand.

#include <doctest/doctest.h>

#include <algorithm>
#include <functional>

#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/ops/deconvolution.hpp"
#include "support/net.hpp"

using namespace lapwing;
using namespace lapwing::detail;
using namespace lapwing::detail::compose;

namespace {

/// Writes a model's layers. Images are NCHW, and are transposed around each convolution as an importer would.
struct Layers {
  Builder& b;
  test::Random random;

  ValueId constant(const Shape& shape) {
    std::vector<double> elements(to_size(shape.count()));
    for (double& element : elements) element = static_cast<double>(random.real(0.2F, 1)) * random.pick({-1, 1});
    return b.constant(ElementType::float32, shape, elements);
  }

  ValueId in_nhwc(const Operation& operation, Values inputs) {
    inputs[0] = move_axis(b, inputs[0], 1, -1);
    return move_axis(b, b.add(operation, inputs), -1, 1);
  }

  ValueId conv(ValueId x, Index channels, Index taps = 1) {
    return in_nhwc(ops::Convolution{}, {x, constant({channels, taps, taps, b.shape(x)[1]}), constant({channels})});
  }

  ValueId deconv(ValueId x, Index channels) {
    return in_nhwc(ops::Deconvolution{{.stride = {2, 2}}}, {x, constant({channels, 2, 2, b.shape(x)[1]})});
  }

  ValueId per_channel(ValueId x) { return constant(Shape{1, 1, 1}.with(0, b.shape(x)[1])); }

  ValueId normalized(ValueId x) {
    const ValueId scaled = multiply(b, x, per_channel(x));
    return add(b, scaled, per_channel(x));
  }

  ValueId relu(ValueId x) { return clamp(b, x, {.low = 0}); }

  ValueId shuffled(ValueId x, Index groups) {
    const Shape s = b.shape(x);
    return reshape(b, transpose(b, reshape(b, x, {s[0], groups, s[1] / groups, s[2], s[3]}), {0, 2, 1, 3, 4}), s);
  }

  Index any_axis(ValueId x) { return random.between(0, b.rank(x) - 1); }

  /// The same elements under a random factorisation.
  ValueId regrouped(ValueId x) {
    Shape shape;
    Index rest = b.shape(x).count();
    for (Index axis = 0; shape.rank() < 5 && rest > 1; ++axis) {
      const Index extent = axis < b.rank(x) && !random.one_in(3) ? b.shape(x)[axis] : random.between(1, 6);
      if (rest % extent != 0) continue;
      shape.push_back(extent);
      rest /= extent;
    }
    if (rest > 1 || shape.rank() == 0) shape.push_back(rest);
    return reshape(b, x, shape);
  }

  ValueId permuted(ValueId x) {
    Integers order;
    for (Index axis = 0; axis < b.rank(x); ++axis) order.insert(order.begin() + random.between(0, axis), axis);
    return transpose(b, x, order);
  }

  /// Something that broadcasts to `x`: an earlier value if one does.
  ValueId partner(ValueId x, const Values& earlier) {
    for (const ValueId id : earlier) {
      const Result<Shape> joint = broadcast(b.shape(x), b.shape(id));
      if (id != x && joint && *joint == b.shape(x) && !random.one_in(3)) return id;
    }
    Shape shape;
    for (Index axis = any_axis(x); axis < b.rank(x); ++axis) shape.push_back(random.one_in(2) ? 1 : b.shape(x)[axis]);
    return constant(shape);
  }

  ValueId any(ValueId x, const Values& earlier) {
    const Shape shape = b.shape(x);
    const Index axis = any_axis(x);
    const bool keep = shape.rank() == 1 || random.one_in(2);
    const ValueId other = partner(x, earlier);
    const Format bytes{ElementType::int8, {{0.1F}, {3}}};
    Integers amounts(to_size(shape.rank()));
    for (Index& amount : amounts) amount = random.between(0, 1);
    switch (shape.count() > 2000 ? 0 : random.between(0, 23)) {
      case 0: return slice(b, x, axis, shape[axis] - 1, ceil_div(shape[axis], 2), random.pick({-1, -2}));
      case 1: return shape.rank() == 4 ? conv(x, random.between(1, 6)) : permuted(x);
      case 2: return shape.rank() == 4 ? normalized(conv(x, shape[1])) : regrouped(x);
      case 3:
      case 4: return regrouped(x);
      case 5: return add(b, x, other);
      case 6: return subtract(b, other, x);
      case 7: return select(b, pairwise(b, Arithmetic::less, x, other), x, relu(other));
      case 8: return concatenate(b, {x, broadcast_to(b, other, shape)}, axis - shape.rank());
      case 9: return pad(b, x, amounts, {amounts.rbegin(), amounts.rend()});
      case 10: return mean(b, x, {axis}, keep);
      case 11: return reduce(b, Arithmetic::maximum, x, {axis}, keep);
      case 12: return softmax(b, x, axis);
      case 13: return b.add(ops::LayerNorm{1}, {x, constant({shape.channels()})});
      case 14: return to_reals(b, permuted(convert(b, x, bytes)));
      case 15: return keep ? x : to_reals(b, arg_extreme(b, x, axis, random.one_in(2), ElementType::int32));
      case 16: return b.add(ops::Cumulate{.axis = axis}, {x});
      case 17: return extend(b, x, amounts, amounts, BorderRule::edge);
      case 18: return keep ? relu(x) : b.add(ops::Gather{axis}, {x, b.scalar(ElementType::int32, -1)});
      case 19: return shape.rank() == 4 && shape[1] % 2 == 0 ? shuffled(x, 2) : unary(b, Function::tanh, x);
      default: return permuted(x);
    }
  }
};

using Recipe = std::function<Values(Layers&, ValueId)>;

Session session_of(const Shape& input, Index outputs, const Recipe& recipe, bool fuse, Index seed = 0) {
  Subgraph main;
  main.inputs = {main.add({"x", {ElementType::float32, input}})};
  while (std::ssize(main.outputs) < outputs)
    main.outputs.push_back(main.add({.name = join("y", main.outputs.size()), .is_typed = false}));
  const auto expand = [=](Builder& b) {
    Layers layers{b, test::Random{seed}};
    b.finish(recipe(layers, b.input()));
  };
  main.nodes = {{"layers", nodes::Composite{"layers", expand}, main.inputs, main.outputs}};
  return test::session_of({.subgraphs = {main}}, {}, {.fuse = fuse}).value();
}

/// Returns the optimised steps that do any work.
std::string check_results(const Shape& input, Index outputs, const Recipe& recipe, Index seed = 0) {
  Session plain = session_of(input, outputs, recipe, false, seed);
  Session fused = session_of(input, outputs, recipe, true, seed);
  test::fill_inputs(plain);
  test::fill_inputs(fused);
  const auto expected = test::run(plain);
  const auto actual = test::run(fused);
  for (Index index = 0; index < outputs; ++index) {
    CHECK(to_string(fused.output(index).spec()) == to_string(plain.output(index).spec()));
    CHECK(test::distance(actual[to_size(index)], expected[to_size(index)]) < 2e-5F);
  }
  std::string steps;
  for (const StepInfo& step : fused.steps()) steps += step.kernel == "view" ? "" : step.op + " ";
  std::ranges::replace(steps, '+', ' ');
  return steps;
}

std::string steps_of(const std::function<ValueId(Layers&, ValueId)>& recipe, const Shape& input = {1, 4, 5, 6}) {
  return check_results(input, 1, [&](Layers& layers, ValueId x) { return Values{recipe(layers, x)}; });
}

/// The steps of some layers that stand between two convolutions.
std::string steps_between(const std::function<ValueId(Layers&, ValueId)>& recipe) {
  const std::string steps = steps_of([&](Layers& n, ValueId x) { return n.conv(recipe(n, n.conv(x, 8)), 3); });
  const std::string_view first = "transpose conv2d ";
  const std::string_view last = "conv2d transpose ";
  REQUIRE((steps.starts_with(first) && steps.ends_with(last)));
  return steps.substr(first.size(), steps.size() - first.size() - last.size());
}

}  // namespace

TEST_CASE("random graphs full of transpositions give the same results in any layout") {
  for (Index seed = 0; seed < 600; ++seed) {
    INFO("seed ", seed);
    test::Random extents{seed};
    const Shape input{extents.between(1, 2), extents.between(1, 6), extents.between(1, 4), extents.between(1, 4)};
    const auto recipe = [](Layers& n, ValueId x) {
      Values made{x};
      const auto earlier = [&] { return made[to_size(n.random.between(0, std::ssize(made) - 1))]; };
      for (Index left = n.random.between(2, 12); left > 0; --left)
        made.push_back(n.any(n.random.one_in(5) ? earlier() : made.back(), made));
      return Values{made.back(), earlier(), earlier()};
    };
    check_results(input, 1 + seed % 3, recipe, seed);
  }
}

TEST_CASE("nothing is transposed between the convolutions of an NCHW model") {
  CHECK(steps_between([](Layers& n, ValueId x) { return n.relu(n.normalized(x)); }).empty());
  CHECK(steps_between([](Layers& n, ValueId x) { return pad(n.b, x, {0, 0, 1, 2}, {0, 0, 0, 1}); }).empty());
  CHECK(steps_between([](Layers& n, ValueId x) {
          return pairwise(n.b, Arithmetic::prelu, x, n.per_channel(x));
        }).empty());
  CHECK(steps_between([](Layers& n, ValueId x) { return n.relu(add(n.b, x, n.conv(x, 8))); }) == "conv2d ");
  CHECK(steps_between([](Layers& n, ValueId x) { return softmax(n.b, x, 1); }) == "softmax ");
  CHECK(steps_between([](Layers& n, ValueId x) {
          return to_reals(n.b, convert(n.b, x, {ElementType::uint8, {{0.1F}, {100}}}));
        }) == "convert convert ");
  CHECK(steps_between([](Layers& n, ValueId x) {
          const Values halves = split_evenly(n.b, x, 1, 2);
          return concatenate(n.b, {halves[1], n.conv(halves[0], 2)}, 1);
        }) == "slice slice conv2d concatenate ");
  CHECK(steps_between([](Layers& n, ValueId x) {
          const ValueId gate = matrix_product(n.b, mean(n.b, x, {2, 3}, false), n.constant({8, 8}));
          return multiply(n.b, x, unsqueeze(n.b, gate, {2, 3}));
        }) == "mean fully_connected multiply ");
}

TEST_CASE("a shuffle of channels or of pixels moves its data once") {
  CHECK(steps_between([](Layers& n, ValueId x) { return n.relu(n.shuffled(x, 2)); }) == "transpose clamp ");
  CHECK(steps_between([](Layers& n, ValueId x) {
          return reshape(n.b, transpose(n.b, reshape(n.b, x, {1, 2, 2, 2, 5, 6}), {0, 1, 4, 2, 5, 3}), {1, 2, 10, 12});
        }) == "transpose ");
}

TEST_CASE("transpositions merge, are shared, and are not multiplied") {
  CHECK(steps_of([](Layers& n, ValueId x) { return move_axis(n.b, n.relu(move_axis(n.b, x, 1, 3)), 3, 1); }) ==
        "clamp ");
  CHECK(steps_of([](Layers& n, ValueId x) { return move_axis(n.b, move_axis(n.b, x, 1, 3), 1, 3); }) == "transpose ");
  CHECK(steps_of([](Layers& n, ValueId x) { return n.relu(move_axis(n.b, x, 0, 2)); }).find("transpose") ==
        std::string::npos);
  CHECK(steps_of([](Layers& n, ValueId x) {
          const ValueId first = n.conv(x, 4);
          return add(n.b, first, n.conv(x, 4));
        }) == "transpose conv2d conv2d transpose ");
  CHECK(steps_of([](Layers& n, ValueId x) { return move_axis(n.b, move_axis(n.b, x, 1, 2), 2, 1); }) == "copy ");
  CHECK(check_results({2, 3, 4}, 2, [](Layers& n, ValueId x) {
          x = move_axis(n.b, x, 0, 2);
          return Values{n.relu(x), unary(n.b, Function::tanh, x)};
        }) == "transpose clamp tanh ");
}

TEST_CASE("scales and shifts fold into the layer before them, unless something else sees its output") {
  CHECK(steps_of([](Layers& n, ValueId x) { return n.relu(n.normalized(n.deconv(x, 3))); }) ==
        "transpose deconv2d transpose ");
  CHECK(steps_of([](Layers& n, ValueId x) {
          const ValueId scaled =
              divide(n.b, matrix_product(n.b, x, n.constant({6, 7})), n.b.scalar(ElementType::float32, 3));
          return subtract(n.b, n.constant({7}), scaled);
        }) == "fully_connected ");
  CHECK(steps_between([](Layers& n, ValueId x) { return n.normalized(n.relu(x)); }) == "multiply add ");
  CHECK(steps_between([](Layers& n, ValueId x) { return multiply(n.b, x, n.constant({6})); }) == "multiply ");
  CHECK(steps_between([](Layers& n, ValueId x) { return multiply(n.b, n.normalized(x), x); }) ==
        "multiply add multiply ");
  CHECK(check_results({1, 4, 5, 6}, 2, [](Layers& n, ValueId x) {
          x = n.conv(x, 3);
          return Values{x, n.normalized(x)};
        }).find("multiply") != std::string::npos);
}
