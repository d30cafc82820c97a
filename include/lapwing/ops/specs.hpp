#pragma once
// What an operator sees of its operands before a run, whether they are typed tensors or the values of a graph.

#include <cstddef>
#include <cstdint>
#include <span>

#include "lapwing/core/quantization.hpp"
#include "lapwing/core/shape.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/kernels/target.hpp"

namespace lapwing::detail {

/// One operand. It borrows all that it points to, which outlives the plans that are made from it.
struct Spec {
  ElementType type = ElementType::float32;
  Shape shape = {};
  Quantization quantization = {};
  bool has_scale = false;
  Index scale_axis = 0;   ///< If it has a scale for each channel.
  Index scale_block = 0;  ///< If not 0, it has a scale for each run of so many elements along that axis.
  std::span<const std::int32_t> zero_points = {};  ///< One for each scale; empty for a typed tensor.
  const void* constant = nullptr;                  ///< The elements, if they are known.
  const Index* listed = nullptr;                   ///< In place of `constant`, for a list that is read at compile time.
  Index pixel_stride = 0;                          ///< Of a typed view, in elements; 0 if its pixels touch.
  bool is_present = true;
  bool may_vary = false;  ///< It can be bound to other shapes later, so nothing should be tuned to this one.

  constexpr Index bytes() const { return bytes_for(type, shape.count()); }
  constexpr Index pixel_bytes() const { return shape.channels() * element_bytes(type); }
  constexpr bool is_per_channel() const { return !quantization.channel_scales.empty(); }
  constexpr bool holds(ElementType wanted, Index count) const { return type == wanted && shape.count() == count; }
};

/// The contents of a list of extents, axes or amounts.
class IntegerList {
 public:
  static constexpr Index longest = 2 * max_rank;

  /// Requires at most `longest` known integers.
  constexpr explicit IntegerList(const Spec& list) : size_(list.shape.count()) {
    for (Index i = 0; i < size_; ++i) {
      // Under UBSan, GCC cannot compare the address of a constant with null at compile time.
      if (list.constant == nullptr) {
        items_[i] = list.listed[i];
      } else if (list.type == ElementType::int32) {
        items_[i] = as<std::int32_t>(list.constant)[i];
      } else {
        items_[i] = static_cast<Index>(as<std::int64_t>(list.constant)[i]);
      }
    }
  }

  constexpr Index size() const { return size_; }
  constexpr Index operator[](Index index) const { return items_[index]; }
  constexpr const Index* begin() const { return items_; }
  constexpr const Index* end() const { return items_ + size_; }

  /// One for each axis.
  constexpr Result<Shape> as_shape() const {
    if (size_ > max_rank) return Error{ErrorKind::limit, "the rank exceeds the limit of 8"};
    Shape shape;
    for (const Index item : *this) shape.push_back(item);
    return shape;
  }

 private:
  Index items_[longest] = {};
  Index size_;
};

/// All operands of one use of an operator. `infer` sees no output's shape.
struct Specs {
  std::span<const Spec> inputs = {};
  std::span<const Spec> outputs = {};

  // For `prepare` and `bind`.
  Target target = {};
  Rounding rounding = Rounding::tflm;

  // For `bind`. A plan may point to both.
  const std::byte* packed = nullptr;  ///< What has been packed from `weights`.
  std::span<Index> notes = {};        ///< Room for one number about each input.

  constexpr Index input_count() const { return static_cast<Index>(inputs.size()); }
  constexpr Index output_count() const { return static_cast<Index>(outputs.size()); }
  constexpr bool has(Index index) const { return index < input_count() && in(index).is_present; }
  constexpr const Spec& in(Index index = 0) const { return inputs[to_size(index)]; }
  constexpr const Spec& out(Index index = 0) const { return outputs[to_size(index)]; }

  /// Null for an input that is absent or not constant.
  template <Element T>
  const T* constant(Index index) const {
    return has(index) ? as<T>(in(index).constant) : nullptr;
  }

  /// For an input among `Traits::lists`.
  constexpr IntegerList integers(Index index) const { return IntegerList{in(index)}; }
  constexpr Requantization requantization() const { return {in().quantization, out().quantization, rounding}; }
};

/// As `wrong_shape`, for any other operand that is not valid.
inline Error wrong_operand(const char* reason) { return {ErrorKind::invalid, reason}; }

/// For operands that are valid, but that Lapwing cannot take.
inline Error unsupported_operand(const char* reason) { return {ErrorKind::unsupported, reason}; }

/// Requires integers of up to 32 bits.
constexpr Result<> check_one_scale(const Spec& spec) {
  if (!spec.has_scale) return wrong_operand("a tensor of integers has no scale");
  if (spec.is_per_channel()) return unsupported_operand("activations with a scale per channel are unsupported");
  if (!is_valid_for<qi8>({spec.quantization.scale}))
    return wrong_operand("an activation's scale must be positive and finite");
  const std::int64_t half = std::int64_t{1} << (bits_of(spec.type) - 1);
  const std::int64_t middle = is_unsigned_integer(spec.type) && bits_of(spec.type) < 32 ? half : 0;
  if (spec.quantization.zero_point < middle - half || spec.quantization.zero_point >= middle + half)
    return wrong_operand("an activation's zero point is outside its type");
  return {};
}

constexpr Result<> check_all_inputs(const Specs& node, ElementType type) {
  for (const Spec& input : node.inputs) {
    if (input.is_present && input.type != type) return wrong_operand("all its inputs must have one type");
  }
  return {};
}

}  // namespace lapwing::detail
