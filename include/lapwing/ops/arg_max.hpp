#pragma once
// The place of the first largest element along an axis.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/axes.hpp"
#include "lapwing/ops/layer.hpp"

namespace lapwing {
namespace detail {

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
  Index axis = 0;  ///< Not negative.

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
      if (axis == input.rank() - 1) {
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

}  // namespace detail

/// `ArgMax best{backend}` for the last axis, or `ArgMax best{backend, axes<1>}`. The output is int32, lacks that axis,
/// and has no pixel stride.
template <Backend B, Index Axis = -1>
class ArgMax : public detail::BackendLayer<ArgMax<B, Axis>, B> {
 public:
  constexpr explicit ArgMax(const detail::HeldBackend<B>& backend, WithAxes<Axis> /*axis*/ = {})
      : ArgMax::BackendLayer(backend) {}

  template <Element In>
  using OutputOf = std::int32_t;

  static constexpr Result<Shape> output_shape(const Shape& input) { return detail::arg_max_shape(input, Axis); }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return {};
  }

  template <Numeric T>
  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<std::int32_t>& y, Scratch /*scratch*/) const {
    if (!y.is_dense()) return Error{ErrorKind::invalid, "the output of an arg-max cannot have a pixel stride"};
    const detail::ArgMaxPlan<T> plan{x.shape(), *detail::resolved_axis(Axis, x.shape().rank())};
    detail::share_out(this->backend(), plan.workload(), {}, [&](const detail::Slice& slice) {
      plan.run(this->backend(), detail::pixels_of(x), y.data() + slice.units.begin, slice.units);
    });
    return {};
  }
};

template <Backend B, Index Axis = -1>
ArgMax(const B&, WithAxes<Axis> = {}) -> ArgMax<B, Axis>;

}  // namespace lapwing
