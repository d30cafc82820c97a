#pragma once
// The flags for language models, and `lapwing generate`.

#include <cstdint>

#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/model_options.hpp"

namespace lapwing::detail {

inline constexpr const char* language_group = "Language models";

inline void add_prompt_options(CLI::App& command, cli::GenerationFlags& flags, const char* prompt_help,
                               const char* new_help) {
  constexpr Index most = INT32_MAX / 2;
  command.add_option("--tokens", flags.tokens, "The prompt's tokens, in place of --input")
      ->option_text("1,2,3")
      ->group(language_group);
  add_count(command, "--prompt-tokens", flags.prompt_tokens, 1, prompt_help, most)->group(language_group);
  add_count(command, "--new-tokens", flags.new_tokens, 0, new_help, most)->group(language_group);
}

inline void add_request_options(CLI::App& command, cli::GenerationFlags& flags) {
  add_prompt_options(command, flags, "Or a seeded prompt of this length (default: 256)",
                     "The tokens to decode after it (default: 64)");
}

inline void add_generate(CLI::App& program, cli::Request& request) {
  CLI::App& command = add_command(program, "generate", "Continue a prompt with a language model", request);
  cli::GenerationFlags& flags = request.generation;
  add_repeatable(command, "-i,--input", request.inputs.files, "[tokens=]FILE", "The prompt's tokens, as npy or text");
  add_repeatable(command, "-o,--output", request.outputs.files, "[NAME=]FILE",
                 "Save the new tokens, or the logits that each was picked from");
  add_request_options(command, flags);
  const auto in_group = [](CLI::Option* option) { option->group(language_group); };
  in_group(add_repeatable(command, "--stop", flags.stops, "TOKEN[,TOKEN]", "End early, after one of these"));
  in_group(add_amount(command, "--temperature", flags.temperature, "a number",
                      "Sample, with the logits divided by this (default: greedy)"));
  in_group(add_count(command, "--top-k", flags.top_k, 1, "Sample from so many of the likeliest tokens"));
  in_group(add_share(command, "--top-p", flags.top_p, "And from the fewest that have this share", true));
  in_group(add_count(command, "--seed", request.inputs.seed, 0, "Seeds the sampling, and the prompt (default: 0)"));
  command.footer(R"(Examples:
  lapwing generate model.gguf --tokens 1,504,3575 --new-tokens 20 --stop 2
  lapwing generate model.onnx --input prompt.npy --temperature 0.8 --top-p 0.95 --output tokens=new.npy)");
  command.callback([&request] { request.command = cli::Command::generate; });
}

}  // namespace lapwing::detail
