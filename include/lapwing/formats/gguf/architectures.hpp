#pragma once
// The architectures, which are one decoder with a few differences, and the sizes that a file gives that decoder.

#include <cmath>
#include <string_view>

#include "lapwing/formats/gguf/settings.hpp"
#include "lapwing/kernels/functions.hpp"

namespace lapwing::detail::gguf {

/// Biases are no difference: a product has one if the file does, as the queries, keys and values of qwen2 do.
struct Architecture {
  const char* name;
  bool pairs_neighbours = false;    ///< In a rotation. Otherwise a pair has one feature from each half of a head.
  bool normalizes_heads = false;    ///< Each head of the queries and keys, before its rotation.
  bool normalizes_results = false;  ///< Those of attention and the feed-forward network, before they are added.
  bool scales_embedding = false;    ///< By the square root of its width.
  Function gate = Function::swish;
  /// Above 0, only the last of each so many layers sees all keys, and the others have the file's window.
  Index window_period = 0;
  /// The model of this many layers scales its scores as if its heads shared the width. No setting says so.
  Index layers_scaled_by_width = 0;
};

inline constexpr Architecture architectures[] = {
    {.name = "llama", .pairs_neighbours = true},
    {.name = "qwen2"},
    {.name = "qwen3", .normalizes_heads = true},
    {.name = "gemma3",
     .normalizes_heads = true,
     .normalizes_results = true,
     .scales_embedding = true,
     .gate = Function::gelu_tanh,
     .window_period = 6,
     .layers_scaled_by_width = 62},
};

/// Null if it is unsupported.
inline const Architecture* find_architecture(std::string_view name) {
  for (const Architecture& architecture : architectures) {
    if (name == architecture.name) return &architecture;
  }
  return nullptr;
}

struct DecoderSizes {
  DecoderSizes(const Settings& settings, const Architecture& architecture)
      : layers(settings.count("block_count", 1)),
        context(settings.count("context_length", 1)),
        width(settings.count("embedding_length", 1)),
        hidden(settings.count("feed_forward_length", 1)),
        heads(settings.count("attention.head_count", 1)),
        shared_heads(settings.count("attention.head_count_kv", 1, heads)),
        depth(settings.count("attention.key_length", 1, width / heads)),
        turned(settings.count("rope.dimension_count", 2, depth)),
        window(architecture.window_period > 0 ? settings.count("attention.sliding_window", 0, 0) : 0),
        epsilon(static_cast<float>(settings.amount("attention.layer_norm_rms_epsilon"))) {
    require(heads % shared_heads == 0, heads, " heads cannot share ", shared_heads, " of keys and values");
    require(depth > 0 && depth <= INT32_MAX / heads, heads, " heads cannot have ", depth, " features each");
    require(turned <= depth && turned % 2 == 0, "a head of ", depth, " features cannot have ", turned, " rotated");
    require_support(settings.count("attention.value_length", 1, width / heads) == depth,
                    "values of another length than the keys' are unsupported");
    const Index scaling_depth = layers == architecture.layers_scaled_by_width ? larger<Index>(1, width / heads) : depth;
    score_factor = 1 / std::sqrt(static_cast<float>(scaling_depth));
  }

  Index layers;
  Index context;
  Index width;
  Index hidden;  ///< The width inside the feed-forward network.
  Index heads;
  Index shared_heads;  ///< Of the keys and values.
  Index depth;         ///< The features of a head.
  Index turned;        ///< Those of them that are rotated.
  Index window;        ///< The keys that a windowed layer sees, with a token's own. 0 if no layer has a window.
  float epsilon;
  float score_factor = 1;
};

inline bool has_window(const Settings& settings, const Architecture& architecture, Index layer) {
  constexpr const char* pattern = "attention.sliding_window_pattern";
  if (settings.is_array(pattern)) return settings.item(pattern, layer) != 0;
  const Index period = settings.count(pattern, 0, architecture.window_period);
  return period == 0 || layer % period < period - 1;
}

}  // namespace lapwing::detail::gguf
