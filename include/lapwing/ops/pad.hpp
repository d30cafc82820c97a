#pragma once
// Surrounds a tensor with a constant.

#include <array>
#include <cstdint>
#include <cstring>

#include "lapwing/ops/axes.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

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
  /// Holds one element of any type.
  using Filler = std::array<std::uint8_t, 16>;

  constexpr PadPlan(const Shape& input, const Shape& before, const Shape& output, const Filler& filler,
                    Index element_bytes)
      : input_(input.extended_to(2)),
        before_(before.extended_to(2)),
        output_(output.extended_to(2)),
        element_bytes_(element_bytes),
        filler_(filler) {
    for (Index axis = 0; axis < 2 - input.rank(); ++axis) before_.unchecked(axis) = 0;
    for (Index i = 1; i < element_bytes; ++i)
      repeats_one_byte_ = repeats_one_byte_ && filler_[to_size(i)] == filler_[0];
  }

  static Filler filler_from(const void* element, Index bytes) {
    Filler filler = {};
    std::memcpy(filler.data(), element, to_size(bytes));
    return filler;
  }

  void fields(FieldVisitor auto& visit) const { visit(input_, before_, output_, filler_, element_bytes_); }
  constexpr Work work() const { return {.load = pixel_workload(output_, 2), .pixels_per_unit = 1}; }

  [[gnu::always_inline]] void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    run(tensors.in<std::uint8_t>(), tensors.out<std::uint8_t>(), slice.units);
  }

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
          std::memcpy(run + i, filler_.data(), to_size(element_bytes_));
      }
    }
  }

  Shape input_;
  Shape before_;
  Shape output_;
  Index element_bytes_;
  Filler filler_;
  bool repeats_one_byte_ = true;
};

struct PadAmounts {
  Shape before = {};
  Shape after = {};
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The second input has the amounts before and after each axis, in pairs. The third, if any, is the element to pad
/// with, in place of `value`.
struct Pad {
  static constexpr Index filler_input = 2;
  static constexpr Traits traits{.name = "pad",
                                 .arity = {2, 3},
                                 .lists = input_set(1),
                                 .constants = input_set(filler_input),
                                 .moves = input_set(0),
                                 .honours_strides = true,
                                 .takes_any_order = true,
                                 .pads = true};

  float value = 0;  ///< A real value. Only floats and quantised bytes can be padded with another than 0.

  static constexpr PadAmounts amounts(const Specs& node) {
    const IntegerList pairs = node.integers(1);
    PadAmounts split;
    for (Index i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? split.before : split.after).push_back(pairs[i]);
    return split;
  }

  static constexpr Result<Shape> infer(const Specs& node) {
    const PadAmounts split = amounts(node);
    return padded_shape(node.in().shape, split.before, split.after);
  }

  static constexpr Result<> check(const Specs& node) {
    if (!node.has(filler_input)) return {};
    if (node.in(filler_input).type != node.in().type || node.in(filler_input).shape.count() != 1)
      return wrong_operand("the value to pad with must be one element of the input's type");
    return {};
  }

  PadPlan::Filler filler(const Specs& node) const {
    const ElementType type = node.in().type;
    if (node.has(filler_input)) return PadPlan::filler_from(node.in(filler_input).constant, element_bytes(type));
    if (type == ElementType::float32) return PadPlan::filler_from(&value, sizeof value);
    const Quantization& levels = node.out().quantization;
    std::int64_t level = levels.zero_point;
    if (value != 0)
      level =
          type == ElementType::int8 ? level_of(quantize<qi8>(value, levels)) : level_of(quantize<qu8>(value, levels));
    // Little-endian, so its first bytes are that level in any integer type.
    return PadPlan::filler_from(&level, sizeof level);
  }

  PadPlan bind(const Specs& node) const {
    return {node.in().shape, amounts(node).before, node.out().shape, filler(node), element_bytes(node.in().type)};
  }
};

}  // namespace ops::inline LAPWING_ISA

/// The amounts in pairs. Lists of two lengths give an odd one, which `Pad` refuses.
template <Index... Before, Index... After>
constexpr auto paired(WithExtents<Before...> /*before*/, WithExtents<After...> /*after*/) {
  if constexpr (sizeof...(Before) != sizeof...(After)) {
    return HeldList<0>{};
  } else {
    return []<std::size_t... Places>(std::index_sequence<Places...>) {
      constexpr Index sides[2][sizeof...(Before) + 1] = {{Before...}, {After...}};
      return HeldList<sides[Places % 2][Places / 2]...>{};
    }
    (std::make_index_sequence<2 * sizeof...(Before)>{});
  }
}

}  // namespace detail

/// `Pad pad{backend, extents<0, 1, 1, 0>, extents<0, 1, 1, 0>, [real value]}`: the amounts before and after each axis.
template <Backend B, class Before, class After>
struct Pad
    : detail::OperatorLayer<Pad<B, Before, After>, detail::ops::Pad, B, decltype(detail::paired(Before{}, After{}))> {
  constexpr Pad(const detail::HeldBackend<B>& backend, Before /*before*/, After /*after*/, float value = 0)
      : Pad::OperatorLayer(backend, {value}, {}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;
};

template <Backend B, class Before, class After>
Pad(const B&, Before, After, float = 0) -> Pad<B, Before, After>;

}  // namespace lapwing
