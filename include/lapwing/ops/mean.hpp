#pragma once
// The mean over any set of axes.

#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "lapwing/kernels/long_sum.hpp"
#include "lapwing/ops/axes.hpp"
#include "lapwing/ops/operator_layer.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

constexpr Result<Shape> reduced_shape(const Shape& input, AxisSet reduced, bool keep_axes) {
  Shape output;
  Index terms = 1;
  for (Index axis = 0; axis < input.rank(); ++axis) {
    if (contains(reduced, axis)) terms *= input[axis];
    if (!contains(reduced, axis) || keep_axes) output.push_back(contains(reduced, axis) ? 1 : input[axis]);
  }
  if (terms == 0) return wrong_shape("there is no mean over an empty axis");
  return output;
}

/// The division goes into the multiplier, shifted as far as keeps its precision.
constexpr FixedMultiplier mean_multiplier(const Requantization& scales, Index divisor) {
  const auto terms = static_cast<std::uint64_t>(divisor);
  const auto ratio =
      FixedMultiplier::from(static_cast<double>(scales.input.scale) / static_cast<double>(scales.output.scale));
  const std::int32_t shift = smaller<std::int32_t>(63 - std::countl_zero(terms), 31 + ratio.exponent);
  return {static_cast<std::int32_t>((static_cast<std::uint64_t>(ratio.mantissa) << shift) / terms),
          ratio.exponent - shift};
}

template <Numeric T>
class MeanPlan {
 public:
  /// More levels than this could overflow their sum.
  static constexpr Index most_quantized_terms = 1 << 23;

  /// Some of the input's axes, innermost first.
  struct Axes {
    Index extents[max_rank] = {1};
    Index strides[max_rank] = {};
    Index rank = 0;

    void fields(FieldVisitor auto& visit) const { visit(extents, strides, rank); }

    constexpr void add(Index extent, Index stride) {
      if (rank > 0 && extents[rank - 1] * strides[rank - 1] == stride) {
        extents[rank - 1] *= extent;
      } else {
        extents[rank] = extent;
        strides[rank++] = stride;
      }
    }

    constexpr Index count() const {
      Index product = 1;
      for (Index axis = 0; axis < rank; ++axis) product *= extents[axis];
      return product;
    }

    constexpr Index offset(Index index) const {
      Index sum = 0;
      for (Index axis = 0; axis < rank; index /= extents[axis++]) sum += index % extents[axis] * strides[axis];
      return sum;
    }
  };

  /// From its fields.
  constexpr MeanPlan(bool divides, const Axes& kept, const Axes& reduced, FixedMultiplier multiplier, float real_scale,
                     std::int32_t zero_sum, OutputLevels output, Index output_channels)
      : divides_(divides),
        kept_(kept),
        reduced_(reduced),
        multiplier_(multiplier),
        real_scale_(real_scale),
        zero_sum_(zero_sum),
        output_(output),
        output_channels_(output_channels) {}

  /// With `scales_in_floats`, a sum of levels is scaled by a float and ties go to even. Otherwise it is in fixed point.
  constexpr MeanPlan(const Shape& input, Index pixel_stride, AxisSet reduced,
                     [[maybe_unused]] const Requantization& scales, bool divides = true,
                     [[maybe_unused]] bool scales_in_floats = false, Index output_channels = 1)
      : divides_(divides), output_channels_(output_channels) {
    // From the innermost axis outwards, joining neighbours that are treated alike and adjacent in memory.
    Index stride = 1;
    for (Index axis = input.rank() - 1; axis >= 0; --axis) {
      if (input[axis] != 1) (contains(reduced, axis) ? reduced_ : kept_).add(input[axis], stride);
      stride = axis == input.rank() - 1 ? pixel_stride : stride * input[axis];
    }
    if constexpr (Quantized<T>) {
      multiplier_ = mean_multiplier(scales, divides ? reduced_.count() : 1);
      if (scales_in_floats)
        real_scale_ = scales.input.scale / (scales.output.scale * static_cast<float>(divides ? terms() : 1));
      zero_sum_ = scales.input.zero_point * static_cast<std::int32_t>(reduced_.count());
      output_ = OutputLevels::of<T>(scales.output);
    }
  }

  void fields(FieldVisitor auto& visit) const {
    visit(divides_, kept_, reduced_, multiplier_, real_scale_, zero_sum_, output_, output_channels_);
  }
  constexpr Work work() const { return {.load = workload()}; }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Accumulate<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    run(backend, tensors.input<T>(), tensors.out<T>(), output_channels_, slice.units);
  }

  constexpr Index terms() const { return reduced_.count(); }
  constexpr float real_scale() const { return real_scale_; }
  constexpr FixedMultiplier multiplier() const { return multiplier_; }
  constexpr OutputLevels output_levels() const { return output_; }

  /// The units are output elements.
  constexpr Workload workload() const {
    return {.units = kept_.count(), .granule = chunk, .cost = 4 * kept_.count() * terms()};
  }

  template <Backend B>
  void run(const B& backend, const T* input, const Pixels<T>& output, Index output_channels, Range elements) const {
    const Index run_length = kept_.strides[0] == 1 ? kept_.extents[0] : 1;
    for (Index first = elements.begin; first < elements.end;) {
      const Index length = smaller(smaller(chunk, elements.end - first), run_length - first % run_length);
      Accumulator<T> sums[chunk] = {};
      add_all_terms(backend, input + kept_.offset(first), length, sums);
      Index pixel = first / output_channels;
      for (Index i = 0, channel = first % output_channels; i < length; ++i) {
        output.at(pixel)[channel] = mean_of(sums[i]);
        if (++channel == output_channels) channel = 0, ++pixel;
      }
      first += length;
    }
  }

 private:
  static constexpr Index chunk = 32;

  /// Each job takes the innermost of the reduced axes.
  template <Backend B>
  void add_terms(const B& backend, const T* input, Range some, Index length, Accumulator<T>* sums) const {
    for (Index term = some.begin; term < some.end; term += reduced_.extents[0])
      backend.run(Accumulate<T>{input + reduced_.offset(term), reduced_.extents[0], length, reduced_.strides[0], sums});
  }

  /// A job keeps its own sum precise. Where there are many jobs, their results are a long sum too.
  template <Backend B>
  void add_all_terms(const B& backend, const T* input, Index length, Accumulator<T>* sums) const {
    if constexpr (!Quantized<T>) {
      if (const Index block = 16 * reduced_.extents[0]; terms() > block) {
        LongSum totals[chunk];
        for (Index first = 0; first < terms(); first += block) {
          add_terms(backend, input, {first, smaller(terms(), first + block)}, length, sums);
          for (Index i = 0; i < length; ++i) totals[i].add(std::exchange(sums[i], 0.0F));
        }
        for (Index i = 0; i < length; ++i) sums[i] = totals[i].value();
        return;
      }
    }
    add_terms(backend, input, {0, terms()}, length, sums);
  }

  constexpr T mean_of(Accumulator<T> sum) const {
    if constexpr (Quantized<T>) {
      sum -= zero_sum_;
      return static_cast<T>(
          output_(real_scale_ > 0 ? round_half_even(static_cast<float>(sum) * real_scale_) : multiplier_(sum)));
    } else {
      return divides_ ? sum / static_cast<float>(terms()) : sum;
    }
  }

  bool divides_;  ///< Otherwise the result is the sum.
  Axes kept_;
  Axes reduced_;
  FixedMultiplier multiplier_;
  float real_scale_ = 0;
  std::int32_t zero_sum_ = 0;
  OutputLevels output_;
  Index output_channels_;
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The second input lists the axes.
struct Mean {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "mean",
                                 .arity = {2, 2},
                                 .activations = 1,
                                 .lists = input_set(1),
                                 .reduces = true,
                                 .honours_strides = true,
                                 .sums = true,
                                 .takes_any_order = true,
                                 .axis_lists = input_set(1)};

  bool keep_axes = false;
  bool divides = true;            ///< Otherwise it is the sum.
  bool scales_in_floats = false;  ///< As for `MeanPlan`.

  constexpr const char* name() const { return divides ? "mean" : "sum"; }

  static constexpr Result<AxisSet> reduced(const Specs& node) {
    const IntegerList listed = node.integers(1);
    return axis_set({listed.begin(), listed.end()}, node.in().shape.rank());
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<AxisSet> axes = reduced(node);
    if (!axes) return axes.error();
    return reduced_shape(node.in().shape, *axes, keep_axes);
  }

  static constexpr Result<> check(const Specs& node) {
    const Index least_outputs = ceil_div(node.in().shape.count(), MeanPlan<qi8>::most_quantized_terms);
    if (node.in().type != ElementType::float32 && least_outputs > node.out().shape.count())
      return Error{ErrorKind::limit, "a quantised mean has at most 2^23 terms"};
    return {};
  }

  template <Numeric T>
  constexpr MeanPlan<T> bind(const Specs& node) const {
    const Spec& input = node.in();
    const Index pixel_stride = input.pixel_stride != 0 ? input.pixel_stride : input.shape.channels();
    return MeanPlan<T>(input.shape, pixel_stride, *reduced(node), node.requantization(), divides, scales_in_floats,
                       node.out().shape.channels());
  }
};

}  // namespace ops::inline LAPWING_ISA

}  // namespace detail

/// `Mean pool{backend, axes<1, 2>, [output quantisation]}`. The axes stay, with an extent of 1.
template <Backend B, Index... Axes>
class Mean : public detail::OperatorLayer<Mean<B, Axes...>, detail::ops::Mean, B, detail::HeldList<Axes...>> {
 public:
  static constexpr detail::ops::Mean fixed() { return {.keep_axes = true}; }

  constexpr Mean(const detail::HeldBackend<B>& backend, WithAxes<Axes...> /*axes*/, const Quantization& output = {})
      : Mean::OperatorLayer(backend, fixed(), {}), output_(output) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

template <Backend B, Index... Axes>
Mean(const B&, WithAxes<Axes...>, const Quantization& = {}) -> Mean<B, Axes...>;

}  // namespace lapwing
