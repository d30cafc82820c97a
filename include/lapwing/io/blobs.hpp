#pragma once
// Caffe2's files of tensors: TensorProtos in, and BlobProto out.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <vector>

#include "lapwing/formats/caffe2/schema.hpp"
#include "lapwing/formats/protobuf.hpp"
#include "lapwing/graph/operands.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/io/output_file.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {
namespace detail::caffe2 {

/// The fields of a TensorProto. Its type says which of them holds the elements.
struct TensorFields {
  ElementType type = ElementType::float32;
  std::vector<std::int64_t> dims = {};
  std::vector<float> floats = {};
  std::vector<double> doubles = {};
  std::vector<std::int64_t> integers = {};  ///< Of any width, and the bits of float16.
  std::vector<std::string> strings = {};
  std::span<const std::byte> raw = {};
};

inline TensorFields tensor_fields(std::span<const std::byte> message) {
  TensorFields fields;
  for (ProtoReader field{message}; field.next();) {
    switch (field.number()) {
      case TensorField::dims: field.append_to(fields.dims); break;
      case TensorField::data_type: fields.type = element_type(field.integer()); break;
      case TensorField::float_data: field.append_to(fields.floats); break;
      case TensorField::double_data: field.append_to(fields.doubles); break;
      case TensorField::int32_data:
      case TensorField::int64_data: field.append_to(fields.integers); break;
      case TensorField::string_data: fields.strings.emplace_back(field.text()); break;
      case TensorField::byte_data:
      case TensorField::raw_data: fields.raw = field.bytes(); break;
      default: break;
    }
  }
  return fields;
}

inline AnyTensor parse_tensor(std::span<const std::byte> message) {
  TensorFields fields = tensor_fields(message);
  const TensorSpec spec{fields.type, shape_from(std::vector<Index>(fields.dims.begin(), fields.dims.end()))};
  check_size(spec, {.tensor_bytes = PTRDIFF_MAX});
  if (spec.type == ElementType::float32 && fields.raw.empty()) fields.raw = std::as_bytes(std::span{fields.floats});
  if (spec.type == ElementType::float64 && fields.raw.empty()) fields.raw = std::as_bytes(std::span{fields.doubles});
  const bool is_listed = fields.raw.empty() && spec.type != ElementType::float32 && spec.type != ElementType::float64;
  const Index count = spec.type == ElementType::string ? std::ssize(fields.strings)
                      : is_listed                      ? std::ssize(fields.integers)
                                                       : std::ssize(fields.raw) / element_bytes(spec.type);
  require(count == spec.shape.count(), "it has ", count, " elements, but ", to_string(spec), " takes ",
          spec.shape.count());
  if (spec.type == ElementType::string) return {spec.shape, std::move(fields.strings)};
  AnyTensor tensor{spec};
  if (!is_listed) std::copy_n(fields.raw.begin(), spec.bytes(), tensor.bytes().begin());
  for (Index offset = 0; is_listed && offset < count; ++offset)
    store_bits(tensor.view(), offset, static_cast<std::uint64_t>(fields.integers[to_size(offset)]));
  if (spec.type == ElementType::boolean)
    std::ranges::replace_if(
        tensor.bytes(), [](std::byte truth) { return truth != std::byte{}; }, std::byte{1});
  return tensor;
}

inline std::vector<AnyTensor> parse_tensor_protos(std::span<const std::byte> file) {
  const MessageFile message{file, text_form::tensors};
  std::vector<AnyTensor> tensors;
  for (ProtoReader field{message.bytes()}; field.next();) {
    require(field.number() == protos_field && field.wire_type() == ProtoReader::WireType::length_delimited,
            "it is not a TensorProtos message of Caffe2");
    tensors.push_back(guarded([&] { return parse_tensor(field.bytes()); }, join("tensor ", tensors.size())).value());
  }
  require(!tensors.empty(), "it holds no tensor");
  return tensors;
}

/// Whether the file is text that starts like one, or a message of nothing but its one field.
inline bool is_tensor_protos(std::span<const std::byte> file) {
  const auto has_only_tensors = [&] {
    ProtoReader field{file};
    while (field.next()) {
      if (field.number() != protos_field || field.wire_type() != ProtoReader::WireType::length_delimited) return false;
    }
    return !file.empty();
  };
  const HostResult<bool> is_binary = guarded(has_only_tensors);
  return (is_binary && *is_binary) || ProtoText::starts_like(as_text(file), text_form::tensors);
}

/// Several tensors are stacked along a new first axis.
inline AnyTensor parse_stacked(std::span<const std::byte> file) {
  std::vector<AnyTensor> tensors = parse_tensor_protos(file);
  if (tensors.size() == 1) return std::move(tensors[0]);
  const TensorSpec item = tensors[0].spec();
  require(item.shape.rank() < max_rank && item.type != ElementType::string, "tensors of ", to_string(item),
          " cannot form a sequence");
  for (const AnyTensor& tensor : tensors)
    require(tensor.spec() == item, "it holds ", to_string(item), " and ", to_string(tensor.spec()),
            ", which cannot form a sequence");
  AnyTensor whole{{item.type, item.shape.extended_to(item.shape.rank() + 1).with(0, std::ssize(tensors))}};
  for (auto place = whole.bytes().begin(); const AnyTensor& tensor : tensors)
    place = std::ranges::copy(tensor.bytes(), place).out;
  return whole;
}

inline std::int32_t data_type_of(ElementType type) {
  const auto* found = std::ranges::find(data_types, type, &DataType::type);
  require(found != std::end(data_types), "Caffe2 has no ", type, " tensors");
  return static_cast<std::int32_t>(found->number);
}

inline void add_elements(protozero::pbf_writer& writer, std::uint32_t integer_field, AnyView tensor) {
  const ElementType type = tensor.spec().type;
  const Index count = tensor.spec().shape.count();
  if (const auto strings = tensor.strings()) {
    for (const std::string_view text : *strings) writer.add_bytes(TensorField::string_data, text.data(), text.size());
  } else if (count > 0 && (type == ElementType::float32 || type == ElementType::float64)) {
    writer.add_bytes(type == ElementType::float32 ? TensorField::float_data : TensorField::double_data,
                     as<char>(tensor.bytes().data()), tensor.bytes().size());
  } else if (count > 0) {
    std::vector<std::int64_t> integers(to_size(count));
    load_wide({type == ElementType::float16 ? ElementType::uint16 : type, tensor.bytes().data()}, count,
              integers.data());
    writer.add_packed_int64(integer_field, integers.begin(), integers.end());
  }
}

inline std::string tensor_message(AnyView tensor, const std::string& name) {
  std::string message;
  protozero::pbf_writer writer{message};
  for (const Index extent : tensor.spec().shape) writer.add_int64(TensorField::dims, extent);
  writer.add_enum(TensorField::data_type, data_type_of(tensor.spec().type));
  add_elements(writer, tensor.spec().type == ElementType::int64 ? TensorField::int64_data : TensorField::int32_data,
               tensor);
  writer.add_string(TensorField::name, name);
  // The processor, and the range of elements that this message holds.
  protozero::pbf_writer{writer, TensorField::device_detail}.add_enum(1, 0);
  {
    protozero::pbf_writer segment{writer, TensorField::segment};
    segment.add_int64(1, 0);
    segment.add_int64(2, tensor.spec().shape.count());
  }
  writer.add_uint32(TensorField::data_format, 0);
  return message;
}

inline std::string quantized_message(AnyView tensor, const std::string& name) {
  std::string message;
  protozero::pbf_writer writer{message};
  const Quantization levels = tensor.spec().quantization.view();
  for (const Index extent : tensor.spec().shape) writer.add_int64(QTensorField::dims, extent);
  writer.add_int32(QTensorField::precision, 8);
  writer.add_double(QTensorField::scale, static_cast<double>(levels.scale));
  writer.add_double(QTensorField::bias, levels.zero_point);
  writer.add_bool(QTensorField::is_signed, false);
  add_elements(writer, QTensorField::data, tensor);
  writer.add_string(QTensorField::name, name);
  writer.add_enum(QTensorField::data_type, data_type_of(tensor.spec().type));
  return message;
}

inline std::string encode_blob(AnyView tensor, const std::string& name) {
  const TensorSpec& spec = tensor.spec();
  const bool has_levels =
      spec.quantization.scales.size() == 1 && (spec.type == ElementType::uint8 || spec.type == ElementType::int32);
  if (spec.shape.count() > INT32_MAX / 10) fail(ErrorKind::limit, to_string(spec), " is too large for one BlobProto");
  std::string message;
  protozero::pbf_writer writer{message};
  writer.add_string(BlobField::name, name);
  writer.add_string(BlobField::type, has_levels ? "Int8TensorCPU" : "Tensor");
  writer.add_message(has_levels ? BlobField::qtensor : BlobField::tensor,
                     has_levels ? quantized_message(tensor, name) : tensor_message(tensor, name));
  return message;
}

}  // namespace detail::caffe2

/// The tensors of a TensorProtos file, binary or text.
inline HostResult<std::vector<AnyTensor>> read_tensor_protos(const std::filesystem::path& path) {
  return detail::decode_file(path, detail::caffe2::parse_tensor_protos);
}

/// Writes the BlobProto that Caffe2 would: of an `Int8TensorCPU` for uint8 or int32 with a scale, or else of a
/// `Tensor`.
inline HostResult<> write_blob(const std::filesystem::path& path, AnyView tensor, const std::string& name) {
  const auto message = detail::guarded([&] { return detail::caffe2::encode_blob(tensor, name); }, path.string());
  return message ? write_file(path, {*message}) : message.error();
}

}  // namespace lapwing
