#pragma once
// The type and the shape of a graph's input: a placeholder, an image's decoder, or a tensor that the user feeds.

#include <optional>
#include <string>
#include <vector>

#include "lapwing/formats/tensorflow/net.hpp"
#include "lapwing/formats/tensorflow/tensor.hpp"

namespace lapwing::detail::tensorflow {

/// A graph states no tensor's type, but an operator has an attribute for each type that it does not fix.
inline ElementType output_type(const NodeDef& node, Index port) {
  constexpr std::string_view comparisons =
      " All Any Equal Greater GreaterEqual IsFinite IsInf IsNan Less LessEqual LogicalAnd LogicalNot LogicalOr "
      "NotEqual ";
  if (is_among(node.op, comparisons)) return ElementType::boolean;
  if (is_among(node.op, " CropAndResize ResizeBicubic ResizeBilinear ")) return ElementType::float32;
  if (node.op == "RFFT") return ElementType::complex64;
  if (node.op.starts_with("NonMaxSuppression") || node.op == "Rank" ||
      (port == 1 && is_among(node.op, " DecodeWav TopKV2 ")))
    return ElementType::int32;
  if (is_among(node.op, " ArgMax ArgMin Where ")) return element_type(node.integer("output_type", int64_code));
  if (is_among(node.op, " Shape ShapeN Size ")) return element_type(node.integer("out_type", int32_code));
  if (is_among(node.op, " ComplexAbs Dequantize Imag Real ")) return ElementType::float32;
  for (const char* key : {"DstT", "dtype", "Tout", "Tparams", "T"}) {
    const std::vector<Index> codes = node.integers(key);
    if (!codes.empty()) return element_type(codes[smaller(to_size(port), codes.size() - 1)]);
  }
  return ElementType::float32;
}

/// Nothing if the file leaves even the rank open.
inline std::optional<std::vector<Index>> output_extents(const NodeDef& node, Index port, Index producer) {
  if (node.op == "Const")
    return stated_extents(message_of(text_field(message_of(node.text("value")), TensorField::shape)));
  const Attribute own = node.op.starts_with("Placeholder") ? node.attribute("shape") : Attribute{};
  // Before this version a placeholder with no shape looked like a scalar.
  constexpr Index first_with_scalars = 22;
  if (!own.parts.empty() && (!own.parts[0].empty() || producer >= first_with_scalars)) {
    if (auto extents = stated_extents(message_of(own.parts[0]))) return extents;
  }
  const Attribute noted = node.attribute("_output_shapes");
  if (port >= std::ssize(noted.parts)) return {};
  return stated_extents(message_of(noted.parts[to_size(port)]));
}

/// `producer` is the version of the graph's writer. A decoded image is a batch of one here, as pictures are given.
inline Value input_value(const Net& net, Index index, Index producer, const Limits& limits) {
  const Outlet outlet = net[index].replaces.node == no_node ? Outlet{index} : net[index].replaces;
  const NodeDef& node = net[outlet.node];
  Value input{std::string{net[index].name}};
  std::optional<std::vector<Index>> extents;
  if (node.decodes_image()) {
    const Index channels = node.integer("channels", 0);
    extents = {1, -1, -1, channels > 0 ? channels : -1};
    require_support(node.integer("ratio", 1) == 1, "decoding at a smaller size is unsupported");
    input.spec.type = node.integers("dtype").empty() ? ElementType::uint8 : output_type(node, 0);
    require_support(input.spec.type == ElementType::uint8, "decoding to ", input.spec.type, " is unsupported");
  } else {
    input.spec.type = output_type(node, outlet.port);
    extents = output_extents(node, outlet.port, producer);
  }
  if (!extents) {
    input.free_axes = any_axes;
    return input;
  }
  input.spec.shape = shape_from(*extents);
  for (Index axis = 0; axis < input.spec.shape.rank(); ++axis) {
    if (input.spec.shape[axis] >= 0) continue;
    input.spec.shape[axis] = 1;
    input.free_axes |= 1U << axis;
  }
  check_size(input.spec, limits);
  return input;
}

}  // namespace lapwing::detail::tensorflow
