#pragma once
// The one decoder that all architectures are. Each node and its result are named after its weights, as in
// "blk.0.attn_q".

#include <memory>
#include <string>
#include <utility>

#include "lapwing/formats/gguf/rotation.hpp"
#include "lapwing/formats/gguf/weights.hpp"
#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/graph/compose/cache.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/ops/block_product.hpp"
#include "lapwing/ops/rotary.hpp"

namespace lapwing::detail::gguf {

// The composites. Between them, tensors are [1][token][features].

/// From the tokens, the frequencies and any divisors of those, to the cosines and sines of each token's angles.
inline Values expand_angles(Builder& b, double magnitude) {
  using namespace compose;
  const Dims tokens = b.dims(b.input());
  require(tokens.rank() == 2 && tokens[0] == 1, "the tokens must have the shape 1,N");
  const ValueId positions = unsqueeze(b, cast(b, context_positions(b, tokens[1]), ElementType::float32), {2});
  const ValueId angles = multiply(b, positions, b.has(2) ? divide(b, b.input(1), b.input(2)) : b.input(1));
  return {times(b, unary(b, Function::cos, angles), magnitude), times(b, unary(b, Function::sin, angles), magnitude)};
}

inline ValueId split_heads(Builder& b, ValueId x, Index depth) {
  const Dims dims = b.dims(x);
  return compose::reshape(b, x, {dims[0], dims[1], dims[2].fixed() / depth, depth});
}

inline ValueId expand_head_norm(Builder& b, ops::LayerNorm norm) {
  const ValueId heads = split_heads(b, b.input(), b.shape(b.input(1)).count());
  return compose::reshape(b, b.add(norm, {heads, b.input(1)}), b.dims(b.input()));
}

inline ValueId expand_attention(Builder& b, CacheVariables cache, AttentionRule rule, Index depth) {
  const ValueId queries = split_heads(b, b.input(0), depth);
  const ValueId keys = split_heads(b, b.input(1), depth);
  const ValueId values = split_heads(b, b.input(2), depth);
  return compose::reshape(b, compose::attend_with_cache(b, cache, queries, keys, values, rule), b.dims(b.input()));
}

class DecoderBuilder {
 public:
  DecoderBuilder(const File& file, const Architecture& architecture, std::shared_ptr<const void> owner,
                 const Limits& limits)
      : architecture_(architecture),
        settings_(file, architecture.name),
        sizes_(settings_, architecture),
        graph_(model_.subgraphs.emplace_back()),
        weights_(file, std::move(owner), graph_, limits) {}

  Graph build() && {
    tokens_ = graph_.add({.name = "tokens", .spec = {ElementType::int64, {1, 1}}, .free_axes = 1U << 1});
    graph_.inputs = {tokens_};
    add_context(model_, {tokens_, 1}, sizes_.context);

    const Index vocabulary = weights_.rows_of("token_embd.weight");
    require(vocabulary > 0, "the vocabulary is empty");
    const Matrix embedding = weights_.matrix("token_embd.weight", vocabulary, sizes_.width);
    ValueId x = embed(embedding);
    for (Index layer = 0; layer < sizes_.layers; ++layer) {
      const std::string block = join("blk.", layer, ".");
      x = add_to(x, block + "attn_out", attention(x, block, layer), block + "post_attention_norm");
      x = add_to(x, block + "ffn_out", feed_forward(x, block), block + "post_ffw_norm");
    }
    const bool is_tied = !weights_.has("output.weight");
    const Matrix head = is_tied ? embedding : weights_.matrix("output.weight", vocabulary, sizes_.width);
    graph_.outputs = {capped(product("output", norm("output_norm", x), head, vocabulary))};
    graph_.value(graph_.outputs[0]).name = "logits";
    weights_.check_all_taken();
    return std::move(model_);
  }

 private:
  struct Angles {
    ValueId cosines = no_value;
    ValueId sines = no_value;
  };

  ValueId result(const std::string& name) { return graph_.add({.name = name, .is_typed = false}); }

  ValueId node(const std::string& name, Operation operation, Values inputs) {
    const ValueId output = result(name);
    graph_.nodes.push_back({name, std::move(operation), std::move(inputs), {output}});
    return output;
  }

  ValueId scaled(const std::string& name, ValueId x, double factor) {
    const ValueId constant = add_vector(graph_, name + ".factor", std::vector{static_cast<float>(factor)});
    return node(name, ops::Binary::wrapping(Arithmetic::multiply), {x, constant});
  }

  ops::LayerNorm rms_norm() const { return {.epsilon = sizes_.epsilon, .centres = false}; }

  ValueId norm(const std::string& name, ValueId x) {
    return node(name, rms_norm(), {x, weights_.vector(name + ".weight", sizes_.width)});
  }

  ValueId product(const std::string& name, ValueId x, const Matrix& matrix, Index outputs) {
    const ValueId bias = weights_.has(name + ".bias") ? weights_.vector(name + ".bias", outputs) : no_value;
    return node(name, ops::BlockProduct{.encoding = matrix.type->encoding, .rounds_input = matrix.type->is_quantized()},
                {x, matrix.weights, no_value, no_value, no_value, bias});
  }

  ValueId project(const std::string& name, ValueId x, Index inputs, Index outputs) {
    return product(name, x, weights_.matrix(name + ".weight", outputs, inputs), outputs);
  }

  ValueId embed(const Matrix& embedding) {
    const ops::BlockGather gather{.encoding = embedding.type->encoding, .depth = sizes_.width};
    const ValueId x = node("token_embd", gather, {tokens_, embedding.weights});
    if (!architecture_.scales_embedding) return x;
    return scaled("token_embd_scaled", x, std::sqrt(static_cast<double>(sizes_.width)));
  }

  /// The residual connection.
  ValueId add_to(ValueId x, const std::string& name, ValueId change, const std::string& norm_name) {
    if (architecture_.normalizes_results) change = norm(norm_name, change);
    return node(name, ops::Binary::wrapping(Arithmetic::add), {change, x});
  }

  /// All layers of a kind share them.
  Angles angles_for(bool is_windowed) {
    Angles& angles = is_windowed ? window_angles_ : full_angles_;
    if (angles.cosines != no_value) return angles;
    const std::string name = is_windowed ? "rope_window" : "rope";
    const Rotation rotation = is_windowed ? window_rotation(settings_, sizes_) : full_rotation(settings_, sizes_);
    Values inputs{tokens_, add_vector(graph_, name + ".frequencies", rotation.frequencies)};
    if (!is_windowed && weights_.has("rope_freqs.weight"))
      inputs.push_back(weights_.vector("rope_freqs.weight", sizes_.turned / 2));
    angles = {result(name + ".cos"), result(name + ".sin")};
    graph_.nodes.push_back(
        {name, nodes::composite("angles", expand_angles, rotation.magnitude), inputs, {angles.cosines, angles.sines}});
    return angles;
  }

  /// The queries or the keys.
  ValueId rotated_heads(const std::string& name, ValueId x, Index heads, bool is_windowed) {
    x = project(name, x, sizes_.width, heads * sizes_.depth);
    if (architecture_.normalizes_heads) {
      const ValueId scale = weights_.vector(name + "_norm.weight", sizes_.depth);
      x = node(name + "_norm", nodes::composite("rms_norm", expand_head_norm, rms_norm()), {x, scale});
    }
    const Angles angles = angles_for(is_windowed);
    const ops::Rotary rotary{.heads = heads, .turned = sizes_.turned, .interleaved = architecture_.pairs_neighbours};
    return node(name + "_rope", rotary, {x, angles.cosines, angles.sines});
  }

  ValueId attention(ValueId x, const std::string& block, Index layer) {
    const bool is_windowed = sizes_.window > 0 && has_window(settings_, architecture_, layer);
    x = norm(block + "attn_norm", x);
    const ValueId queries = rotated_heads(block + "attn_q", x, sizes_.heads, is_windowed);
    const ValueId keys = rotated_heads(block + "attn_k", x, sizes_.shared_heads, is_windowed);
    const ValueId values = project(block + "attn_v", x, sizes_.width, sizes_.shared_heads * sizes_.depth);
    const CacheVariables cache = add_cache(
        model_, block + "cache",
        {.heads = sizes_.shared_heads, .depth = sizes_.depth, .width = sizes_.depth, .type = ElementType::float16});
    const AttentionRule rule{.factor = sizes_.score_factor,
                             .group = sizes_.heads / sizes_.shared_heads,
                             .window = {.back = is_windowed ? sizes_.window - 1 : -1, .ahead = 0, .aligns_ends = true}};
    const ValueId mixed =
        node(block + "attn", nodes::composite("attention", expand_attention, cache, rule, sizes_.depth),
             {queries, keys, values});
    return project(block + "attn_output", mixed, sizes_.heads * sizes_.depth, sizes_.width);
  }

  ValueId feed_forward(ValueId x, const std::string& block) {
    x = norm(block + "ffn_norm", x);
    const ValueId gate = project(block + "ffn_gate", x, sizes_.width, sizes_.hidden);
    const ValueId opened = node(block + "ffn_act", ops::Unary{{architecture_.gate}}, {gate});
    const ValueId up = project(block + "ffn_up", x, sizes_.width, sizes_.hidden);
    const ValueId gated = node(block + "ffn_gated", ops::Binary::wrapping(Arithmetic::multiply), {opened, up});
    return project(block + "ffn_down", gated, sizes_.hidden, sizes_.width);
  }

  ValueId capped(ValueId logits) {
    const double cap = settings_.amount("final_logit_softcapping", 0);
    if (cap < 1e-30) return logits;
    const ValueId shares =
        node("output_tanh", ops::Unary{{Function::tanh}}, {scaled("output_shares", logits, 1 / cap)});
    return scaled("output_capped", shares, cap);
  }

  const Architecture& architecture_;
  Settings settings_;
  DecoderSizes sizes_;
  Graph model_{.format = "gguf", .rounding = Rounding::fp32};
  Subgraph& graph_;
  Weights weights_;
  ValueId tokens_ = no_value;
  Angles full_angles_;
  Angles window_angles_;
};

}  // namespace lapwing::detail::gguf
