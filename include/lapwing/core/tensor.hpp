#pragma once
// Typed tensors and views. The element type is always in the C++ type, and the shape usually is.
// An index outside a tensor is thrown as `BadResult<Error>`.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "lapwing/core/element.hpp"
#include "lapwing/core/quantization.hpp"
#include "lapwing/core/shape.hpp"
#include "lapwing/core/storage.hpp"

namespace lapwing {
namespace detail {

/// A shape that is part of a type, and takes no room.
template <Index... Extents>
struct ShapeHolder {
  static_assert(((Extents >= 0) && ...) && sizeof...(Extents) <= max_rank,
                "a tensor has up to 8 extents, none negative, or any_shape alone");
  static constexpr bool is_static = true;
  static constexpr Shape shape() { return {Extents...}; }
};

template <>
struct ShapeHolder<any_shape> {
  static constexpr bool is_static = false;
  constexpr const Shape& shape() const { return value; }
  Shape value;
};

inline constexpr const char* index_outside = "an index lies outside the tensor";

/// The offset of an element, given one index per axis.
template <std::integral... Indices>
constexpr Index offset_in(const Shape& shape, Index pixel_stride, Indices... indices) {
  expect(shape.rank() == sizeof...(Indices), "give one index per axis");
  const Shape at{static_cast<Index>(indices)...};
  Index pixel = 0;
  for (Index axis = 0; axis < at.rank(); ++axis) {
    expect(is_below(at[axis], shape[axis]), index_outside);
    if (axis + 1 < at.rank()) pixel = pixel * shape[axis] + at[axis];
  }
  return pixel * pixel_stride + (at.rank() > 0 ? at.channels() : 0);
}

/// The size of a dense tensor whose shape comes from the caller.
constexpr Index checked_bytes(const Shape& shape, Index element_bytes) {
  Index bytes = element_bytes;
  for (const Index extent : shape) {
    expect(extent >= 0 && !__builtin_mul_overflow(bytes, extent, &bytes),
           "a tensor's extents must not be negative, and its size must fit an Index");
  }
  return bytes;
}

/// The most scales that a tensor can need, as the weights of a layer: one for each output channel. Those lie along the
/// first axis, or the last of a depthwise window.
template <Element T>
constexpr Index most_scales(const Shape& shape) {
  if (!AnyQuantized<T> || shape.rank() < 2) return 1;
  const bool may_be_depthwise = shape.rank() == 4 && shape[0] == 1 && shape.pixels() > 1;
  return larger<Index>(1, may_be_depthwise ? shape.channels() : shape[0]);
}

template <Index Room>
class InlineQuantization {
 public:
  constexpr explicit InlineQuantization(const Quantization& quantization)
      : count_(quantization.channel_scales.size()), scale_(quantization.scale), zero_point_(quantization.zero_point) {
    expect(count_ <= to_size(Room),
           "an InlineTensor has room for the scales of its output channels; for more, use a view");
    for (std::size_t channel = 0; channel < count_; ++channel) scales_[channel] = quantization.channel_scales[channel];
  }
  constexpr Quantization get() const { return {scale_, zero_point_, {scales_, count_}}; }

 private:
  std::size_t count_;
  float scale_;
  std::int32_t zero_point_;
  float scales_[to_size(Room)] = {};
};

class HeapQuantization {
 public:
  explicit HeapQuantization(const Quantization& quantization)
      : scales_(HeapStorage::uninitialized(static_cast<Index>(quantization.channel_scales.size_bytes()))),
        scale_(quantization.scale),
        zero_point_(quantization.zero_point) {
    if (scales_.size() > 0) std::memcpy(scales_.data(), quantization.channel_scales.data(), to_size(scales_.size()));
  }
  Quantization get() const {
    return {scale_, zero_point_, {as<float>(scales_.data()), to_size(scales_.size()) / sizeof(float)}};
  }

 private:
  HeapStorage scales_;
  float scale_;
  std::int32_t zero_point_;
};

}  // namespace detail

/// Elements that someone else owns. A *pixel* is one run along the innermost axis; pixels can lie further apart than
/// their length, which is how several operators write into one concatenated tensor.
template <Element T, Index... Extents>
class TensorView : public detail::ShapeHolder<Extents...> {
  using Holder = detail::ShapeHolder<Extents...>;

 public:
  using Value = std::remove_const_t<T>;

  /// A pixel stride of 0 means that the pixels touch.
  constexpr explicit TensorView(T* data, Quantization quantization = {},
                                Index pixel_stride = 0) requires(Holder::is_static)
      : data_(data), quantization_(quantization), pixel_stride_(pixel_stride) {}

  constexpr TensorView(T* data, const Shape& shape, Quantization quantization = {},
                       Index pixel_stride = 0) requires(!Holder::is_static)
      : Holder{shape}, data_(data), quantization_(quantization), pixel_stride_(pixel_stride) {}

  /// Declared so that the compiler's message shows both types and shapes.
  template <Element Given, Index... GivenExtents>
  TensorView(const TensorView<Given, GivenExtents...>& of_another_type_or_shape) = delete;

  constexpr T* data() const { return data_; }
  constexpr Index size() const { return this->shape().count(); }
  constexpr const Quantization& quantization() const { return quantization_; }
  constexpr Index pixel_stride() const { return pixel_stride_ != 0 ? pixel_stride_ : this->shape().channels(); }
  constexpr bool is_dense() const { return pixel_stride() == this->shape().channels(); }
  constexpr TensorView view() const { return *this; }

  template <std::integral... Indices>
  constexpr T& operator()(Indices... indices) const {
    static_assert(!Holder::is_static || sizeof...(Indices) == sizeof...(Extents), "give one index per axis");
    return data_[detail::offset_in(this->shape(), pixel_stride(), indices...)];
  }

  /// Some channels of every pixel.
  constexpr TensorView<T, any_shape> channels(Range range) const {
    const Shape shape = this->shape();
    detail::expect(range.begin >= 0 && range.begin <= range.end && range.end <= shape.channels(),
                   "the channels lie outside the tensor");
    return {data_ + range.begin, shape.with(shape.rank() - 1, range.size()), quantization_, pixel_stride()};
  }

 private:
  T* data_;
  Quantization quantization_;
  Index pixel_stride_;
};

/// A dense tensor that owns its elements, all zero bytes at first, and its scales. Use it as `Tensor` or
/// `InlineTensor`.
template <Element T, Storage Bytes, Index... Extents>
class BasicTensor : public detail::ShapeHolder<Extents...> {
  using Holder = detail::ShapeHolder<Extents...>;

 public:
  using Value = T;

  LAPWING_ISA_TAG constexpr BasicTensor() requires(Holder::is_static) : BasicTensor(Quantization{}) {}
  LAPWING_ISA_TAG constexpr explicit BasicTensor(Quantization quantization) requires(Holder::is_static)
      : bytes_(size() * detail::bytes_of<T>), quantization_(quantization) {}
  LAPWING_ISA_TAG explicit BasicTensor(const Shape& shape, Quantization quantization = {}) requires(!Holder::is_static)
      : Holder{shape}, bytes_(detail::checked_bytes(shape, detail::bytes_of<T>)), quantization_(quantization) {}

  LAPWING_ISA_TAG BasicTensor(const BasicTensor&) = default;
  LAPWING_ISA_TAG BasicTensor(BasicTensor&&) noexcept = default;
  LAPWING_ISA_TAG BasicTensor& operator=(const BasicTensor&) = default;
  LAPWING_ISA_TAG BasicTensor& operator=(BasicTensor&&) noexcept = default;
  LAPWING_ISA_TAG ~BasicTensor() = default;

  /// Declared so that the compiler's message shows both types and shapes.
  template <Element Given, Storage GivenBytes, Index... GivenExtents>
  BasicTensor(const BasicTensor<Given, GivenBytes, GivenExtents...>& of_another_type_or_shape) = delete;

  LAPWING_ISA_TAG T* data() { return detail::as<T>(bytes_.data()); }
  LAPWING_ISA_TAG const T* data() const { return detail::as<T>(bytes_.data()); }
  LAPWING_ISA_TAG constexpr Index size() const { return this->shape().count(); }
  LAPWING_ISA_TAG constexpr Quantization quantization() const { return quantization_.get(); }

  LAPWING_ISA_TAG T* begin() { return data(); }
  LAPWING_ISA_TAG T* end() { return data() + size(); }
  LAPWING_ISA_TAG const T* begin() const { return data(); }
  LAPWING_ISA_TAG const T* end() const { return data() + size(); }
  LAPWING_ISA_TAG T& operator[](Index offset) { return data()[checked(offset)]; }
  LAPWING_ISA_TAG const T& operator[](Index offset) const { return data()[checked(offset)]; }

  template <std::integral... Indices>
  T& operator()(Indices... indices) {
    return view()(indices...);
  }
  template <std::integral... Indices>
  const T& operator()(Indices... indices) const {
    return view()(indices...);
  }

  TensorView<T, Extents...> view() { return view_of(data()); }
  TensorView<const T, Extents...> view() const { return view_of(data()); }

 private:
  constexpr Index checked(Index offset) const {
    const Index count = Holder::is_static ? size() : bytes_.size() / detail::bytes_of<T>;
    detail::expect(detail::is_below(offset, count), detail::index_outside);
    return offset;
  }

  template <Element U>
  TensorView<U, Extents...> view_of(U* elements) const {
    if constexpr (Holder::is_static) {
      return TensorView<U, Extents...>{elements, quantization()};
    } else {
      return {elements, this->shape(), quantization()};
    }
  }

  Bytes bytes_;
  std::conditional_t<std::same_as<Bytes, HeapStorage>, detail::HeapQuantization,
                     detail::InlineQuantization<detail::most_scales<T>({Extents...})>>
      quantization_;
};

/// On the heap: `Tensor<qu8, 1, 64, 128, 20>`, or `Tensor<float, any_shape>`.
template <Element T, Index... Extents>
using Tensor = BasicTensor<T, HeapStorage, Extents...>;

/// With its elements inside the object.
template <Element T, Index... Extents>
using InlineTensor = BasicTensor<T, InlineStorage<(detail::bytes_of<T> * ... * Extents)>, Extents...>;

/// A tensor or a view.
template <class X>
concept TensorLike = requires(X tensor) {
  typename std::remove_cvref_t<X>::Value;
  tensor.view().pixel_stride();
};

template <class X>
concept StaticTensor = TensorLike<X> && std::remove_cvref_t<X>::is_static;

template <TensorLike X>
using ValueOf = typename std::remove_cvref_t<X>::Value;

}  // namespace lapwing
