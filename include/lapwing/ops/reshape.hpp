#pragma once
// The same elements under another shape.

#include <cstring>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/view.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

/// `wanted` may have one extent of -1, which takes up the rest.
constexpr Result<Shape> reshaped(const Shape& input, Shape wanted) {
  Index free_axis = -1;
  Index fixed = 1;
  for (Index axis = 0; axis < wanted.rank(); ++axis) {
    if (wanted[axis] == -1 && free_axis < 0) {
      free_axis = axis;
    } else if (wanted[axis] < 0 || __builtin_mul_overflow(fixed, wanted[axis], &fixed)) {
      return wrong_shape("the new shape has a negative extent other than one -1, or overflows");
    }
  }
  if (free_axis >= 0) wanted[free_axis] = fixed == 0 ? 0 : input.count() / fixed;
  if (wanted.count() != input.count()) return wrong_shape("the new shape has another number of elements");
  return wanted;
}

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The second input is the new shape, in which one extent may be -1.
struct Reshape {
  static constexpr Traits traits{.name = "reshape",
                                 .arity = {2, 2},
                                 .lists = input_set(1),
                                 .unaligned = input_set(0),
                                 .moves = input_set(0),
                                 .is_view = true};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Result<Shape> wanted = node.integers(1).as_shape();
    return wanted ? reshaped(node.in().shape, *wanted) : wanted;
  }

  static constexpr ViewPlan bind(const Specs& node) { return {node.in().bytes()}; }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

// It has no backend to put the instruction set into the names of its functions.
inline namespace LAPWING_ISA {

/// `Reshape flatten{extents<1, -1>}`. It copies; a view of a dense tensor's data under another shape does not.
template <Index... Extents>
struct Reshape
    : detail::OperatorLayer<Reshape<Extents...>, detail::ops::Reshape, Scalar, detail::HeldList<Extents...>> {
  constexpr explicit Reshape(WithExtents<Extents...> /*extents*/) : Reshape::OperatorLayer(Scalar{}, {}, {}) {}

  /// Only views can have pixel strides here, so the operator's plan knows none.
  template <Element T>
  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    const Index from = x.is_dense() ? x.size() : x.shape().channels();
    const Index to = y.is_dense() ? y.size() : y.shape().channels();
    for (Index done = 0; done < x.size();) {
      const Index length = detail::smaller(from - done % from, to - done % to);
      std::memcpy(y.data() + done / to * y.pixel_stride() + done % to,
                  x.data() + done / from * x.pixel_stride() + done % from, detail::to_size(length) * sizeof(T));
      done += length;
    }
    return {};
  }
};

}  // namespace LAPWING_ISA
}  // namespace lapwing
