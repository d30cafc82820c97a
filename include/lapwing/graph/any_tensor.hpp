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
#include "lapwing/graph/shared_list.hpp"
#include "lapwing/host/diagnostics.hpp"

namespace lapwing {

/// No scale for a tensor that is not quantised, one for the whole tensor, one per index of `axis`, or one per block.
/// Copies share their scales.
struct TensorQuantization {
  SharedList<float> scales = {};
  SharedList<std::int32_t> zero_points = {};  ///< As many as there are scales.
  Index axis = 0;
  /// If not 0, each run of this many elements along `axis` has its own scale, and the last run may be shorter. The
  /// scales then lie as a tensor of the same shape does, with one index of `axis` for each run.
  Index block = 0;

  bool empty() const { return scales.empty(); }
  /// Whether there are several scales, in blocks or not.
  bool is_per_channel() const { return scales.size() > 1; }
  bool is_blocked() const { return is_per_channel() && block > 0; }

  /// How many blocks lie along the axis. Requires blocks.
  Index runs_in(const Shape& shape) const { return detail::floor_div(shape[axis] - 1, block) + 1; }

  /// How many scales a tensor of that shape needs, if it has several. Requires that it has the axis.
  Index scales_for(const Shape& shape) const {
    return block == 0 ? shape[axis] : shape.with(axis, runs_in(shape)).count();
  }

  /// Which scale applies at a flat offset in a tensor of that shape.
  std::size_t scale_index(const Shape& shape, Index offset) const {
    if (!is_per_channel()) return 0;
    const Index inner = shape.count({axis + 1, shape.rank()});
    const Index line = offset / inner;
    if (block == 0) return detail::to_size(line) % scales.size();
    const Index run = line / shape[axis] * runs_in(shape) + line % shape[axis] / block;
    return detail::to_size(run * inner + offset % inner);
  }

  /// The form that typed tensors and operators take. It borrows per-channel scales from this object, and has no
  /// place for blocks.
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

  Index bytes() const { return bytes_for(type, shape.count()); }
  Index pixel_bytes() const { return bytes_for(type, shape.channels()); }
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
  explicit AnyTensor(TensorSpec spec) : spec_(std::move(spec)), storage_(checked_size(spec_)) {}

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
  static Index checked_size(const TensorSpec& spec) {
    detail::checked_bytes(spec.shape, element_bytes(spec.type));
    return spec.bytes();
  }

  TensorSpec spec_;
  HeapStorage storage_;
  std::shared_ptr<const std::vector<std::string>> strings_;
};

}  // namespace lapwing
