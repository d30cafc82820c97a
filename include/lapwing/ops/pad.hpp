#pragma once
// Surrounds a tensor with a constant.

#include <cstdint>
#include <cstring>

#include "lapwing/ops/axes.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail {

constexpr Result<Shape> padded_shape(const Shape& input, const Shape& before, const Shape& after) {
  if (before.rank() != input.rank() || after.rank() != input.rank())
    return wrong_shape("the padding needs two amounts for each axis of the input");
  Shape output = input;
  for (Index axis = 0; axis < input.rank(); ++axis) {
    if (before[axis] < 0 || after[axis] < 0) return wrong_shape("padding must not be negative");
    output[axis] += before[axis] + after[axis];
  }
  return output;
}

class PadPlan {
 public:
  /// `filler` is one element.
  PadPlan(const Shape& input, const Shape& before, const Shape& output, const void* filler, Index element_bytes)
      : input_(input.extended_to(2)),
        before_(before.extended_to(2)),
        output_(output.extended_to(2)),
        element_bytes_(element_bytes) {
    for (Index axis = 0; axis < 2 - input.rank(); ++axis) before_.unchecked(axis) = 0;
    std::memcpy(filler_, filler, to_size(element_bytes));
    for (Index i = 1; i < element_bytes; ++i) repeats_one_byte_ = repeats_one_byte_ && filler_[i] == filler_[0];
  }

  constexpr Workload workload() const { return pixel_workload(output_, 2); }

  void run(const InputBytes& x, const OutputBytes& y, Range pixels) const {
    const Index line_axis = output_.rank() - 2;
    for_each_line(output_, pixels, [&](const Shape& at, Range line) {
      Index input_line = 0;
      bool inside = input_.count() > 0;
      for (Index axis = 0; axis < line_axis; ++axis) {
        inside = inside && at.unchecked(axis) >= before_.unchecked(axis) &&
                 at.unchecked(axis) < before_.unchecked(axis) + input_.unchecked(axis);
        input_line = input_line * input_.unchecked(axis) + at.unchecked(axis) - before_.unchecked(axis);
      }
      const Index first = line.begin - at.unchecked(line_axis) + before_.unchecked(line_axis);
      const Range copied = intersection(line, {first, first + input_.unchecked(line_axis)});
      if (!inside || copied.empty()) return fill(y, line);
      if (input_.channels() == output_.channels()) {
        fill(y, {line.begin, copied.begin});
        fill(y, {copied.end, line.end});
      } else {
        fill(y, line);
      }
      copy_pixels({x.at(input_line * input_.unchecked(line_axis) + copied.begin - first), x.stride, copied.begin},
                  {y.data + before_.channels() * element_bytes_, y.stride, y.first}, copied,
                  input_.channels() * element_bytes_);
    });
  }

 private:
  void fill(const OutputBytes& y, Range pixels) const {
    const Index pixel_bytes = output_.channels() * element_bytes_;
    const Index joined = y.stride == pixel_bytes ? pixels.size() : 1;
    for (Index pixel = pixels.begin; pixel < pixels.end && pixel_bytes > 0; pixel += joined) {
      std::uint8_t* run = y.at(pixel);
      if (repeats_one_byte_) {
        std::memset(run, filler_[0], to_size(joined * pixel_bytes));
      } else {
        for (Index i = 0; i < joined * pixel_bytes; i += element_bytes_)
          std::memcpy(run + i, filler_, to_size(element_bytes_));
      }
    }
  }

  Shape input_;
  Shape before_;
  Shape output_;
  Index element_bytes_;
  std::uint8_t filler_[16] = {};
  bool repeats_one_byte_ = true;
};

}  // namespace detail

template <Backend B, class Before, class After>
class Pad;

/// `Pad pad{backend, extents<0, 1, 1, 0>, extents<0, 1, 1, 0>, [real value]}`: the amounts before and after each axis.
template <Backend B, Index... Before, Index... After>
class Pad<B, WithExtents<Before...>, WithExtents<After...>>
    : public detail::BackendLayer<Pad<B, WithExtents<Before...>, WithExtents<After...>>, B> {
 public:
  constexpr Pad(const detail::HeldBackend<B>& backend, WithExtents<Before...> /*before*/,
                WithExtents<After...> /*after*/, float value = 0)
      : Pad::BackendLayer(backend), value_(value) {}

  static constexpr Result<Shape> output_shape(const Shape& input) {
    return detail::padded_shape(input, {Before...}, {After...});
  }

  template <Numeric T>
  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    T filler{};
    if constexpr (Quantized<T>) {
      filler = quantize<T>(value_, x.quantization());
    } else {
      filler = value_;
    }
    const detail::PadPlan plan{x.shape(), {Before...}, y.shape(), &filler, detail::bytes_of<T>};
    detail::share_out(this->backend(), plan.workload(), {}, [&](const detail::Slice& slice) {
      plan.run(detail::as_bytes(detail::pixels_of(x)), detail::as_bytes(detail::pixels_of(y)), slice.units);
    });
    return {};
  }

 private:
  float value_;
};

template <Backend B, class Before, class After>
Pad(const B&, Before, After, float = 0) -> Pad<B, Before, After>;

}  // namespace lapwing
