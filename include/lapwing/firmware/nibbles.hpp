#pragma once
// Packed weights whose levels have 4 bits, as they lie in flash. A layer expands them into the arena before it runs.
//
// The code knows no format of weights. It is runs of words, each after a word that has its coding and its length.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

/// One way in which a word of 8 nibbles stands for several words of signed levels.
struct NibbleCoding {
  Index words;
  std::uint32_t lanes;    ///< The lowest bit of each level in a word.
  std::uint32_t flipped;  ///< Bits that the format stores inverted.

  constexpr std::uint32_t word_of(std::uint32_t nibbles, Index index) const {
    const std::uint32_t levels = nibbles >> 4 * index & lanes * 15;
    const std::uint32_t sign_fill = (std::uint32_t{1} << (4 * words - 3)) - 2;
    return (levels | (levels & lanes * 8) * sign_fill) ^ flipped;
  }
};

/// Bytes; bytes of which every other is offset by 128; and int16. The coding after these copies its words.
inline constexpr NibbleCoding nibble_codings[] = {{2, 0x01010101, 0}, {2, 0x01010101, 0x00800080}, {4, 0x00010001, 0}};
inline constexpr std::uint32_t verbatim_coding = std::size(nibble_codings);

constexpr std::uint32_t nibble_run(std::uint32_t coding, Index words) {
  return static_cast<std::uint32_t>(words) << 2 | coding;
}

template <std::size_t Coding>
std::byte* expand_run(std::span<const std::uint32_t> run, std::byte* to) {
  constexpr NibbleCoding coding = nibble_codings[Coding];
  for (const std::uint32_t nibbles : run) {
#pragma GCC unroll 4
    for (Index index = 0; index < coding.words; ++index, to += 4) {
      const std::uint32_t word = coding.word_of(nibbles, index);
      __builtin_memcpy(to, &word, 4);
    }
  }
  return to;
}

[[gnu::noinline]] inline void expand_nibbles(std::span<const std::uint32_t> code, std::byte* to) {
  while (!code.empty()) {
    const std::span run = code.subspan(1, code[0] >> 2);
    switch (code[0] & 3) {
      case 0: to = expand_run<0>(run, to); break;
      case 1: to = expand_run<1>(run, to); break;
      case 2: to = expand_run<2>(run, to); break;
      default: std::memcpy(to, run.data(), run.size_bytes()); to += run.size_bytes();
    }
    code = code.subspan(1 + run.size());
  }
}

}  // namespace lapwing::detail
