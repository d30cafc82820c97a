#pragma once
// Gives products with small weights to `ops::BlockProduct`, and moves the work that follows one into it.

#include <algorithm>

#include "lapwing/graph/compose/shapes.hpp"
#include "lapwing/graph/passes/rewriter.hpp"
#include "lapwing/ops/block_product.hpp"

namespace lapwing::detail {

/// The type of the weights, if the node is a fully connected layer on floats with no more than a bias; else float32.
inline ElementType dense_weight_type(Subgraph& graph, const Node& node) {
  if (node.is_deferred || !is_one_of<ops::FullyConnected>(node)) return ElementType::float32;
  const Operands operands{graph, node};
  for (Index input = bias_input + 1; input < operands.input_count(); ++input) {
    if (operands.has(input)) return ElementType::float32;
  }
  return operands.in().type == ElementType::float32 ? operands.in(weights_input).type : ElementType::float32;
}

inline Index depth_of(const Subgraph& graph, const Node& layer) {
  return graph.value(layer.inputs[weights_input])
      .spec.shape[1 - layer.operation.as<ops::FullyConnected>()->output_axis()];
}

/// Only the fully connected layer takes longer sums in pieces.
inline constexpr Index deepest_block_product = 16384;

/// Such a layer as a block product. Its `weights` are floats, or else have `levels` with one scale or one for each
/// output.
inline ValueId as_block_product(Builder& b, const Node& node, const ops::FullyConnected& layer, ValueId weights,
                                const TensorQuantization& levels) {
  ops::BlockProduct product{.encoding = {.transposed = layer.transposed}, .clamp = layer.clamp};
  const Index depth = b.shape(weights)[1 - layer.output_axis()];
  Values inputs(ops::BlockProduct::bias_input + 1, no_value);
  inputs[0] = layer.keep_axes ? b.input() : compose::reshape(b, b.input(), {b.dims(node.outputs[0])[0], depth});
  inputs[block_input::weights] = weights;
  inputs[ops::BlockProduct::bias_input] = b.optional(bias_input);
  if (levels.empty()) return b.add(product, inputs);

  const Index count = std::ssize(levels.scales);
  inputs[block_input::scales] = b.constant(
      {ElementType::float32, {count}}, [&](std::byte* to) { std::copy_n(levels.scales.data(), count, as<float>(to)); });
  if (std::ranges::count(levels.zero_points, levels.zero_points[0]) == count) {
    product.encoding.zero_point = levels.zero_points[0];
  } else {
    const compose::Integers zero_points(levels.zero_points.begin(), levels.zero_points.end());
    inputs[block_input::zero_points] = b.constant(b.type(weights), {count}, zero_points);
  }
  return b.add(product, inputs);
}

/// Weights of 16 bits then stay so. Under `FloatArithmetic::f32`, no product rounds its input any more.
inline void keep_weights_small(Subgraph& graph, const ModelContext& model, Budget& budget, bool keeps_halves) {
  const bool keeps_floats = model.arithmetic == FloatArithmetic::f32;
  const auto is_wanted = [&](const Node& node) {
    const ElementType type = dense_weight_type(graph, node);
    const auto is_shallow = [&] { return depth_of(graph, node) <= deepest_block_product; };
    return (keeps_halves && is_short_real(type) && is_shallow()) || (keeps_floats && is_integer(type));
  };
  bool has_any = false;
  for (Node& node : graph.nodes) {
    has_any = has_any || is_wanted(node);
    if (const auto* product = node.operation.as<ops::BlockProduct>(); product != nullptr && keeps_floats) {
      ops::BlockProduct unrounded = *product;
      unrounded.rounds_input = false;
      node.operation = unrounded;
    }
  }
  if (!has_any) return;
  Rewriter{graph, model, budget}.run([&](const Rewriter& /*graph*/, Builder& b, const Node& node) {
    if (!is_wanted(node)) return no_value;
    const ValueId weights = b.input(weights_input);
    return as_block_product(b, node, *node.operation.as<ops::FullyConnected>(), weights, b.quantization(weights));
  });
}

/// A bias, a residual, an activation, a gate and a clamp, as far as they come in that order.
class BlockEpilogues {
 public:
  static void fuse_all(Subgraph& graph, const ModelContext& model, Budget& budget) {
    for (const Node& node : graph.nodes) {
      if (is_one_of<Product>(node)) return Rewriter{graph, model, budget}.run(fuse);
    }
  }

 private:
  using Product = ops::BlockProduct;

  /// The parts of the epilogue, in their order.
  enum class Stage : std::uint8_t { nothing, bias, addend, function, multiplier, clamp };

  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node) {
    const auto* unary = node.operation.as<ops::Unary>();
    const auto* binary = node.operation.as<ops::Binary>();
    if ((unary == nullptr && binary == nullptr) || !compose::is_float32(b, node.outputs[0])) return no_value;
    const Dims output = b.dims(node.outputs[0]);
    // The later operand first, so that the products keep their order.
    for (Index side = std::ssize(node.inputs) - 1; side >= 0; --side) {
      const ValueId source = b.input(side);
      if (graph.made_by<Product>(source) == nullptr || !graph.is_private(source) || b.dims(source) != output) continue;
      const ValueId other = unary != nullptr ? no_value : b.input(1 - side);
      const Stage stage = unary != nullptr ? stage_of(*unary) : stage_of(*binary, b.dims(other), output);
      Product product = *graph.made_by<Product>(source);
      Values inputs = graph.producer(source)->inputs;
      inputs.resize(Product::multiplier_input + 1, no_value);
      if (stage <= last_stage(product, inputs)) continue;

      product.clamp = unary != nullptr ? unary->activation.clamp : binary->clamp;
      if (stage == Stage::bias) inputs[Product::bias_input] = other;
      if (stage == Stage::addend) inputs[Product::addend_input] = other;
      if (stage == Stage::function) product.function = unary->activation.function;
      if (stage == Stage::multiplier) inputs[Product::multiplier_input] = other;
      return b.add(product, inputs);
    }
    return no_value;
  }

  static Stage stage_of(const ops::Unary& unary) {
    if (unary.only_clamps()) return Stage::clamp;
    const bool has_kernel = facts_of(unary.activation.function).kernel == FunctionKernel::map_reals;
    return has_kernel ? Stage::function : Stage::nothing;
  }

  static Stage stage_of(const ops::Binary& binary, const Dims& other, const Dims& output) {
    if (binary.arithmetic == Arithmetic::multiply && other == output) return Stage::multiplier;
    if (binary.arithmetic != Arithmetic::add) return Stage::nothing;
    const bool is_vector =
        other.rank() > 0 && other.channels() == output.channels() && other.count() == other.channels();
    if (other == output) return Stage::addend;
    return is_vector ? Stage::bias : Stage::nothing;
  }

  static Stage last_stage(const Product& product, const Values& inputs) {
    if (product.clamp != Clamp{}) return Stage::clamp;
    if (inputs[Product::multiplier_input] != no_value) return Stage::multiplier;
    if (product.function != Function::identity) return Stage::function;
    if (inputs[Product::addend_input] != no_value) return Stage::addend;
    return inputs[Product::bias_input] != no_value ? Stage::bias : Stage::nothing;
  }
};

}  // namespace lapwing::detail
