#pragma once
// Joins tensors along an axis.

#include <concepts>
#include <span>

#include "lapwing/ops/axes.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail {

constexpr Result<Shape> concatenated_shape(std::span<const Shape> parts, Index axis) {
  Shape output = parts.front();
  const Result<Index> joined = resolved_axis(axis, output.rank());
  if (!joined) return joined.error();
  for (const Shape& part : parts.subspan(1)) {
    if (part.rank() != output.rank() || part.with(*joined, 0) != output.with(*joined, 0)) {
      return wrong_shape("the parts must have the same extents along every axis but the one that joins them");
    }
    output[*joined] += part[*joined];
  }
  return output;
}

/// Copies one part to index `start` of `axis` in the output. `blocks` counts over the axes before `axis`.
inline void copy_part(const InputBytes& x, const Shape& part, const OutputBytes& y, const Shape& output, Index axis,
                      Index start, Index element_bytes, Range blocks) {
  if (part.count() == 0) return;
  const Index pixel_bytes = part.channels() * element_bytes;
  if (axis == output.rank() - 1)
    return copy_pixels(x, {y.data + start * element_bytes, y.stride, y.first}, blocks, pixel_bytes);
  Index inner = 1;
  for (Index later = axis + 1; later < output.rank() - 1; ++later) inner *= output.unchecked(later);
  const Index pixels = part.unchecked(axis) * inner;
  for (Index block = blocks.begin; block < blocks.end; ++block) {
    copy_pixels({x.at(block * pixels), x.stride}, {y.at((block * output.unchecked(axis) + start) * inner), y.stride},
                {0, pixels}, pixel_bytes);
  }
}

}  // namespace detail

/// `Concatenate join{axes<3>}`, then `join(a, b, ...)` or `join.into(y, a, b, ...)`. All parts are quantised alike.
/// It copies; `Branches` joins channels without a copy.
template <Index Axis>
class Concatenate {
 public:
  constexpr explicit Concatenate(WithAxes<Axis> /*axis*/) {}

  template <Element In>
  static constexpr bool accepts = true;
  template <Element In>
  using OutputOf = In;

  template <std::same_as<Shape>... Shapes>
  static constexpr Result<Shape> output_shape(const Shapes&... shapes) {
    const Shape parts[] = {shapes...};
    return detail::concatenated_shape(parts, Axis);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return input;
  }

  template <TensorLike Y, TensorLike... Parts>
  Result<> into(Y&& y, const Parts&... parts) const {
    if constexpr (detail::call_fits<Concatenate, std::remove_cvref_t<Y>, Parts...>()) {
      if (const Result<> checked = detail::check_call(*this, y, parts...); !checked) return checked;
      if (Quantized<ValueOf<Y>> && ((parts.quantization() != y.quantization()) || ...)) {
        return Error{ErrorKind::invalid, "the parts of a concatenation must be quantised alike"};
      }
      const Shape shape = y.shape();
      const Index axis = *detail::resolved_axis(Axis, shape.rank());
      Index start = 0;
      for (const auto& x : {detail::input_view(parts)...}) {
        detail::copy_part(detail::as_bytes(detail::pixels_of(x)), x.shape(),
                          detail::as_bytes(detail::pixels_of(detail::output_view(y))), shape, axis, start,
                          detail::bytes_of<ValueOf<Y>>, {0, shape.count({0, axis})});
        start += x.shape()[axis];
      }
    }
    return {};
  }

  template <TensorLike X, TensorLike... More>
  auto operator()(const X& x, const More&... more) const {
    if constexpr (detail::inputs_fit<Concatenate, X, More...>()) {
      auto y = detail::make_output(*this, x, more...);
      into(y, x, more...).value();
      return y;
    } else {
      return x;
    }
  }
};

}  // namespace lapwing
