#pragma once
// `lapwing verify` on two language models, which judges their predictions in place of their tensors.

#include <optional>
#include <string>

#include "lapwing/analysis/divergence.hpp"
#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/language_model.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

inline bool asks_for_divergence(const cli::Request& request) {
  return request.generation.has_lengths() || request.verify.max_kl || request.verify.min_agreement;
}

/// Two GGUF files that differ in their types differ in every tensor, so only their predictions can be judged.
inline bool wants_divergence(const cli::Request& request, const OpenModel& candidate, const OpenModel& reference) {
  if (asks_for_divergence(request)) return true;
  return request.model.path != request.verify.reference.model.path &&
         (candidate.graph().format == "gguf" || reference.graph().format == "gguf");
}

inline Answer divergence_answer(const Divergence& found, const cli::VerifyRequest& wanted) {
  constexpr double usual_max_kl = 0.5;
  const double max_kl = wanted.max_kl.value_or(usual_max_kl);
  const double min_agreement = wanted.min_agreement.value_or(0);
  const bool is_close = found.mean_kl <= max_kl;
  const bool agrees = found.top1_agreement >= min_agreement;
  const bool passed = is_close && agrees;
  const std::string summary = join(
      passed ? "passed" : "failed", ": a mean KL divergence of ", significant(found.mean_kl),
      is_close ? "" : join(", over the ", significant(max_kl), " allowed"), ", and a top-1 agreement of ",
      percent_text(found.top1_agreement), agrees ? "" : join(", under the ", percent_text(min_agreement), " needed"));
  TextTable table{"lw"};
  table.add({"compared", "the predictions after " + counted(found.positions, "token")});
  table.add({"KL divergence", join("mean ", significant(found.mean_kl), ", median ", significant(found.median_kl),
                                   ", max ", significant(found.max_kl), " nats")});
  table.add({"top-1 agreement", percent_text(found.top1_agreement)});
  const Document figures{{"positions", found.positions},
                         {"mean_kl", found.mean_kl},
                         {"median_kl", found.median_kl},
                         {"max_kl", found.max_kl},
                         {"top1_agreement", found.top1_agreement}};
  return {
      exit_if_failed(passed),
      join(table.text(), "\n", summary, "\n"),
      summary,
      {{"schema", "lapwing.verify/1"}, {"passed", passed}, {"divergence", figures}, {"tensors", Document::array()}}};
}

/// Without a prompt, the reference writes a text of its own from one token.
inline Answer verify_predictions(const cli::Request& request, OpenModel& candidate, OpenModel& reference) {
  const cli::GenerationFlags& flags = request.generation;
  const cli::VerifyRequest& wanted = request.verify;
  require(!wanted.levels && !wanted.relative && !wanted.absolute && !wanted.noise,
          "language models are judged by --max-kl and --min-agreement, and not by the tolerances for tensors");
  const bool has_text = !request.inputs.files.empty() || !flags.tokens.empty();
  const Index new_tokens = flags.new_tokens.value_or(has_text ? 0 : usual_prompt_tokens - 1);
  PromptedModel prompted{request, reference, new_tokens, 1};
  Generator generator = open_generator(candidate, prompted.length + new_tokens);
  if (new_tokens > 0) Notes{request.quiet}("the reference continues it with ", counted(new_tokens, "token"));
  const Divergence found =
      divergence(generator, prompted.generator, prompted.prompt, new_tokens, request.inputs.seed).value();
  return divergence_answer(found, wanted);
}

}  // namespace lapwing::detail
