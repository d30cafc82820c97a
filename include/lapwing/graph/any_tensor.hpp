#pragma once
// Tensors whose element type is known only at run time, as those of loaded models are.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/core/tensor.hpp"
#include "lapwing/host/diagnostics.hpp"

namespace lapwing {

/// No scale for a tensor that is not quantised, one for the whole tensor, or one per index of `axis`.
struct TensorQuantization {
  std::vector<float> scales = {};
  std::vector<std::int32_t> zero_points = {};  ///< As many as there are scales.
  Index axis = 0;

  bool empty() const { return scales.empty(); }
  bool is_per_channel() const { return scales.size() > 1; }

  /// The form that typed tensors and operators take. It borrows per-channel scales from this object.
  Quantization view() const {
    if (empty()) return {};
    return is_per_channel() ? Quantization::per_channel(scales, zero_points[0])
                            : Quantization{scales[0], zero_points[0]};
  }

  friend bool operator==(const TensorQuantization&, const TensorQuantization&) = default;
};

static_assert(sizeof(std::string_view) == element_bytes(ElementType::string));

/// All about a tensor but its elements.
struct TensorSpec {
  ElementType type = ElementType::float32;
  Shape shape = {};
  TensorQuantization quantization = {};

  Index bytes() const { return shape.count() * element_bytes(type); }
  Index pixel_bytes() const { return shape.channels() * element_bytes(type); }
  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

/// As in "int8[1x32x32x3]".
inline std::string to_string(const TensorSpec& spec) { return detail::join(spec.type, "[", spec.shape, "]"); }

/// A dense tensor that someone else owns.
class AnyView {
 public:
  AnyView(const TensorSpec& spec, std::byte* data) : spec_(&spec), data_(data) {}

  const TensorSpec& spec() const { return *spec_; }
  std::span<std::byte> bytes() const { return {data_, detail::to_size(spec_->bytes())}; }

  /// The elements, if they are stored as `T`.
  template <Element T>
  HostResult<std::span<T>> elements() const {
    if (spec_->type != element_type_of<T>) {
      return Diagnostics{ErrorKind::invalid,
                         detail::join("the tensor holds ", spec_->type, ", not ", element_type_of<T>)};
    }
    return std::span<T>{detail::as<std::remove_const_t<T>>(data_), detail::to_size(spec_->shape.count())};
  }

  /// The elements of a string tensor. Whoever sets one keeps its characters alive for as long as they may be read.
  HostResult<std::span<std::string_view>> strings() const {
    if (spec_->type != ElementType::string)
      return Diagnostics{ErrorKind::invalid, detail::join("the tensor holds ", spec_->type, ", not strings")};
    return std::span{detail::as<std::string_view>(data_), detail::to_size(spec_->shape.count())};
  }

  /// A typed view, if the type and any static shape match: `as<qi8, 1, 32, 32, 3>()`, or `as<float, any_shape>()`.
  template <Element T, Index... Extents>
  HostResult<TensorView<T, Extents...>> as() const {
    using Typed = TensorView<T, Extents...>;
    const auto typed = elements<T>();
    if (!typed) return typed.error();
    if constexpr (Typed::is_static) {
      if (Typed::shape() != spec_->shape) {
        return Diagnostics{ErrorKind::invalid,
                           detail::join("the tensor's shape is ", spec_->shape, ", not ", Typed::shape())};
      }
      return Typed{typed->data(), spec_->quantization.view()};
    } else {
      return Typed{typed->data(), spec_->shape, spec_->quantization.view()};
    }
  }

 private:
  const TensorSpec* spec_;
  std::byte* data_;
};

/// A dense tensor that owns its elements, all zero bytes at first.
class AnyTensor {
 public:
  explicit AnyTensor(TensorSpec spec)
      : spec_(std::move(spec)), storage_(detail::checked_bytes(spec_.shape, element_bytes(spec_.type))) {}

  /// A string tensor that owns its characters, as do its copies.
  AnyTensor(const Shape& shape, std::vector<std::string> strings) : AnyTensor(TensorSpec{ElementType::string, shape}) {
    detail::expect(std::ssize(strings) == shape.count(), "a string tensor needs one string for each element");
    strings_ = std::make_shared<const std::vector<std::string>>(std::move(strings));
    std::uninitialized_copy(strings_->begin(), strings_->end(), detail::as<std::string_view>(storage_.data()));
  }

  const TensorSpec& spec() const { return spec_; }
  std::span<std::byte> bytes() { return {storage_.data(), detail::to_size(storage_.size())}; }
  std::span<const std::byte> bytes() const { return {storage_.data(), detail::to_size(storage_.size())}; }
  AnyView view() { return {spec_, storage_.data()}; }

 private:
  TensorSpec spec_;
  HeapStorage storage_;
  std::shared_ptr<const std::vector<std::string>> strings_;
};

}  // namespace lapwing
