#pragma once
// The place of the first largest element along an axis.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/axes.hpp"
#include "lapwing/ops/operator_layer.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

constexpr Result<Shape> arg_max_shape(const Shape& input, Index axis) {
  const Result<Index> removed = resolved_axis(axis, input.rank());
  if (!removed) return removed.error();
  if (input[*removed] == 0) return wrong_shape("an empty axis has no largest element");
  Shape output;
  for (Index kept = 0; kept < input.rank(); ++kept) {
    if (kept != *removed) output.push_back(input[kept]);
  }
  return output;
}

template <Numeric T>
struct ArgMaxPlan {
  Shape input = {};
  Index axis = 0;        ///< Not negative.
  bool is_wide = false;  ///< The places are int64, not int32.

  void fields(FieldVisitor auto& visit) const { visit(input, axis, is_wide); }
  constexpr bool is_last_axis() const { return axis == input.rank() - 1; }

  /// It can end a chain, but its output's pixels are not its units, so nothing can follow it.
  constexpr Work work() const { return {.load = workload(), .pixelwise_inputs = is_last_axis() ? input_set(0) : 0}; }

  KernelName kernel(const Backend auto& backend) const {
    return is_last_axis() ? kernel_for<FindLargest<T>>(backend) : KernelName{"scalar"};
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    const Range elements = slice.units;
    if (is_wide) return run(backend, tensors.in<T>(), tensors.output<std::int64_t>() + elements.begin, elements);
    run(backend, tensors.in<T>(), tensors.output<std::int32_t>() + elements.begin, elements);
  }

  /// The units are output elements: for the last axis, input pixels.
  constexpr Workload workload() const {
    return {.units = input.count() / input[axis], .granule = chunk, .cost = 8 * input.count()};
  }

  /// `places` is for the first of `elements`.
  template <Backend B, std::integral Place>
  void run(const B& backend, const Pixels<const T>& x, Place* places, Range elements) const {
    for (Index first = elements.begin; first < elements.end; first += chunk) {
      const Index count = smaller(chunk, elements.end - first);
      std::int32_t found[chunk] = {};
      if (is_last_axis()) {
        backend.run(FindLargest<T>{{x.at(first), found, count, input.channels(), x.stride, 1}});
      } else {
        for (Index i = 0; i < count; ++i) found[i] = across_pixels(x, first + i);
      }
      for (Index i = 0; i < count; ++i) places[first - elements.begin + i] = found[i];
    }
  }

 private:
  static constexpr Index chunk = 32;

  std::int32_t across_pixels(const Pixels<const T>& x, Index element) const {
    const Index step = input.count({axis + 1, input.rank() - 1});
    const Index pixel = element / input.channels();
    const T* run = x.at(pixel / step * step * input[axis] + pixel % step) + element % input.channels();
    Index best = 0;
    for (Index i = 1; i < input[axis]; ++i) {
      if (run[i * step * x.stride] > run[best * step * x.stride]) best = i;
    }
    return static_cast<std::int32_t>(best);
  }
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The second input holds the axis. The output is int32, unless the model states int64.
struct ArgMax {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "arg_max",
                                 .arity = {2, 2},
                                 .lists = input_set(1),
                                 .reduces = true,
                                 .honours_strides = true,
                                 .takes_any_order = true,
                                 .axis_lists = input_set(1)};

  static constexpr ElementType output_type(const Specs& node) {
    return node.out().type == ElementType::int64 ? ElementType::int64 : ElementType::int32;
  }

  /// Requires operands that `infer` takes.
  static constexpr Index axis(const Specs& node) { return *resolved_axis(node.integers(1)[0], node.in().shape.rank()); }

  static constexpr Result<Shape> infer(const Specs& node) {
    if (node.in(1).shape.count() != 1) return wrong_shape("it takes one axis");
    return arg_max_shape(node.in().shape, node.integers(1)[0]);
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.out().pixel_stride != 0) return wrong_operand("the output of an arg-max cannot have a pixel stride");
    return {};
  }

  template <Numeric T>
  static constexpr ArgMaxPlan<T> bind(const Specs& node) {
    return {node.in().shape, axis(node), node.out().type == ElementType::int64};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

/// `ArgMax best{backend}` for the last axis, or `ArgMax best{backend, axes<1>}`. The output is int32, lacks that axis,
/// and has no pixel stride.
template <Backend B, Index Axis = -1>
class ArgMax : public detail::OperatorLayer<ArgMax<B, Axis>, detail::ops::ArgMax, B, detail::HeldList<Axis>> {
 public:
  constexpr explicit ArgMax(const detail::HeldBackend<B>& backend, WithAxes<Axis> /*axis*/ = {})
      : ArgMax::OperatorLayer(backend, {}, {}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;
  template <Element In>
  using OutputOf = std::int32_t;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return {};
  }
};

template <Backend B, Index Axis = -1>
ArgMax(const B&, WithAxes<Axis> = {}) -> ArgMax<B, Axis>;

}  // namespace lapwing
