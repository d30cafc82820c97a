#pragma once
// The names that language models give their inputs and their output.

#include <cstdint>
#include <string_view>

namespace lapwing::detail {

enum class TokenInput : std::uint8_t {
  other,
  tokens,     ///< [1][new token]
  positions,  ///< [1][new token]
  mask,       ///< [1][token of the context, with the new ones], and 1 for all that count.
  has_past,   ///< Tells a merged ONNX decoder which of its two branches to take.
};

inline TokenInput token_input_of(std::string_view name) {
  if (name == "tokens" || name == "input_ids") return TokenInput::tokens;
  if (name == "position_ids") return TokenInput::positions;
  if (name == "attention_mask") return TokenInput::mask;
  return name == "use_cache_branch" ? TokenInput::has_past : TokenInput::other;
}

inline constexpr std::string_view logits_name = "logits";

}  // namespace lapwing::detail
