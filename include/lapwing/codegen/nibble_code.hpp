#pragma once
// Writes the code that firmware/nibbles.hpp expands.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lapwing/firmware/nibbles.hpp"

namespace lapwing::detail::codegen {

/// The word of nibbles that stands for the first of these words, if there is one.
inline std::optional<std::uint32_t> nibbles_for(const NibbleCoding& coding, std::span<const std::uint32_t> words) {
  if (std::ssize(words) < coding.words) return {};
  std::uint32_t nibbles = 0;
  for (Index index = 0; index < coding.words; ++index)
    nibbles |= (words[to_size(index)] & coding.lanes * 15) << 4 * index;
  for (Index index = 0; index < coding.words; ++index) {
    if (coding.word_of(nibbles, index) != words[to_size(index)]) return {};
  }
  return nibbles;
}

/// The longest run of a coding at the start of these words, with its header.
inline std::vector<std::uint32_t> longest_run(std::uint32_t number, std::span<const std::uint32_t> words) {
  const NibbleCoding& coding = nibble_codings[number];
  std::vector<std::uint32_t> run(1);
  for (; const std::optional<std::uint32_t> nibbles = nibbles_for(coding, words);
       words = words.subspan(to_size(coding.words)))
    run.push_back(*nibbles);
  run[0] = nibble_run(number, std::ssize(run) - 1);
  return run;
}

inline std::vector<std::uint32_t> nibble_code(std::span<const std::uint32_t> words) {
  std::vector<std::uint32_t> code;
  std::optional<std::size_t> open_header;  // Of the verbatim run that the code ends with.
  while (!words.empty()) {
    std::vector<std::uint32_t> best;
    Index covered = 0;
    // A run must also repay the header of a verbatim run after it.
    Index most_saved = 1;
    for (std::uint32_t number = 0; number < verbatim_coding; ++number) {
      std::vector<std::uint32_t> run = longest_run(number, words);
      const Index own = (std::ssize(run) - 1) * nibble_codings[number].words;
      if (own - std::ssize(run) <= most_saved) continue;
      most_saved = own - std::ssize(run);
      covered = own;
      best = std::move(run);
    }
    if (covered > 0) {
      code.insert(code.end(), best.begin(), best.end());
      words = words.subspan(to_size(covered));
      open_header.reset();
      continue;
    }
    if (!open_header) {
      open_header = code.size();
      code.push_back(0);
    }
    code.push_back(words[0]);
    code[*open_header] = nibble_run(verbatim_coding, static_cast<Index>(code.size() - *open_header - 1));
    words = words.subspan(1);
  }
  return code;
}

}  // namespace lapwing::detail::codegen
