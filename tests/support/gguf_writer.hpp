#pragma once
// Writes GGUF files, sound or not, and small decoders with seeded weights.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lapwing/core/short_float.hpp"
#include "support/random.hpp"

namespace test::gguf {

template <std::semiregular T>
std::string raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string counted(const std::string& text) { return raw<std::uint64_t>(text.size()) + text; }

// The values of settings, each after its type.
inline std::string whole(Index value) { return raw<std::uint32_t>(4) + raw(static_cast<std::uint32_t>(value)); }
inline std::string real(float value) { return raw<std::uint32_t>(6) + raw(value); }
inline std::string text(const std::string& value) { return raw<std::uint32_t>(8) + counted(value); }
inline std::string array(std::uint32_t type, std::uint64_t count, const std::string& items) {
  return raw<std::uint32_t>(9) + raw(type) + raw(count) + items;
}

/// A type of tensor, with what it takes to make blocks of random bytes into weights of a given size.
struct Type {
  const char* name;
  std::uint32_t number;
  Index block = 1;
  Index bytes = 0;
  float deviation = 0;  ///< Of the weights, at a scale of 1.
  float minimum = 0;    ///< The second float16, over the scale, that makes their mean 0.
  Index scale_offset = 0;
};

inline constexpr Type f32{"F32", 0};
inline constexpr Type f16{"F16", 1};
inline constexpr Type bf16{"BF16", 30};
inline constexpr Type q4_0{"Q4_0", 2, 32, 18, 4.6F};
inline constexpr Type q4_1{"Q4_1", 3, 32, 20, 4.6F, -7.5F};
inline constexpr Type q5_0{"Q5_0", 6, 32, 22, 9.2F};
inline constexpr Type q5_1{"Q5_1", 7, 32, 24, 9.2F, -15.5F};
inline constexpr Type q8_0{"Q8_0", 8, 32, 34, 74};
inline constexpr Type q4_k{"Q4_K", 12, 256, 144, 260, 7.5F};
inline constexpr Type q5_k{"Q5_K", 13, 256, 176, 530, 15.5F};
inline constexpr Type q6_k{"Q6_K", 14, 256, 210, 1370, 0, 208};
inline constexpr Type all_types[] = {f32, f16, bf16, q4_0, q4_1, q5_0, q5_1, q8_0, q4_k, q5_k, q6_k};

struct Tensor {
  std::vector<Index> extents;  ///< Innermost first.
  std::uint32_t type = 0;
  std::string data = {};
};

struct File {
  std::map<std::string, std::string> settings = {};
  std::map<std::string, Tensor> tensors = {};
  std::uint32_t version = 3;
  std::size_t alignment = 32;

  std::string bytes() const {
    const auto pad = [&](std::string& part) { part.resize((part.size() + alignment - 1) / alignment * alignment); };
    std::string header =
        "GGUF" + raw(version) + raw<std::uint64_t>(tensors.size()) + raw<std::uint64_t>(settings.size());
    for (const auto& [key, value] : settings) header += counted(key) + value;
    std::string data;
    for (const auto& [name, tensor] : tensors) {
      header += counted(name) + raw(static_cast<std::uint32_t>(tensor.extents.size()));
      for (const Index extent : tensor.extents) header += raw(static_cast<std::uint64_t>(extent));
      header += raw(tensor.type) + raw<std::uint64_t>(data.size());
      data += tensor.data;
      pad(data);
    }
    pad(header);
    return header + data;
  }
};

/// From `lowest` to `lowest + 1`. Each step is exact, so that all machines write the same bytes.
inline float fraction(Random& random, float lowest) {
  return lowest + static_cast<float>(random.between(0, 1 << 16)) * 0x1p-16F;
}

inline Tensor random_vector(Random& random, Index length, float lowest) {
  Tensor vector{{length}};
  for (Index index = 0; index < length; ++index) vector.data += raw(fraction(random, lowest));
  return vector;
}

/// It keeps the size of what it multiplies.
inline Tensor random_matrix(Random& random, const Type& type, Index rows, Index columns) {
  using lapwing::detail::BFloat16;
  using lapwing::detail::Half;
  const float deviation = 1 / std::sqrt(static_cast<float>(columns));
  Tensor matrix{{columns, rows}, type.number};
  for (Index index = 0; index < rows * columns / type.block; ++index) {
    if (type.block == 1) {
      const float weight = fraction(random, -0.5F) * 3.5F * deviation;
      const auto wide = static_cast<double>(weight);
      matrix.data += type.number == 0 ? raw(weight) : type.number == 1 ? raw(Half{wide}) : raw(BFloat16{wide});
      continue;
    }
    std::string block;
    while (std::ssize(block) < type.bytes) block += static_cast<char>(random.between(-128, 127));
    const float scale = fraction(random, 0.5F) * deviation / type.deviation;
    block.replace(static_cast<std::size_t>(type.scale_offset), 2, raw(Half{static_cast<double>(scale)}));
    if (type.minimum != 0) block.replace(2, 2, raw(Half{static_cast<double>(scale * type.minimum)}));
    matrix.data += block;
  }
  return matrix;
}

struct Decoder {
  std::string architecture = "llama";
  Type type = f32;
  Index layers = 2;
  Index width = 32;
  Index hidden = 64;
  Index heads = 4;
  Index shared_heads = 2;
  Index depth = 8;
  Index vocabulary = 32;
  Index context = 32;
  bool is_tied = true;
  Index seed = 1;
};

inline File random_decoder(const Decoder& sizes) {
  const std::string prefix = sizes.architecture + ".";
  File file{{{"general.architecture", text(sizes.architecture)},
             {"tokenizer.ggml.model", text("none")},
             {prefix + "vocab_size", whole(sizes.vocabulary)},
             {prefix + "block_count", whole(sizes.layers)},
             {prefix + "context_length", whole(sizes.context)},
             {prefix + "embedding_length", whole(sizes.width)},
             {prefix + "feed_forward_length", whole(sizes.hidden)},
             {prefix + "attention.head_count", whole(sizes.heads)},
             {prefix + "attention.head_count_kv", whole(sizes.shared_heads)},
             {prefix + "attention.layer_norm_rms_epsilon", real(1e-3F)},
             {prefix + "rope.freq_base", real(50)}}};
  if (sizes.depth * sizes.heads != sizes.width) {
    file.settings[prefix + "attention.key_length"] = whole(sizes.depth);
    file.settings[prefix + "attention.value_length"] = whole(sizes.depth);
  }
  Random random{sizes.seed};
  const auto add_matrix = [&](const std::string& name, Index rows, Index columns, bool has_bias = false) {
    file.tensors[name + ".weight"] = random_matrix(random, sizes.type, rows, columns);
    if (has_bias) file.tensors[name + ".bias"] = random_vector(random, rows, -0.5F);
  };
  const auto add_norm = [&](const std::string& name, Index length) {
    file.tensors[name + ".weight"] = random_vector(random, length, 0.5F);
  };
  const bool is_qwen2 = sizes.architecture == "qwen2";
  const bool is_gemma3 = sizes.architecture == "gemma3";
  add_matrix("token_embd", sizes.vocabulary, sizes.width);
  add_norm("output_norm", sizes.width);
  if (!sizes.is_tied) add_matrix("output", sizes.vocabulary, sizes.width);
  for (Index layer = 0; layer < sizes.layers; ++layer) {
    const std::string block = "blk." + std::to_string(layer) + ".";
    for (const char* name : {"attn_norm", "ffn_norm"}) add_norm(block + name, sizes.width);
    add_matrix(block + "attn_q", sizes.heads * sizes.depth, sizes.width, is_qwen2);
    for (const char* name : {"attn_k", "attn_v"})
      add_matrix(block + name, sizes.shared_heads * sizes.depth, sizes.width, is_qwen2);
    add_matrix(block + "attn_output", sizes.width, sizes.heads * sizes.depth);
    for (const char* name : {"ffn_gate", "ffn_up"}) add_matrix(block + name, sizes.hidden, sizes.width);
    add_matrix(block + "ffn_down", sizes.width, sizes.hidden);
    if (is_gemma3 || sizes.architecture == "qwen3") {
      for (const char* name : {"attn_q_norm", "attn_k_norm"}) add_norm(block + name, sizes.depth);
    }
    if (is_gemma3) {
      for (const char* name : {"post_attention_norm", "post_ffw_norm"}) add_norm(block + name, sizes.width);
    }
  }
  return file;
}

/// No two neighbours are equal, and all are below 32.
inline std::vector<std::int64_t> sample_tokens(Index count) {
  std::vector<std::int64_t> tokens;
  for (Index place = 0; place < count; ++place) tokens.push_back((7 * place + 3) % 32);
  return tokens;
}

}  // namespace test::gguf
