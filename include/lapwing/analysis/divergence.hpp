#pragma once
// What a quantisation costs: how far one language model's predictions are from another's, over the same tokens.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "lapwing/generation/generator.hpp"
#include "lapwing/runner/statistics.hpp"

namespace lapwing {

/// The Kullback-Leibler divergence of the candidate's probabilities from the reference's, in nats.
struct Divergence {
  Index positions = 0;
  double mean_kl = 0;
  double median_kl = 0;
  double max_kl = 0;
  double top1_agreement = 0;  ///< The share of positions at which both find the same token likeliest.
};

namespace detail {

/// The logarithm of the sum of the exponentials, which turns logits into log-probabilities.
inline double log_partition(std::span<const float> logits) {
  const auto highest = static_cast<double>(*std::max_element(logits.begin(), logits.end()));
  double sum = 0;
  for (const float logit : logits) sum += std::exp(static_cast<double>(logit) - highest);
  return highest + std::log(sum);
}

/// Infinite if a logit is not a number.
inline double kl_divergence(std::span<const float> candidate, std::span<const float> reference) {
  const double candidate_partition = log_partition(candidate);
  const double reference_partition = log_partition(reference);
  double sum = 0;
  for (std::size_t token = 0; token < reference.size(); ++token) {
    const double expected = static_cast<double>(reference[token]) - reference_partition;
    const double probability = std::exp(expected);
    if (probability != 0)
      sum += probability * (expected - (static_cast<double>(candidate[token]) - candidate_partition));
  }
  return std::isnan(sum) ? std::numeric_limits<double>::infinity() : larger(0.0, sum);
}

}  // namespace detail

/// After each token of the prompt, and then of `new_tokens` more. The reference draws those from its own probabilities,
/// so that no text is needed.
inline HostResult<Divergence> divergence(Generator& candidate, Generator& reference, std::span<const Token> prompt,
                                         Index new_tokens = 0, std::uint64_t seed = 0) {
  return detail::guarded([&] {
    detail::require(!prompt.empty() && new_tokens >= 0, "it takes a prompt of at least one token");
    detail::require(candidate.vocabulary() == reference.vocabulary(),
                    "the vocabularies differ: ", candidate.vocabulary(), " and ", reference.vocabulary(), " tokens");
    for (Generator* side : {&candidate, &reference}) side->rewind(0).value();
    Sampler sampler{{.temperature = 1, .seed = seed}};
    Divergence result{.positions = std::ssize(prompt) + new_tokens};
    const auto positions = static_cast<double>(result.positions);
    std::vector<double> divergences;
    Index agreements = 0;
    for (std::size_t position = 0; position < detail::to_size(result.positions); ++position) {
      const Token token = position < prompt.size() ? prompt[position] : sampler.pick(reference.logits()).value();
      for (Generator* side : {&candidate, &reference}) side->read({&token, 1}).value();
      const std::span<const float> actual = candidate.logits();
      const std::span<const float> expected = reference.logits();
      result.mean_kl += divergences.emplace_back(detail::kl_divergence(actual, expected)) / positions;
      const auto likeliest = std::max_element(expected.begin(), expected.end()) - expected.begin();
      if (std::max_element(actual.begin(), actual.end()) - actual.begin() == likeliest) ++agreements;
    }
    result.median_kl = detail::median_of(divergences);
    result.max_kl = divergences.back();
    result.top1_agreement = static_cast<double>(agreements) / positions;
    return result;
  });
}

}  // namespace lapwing
