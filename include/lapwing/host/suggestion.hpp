#pragma once
// "Did you mean" for mistyped names.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t best = smaller(smaller(row[j], row[j - 1]) + 1, diagonal + (letter == b[j - 1] ? 0 : 1));
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

/// "; did you mean 'x'?" for the nearest candidate, or the shortest that contains the word. Empty if none is near.
inline std::string did_you_mean(std::string_view word, std::span<const std::string> candidates) {
  const std::size_t tolerated = 2 + word.size() / 5;
  const std::string* best = nullptr;
  std::size_t least = std::string::npos;
  for (const std::string& candidate : candidates) {
    std::size_t score = candidate.size() <= word.size() + tolerated ? edit_distance(word, candidate) : tolerated + 1;
    if (score > tolerated || score >= word.size()) {
      if (word.size() < 3 || candidate.find(word) == std::string::npos) continue;
      score = tolerated + candidate.size();
    }
    if (score < least) {
      least = score;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : "; did you mean '" + *best + "'?";
}

/// As in "'a', 'b'", or "none".
inline std::string quoted_list(std::span<const std::string> names) {
  std::string listed;
  for (const std::string& name : names) listed += (listed.empty() ? "'" : ", '") + name + "'";
  return listed.empty() ? "none" : listed;
}

}  // namespace lapwing::detail
