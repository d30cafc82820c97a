#pragma once
// Picks the next token from a model's logits.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing {

using Token = std::int64_t;

/// The steps apply in this order.
struct Sampling {
  double temperature = 0;  ///< Divides the logits. 0 is greedy: the first of the likeliest tokens is taken.
  Index top_k = 0;         ///< Above 0, keeps only so many of the likeliest tokens.
  double top_p = 1;        ///< Keeps the fewest of those whose probabilities add up to this share of theirs.
  std::uint64_t seed = 0;
};

/// One seed draws the same numbers on every machine. Only the first pick allocates.
class Sampler {
 public:
  explicit Sampler(const Sampling& sampling = {}) : sampling_(sampling), random_(sampling.seed) {}

  /// A token whose logit is minus infinity is never picked.
  HostResult<Token> pick(std::span<const float> logits) {
    return detail::guarded([&] {
      detail::require(sampling_.temperature >= 0 && std::isfinite(sampling_.temperature) && sampling_.top_k >= 0 &&
                          sampling_.top_p >= 0 && sampling_.top_p <= 1,
                      "the temperature and top-k cannot be negative, and top-p lies between 0 and 1");
      const std::size_t best = likeliest(logits);
      return sampling_.temperature == 0 ? static_cast<Token>(best) : draw(logits, logits[best]);
    });
  }

 private:
  struct Candidate {
    double weight;  ///< Its logit at first, and then its probability over that of the likeliest.
    Token token;

    friend bool operator<(const Candidate& a, const Candidate& b) {
      return a.weight > b.weight || (a.weight == b.weight && a.token < b.token);
    }
  };

  static std::size_t likeliest(std::span<const float> logits) {
    std::size_t best = 0;
    float highest = -std::numeric_limits<float>::infinity();
    for (std::size_t token = 0; token < logits.size(); ++token) {
      if (logits[token] <= highest) continue;
      detail::require(std::isfinite(logits[token]), "the logit of token ", token, " is not a finite number");
      best = token;
      highest = logits[token];
    }
    detail::require(std::isfinite(highest), "the logits allow no token");
    return best;
  }

  Token draw(std::span<const float> logits, float highest) {
    candidates_.resize(logits.size());
    for (std::size_t token = 0; token < logits.size(); ++token)
      candidates_[token] = {static_cast<double>(logits[token]), static_cast<Token>(token)};
    if (sampling_.top_k > 0 && sampling_.top_k < std::ssize(logits)) {
      std::partial_sort(candidates_.begin(), candidates_.begin() + sampling_.top_k, candidates_.end());
      candidates_.resize(detail::to_size(sampling_.top_k));
    }
    double total = 0;
    for (Candidate& candidate : candidates_) {
      candidate.weight = std::exp((candidate.weight - static_cast<double>(highest)) / sampling_.temperature);
      total += candidate.weight;
    }
    if (sampling_.top_p < 1) total = keep_nucleus(total);

    // The standard's distributions differ between libraries.
    double rest = total * std::ldexp(static_cast<double>(random_() >> 11), -53);
    Token token = 0;
    for (const Candidate& candidate : candidates_) {
      if (candidate.weight > 0) token = candidate.token;
      rest -= candidate.weight;
      if (rest < 0) break;
    }
    return token;
  }

  /// Returns the weight of those that are kept.
  double keep_nucleus(double total) {
    // All that are lighter than this weigh less together than what is left out, so they need not be sorted.
    const double lightest = (1 - sampling_.top_p) * total / static_cast<double>(candidates_.size());
    std::erase_if(candidates_, [&](const Candidate& candidate) { return candidate.weight < lightest; });
    std::sort(candidates_.begin(), candidates_.end());
    double kept = 0;
    std::size_t count = 0;
    while (count < candidates_.size() && (count == 0 || kept < sampling_.top_p * total))
      kept += candidates_[count++].weight;
    candidates_.resize(count);
    return kept;
  }

  Sampling sampling_;
  std::mt19937_64 random_;
  std::vector<Candidate> candidates_;
};

}  // namespace lapwing
