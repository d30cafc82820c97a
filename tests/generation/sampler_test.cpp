// The sampler, against probabilities that are worked out by hand.

#include "lapwing/generation/sampler.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <vector>

using namespace lapwing;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Of the probabilities 0.1, 0.4, 0, 0.2 and 0.3.
std::vector<float> sample_logits() {
  return {50, 50 + std::log(4.0F), -infinity, 50 + std::log(2.0F), 50 + std::log(3.0F)};
}

std::vector<Token> picks(const Sampling& sampling, int count) {
  Sampler sampler{sampling};
  std::vector<Token> tokens;
  while (std::ssize(tokens) < count) tokens.push_back(sampler.pick(sample_logits()).value());
  return tokens;
}

void check_shares(const Sampling& sampling, const std::vector<double>& weights) {
  constexpr int draws = 5000;
  std::vector<double> shares(weights.size());
  for (const Token token : picks(sampling, draws)) shares[detail::to_size(token)] += 1.0 / draws;
  double total = 0;
  for (const double weight : weights) total += weight;
  for (std::size_t token = 0; token < weights.size(); ++token) {
    INFO("token ", token);
    CHECK(std::fabs(shares[token] - weights[token] / total) <= (weights[token] == 0 ? 0 : 0.025));
  }
}

}  // namespace

TEST_CASE("a greedy sampler takes the first of the likeliest tokens") {
  CHECK(Sampler{}.pick(std::vector<float>{-3, -1, -1, -2}).value() == 1);
  CHECK(Sampler{{.top_k = 3, .top_p = 0.9}}.pick(sample_logits()).value() == 1);
}

TEST_CASE("tokens are drawn by their probabilities, after temperature, top-k and top-p") {
  check_shares({.temperature = 1}, {1, 4, 0, 2, 3});
  check_shares({.temperature = 0.5}, {1, 16, 0, 4, 9});
  check_shares({.temperature = 1, .top_k = 2}, {0, 4, 0, 0, 3});
  check_shares({.temperature = 1, .top_k = 99}, {1, 4, 0, 2, 3});
  check_shares({.temperature = 1, .top_p = 0.75}, {0, 4, 0, 2, 3});
  check_shares({.temperature = 1, .top_p = 0}, {0, 1, 0, 0, 0});
  // 7 of the 9 parts that top-k leaves are enough, though 7 of all 10 were not.
  check_shares({.temperature = 1, .top_k = 3, .top_p = 0.75}, {0, 4, 0, 0, 3});
  check_shares({.temperature = 0.5, .top_p = 0.75}, {0, 16, 0, 0, 9});
  check_shares({.temperature = 1e-300}, {0, 1, 0, 0, 0});
}

TEST_CASE("a seed repeats its tokens") {
  CHECK(picks({.temperature = 1, .seed = 5}, 40) == picks({.temperature = 1, .seed = 5}, 40));
  CHECK(picks({.temperature = 1, .seed = 5}, 40) != picks({.temperature = 1, .seed = 6}, 40));
}

TEST_CASE("logits and settings that allow no choice are refused") {
  const auto is_refused = [](const Sampling& sampling, const std::vector<float>& logits) {
    return !Sampler{sampling}.pick(logits);
  };
  CHECK(is_refused({}, {}));
  CHECK(is_refused({}, {-infinity}));
  CHECK(is_refused({}, {2, std::numeric_limits<float>::quiet_NaN(), 1}));
  CHECK(is_refused({.temperature = 1}, {2, infinity}));
  CHECK(is_refused({.temperature = -1}, {1}));
  CHECK(is_refused({.temperature = 1, .top_p = 2}, {1}));
}
