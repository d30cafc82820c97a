#pragma once
// TensorFlow's types and shapes, and the constant that a TensorProto holds.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/formats/tensorflow/attributes.hpp"
#include "lapwing/graph/constants.hpp"

namespace lapwing::detail::tensorflow {

inline constexpr Index float_code = 1;
inline constexpr Index int32_code = 3;
inline constexpr Index int64_code = 9;
inline constexpr Index bool_code = 10;
inline constexpr Index resource_code = 20;

/// A quantised type is its plain integers, since its range travels in other tensors.
inline ElementType element_type(std::int64_t code) {
  using enum ElementType;
  // In the order of their codes.
  constexpr std::optional<ElementType> types[] = {{},        float32, float64, int32,   uint8, int16, int8,     string,
                                                  complex64, int64,   boolean, int8,    uint8, int32, bfloat16, int16,
                                                  uint16,    uint16,  {},      float16, {},    {},    uint32,   uint64};
  require(code > 0, "the element type is missing");
  if (code < std::ssize(types) && types[code]) return *types[code];
  for (const TextField& known : text_form::type_names)
    require_support(known.number != code, known.name, " tensors are unsupported");
  fail(ErrorKind::unsupported, "tensors of type ", code, " are unsupported");
}

/// A free extent is negative. There is no list if even the rank is unknown.
inline std::optional<std::vector<Index>> stated_extents(Message shape) {
  std::vector<Index> extents;
  for (ProtoReader field{shape}; field.next();) {
    if (field.number() == ShapeField::unknown_rank && field.integer() != 0) return {};
    if (field.number() != ShapeField::dim) continue;
    extents.push_back(0);
    for (ProtoReader axis{field.bytes()}; axis.next();) {
      if (axis.number() == first_field)
        extents.back() = static_cast<Index>(clamped<std::int64_t>(axis.integer(), -1, PTRDIFF_MAX));
    }
  }
  return extents;
}

/// A view of the file's bytes, but for the lists of elements that writers use for small tensors.
class TensorProto {
 public:
  TensorProto(Message message, const Limits& limits) {
    std::int64_t code = 0;
    for (ProtoReader field{message}; field.next();) {
      switch (field.number()) {
        case TensorField::dtype: code = field.integer(); break;
        case TensorField::content: content_ = field.bytes(); break;
        case TensorField::floats:
        case TensorField::complexes: field.append_to(floats_); break;
        case TensorField::doubles: field.append_to(doubles_); break;
        case TensorField::strings: strings_.push_back(field.text()); break;
        case TensorField::ints:
        case TensorField::int64s:
        case TensorField::bools:
        case TensorField::halves:
        case TensorField::uint32s:
        case TensorField::uint64s: field.append_to(integers_); break;
        default: break;
      }
    }
    const auto extents = stated_extents(message_of(text_field(message, TensorField::shape)));
    require(extents.has_value(), "a constant needs a shape");
    spec_.type = element_type(code);
    spec_.shape = bounded_shape(*extents, limits, spec_.type);
  }

  const TensorSpec& spec() const { return spec_; }

  /// The elements stay where they lie if they are aligned, or if they are large weights. `owner` is that of the file.
  std::shared_ptr<const std::byte> elements(const std::shared_ptr<const void>& owner, Budget& budget) const {
    const Index bytes = spec_.bytes();
    const bool has_strings = spec_.type == ElementType::string;
    if (!content_.empty()) {
      // Bytes from a file must never be taken for pointers.
      require_support(!has_strings, "strings in tensor_content are unsupported");
      require(std::ssize(content_) == bytes, to_string(spec_), " needs ", bytes, " bytes, and it has ",
              content_.size());
      const bool is_weights = spec_.type == ElementType::float32 && spec_.shape.rank() >= 2 && bytes >= 64 << 10;
      if (is_weights || (spec_.type != ElementType::boolean && is_aligned(content_.data(), element_bytes(spec_.type))))
        return {owner, content_.data()};
    }
    budget.charge(bytes);
    const std::shared_ptr<std::byte> copy = allocate_constant(bytes);
    if (content_.empty()) {
      spell_out(copy.get());
    } else {
      std::ranges::copy(content_, copy.get());
    }
    for (Index at = 0; spec_.type == ElementType::boolean && at < bytes; ++at)
      copy.get()[at] = copy.get()[at] == std::byte{0} ? std::byte{0} : std::byte{1};
    return has_strings ? keeping_alive(copy, owner) : copy;
  }

 private:
  /// A short list repeats its last element, and an empty one means zeros.
  void spell_out(std::byte* to) const {
    using enum ElementType;
    const ElementType type = spec_.type;
    const Index size = element_bytes(type);
    Message listed = std::as_bytes(std::span{integers_});
    if (type == float32 || type == complex64) listed = std::as_bytes(std::span{floats_});
    if (type == float64) listed = std::as_bytes(std::span{doubles_});
    if (type == string) listed = std::as_bytes(std::span{strings_});
    // An integer's first bytes are the narrower one's, or the bits of a real.
    const Index stride = type == float32 || type == string ? size : bytes_of<std::int64_t>;
    const Index given = std::ssize(listed) / stride;
    const Index count = spec_.shape.count();
    const std::size_t all = integers_.size() + floats_.size() + doubles_.size() + strings_.size();
    require(given > 0 || all == 0, "its values are not listed as ", type);
    require(given <= count, to_string(spec_), " takes ", count, " values, and it has ", given);
    std::memset(to, 0, to_size(spec_.bytes()));
    for (Index element = 0; given > 0 && element < count; ++element)
      std::memcpy(to + element * size, listed.data() + smaller(element, given - 1) * stride, to_size(size));
  }

  TensorSpec spec_;
  Message content_;
  std::vector<std::int64_t> integers_;
  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::vector<std::string_view> strings_;
};

}  // namespace lapwing::detail::tensorflow
