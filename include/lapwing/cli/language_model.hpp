#pragma once
// A command's model as a language model: its prompt, from --input or from a seed, and a session with room for it.

#include <algorithm>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/console.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/generation/generator.hpp"
#include "lapwing/host/lines.hpp"
#include "lapwing/io/conversion.hpp"
#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/npy.hpp"

namespace lapwing::detail {

inline constexpr Index usual_prompt_tokens = 256;
inline constexpr Index usual_new_tokens = 64;

/// With spaces, commas or line ends between them, perhaps in brackets.
inline std::vector<Token> parse_tokens(std::string_view text) {
  std::vector<Token> tokens;
  for (const std::string_view word : split_words(text, " \t\r\n,;[]()")) {
    const std::optional<Token> token = parse_whole<Token>(word);
    require(token.has_value(), "'", word.substr(0, 40), "' is not the number of a token; Lapwing has no tokenizer");
    tokens.push_back(*token);
  }
  return tokens;
}

inline std::vector<Token> decode_tokens(const std::string& path, std::span<const std::byte> bytes) {
  const FileKind kind = file_kind(path, bytes);
  if (kind == FileKind::text) return parse_tokens(utf8_text(as_text(bytes)));
  require(kind == FileKind::npy, "tokens come as npy or as text");
  AnyTensor array = parse_npy(bytes);
  const Shape shape = array.spec().shape;
  require(is_integer(array.spec().type) && shape.count() == shape.extended_to(1).channels(), "it holds ",
          to_string(array.spec()), ", and a prompt is one row of integers");
  Converted wide = convert(array.view(), {ElementType::int64, shape}).value();
  const std::span<const Token> tokens = wide.tensor.view().elements<const Token>().value();
  return {tokens.begin(), tokens.end()};
}

/// The tokens of --input or --tokens, or none.
inline std::vector<Token> given_prompt(const cli::Request& request) {
  const cli::GenerationFlags& flags = request.generation;
  const std::vector<NamedValue> files = split_names("--input", request.inputs.files);
  require(files.size() + (flags.tokens.empty() ? 0 : 1) + (flags.prompt_tokens ? 1 : 0) <= 1,
          "there is one prompt: one --input, --tokens, or a seeded one of --prompt-tokens");
  if (files.empty() && flags.tokens.empty()) return {};
  std::vector<Token> tokens;
  if (files.empty()) {
    tokens = guarded([&] { return parse_tokens(flags.tokens); }, "--tokens").value();
  } else {
    const NamedValue& file = files.front();
    require(file.name.empty() || token_input_of(file.name) == TokenInput::tokens,
            "generation takes only the input 'tokens', and fills any others itself, so not '", file.name, "'");
    const auto decode = [&](std::span<const std::byte> bytes) { return decode_tokens(file.value, bytes); };
    tokens = decode_file(file.value, decode).value();
  }
  require(!tokens.empty(), files.empty() ? "--tokens" : files.front().value, ": the prompt has no token");
  return tokens;
}

inline std::vector<Token> seeded_prompt(Index length, Index vocabulary, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  std::vector<Token> tokens(to_size(length));
  for (Token& token : tokens) token = static_cast<Token>(random() % to_size(vocabulary));
  return tokens;
}

/// Unless --context says otherwise, the cache has room for just so many tokens.
inline Generator open_generator(OpenModel& model, Index tokens) {
  SessionOptions& options = model.options();
  require(options.shapes.empty(), "generation shapes the inputs itself, so it takes no --shape");
  options.for_generation = true;
  if (const Index longest = model.graph().context.longest; options.context_capacity == 0) {
    if (longest > 0 && tokens > longest) {
      fail(ErrorKind::limit, "the context is full: the model is made for ", longest, " tokens, and ", tokens,
           " are needed; --context gives it more");
    }
    options.context_capacity = tokens;
  }
  if (tokens > options.context_capacity) {
    fail(ErrorKind::limit, "the context is full: --context gives it room for ", options.context_capacity,
         " tokens, and ", tokens, " are needed");
  }
  model.prepare();
  return guarded([&] { return Generator::make(model.session()).value(); }, model.name()).value();
}

/// A prepared model with its prompt.
struct PromptedModel {
  /// `read_after` tokens are to be read after the prompt.
  PromptedModel(const cli::Request& request, OpenModel& model, Index read_after, Index usual = usual_prompt_tokens)
      : prompt(given_prompt(request)),
        length(prompt.empty() ? request.generation.prompt_tokens.value_or(usual) : std::ssize(prompt)),
        generator(open_generator(model, length + read_after)) {
    if (!prompt.empty()) return;
    prompt = seeded_prompt(length, generator.vocabulary(), request.inputs.seed);
    Notes{request.quiet}("the prompt: ", length, length == 1 ? " token" : " tokens", " at random, from --seed ",
                         request.inputs.seed);
  }

  std::vector<Token> prompt;
  Index length;
  Generator generator;
};

/// Whether a command is to run the model token by token. With no word on its inputs, a GGUF model is.
inline bool wants_generation(const cli::Request& request, const OpenModel& model) {
  if (request.generation.has_lengths()) return true;
  const cli::InputRequest& inputs = request.inputs;
  return model.graph().format == "gguf" && inputs.files.empty() && inputs.ranges.empty() &&
         request.model.shapes.empty();
}

}  // namespace lapwing::detail
