#pragma once
// ONNX's TensorProto, as a view of the file's bytes, and the constant that it holds.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/protobuf.hpp"
#include "lapwing/graph/budget.hpp"
#include "lapwing/graph/constants.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail::onnx {

struct DataType {
  const char* name;
  std::optional<ElementType> element = {};  ///< None if Lapwing has no such type.
  Index word_bytes = 1;                     ///< That one entry of a list of integers stands for.
};

/// In the order of their codes.
inline constexpr DataType data_types[] = {{"undefined"},
                                          {"float32", ElementType::float32, 4},
                                          {"uint8", ElementType::uint8},
                                          {"int8", ElementType::int8},
                                          {"uint16", ElementType::uint16, 2},
                                          {"int16", ElementType::int16, 2},
                                          {"int32", ElementType::int32, 4},
                                          {"int64", ElementType::int64, 8},
                                          {"string", ElementType::string},
                                          {"bool", ElementType::boolean},
                                          {"float16", ElementType::float16, 2},
                                          {"float64", ElementType::float64, 8},
                                          {"uint32", ElementType::uint32, 4},
                                          {"uint64", ElementType::uint64, 8},
                                          {"complex64", ElementType::complex64},
                                          {"complex128"},
                                          {"bfloat16", ElementType::bfloat16, 2},
                                          {"float8e4m3fn", ElementType::float8e4m3fn},
                                          {"float8e4m3fnuz", ElementType::float8e4m3fnuz},
                                          {"float8e5m2", ElementType::float8e5m2},
                                          {"float8e5m2fnuz", ElementType::float8e5m2fnuz},
                                          {"uint4", ElementType::uint4},
                                          {"int4", ElementType::int4},
                                          {"float4e2m1"},
                                          {"float8e8m0"},
                                          {"uint2"},
                                          {"int2"},
                                          {"float6e2m3"},
                                          {"float6e3m2"}};

inline DataType data_type(std::int64_t code) {
  return code >= 0 && code < std::ssize(data_types) ? data_types[code] : DataType{"unknown"};
}

inline ElementType element_type(std::int64_t code) {
  require(code > 0, "the element type is missing");
  const DataType type = data_type(code);
  if (!type.element) fail(ErrorKind::unsupported, type.name, " tensors are unsupported");
  return *type.element;
}

constexpr std::int64_t code_of(ElementType type) {
  std::int64_t code = 0;
  while (data_types[code].element != type) ++code;
  return code;
}

struct TensorProto {
  std::string name = {};
  std::int64_t type = 0;
  std::vector<std::int64_t> extents = {};
  /// Little-endian elements at any alignment. Those of strings are `std::string_view`s.
  std::span<const std::byte> data = {};
  std::shared_ptr<const void> storage = {};  ///< Of `data`, unless that lies in the message.
  bool is_external = false;
  std::map<std::string_view, std::string_view> external = {};  ///< Has a location, and may have an offset and a length.
  /// Not null for a sparse tensor: the places of the elements that `data` lists.
  std::shared_ptr<TensorProto> places = {};

  template <std::semiregular T>
  void hold(std::vector<T> elements) {
    const auto held = std::make_shared<const std::vector<T>>(std::move(elements));
    data = std::as_bytes(std::span{*held});
    storage = held;
  }
};

/// Fields 1 and 2 of a message of two strings.
inline std::pair<std::string_view, std::string_view> parse_entry(std::span<const std::byte> message) {
  std::pair<std::string_view, std::string_view> entry;
  for (ProtoReader field{message}; field.next();) {
    if (field.number() <= 2) (field.number() == 1 ? entry.first : entry.second) = field.text();
  }
  return entry;
}

inline std::vector<std::byte> narrowed(const std::vector<std::int64_t>& integers, std::size_t bytes) {
  std::vector<std::byte> narrow(integers.size() * bytes);
  for (std::size_t i = 0; i < integers.size(); ++i) std::memcpy(&narrow[i * bytes], &integers[i], bytes);
  return narrow;
}

inline TensorProto parse_tensor(std::span<const std::byte> message) {
  TensorProto tensor;
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> strings;
  std::vector<std::byte> reals;
  const auto add_reals = [&](std::span<const std::byte> more) {
    reals.insert(reals.end(), tensor.data.begin(), tensor.data.end());
    reals.insert(reals.end(), more.begin(), more.end());
    tensor.data = {};
  };
  for (ProtoReader field{message}; field.next();) {
    switch (field.number()) {
      case 1: field.append_to(tensor.extents); break;
      case 2: tensor.type = field.integer(); break;
      case 4:
      case 10:
        // One packed list of floats or doubles has the bytes of raw data, and so can stay where it is.
        if (field.wire_type() == ProtoReader::WireType::fixed32) {
          add_reals(std::bit_cast<std::array<std::byte, 4>>(field.real<float>()));
        } else if (field.wire_type() == ProtoReader::WireType::fixed64) {
          add_reals(std::bit_cast<std::array<std::byte, 8>>(field.real<double>()));
        } else if (reals.empty() && tensor.data.empty()) {
          tensor.data = field.bytes();
        } else {
          add_reals(field.bytes());
        }
        break;
      case 5:
      case 7:
      case 11: field.append_to(integers); break;
      case 6: strings.push_back(field.text()); break;
      case 8: tensor.name = field.text(); break;
      case 9: tensor.data = field.bytes(); break;
      case 13: tensor.external.insert(parse_entry(field.bytes())); break;
      case 14: tensor.is_external = field.integer() == 1; break;
      default: break;
    }
  }
  if (tensor.type == code_of(ElementType::string)) {
    // Bytes from a file must never be taken for pointers.
    require(!tensor.is_external, "the strings of tensor '", tensor.name, "' cannot lie in another file");
    tensor.hold(std::move(strings));
  } else if (tensor.data.empty() && !reals.empty()) {
    tensor.hold(std::move(reals));
  } else if (tensor.data.empty() && !integers.empty()) {
    tensor.hold(narrowed(integers, to_size(data_type(tensor.type).word_bytes)));
  }
  return tensor;
}

inline TensorProto parse_sparse_tensor(std::span<const std::byte> message) {
  TensorProto tensor;
  const auto places = std::make_shared<TensorProto>();
  std::vector<std::int64_t> extents;
  for (ProtoReader field{message}; field.next();) {
    if (field.number() == 1) tensor = parse_tensor(field.bytes());
    if (field.number() == 2) *places = parse_tensor(field.bytes());
    if (field.number() == 3) field.append_to(extents);
  }
  tensor.extents = std::move(extents);
  tensor.places = places;
  return tensor;
}

inline TensorSpec spec_of(std::int64_t type, const std::vector<std::int64_t>& extents, const Limits& limits) {
  TensorSpec spec{element_type(type)};
  if (std::ssize(extents) > max_rank)
    fail(ErrorKind::limit, "a rank of ", extents.size(), " exceeds the limit of ", max_rank);
  for (const std::int64_t extent : extents)
    spec.shape.push_back(static_cast<Index>(clamped<std::int64_t>(extent, PTRDIFF_MIN, PTRDIFF_MAX)));
  check_size(spec, limits);
  return spec;
}

/// Each place is an offset, or has a coordinate for each axis.
inline void fill_sparse(const TensorProto& tensor, const TensorSpec& spec, std::byte* dense) {
  const Index bytes = element_bytes(spec.type);
  const Index count = std::ssize(tensor.data) / bytes;
  const Shape within = tensor.places->extents.size() == 2 ? spec.shape : Shape{spec.shape.count()};
  require(count == 0 || (tensor.places->type == code_of(ElementType::int64) &&
                         std::ssize(tensor.places->data) == 8 * count * within.rank()),
          "its indices do not fit its ", count, " values");
  std::memset(dense, 0, to_size(spec.bytes()));
  for (Index element = 0; element < count; ++element) {
    Index offset = 0;
    for (Index axis = 0; axis < within.rank(); ++axis) {
      std::int64_t place = 0;
      std::memcpy(&place, tensor.places->data.data() + 8 * (element * within.rank() + axis), 8);
      require(place >= 0 && place < within[axis], "the index ", place, " is outside its shape, ", spec.shape);
      offset = offset * within[axis] + static_cast<Index>(place);
    }
    std::memcpy(dense + offset * bytes, tensor.data.data() + element * bytes, to_size(bytes));
  }
}

/// The elements stay where they lie if they are aligned, or if they are large weights. `owner` is that of the message.
inline Value constant_of(const TensorProto& tensor, const std::shared_ptr<const void>& owner, Budget& budget) {
  Value value{tensor.name, spec_of(tensor.type, tensor.extents, budget.limits())};
  const Index bytes = value.spec.bytes();
  const Index size = element_bytes(value.spec.type);
  const bool has_strings = value.spec.type == ElementType::string;
  require_support(!tensor.places || (!has_strings && !is_sub_byte(value.spec.type)), "sparse tensors of ",
                  has_strings ? "strings" : "4 bits", " are unsupported");
  require(tensor.places || std::ssize(tensor.data) == bytes, to_string(value.spec), " needs ",
          has_strings ? bytes / size : bytes, has_strings ? " strings" : " bytes", ", and it has ",
          std::ssize(tensor.data) / (has_strings ? size : 1));
  const bool is_weights = value.spec.type == ElementType::float32 && value.spec.shape.rank() >= 2 && bytes >= 64 << 10;
  if (!tensor.places && bytes > 0 && (has_strings || is_weights || is_aligned(tensor.data.data(), size))) {
    // Strings have their characters in the message, and their views in the storage.
    using Owners = std::pair<std::shared_ptr<const void>, std::shared_ptr<const void>>;
    const std::shared_ptr<const void> keeps = has_strings      ? std::make_shared<const Owners>(owner, tensor.storage)
                                              : tensor.storage ? tensor.storage
                                                               : owner;
    value.constant = {keeps, tensor.data.data()};
    return value;
  }
  budget.charge(bytes);
  const std::shared_ptr<std::byte> copy = allocate_constant(bytes);
  tensor.places ? fill_sparse(tensor, value.spec, copy.get()) : (void)std::ranges::copy(tensor.data, copy.get());
  value.constant = copy;
  return value;
}

}  // namespace lapwing::detail::onnx
