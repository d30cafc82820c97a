#pragma once
// Small uses of the operators of ops/list.hpp. One that is missing here is tried on floats, with its default
// attributes.

#include <cstddef>
#include <optional>
#include <vector>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/graph/builder.hpp"
#include "lapwing/ops/list.hpp"

namespace test::samples {

using namespace lapwing;
using namespace lapwing::detail;

/// An input. The first is the model's own, and the others are constants.
struct Given {
  TensorSpec spec;
  std::vector<double> values = {};  ///< Seeded if there are none.
};

struct Sample {
  Operation operation;
  std::vector<Given> inputs;
  std::optional<Format> output = {};
  /// Runs it as a typed layer, on inputs that `node` holds as constants. Null unless it has one output.
  Result<> (*run_typed)(const Specs& node, void* output) = nullptr;
};

/// A constant whose shape only the run knows.
template <std::size_t Place>
struct HeldGiven {
  const Specs* node;

  static constexpr Spec static_spec() { return {}; }
  Spec spec() const { return node->in(Place); }
  DirectOperand operand() const {
    return Pixels<const std::uint8_t>{node->constant<std::uint8_t>(Place), spec().pixel_bytes()};
  }
};

/// The typed layer of the operator that `Make` gives.
template <class Make, class... Held>
struct Typed : OperatorLayer<Typed<Make, Held...>, decltype(Make{}()), Scalar, Held...> {
  static constexpr auto fixed() { return Make{}(); }
  explicit Typed(Held... held) : Typed::OperatorLayer(Scalar{}, fixed(), held...) {}

  const std::byte* packed_data() const { return packed.data(); }
  HeapStorage packed;
};

template <Element In, Element Out, class Make, std::size_t... Further>
Result<> run_typed(const Specs& node, void* output) {
  using L = Typed<Make, HeldGiven<Further + 1>...>;
  using Op = decltype(L::fixed());
  using Case = CaseOf<Op, layer_case<L, In, Out>()>;
  L layer{HeldGiven<Further + 1>{&node}...};
  if constexpr (HasWeights<Op, Case>) {
    const auto prepared = prepare_case<Case>(L::fixed(), node);
    layer.packed = HeapStorage{prepared.packed_bytes()};
    prepared.pack(L::fixed().weights(node, prepared), layer.packed.data());
  }
  HeapStorage scratch{1 << 16};
  return layer.apply(InputView<In>{node.constant<In>(0), node.in().shape, node.in().quantization},
                     OutputView<Out>{as<Out>(output), node.out().shape, node.out().quantization},
                     {scratch.data(), to_size(scratch.size())});
}

template <Element In = float, Element Out = In, class Make, std::size_t Inputs>
Sample sample(Make make, const Given (&inputs)[Inputs], std::optional<Format> output = {}) {
  Sample made{make(), {inputs, inputs + Inputs}, std::move(output)};
  if constexpr (decltype(make())::traits.arity.outputs == 1) {
    made.run_typed = []<std::size_t... Further>(std::index_sequence<Further...>) {
      return &run_typed<In, Out, Make, Further...>;
    }
    (std::make_index_sequence<Inputs - 1>{});
  }
  return made;
}

inline Given of(ElementType type, const Shape& shape, std::vector<double> values = {}) {
  return {{type, shape}, std::move(values)};
}
inline Given reals(const Shape& shape, std::vector<double> values = {}) {
  return of(ElementType::float32, shape, std::move(values));
}
inline Given list(const std::vector<double>& values) { return of(ElementType::int64, {std::ssize(values)}, values); }
inline Format levels(float scale, std::int32_t zero, ElementType type = ElementType::int8) {
  return {type, {{scale}, {zero}}};
}
inline Given bytes(const Shape& shape, float scale = 0.05F, std::int32_t zero = 3) {
  return {{ElementType::int8, shape, levels(scale, zero).quantization}};
}

template <OperatorType Op>
Sample default_sample() {
  return []<std::size_t... Inputs>(std::index_sequence<Inputs...>) {
    return sample([] { return Op{}; }, {((void)Inputs, reals({2, 4, 4}))...});
  }
  (std::make_index_sequence<to_size(Op::traits.arity.required_inputs)>{});
}

template <OperatorType Op>
std::vector<Sample> samples_of(Type<Op> /*operator*/) {
  return {default_sample<Op>()};
}

// NOLINTBEGIN(*-macro-parentheses)
#define SAMPLES(Op, ...) \
  inline std::vector<Sample> samples_of(Type<ops::Op> /*operator*/) { return {__VA_ARGS__}; }
#define OP(...) [] { return ops::__VA_ARGS__; }
// NOLINTEND(*-macro-parentheses)

using std::int16_t;
using std::int32_t;
using std::int64_t;
inline constexpr ElementType i16 = ElementType::int16;
using std::uint32_t;
using std::uint64_t;
inline constexpr ElementType u32 = ElementType::uint32;
inline constexpr ElementType i32 = ElementType::int32;
inline constexpr ElementType i64 = ElementType::int64;

// clang-format off
SAMPLES(AppendToCache, Sample{ops::AppendToCache{}, {reals({1, 3, 2, 4}), reals({1, 3, 2, 5}), reals({1, 2, 1, 4, 64}),
                                                     reals({1, 2, 1, 64, 5}), list({7})}})
SAMPLES(ArgMax, sample<qi8, int32_t>(OP(ArgMax{}), {bytes({2, 3, 5}), list({-1})}, i32),
                sample<float, int64_t>(OP(ArgMax{}), {reals({2, 3, 5}), list({1})}, i64))
SAMPLES(Assign, sample(OP(Assign{}), {reals({2, 3}), reals({2, 3})}))
SAMPLES(Attention, Sample{ops::Attention{.rule = {.zeroes_nan_shares = true}, .gives_shares = true},
                          {reals({1, 2, 7, 4}), reals({1, 2, 4, 9}), reals({1, 2, 9, 3})}},
                   sample(OP(Attention{.rule = {.group = 2, .window = causal, .cap = 3}}),
                          {reals({1, 4, 7, 4}), reals({1, 2, 4, 9}), reals({1, 2, 9, 3}), reals({9}), list({8})}),
                   sample(OP(Attention{.rule = {0.5F}}),
                          {reals({1, 2, 7, 4}), reals({1, 2, 4, 9}), reals({1, 2, 9, 3}), reals({7, 9})}))
SAMPLES(Binary, sample(OP(Binary{.clamp = relu}), {reals({2, 3, 5}), reals({3, 1})}),
                sample<qi8>(OP(Binary{Arithmetic::multiply}), {bytes({2, 3, 5}), bytes({5})}, levels(0.2F, -1)),
                sample(OP(Binary{Arithmetic::atan2}), {reals({2, 3}), reals({2, 1})}),
                sample<int32_t>(OP(Binary::exact(Arithmetic::multiply, 2)), {of(i32, {2, 3}), of(i32, {1, 3})}),
                sample<qi8>(OP(Binary{Arithmetic::squared_difference}), {bytes({2, 3}), bytes({3})}, levels(0.5F, -100)),
                sample<int32_t>(OP(Binary::wrapping(Arithmetic::subtract)), {of(i32, {2, 3}), of(i32, {3})}))
SAMPLES(BlockGather, sample<int64_t, float>(OP(BlockGather{{.block = 16}, 40}), {list({2, 0}), of(ElementType::int8, {3, 40}), reals({3, 3})}))
SAMPLES(BlockProduct, sample(OP(BlockProduct{{.block = 32, .bits = 4}, true}),
                             {reals({7, 40}), of(ElementType::uint8, {5, 32}), reals({5, 2}), of(ElementType::uint8, {5})}),
                      sample(OP(BlockProduct{}), {reals({2, 9}), of(ElementType::float16, {5, 9})}))
SAMPLES(Bounded, sample<int32_t>(OP(Bounded{-200, 200, "each must be small"}), {of(i32, {2, 3})}))
SAMPLES(Broadcast, sample(OP(Broadcast{}), {reals({3, 1}), list({2, 3, 4})}))
SAMPLES(Cast, sample<int32_t, float>(OP(Cast{}), {of(i32, {2, 3})}, ElementType::float32))
SAMPLES(Concatenate, sample(OP(Concatenate{-1}), {reals({2, 3}), reals({2, 1}), reals({2, 4})}),
                     sample<qi8>(OP(Concatenate{1}), {bytes({2, 3, 2, 5}), bytes({2, 1, 2, 5})}))
SAMPLES(Convert, sample<float, qi8>(OP(Convert{}), {reals({2, 9})}, levels(0.01F, 5)),
                 sample<qi8, float>(OP(Convert{}), {bytes({2, 9})}, ElementType::float32),
                 sample<qi8, qu8>(OP(Convert{}), {bytes({2, 9})}, levels(0.07F, 120, ElementType::uint8)),
                 sample<float, qi16>(OP(Convert{}), {reals({2, 9})}, levels(1e-4F, 0, i16)),
                 Sample{ops::Convert{}, {{{ElementType::int8, {2, 9}, {{0.5F, 0.25F}, {3, -1}}}}}, ElementType::float32})
SAMPLES(Convolution, sample(OP(Convolution{{.padding = {.same = true}}}), {reals({1, 5, 4, 3}), reals({4, 3, 3, 3}), reals({4})}),
                     sample<qi8>(OP(Convolution{{.stride = {2, 2}}, true}), {bytes({1, 5, 5, 6}), bytes({1, 3, 3, 6}, 0.01F, 0)}, levels(0.3F, 0)))
SAMPLES(Deconvolution, sample(OP(Deconvolution{{.stride = {2, 2}}}), {reals({1, 3, 2, 3}), reals({2, 3, 3, 3}), reals({2})}),
                       sample<qi8, int32_t>(OP(Deconvolution{}), {bytes({1, 3, 2, 3}), bytes({2, 2, 2, 3}, 1, 0)}, i32))
SAMPLES(Energy, sample<int16_t, uint32_t>(OP(Energy{{1, 3}, 4}), {of(i16, {8})}))
SAMPLES(ExactFold, sample<int32_t>(OP(ExactFold{.axis = 1}), {of(i32, {2, 3, 2})}))
SAMPLES(Extend, sample(OP(Extend{}), {reals({2, 2, 3, 4}), reals({2, 2, 1, 4}), list({3, 1})}))
SAMPLES(FillRange, sample(OP(FillRange{}), {of(i16, {5})}))
SAMPLES(FilterBank, Sample{ops::FilterBank{1}, {of(u32, {4}), of(i16, {3}), of(i16, {3}), of(i16, {2}, {0, 2}), of(i16, {2}, {0, 2}), of(i16, {2}, {2, 1})}})
SAMPLES(FindKeys, sample<int32_t>(OP(FindKeys{}), {of(i32, {4}, {0, 1, 7, 4}), of(i32, {3}, {1, 4, 9})}))
SAMPLES(Framer, sample(OP(Framer{4, 2, 2}), {of(i16, {2, 4}), of(i16, {4}), of(i32, {1})}))
SAMPLES(FullyConnected, sample<qi8>(OP(FullyConnected{}), {bytes({3, 2, 4}), bytes({5, 8}, 0.01F, 0), of(i32, {5})}, levels(0.3F, 0)),
                        Sample{ops::FullyConnected{}, {reals({3, 8}), bytes({5, 8}, 0.01F), reals({5})}})
SAMPLES(Gather, sample(OP(Gather{1}), {reals({2, 4, 3}), list({3, 0, -2})}))
SAMPLES(Gru, sample(OP(Gru{}), {reals({2, 3, 4}), reals({6, 2}), reals({6, 4}), reals({6}), reals({6}), reals({2, 2})}),
             sample(OP(Gru{.options = {.backwards = true}, .resets_after = false}), {reals({3, 6}), reals({6, 2})}))
SAMPLES(HeatmapPeaks, sample(OP(HeatmapPeaks{true}), {reals({1, 2, 4, 4}), reals({1, 4}, {0, 0, 8, 8})}))
SAMPLES(Int16Function, sample<qi16>(OP(Int16Function{.formula = {Int16Formula::Kind::sampled}}), {of(i16, {2, 3}), of(i16, {513})}))
SAMPLES(Int16Pool, sample<qi16>(OP(Int16Pool{{Pooling::average, {{3, 2}, {2, 2}}, {.same = true}}}), {{{i16, {2, 5, 4, 3}, levels(0.1F, 0).quantization}}}))
SAMPLES(InterpolatedTable, sample<int16_t, int32_t>(OP(InterpolatedTable{}), {of(i16, {9}), of(i16, {513})}, i32))
SAMPLES(LayerNorm, sample(OP(LayerNorm{1e-3F}), {reals({3, 5}), reals({5}), reals({5})}))
SAMPLES(Locate, sample<int32_t, int64_t>(OP(Locate{{3, 4}}), {of(i32, {2, 2}, {2, 1, 0, -1})}))
SAMPLES(Lstm, sample(OP(Lstm{{.time_major = true}}), {reals({3, 2, 4}), reals({8, 2}), reals({8, 4}), reals({8})}),
              sample<qi8>(OP(Lstm{{.keeps_state = true}}), {bytes({1, 3, 4}), bytes({8, 2}, 0.01F, 0), bytes({8, 4}, 0.01F, 0), of(i32, {8}),
                                                             of(i32, {8}), bytes({1, 2}, 0.01F), {{i16, {1, 2}, levels(0x1p-12F, 0).quantization}}}))
SAMPLES(MatMul, sample(OP(MatMul{}), {reals({2, 7, 3}), reals({3, 4})}),
                sample(OP(MatMul{true, 2}), {reals({2, 3}), reals({3, 5, 3})}),
                sample<qi8>(OP(MatMul{}), {bytes({2, 7, 3}), bytes({2, 3, 4})}, levels(0.4F, 1)))
SAMPLES(MaxPoolRegions, sample(OP(MaxPoolRegions{{2, 2}}), {reals({1, 5, 5, 2}), reals({1, 4}, {0, 1, 3, 4}), of(i32, {1}, {0})}))
SAMPLES(Mean, sample<qi8>(OP(Mean{true}), {bytes({2, 3, 4, 5}), list({1, 2})}, levels(0.02F, 0)),
              sample(OP(Mean{false, false}), {reals({2, 3, 4}), list({0, 2})}))
SAMPLES(Noise, sample<int64_t, float>(OP(Noise{.key = 7, .shape = {2, 3}}), {of(i64, {1}, {4})}))
SAMPLES(NormalizeGain, sample<uint32_t>(OP(NormalizeGain{3}), {of(u32, {5}), of(u32, {5}), of(i16, {125})}))
SAMPLES(NormalizeLevels, sample<qi8>(OP(NormalizeLevels{}), {bytes({2, 5})}, levels(1.0F / 128, 0)))
SAMPLES(OverlapAdd, Sample{ops::OverlapAdd{2}, {reals({2, 3, 5}), reals({2, 5})}})
SAMPLES(Pad, sample<qi8>(OP(Pad{}), {bytes({2, 3}), list({1, 0, 2, 1})}),
             sample(OP(Pad{}), {reals({3}), list({1, 2}), reals({})}))
SAMPLES(Pool2d, sample<qi8>(OP(Pool2d{Pooling::average, {{3, 2}, {2, 2}}, {.same = true}}), {bytes({2, 5, 4, 3})}))
SAMPLES(PoolRegions, sample(OP(PoolRegions{{.bins = {2, 2}}}), {reals({1, 5, 5, 2}), reals({1, 4}, {0, 1, 3, 4}), of(i32, {1}, {0})}))
SAMPLES(QuantizeOverRange, sample<float, qu8>(OP(QuantizeOverRange{}), {reals({2, 5}), reals({}, {0.01}), of(ElementType::uint8, {}, {128})}))
SAMPLES(RealSums, sample<int32_t, float>(OP(RealSums{}), {of(i32, {2, 3}), of(i32, {3}), reals({3}), reals({3})}))
SAMPLES(Reduce, sample(OP(Reduce{Arithmetic::maximum, 5}), {reals({2, 3, 4})}))
SAMPLES(Reinterpret, sample<int16_t, int32_t>(OP(Reinterpret{i32, {3}}), {of(i16, {3, 2})}))
SAMPLES(RequantizeSums, sample<int32_t, qi8>(OP(RequantizeSums{.offset = 3}), {of(i32, {2, 3})}, levels(1, 2)))
SAMPLES(Rescale, sample<int32_t, qi8>(OP(Rescale{{.output_zero = 2, .factor_count = 2}}),
                                      {of(i32, {3, 2}), of(i32, {2, 2}, {1 << 30, 29, 3 << 28, 30})}, levels(1, 2)))
SAMPLES(Reshape, sample(OP(Reshape{}), {reals({2, 3, 4}), list({-1, 6})}))
SAMPLES(Resize, sample<qi8>(OP(Resize{.alignment = Alignment::half_pixel}), {bytes({1, 3, 2, 3}), list({5, 4})}))
SAMPLES(Rotary, sample(OP(Rotary{}), {reals({1, 2, 3, 4}), reals({1, 3, 2}), reals({1, 3, 2})}))
SAMPLES(RoundBlocks, sample<float, uint8_t>(OP(RoundBlocks{{8, 32}}), {reals({3, 40})}))
SAMPLES(Sample, sample(OP(Sample{}), {reals({1, 3, 3, 2}), reals({1, 4, 2})}))
SAMPLES(SampledSoftmax, sample<qi16>(OP(SampledSoftmax{{1 << 30, 1}}), {of(i16, {2, 3}), of(i16, {513}, std::vector(513, 900.0)), of(i16, {513}, std::vector(513, 20000.0))}))
SAMPLES(ScaledLog, sample<uint32_t, int16_t>(OP(ScaledLog{1, 64}), {of(u32, {5}), of(ElementType::uint16, {129})}))
SAMPLES(Scatter, sample(OP(Scatter{}), {reals({4, 3}), list({2, 0}), reals({2, 3})}))
SAMPLES(Select, sample<bool, float>(OP(Select{}), {of(ElementType::boolean, {3}, {1, 0, 1}), reals({2, 3}), reals({2, 1})}))
SAMPLES(ShiftedRoot, sample<uint64_t, uint32_t>(OP(ShiftedRoot{}), {of(ElementType::uint64, {5}), of(i32, {}, {1})}))
SAMPLES(Softmax, sample<qi8>(OP(Softmax{}), {bytes({2, 5})}, levels(1.0F / 256, -128)), sample(OP(Softmax{2}), {reals({2, 5})}))
SAMPLES(SoftmaxOfLevels, sample<qi8>(OP(SoftmaxOfLevels{.gives_logs = true}), {bytes({2, 5})}, levels(0.1F, 127)))
SAMPLES(StridedSlice, sample(OP(StridedSlice{}), {reals({4, 5}), list({3, 1}), list({-1, 2}), list({3, 2})}))
SAMPLES(SubtractNoise, sample(OP(SubtractNoise{{{3, 5}, {13, 11}, 1, 4, 2}}), {of(u32, {5}), of(u32, {5})}))
SAMPLES(SuppressOverlaps, sample(OP(SuppressOverlaps{{.most = 2}}), {reals({3, 4}), reals({1, 3})}))
SAMPLES(Tabulate, sample<qi8>(OP(Tabulate{}), {bytes({2, 5}), bytes({256})}))
SAMPLES(Taper, sample<int16_t>(OP(Taper{3}), {of(i16, {2, 5}), of(i16, {5})}))
SAMPLES(TimeFilter, Sample{ops::TimeFilter{2}, {reals({2, 4}), reals({4, 3}), reals({2, 12}), reals({2})}})
SAMPLES(TopPlaces, sample<float, int64_t>(OP(TopPlaces{1, 2}), {reals({2, 5})}))
SAMPLES(Transpose, sample<qi8>(OP(Transpose{{2, 0, 1}}), {bytes({2, 3, 4})}))
SAMPLES(Unary, sample(OP(Unary{{Function::hard_swish}}), {reals({2, 5})}), sample(OP(Unary{{Function::erf}}), {reals({2, 5})}),
               sample<qi8>(OP(Unary{{Function::tanh}}), {bytes({2, 5})}, levels(1.0F / 128, 0)))
SAMPLES(UpdateSlice, sample(OP(UpdateSlice{}), {reals({3, 4}), reals({2, 2}), list({1, 5})}))
SAMPLES(WindowFold, sample(OP(WindowFold{{{{2, 2}, {1, 3}, {2, 1, 2}}}}), {reals({1, 3, 3, 3, 2})}))
// clang-format on

#undef SAMPLES
#undef OP

}  // namespace test::samples
