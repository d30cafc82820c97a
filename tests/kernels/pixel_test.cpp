// The operators that are not spatial, against plain loops. Seeds walk the innermost extent from 1 to 33, and beyond.

#include <limits>

#include "harness.hpp"
#include "lapwing/firmware/run_plan.hpp"
#include "lapwing/ops.hpp"

using namespace lapwing;
using namespace lapwing::detail;
using namespace test;

namespace {

constexpr Index seeds = 40;

Shape random_shape(Random& random, Index seed, Index least_rank = 1) {
  Shape shape;
  for (Index axis = random.between(least_rank, 4); axis > 1; --axis) shape.push_back(random.between(1, 3));
  shape.push_back(seed % seeds < 33 ? seed % seeds + 1 : random.between(34, 140));
  return shape;
}

/// Checks a typed layer that computes each pixel from the same pixel.
template <Numeric In, Numeric Out = In, class L>
Array check_layer(Random& random, const L& layer, const Quantization& levels, const Array& x, const Array& expected,
                  double tolerance) {
  const auto run = [&](Pixels<const In> in, Pixels<Out> out, const Slice& slice) {
    const Shape shape{slice.units.size(), x.shape.channels()};
    layer(TensorView<const In, any_shape>{in.at(slice.units.begin), shape, levels, in.stride},
          TensorView<Out, any_shape>{out.at(slice.units.begin), shape, layer.template output_quantization<In>(levels),
                                     out.stride},
          {})
        .value();
  };
  return check_subject(random, Subject<In, Out>{{.units = x.shape.pixels()}, run, [](Range pixels) { return pixels; }},
                       x, expected, tolerance);
}

Array mapped(Array array, const std::function<double(double)>& function) {
  for (double& value : array.values) value = function(value);
  return array;
}

double activated(const Activation& activation, double x) {
  switch (activation.function) {
    case Activation::Function::leaky_relu: return x < 0 ? activation.slope * x : x;
    case Activation::Function::logistic: return 1 / (1 + std::exp(-x));
    case Activation::Function::tanh: return std::tanh(x);
    case Activation::Function::hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    default: break;
  }
  return x;
}

Activation random_activation(Random& random, Index seed) {
  return {static_cast<Activation::Function>(seed % 5), random.real(-1, 1),
          random.one_in(2) ? Clamp{} : random_clamp(random)};
}

/// `a` and `b` are reals, or distances from their zero points.
double combined(Arithmetic arithmetic, double a, double b, const Quantization (&levels)[3], bool quantized) {
  const double scales[] = {levels[0].scale, levels[1].scale, levels[2].scale};
  if (arithmetic == Arithmetic::prelu && a >= 0) return quantized ? rounded_twice(a, scales[0] / scales[2]) : a;
  if (arithmetic == Arithmetic::prelu || arithmetic == Arithmetic::multiply)
    return quantized ? rounded_twice(a * b, scales[0] * scales[1] / scales[2]) : a * b;
  const double sign = arithmetic == Arithmetic::add ? 1 : -1;
  if (!quantized) return a + sign * b;
  const double common = 2 * std::max(scales[0], scales[1]);
  return rounded_twice(
      rounded_twice(a * 0x1p20, scales[0] / common) + sign * rounded_twice(b * 0x1p20, scales[1] / common),
      common / (0x1p20 * scales[2]));
}

/// The same with some axes of extent 1, and perhaps without the outer ones.
Shape broadcastable(Random& random, const Shape& full) {
  if (random.one_in(2)) return full;
  Shape shape;
  for (Index axis = random.pick<Index>({0, random.between(0, full.rank())}); axis < full.rank(); ++axis)
    shape.push_back(random.one_in(3) ? 1 : full[axis]);
  return shape;
}

}  // namespace

TEST_CASE("float activations") {
  for_each_case(5 * seeds, [](Random& random, const Dispatch& kernels, Index seed) {
    const Activation activation = random_activation(random, seed);
    const float reach = random.pick({0.25F, 1.0F, 8.0F, 128.0F});
    const Array x = mapped(random_array(random, random_shape(random, seed / 5), kind_of<float>),
                           [&](double value) { return value * reach; });
    const Array y =
        mapped(x, [&](double value) { return stored(activated(activation, value), {}, {}, activation.clamp); });
    const bool bounded = seed % 5 == 2 || seed % 5 == 3;
    check_layer<float>(random, Activate{kernels, activation}, {}, x, y, 3e-7 * (bounded ? 1 : reach));
  });
}

TEST_CASE("float activations of infinities and NaN") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  Tensor<float, 3> x;
  std::ranges::copy(std::initializer_list<float>{-infinity, infinity, std::numeric_limits<float>::quiet_NaN()},
                    x.begin());
  for (const Dispatch& kernels : all_kernels()) {
    INFO(std::string{kernels.isa()});
    const auto check = [&](const Activation& activation, float low, float high) {
      const auto y = Activate{kernels, activation}(x);
      CHECK(y[0] == low);
      CHECK(y[1] == high);
      CHECK(std::isnan(y[2]));
    };
    check(logistic, 0, 1);
    check(hyperbolic_tangent, -1, 1);
    check({.clamp = relu6}, 0, 6);
    check(leaky_relu(0.5F), -infinity, infinity);
  }
}

// Their exact bytes are pinned by the runtimes' own outputs, in formats/.
TEST_CASE_TEMPLATE("quantised activations are within a level of the real function, and the same everywhere", T, qi8,
                   qu8) {
  for_each_case(seeds, [](Random& random, const Dispatch& kernels, Index seed) {
    const Kind kind = kind_of<T>;
    const Activation activation = random_activation(random, seed);
    const Quantization from = random_levels(random, kind);
    Quantization to = random.pick({from, random_levels(random, kind)});
    if (seed % 5 == 2) to = {1.0F / 256, static_cast<std::int32_t>(kind.lowest)};
    if (seed % 5 == 3) to = {1.0F / 128, static_cast<std::int32_t>(kind.lowest + 128)};
    const Array x = random_array(random, random_shape(random, seed), kind);
    const Array y = mapped(x, [&](double level) {
      return stored(std::round(activated(activation, (level - from.zero_point) * from.scale) / to.scale), kind, to,
                    activation.clamp);
    });
    const auto layer = [&](const Dispatch& backend) {
      return Activate{backend, activation, Levels<T>{from}, Levels<T>{to}};
    };
    const Dispatch scalar;
    check_layer<T>(random, layer(kernels), from, x, check_layer<T>(random, layer(scalar), from, x, y, 1), 0);
  });
}

TEST_CASE_TEMPLATE("softmax", T, float, qi8, qu8) {
  for_each_case(seeds, [](Random& random, const Dispatch& kernels, Index seed) {
    const Kind kind = kind_of<T>;
    const Quantization levels = random_levels(random, kind);
    const float beta = random.pick({1.0F, 0.5F, 0.0F, kind.quantized ? 3.0F : 100.0F});
    const Array x = random_array(random, random_shape(random, seed), kind);
    const Index channels = x.shape.channels();
    Array y = mapped(x, [&](double value) { return std::exp(value * levels.scale * beta); });
    for (Index first = 0; first < y.size(); first += channels) {
      double sum = 0;
      for (Index at = first; at < first + channels; ++at) sum += y[at];
      for (Index at = first; at < first + channels; ++at)
        y[at] = kind.quantized ? kind.saturated(256 * y[at] / sum + kind.lowest) : y[at] / sum;
    }
    if constexpr (Quantized<T>) {
      check_layer<T>(random, Softmax{kernels, Levels<T>{levels}, beta}, levels, x, y, 0.51);
    } else {
      check_layer<T>(random, Softmax{kernels, beta}, levels, x, y, 2e-6);
    }
  });
}

TEST_CASE("softmax's own exponential is within two units in the last place, down to the subnormal floats") {
  for (int step = -110'000; step < 88'700; step += 7) {
    const float x = static_cast<float>(step) / 1000;
    const double exact = std::exp(static_cast<double>(x));
    const double unit = std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
    REQUIRE(std::fabs(scalar::portable_exp(x) - exact) <= 2 * unit);
  }
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(scalar::portable_exp(0) == 1);
  CHECK(scalar::portable_exp(-infinity) == 0);
  CHECK(scalar::portable_exp(100) == infinity);
  CHECK(std::isnan(scalar::portable_exp(std::numeric_limits<float>::quiet_NaN())));
}

TEST_CASE_TEMPLATE("quantise, dequantise and requantise", T, qi8, qu8) {
  for_each_case(seeds, [](Random& random, const Dispatch& kernels, Index seed) {
    const Kind kind = kind_of<T>;
    const Quantization levels = random_levels(random, kind);
    const Array x = random_array(random, random_shape(random, seed), kind);
    const Array reals = mapped(x, [&](double level) { return (level - levels.zero_point) * levels.scale; });
    check_layer<T, float>(random, Dequantize{kernels}, levels, x, reals, 0);

    // Ties, their nearest neighbours, and values far out of range.
    const Array awkward = mapped(reals, [&](double real) {
      const auto tie = static_cast<float>(real + levels.scale / 2.0);
      return random.pick({tie, std::nextafter(tie, 0.0F), random.real(-9, 9), tie * 1e30F, tie * INFINITY,
                          std::nextafter(levels.scale / 2, 0.0F)});
    });
    const auto nearest = [&](double real) {
      return stored(std::round(static_cast<float>(real) / levels.scale), kind, levels);
    };
    check_layer<float, T>(random, Quantize{kernels, Levels<T>{levels}}, {}, awkward, mapped(awkward, nearest), 0);

    const auto requantize = [&]<Quantized Out>(Out) {
      const Quantization same{levels.scale,
                              static_cast<std::int32_t>(levels.zero_point - kind.lowest + kind_of<Out>.lowest)};
      const Quantization to = random.pick({same, random_levels(random, kind_of<Out>)});
      const Array y = mapped(x, [&](double level) {
        return stored(rounded_twice(level - levels.zero_point, static_cast<double>(levels.scale) / to.scale),
                      kind_of<Out>, to);
      });
      check_layer<T, Out>(random, Requantize{kernels, Levels<T>{levels}, Levels<Out>{to}}, levels, x, y, 0);
    };
    requantize(qi8{});
    requantize(qu8{});
  });
}

TEST_CASE_TEMPLATE("add, subtract, multiply and PReLU, broadcasting", T, float, qi8, qu8) {
  for_each_case(4 * seeds, [](Random& random, const Dispatch& kernels, Index seed) {
    const Kind kind = kind_of<T>;
    const auto arithmetic = static_cast<Arithmetic>(seed % 4);
    const Shape full = random_shape(random, seed / 4);
    const Array a = random_array(random, broadcastable(random, full), kind);
    const Array b = random_array(random, broadcastable(random, full), kind);
    const Quantization levels[] = {random_levels(random, kind), random_levels(random, kind),
                                   random_levels(random, kind)};
    const Clamp clamp = random_clamp(random);

    Shape shape = a.shape.extended_to(b.shape.rank());
    for (Index axis = 0; axis < shape.rank(); ++axis)
      shape[axis] = std::max(shape[axis], b.shape.extended_to(shape.rank())[axis]);
    REQUIRE(*broadcast(a.shape, b.shape) == shape);
    Array y{shape};
    for (Index offset = 0; offset < y.size(); ++offset) {
      const Shape at = unravel(offset, shape);
      y[offset] = stored(combined(arithmetic, a[ravel(at, a.shape)] - levels[0].zero_point,
                                  b[ravel(at, b.shape)] - levels[1].zero_point, levels, kind.quantized),
                         kind, levels[2], clamp);
    }

    ArithmeticPlan<T> plan{arithmetic, a.shape, b.shape, shape, clamp};
    if constexpr (Quantized<T>) plan.scales = arithmetic_scales<T>(arithmetic, levels[0], levels[1], levels[2], clamp);
    const Buffer<T> second{b, random_gap(random)};
    Subject<T> subject{{.units = shape.pixels()}, [&](Pixels<const T> in, Pixels<T> out, const Slice& slice) {
                         plan.run(kernels, in, second.in(), out, slice.units);
                       }};
    if (a.shape.pixels() == shape.pixels()) subject.reads = [](Range pixels) { return pixels; };
    const Array result = check_subject(random, subject, a, y, kind.quantized ? 0 : 2e-7);

    if (a.shape != shape) return;
    const Buffer<T> in_place{a, random_gap(random)};
    plan.run(kernels, in_place.in(), second.in(), in_place.out(), {0, shape.pixels()});
    in_place.read_into(y);
    CHECK(difference(y, result) == "");
  });
}

TEST_CASE("sums of every pair of bytes, at scales that give ties, near ties and saturation") {
  std::vector<qu8> a;
  std::vector<qu8> b;
  for (int pair = 0; pair < 1 << 16; ++pair) {
    a.push_back(static_cast<qu8>(pair >> 8));
    b.push_back(static_cast<qu8>(pair & 255));
  }
  const Shape shape{std::ssize(a)};
  const float scales[][3] = {{1, 1, 2},     {1, 0.999999F, 2}, {0.3F, 0.1F, 0.2F}, {0.0713F, 0.0291F, 0.0837F},
                             {1, 1e-7F, 2}, {1, 1, 1e-4F}};
  for (Index index = 0; const auto& scale : scales) {
    const Arithmetic arithmetic = ++index % 2 == 0 ? Arithmetic::subtract : Arithmetic::add;
    const Quantization levels[] = {{scale[0], 120}, {scale[1], 131}, {scale[2], 128}};
    std::vector<qu8> expected(a.size());
    for (std::size_t at = 0; at < a.size(); ++at) {
      const double sum = combined(arithmetic, level_of(a[at]) - 120, level_of(b[at]) - 131, levels, true);
      expected[at] = static_cast<qu8>(static_cast<int>(std::clamp(sum + 128, 0.0, 255.0)));
    }
    ArithmeticPlan<qu8> plan{arithmetic, shape, shape, shape, {}};
    plan.scales = arithmetic_scales<qu8>(arithmetic, levels[0], levels[1], levels[2], {});
    for (const Dispatch& kernels : all_kernels()) {
      INFO(std::string{kernels.isa()}, ", scales ", index);
      std::vector<qu8> actual(a.size());
      plan.run(kernels, {a.data(), shape[0]}, {b.data(), shape[0]}, {actual.data(), shape[0]}, {0, 1});
      CHECK((actual == expected));
    }
  }
}

TEST_CASE_TEMPLATE("the mean over any axes", T, float, qi8, qu8) {
  for_each_case(3 * seeds, [](Random& random, const Dispatch& kernels, Index seed) {
    const Kind kind = kind_of<T>;
    const Array x = random_array(random, random_shape(random, seed), kind);
    const Requantization scales{random_levels(random, kind), random_levels(random, kind)};
    const auto reduced = static_cast<AxisSet>(random.between(0, (1 << x.shape.rank()) - 1));
    Shape kept = x.shape;
    for (Index axis = 0; axis < kept.rank(); ++axis) kept[axis] = (reduced >> axis & 1) != 0 ? 1 : kept[axis];
    Array y{kept};
    for (Index at = 0; at < x.size(); ++at) y[ravel(unravel(at, x.shape), kept)] += x[at] - scales.input.zero_point;

    // The division is folded into the mantissa, which is first lifted by the bits that it will lose.
    const Index terms = x.size() / y.size();
    int exponent = 0;
    const std::int64_t mantissa =
        std::llround(0x1p31 * std::frexp(static_cast<double>(scales.input.scale) / scales.output.scale, &exponent));
    const int lift = std::ilogb(terms);
    y = mapped(y, [&](double sum) {
      if (!kind.quantized) return sum / terms;
      return stored(rounded_twice(sum, (mantissa << lift) / terms, exponent - lift), kind, scales.output);
    });
    y.shape = *reduced_shape(x.shape, reduced, random.one_in(2));

    const auto run = [&](Pixels<const T> in, Pixels<T> out, const Slice& slice) {
      MeanPlan<T>{x.shape, in.stride, reduced, scales}.run(kernels, in.data, out, y.shape.channels(), slice.units);
    };
    check_subject(random, Subject<T>{{.units = y.size()}, run}, x, y, kind.quantized ? 0 : 1e-6);
  });
}

TEST_CASE_TEMPLATE("arg-max finds the first of equal elements, along any axis", T, float, qi8, qu8) {
  for_each_case(2 * seeds, [](Random& random, const Dispatch& kernels, Index seed) {
    const Array x = mapped(random_array(random, random_shape(random, seed), kind_of<T>), [](double value) {
      return Quantized<T> ? 32 * std::floor(value / 32) : std::round(4 * value);
    });
    const Index axis = seed < seeds ? x.shape.rank() - 1 : random.between(0, x.shape.rank() - 1);
    Array y{x.shape.with(axis, 1)};
    for (Index offset = 0; offset < y.size(); ++offset) {
      const Shape at = unravel(offset, y.shape);
      Index best = 0;
      for (Index i = 0; i < x.shape[axis]; ++i)
        best = x[ravel(at.with(axis, i), x.shape)] > x[ravel(at.with(axis, best), x.shape)] ? i : best;
      y[offset] = best;
    }
    const ArgMaxPlan<T> plan{x.shape, axis};
    const auto run = [&](Pixels<const T> in, Pixels<std::int32_t> out, const Slice& slice) {
      plan.run(kernels, in, out.data + slice.units.begin, slice.units);
    };
    check_subject(random, Subject<T, std::int32_t>{.work = {.units = y.size()}, .run = run, .dense_output = true}, x, y,
                  0);
  });
}

TEST_CASE_TEMPLATE("padding, concatenation and reshaping", T, float, qi8, qu8) {
  for (Index seed = 0; seed < seeds; ++seed) {
    INFO("seed ", seed);
    Random random{seed};
    const Array x = random_array(random, random_shape(random, seed), kind_of<T>);
    const Index rank = x.shape.rank();
    const auto place_into = [](const Array& part, const Shape& corner, Array& whole) {
      for (Index offset = 0; offset < part.size(); ++offset) {
        Shape at = unravel(offset, part.shape);
        for (Index axis = 0; axis < at.rank(); ++axis) at[axis] += corner[axis];
        whole[ravel(at, whole.shape)] = part[offset];
      }
    };

    Shape before = x.shape;
    Shape padded = x.shape;
    for (Index axis = 0; axis < rank; ++axis) {
      before[axis] = random.pick<Index>({0, 0, 1, 2});
      padded[axis] += before[axis] + random.pick<Index>({0, 0, 1});
    }
    const int filler = random.pick({0, 77});
    Array y = mapped(Array{padded}, [&](double) { return filler; });
    place_into(x, before, y);
    const auto element = static_cast<T>(filler);
    const PadPlan pad{x.shape, before, padded, PadPlan::filler_from(&element, sizeof element), sizeof element};
    const auto run_pad = [&](Pixels<const T> in, Pixels<T> out, const Slice& slice) {
      pad.run(as_bytes(in), as_bytes(out), slice.units);
    };
    check_subject(random, Subject<T>{{.units = padded.pixels()}, run_pad}, x, y, 0);

    const Index axis = random.between(0, rank - 1);
    const Array more = random_array(random, x.shape.with(axis, random.between(1, 3)), kind_of<T>);
    y = Array{x.shape.with(axis, x.shape[axis] + more.shape[axis])};
    const Shape origin = unravel(0, x.shape);
    place_into(x, origin, y);
    place_into(more, origin.with(axis, x.shape[axis]), y);
    const Buffer<T> second{more, random_gap(random)};
    const Spec specs[] = {
        {element_type_of<T>, x.shape}, {element_type_of<T>, more.shape}, {element_type_of<T>, y.shape}};
    Index notes[2];
    const ConcatenatePlan join =
        ops::Concatenate{axis}.bind({.inputs = {specs, 2}, .outputs = {specs + 2, 1}, .notes = notes});
    const auto run_join = [&](Pixels<const T> in, Pixels<T> out, const Slice& slice) {
      run_plan(join, Scalar{}, slice.units, nullptr, out, in, second.in());
    };
    check_subject(random, Subject<T>{{.units = y.shape.count({0, axis})}, run_join}, x, y, 0);

    y = x;
    y.shape = x.size() % 2 == 0 ? Shape{2, x.size() / 2} : Shape{x.size(), 1};
    const auto run_reshape = [&](Pixels<const T> in, Pixels<T> out, const Slice& /*slice*/) {
      const TensorView<const T, any_shape> from{in.data, x.shape, {}, in.stride};
      const TensorView<T, any_shape> to{out.data, y.shape, {}, out.stride};
      (x.size() % 2 == 0 ? Reshape{extents<2, -1>}(from, to, {}) : Reshape{extents<-1, 1>}(from, to, {})).value();
    };
    check_subject(random, Subject<T>{{}, run_reshape}, x, y, 0);
  }
}
