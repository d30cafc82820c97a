#pragma once
// Tensors as the TOSA reference model reads, writes and dumps them.

#include <cstdint>
#include <string>
#include <string_view>

#include "lapwing/cli/tools/flags.hpp"
#include "lapwing/graph/elements.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/io/npy.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/ops/exact.hpp"

namespace lapwing::detail::tosa_reference_model {

/// The same numbers. An integer wraps.
inline AnyTensor retyped(AnyView from, const TensorSpec& spec) {
  AnyTensor to{spec};
  with_wide(from.spec().type, [&]<Wide T>(Type<T>) {
    for_each_chunk({0, spec.shape.count()}, [&](Index first, Index count) {
      T values[wide_chunk];
      load_wide({from.spec().type, from.bytes().data(), first}, count, values);
      store_wide(values, count, spec.type, to.bytes().data(), first);
    });
  });
  return to;
}

/// Only the number of elements must match. Integers may be stored at any width, and since TOSA has no unsigned types,
/// those of 8 and 16 bits with either sign. A tensor of float64 is one of precise mode, which takes any float.
inline AnyTensor read_tensor(const std::filesystem::path& path, const Value& wanted) {
  return decode_file(path,
                     [&](std::span<const std::byte> bytes) {
                       AnyTensor file = parse_npy(bytes);
                       const ElementType type = file.spec().type;
                       TensorSpec spec = wanted.spec;
                       if (wanted.free_axes != 0 && file.spec().shape.rank() == spec.shape.rank())
                         spec.shape = file.spec().shape;
                       const bool converts = is_integer(spec.type) ? is_integer(type)
                                                                   : spec.type == ElementType::float64 && is_real(type);
                       require((type == spec.type || converts) && file.spec().shape.count() == spec.shape.count(),
                               "it holds ", to_string(file.spec()), ", and '", wanted.name, "' is ", to_string(spec));
                       const bool narrows = is_integer(type) && element_bytes(type) > element_bytes(spec.type);
                       for (Index index = 0; narrows && index < spec.shape.count(); ++index) {
                         const auto value = wide_at<std::int64_t>(type, file.bytes().data(), index);
                         const LevelRange levels{spec.type};
                         require(levels.holds(value) || (element_bytes(spec.type) <= 2 &&
                                                         levels.holds(value + levels.lowest) && value > 0),
                                 "it holds ", value, ", and '", wanted.name, "' is ", spec.type);
                       }
                       return retyped(file.view(), spec);
                     })
      .value();
}

/// As in "0.5" or "12.3".
struct FloatFormat {
  std::size_t width = 0;
  int precision = 6;

  explicit FloatFormat(std::string_view text) {
    const std::size_t point = smaller(text.find('.'), text.size());
    const auto columns = point == 0 ? 0 : parse_whole<std::uint8_t>(text.substr(0, point));
    const auto digits = point == text.size() ? 6 : parse_whole<std::uint8_t>(text.substr(point + 1));
    require(columns && digits && *digits <= 60, "--fp_format takes a width and a precision, as in 0.5, not '", text,
            "'");
    width = *columns;
    precision = *digits;
  }
};

inline std::string tosa_name_of(ElementType type) {
  require_number(type);
  if (type == ElementType::boolean) return "BOOL";
  if (type == ElementType::bfloat16) return "BF16";
  if (type == ElementType::int64) return "INT48";
  return join(is_real(type) ? "FP" : is_signed_integer(type) ? "INT" : "UINT", bits_of(type));
}

inline std::string dump_of(std::string_view op, std::string_view name, AnyView tensor, const FloatFormat& format) {
  const ElementType type = tensor.spec().type;
  const Shape& shape = tensor.spec().shape;
  std::string text = join("Node type: ", op, "\nName: ", printable(name), " DType=", tosa_name_of(type),
                          " isValid=1 Rank=", shape.rank(), " Shape=[");
  for (const Index extent : shape) text += join(extent, ", ");
  text += "]\n";
  const Shape nested = shape.extended_to(1);
  const auto ends_at = [&](Index index) {
    std::size_t axes = 0;
    for (Index axis = 0; axis < nested.rank(); ++axis)
      axes += index % nested.count({axis, nested.rank()}) == 0 ? 1U : 0U;
    return axes;
  };
  for (Index index = 0; index < shape.count(); ++index) {
    const double value = stored_value(tensor, index);
    const std::string number = type == ElementType::boolean ? (value != 0 ? "true" : "false")
                                                            : fixed(value, is_real(type) ? format.precision : 0);
    const std::size_t fill = is_real(type) ? larger(format.width, number.size()) - number.size() : 0;
    text.append(ends_at(index), '[').append(1 + fill, ' ').append(number) += ' ';
    for (std::size_t axis = ends_at(index + 1); axis > 0; --axis) text += "]\n";
  }
  return text + "\n";
}

}  // namespace lapwing::detail::tosa_reference_model
