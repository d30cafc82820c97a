#pragma once
// An operator as a device sees it: with its shapes resolved, and every choice of rounding made.

#include <cstring>
#include <vector>

#include "lapwing/graph/adapter.hpp"
#include "lapwing/graph/operators.hpp"

namespace lapwing::detail {

inline Operator describe_lookup(const std::uint8_t* table) {
  if (flipped_bits_of(table) == 0) return op::Reshape{};
  op::Lookup lookup;
  std::copy_n(table, lookup.table.size(), lookup.table.begin());
  return lookup;
}

inline Operator describe_binary(const ops::Binary& binary, const Specs& node) {
  const ElementType type = node.in().type;
  if (!binary.has_kernel(type)) return {};
  if (type == ElementType::float32) return op::Binary{binary.arithmetic, binary.clamp};
  return op::Binary{binary.arithmetic, binary.clamp,
                    type == ElementType::int8 ? binary.scales<qi8>(node) : binary.scales<qu8>(node)};
}

inline Operator describe_unary(const ops::Unary& unary, const Specs& node) {
  using ByTable = ops::Unary::ByTable;
  if (ByTable::fits(unary, node)) return describe_lookup(unary.prepare<ByTable>(node).results);
  if (node.in().type != ElementType::float32 || unary.kernel() == FunctionKernel::none) return {};
  return op::Activate{unary.activation};
}

inline op::Window window_of(const SlidingWindow& window, const BatchPlacement& placement) {
  return {window, placement, placement.images};
}

template <Numeric T>
op::Convolution describe_filter(const Specs& node, const FilterGeometry& geometry, const BatchPlacement& placement,
                                const FilterValues<T>& values) {
  const WeightStrides strides = geometry.weight_strides();
  op::Convolution conv{.window = window_of(geometry.window, placement),
                       .input_channels = geometry.input_channels,
                       .output_channels = geometry.output_channels,
                       .groups = geometry.groups,
                       .weight_strides = {strides.output, strides.tap, strides.input}};
  if constexpr (Quantized<T>) {
    const FilterHeader header = values.header();
    conv.scaling = node.out().type == ElementType::int32 ? Scaling::none : header.scaling;
    conv.input_zero_point = header.input_zero_point;
    conv.weight_zero_point = header.weight_zero_point;
    conv.output = header.output;
    for (Index channel = 0; channel < geometry.output_channels; ++channel)
      conv.scales.push_back(values.scale_of(channel));
  } else {
    conv.clamp = values.clamp;
    if (values.factors != nullptr) conv.factors.assign(values.factors, values.factors + geometry.output_channels);
  }
  return conv;
}

inline op::Resize describe_resize(const ops::Resize& resize, const Specs& node) {
  const bool is_bilinear = resize.interpolation == Interpolation::bilinear;
  const auto blends_along = [&](Index axis) {
    const ResizeAxis along{node.in().shape[axis], node.out().shape[axis], resize.alignment};
    std::vector<Blend> blends;
    for (Index index = 0; index < along.output; ++index) {
      const Blend blend = node.in().type == ElementType::int8 ? along.blend<qi8>(index) : along.blend<float>(index);
      blends.push_back(is_bilinear ? blend : Blend{along.inside(along.nearest(index)), 0, 0});
    }
    return blends;
  };
  return {is_bilinear, blends_along(1), blends_along(2)};
}

inline Operator describe_conversion(const ops::Convert& convert, const Specs& node) {
  if (ops::Convert::Unchanged::fits(node)) return op::Reshape{};
  if (ops::Convert::Uncommon::fits(node)) return {};
  if (node.in().type == ElementType::float32) return op::Quantize{convert.ties_to_even};
  if (node.out().type == ElementType::float32) return op::Dequantize{};
  return describe_lookup(convert.prepare<ops::Convert::ByTable>(node).results);
}

/// The operators that compute in `T`.
template <Numeric T>
Operator describe_numeric(const Operation& operation, const Specs& node) {
  if (const auto* layer = operation.as<ops::Convolution>()) {
    const FilterGeometry filter = *layer->geometry(node);
    return describe_filter<T>(node, filter, *place_convolution(node.in().shape, filter, layer->options.padding),
                              filter_weights_of<T>(node, layer->clamp, layer->stated_scaling));
  }
  if (const auto* layer = operation.as<ops::FullyConnected>()) {
    if (FloatsByBytes::fits(node)) return {};
    FilterValues<T> values = filter_weights_of<T>(node, layer->clamp, layer->stated_scaling);
    values.fully_connected = true;
    return describe_filter(node, *layer->geometry(node), place_vectors(node.out().shape.pixels()), values);
  }
  if (const auto* layer = operation.as<ops::Deconvolution>()) {
    const FilterGeometry filter = *layer->geometry(node);
    op::Convolution conv = describe_filter<T>(node, filter, *layer->place(node, filter),
                                              filter_weights_of<T>(node, layer->clamp, layer->stated_scaling));
    conv.is_transposed = true;
    return conv;
  }
  if (const auto* pool = operation.as<ops::Pool2d>()) {
    const PoolPlan<T> plan = pool->bind<T>(node);
    return op::Pool{plan.pooling, window_of(plan.window, plan.placement), plan.clamp};
  }
  if (const auto* mean = operation.as<ops::Mean>()) {
    const MeanPlan<T> plan = mean->bind<T>(node);
    return op::Reduce{*ops::Mean::reduced(node), mean->divides, plan.real_scale(), plan.multiplier(),
                      plan.output_levels()};
  }
  if (const auto* softmax = operation.as<ops::Softmax>()) {
    if (!Quantized<T>) return op::Softmax{softmax->beta};
    const Exponentials table = softmax->prepare<qi8>(node);
    return op::Softmax{softmax->beta, {std::begin(table.values), std::end(table.values)}};
  }
  if (const auto* resize = operation.as<ops::Resize>()) return describe_resize(*resize, node);
  if (operation.as<ops::ArgMax>() != nullptr) return op::ArgMax{ops::ArgMax::axis(node)};
  return {};
}

inline Operator describe_strided(const Specs& node, const Strides& strides) {
  if (strided_copy_of(node, strides).work().is_view) return op::Reshape{};
  return op::StridedCopy{strides.steps, strides.first};
}

/// The operators that only move elements, and so take any type.
inline Operator describe_movement(const Operation& operation, const Specs& node) {
  if (operation.traits().is_view || operation.as<ops::Reinterpret>() != nullptr) return op::Reshape{};
  if (const auto* transpose = operation.as<ops::Transpose>()) return describe_strided(node, transpose->strides(node));
  if (operation.as<ops::StridedSlice>() != nullptr) return describe_strided(node, ops::StridedSlice::strides(node));
  if (operation.as<ops::Broadcast>() != nullptr) return describe_strided(node, ops::Broadcast::strides(node));
  if (const auto* join = operation.as<ops::Concatenate>())
    return op::Concatenate{*resolved_axis(join->axis, node.out().shape.rank())};
  if (const auto* pad = operation.as<ops::Pad>()) {
    op::Pad padding{ops::Pad::amounts(node).before};
    std::memcpy(&padding.filler, pad->filler(node).data(), to_size(element_bytes(node.in().type)));
    return padding;
  }
  return {};
}

/// `std::monostate` for a node that only the processor can run.
inline Operator describe(const Operation& operation, const Preparation& preparation) {
  if (operation.host() != nullptr) return {};
  const Specs node = specs_of(preparation);
  if (node.inputs.empty()) return {};
  const bool is_float = node.in().type == ElementType::float32;
  if (const auto* binary = operation.as<ops::Binary>()) return describe_binary(*binary, node);
  if (const auto* unary = operation.as<ops::Unary>()) return describe_unary(*unary, node);
  if (operation.as<ops::Tabulate>() != nullptr && ops::Tabulate::OfBytes::fits(node))
    return describe_lookup(node.constant<std::uint8_t>(1));
  if (operation.as<ops::Cast>() != nullptr && ops::Cast::Unchanged::fits(node)) return op::Reshape{};
  if (const auto* layer = operation.as<ops::LayerNorm>()) return op::LayerNorm{layer->epsilon, layer->centres};
  if (const auto* product = operation.as<ops::MatMul>(); product != nullptr && is_float)
    return op::MatMul{product->is_transposed, product->factor};
  if (const auto* attention = operation.as<ops::Attention>()) {
    if (!attention->rule.is_plain() || attention->gives_shares || node.has(lengths_input) || node.has(filled_input))
      return {};
    const Shape keys = attention->shape_of(node, keys_input);
    return op::Attention{keys[2], keys[3], attention->rule.factor, attention->strides_of(node)};
  }
  if (const auto* convert = operation.as<ops::Convert>()) return describe_conversion(*convert, node);
  if (Operator moved = describe_movement(operation, node); moved.index() > 0) return moved;
  if (is_float) return describe_numeric<float>(operation, node);
  if (node.in().type == ElementType::int8) return describe_numeric<qi8>(operation, node);
  return node.in().type == ElementType::uint8 ? describe_numeric<qu8>(operation, node) : Operator{};
}

}  // namespace lapwing::detail
