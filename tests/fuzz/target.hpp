#pragma once
// What the fuzzers, their driver and the tests that give them seeds agree on.

#include <cstddef>
#include <span>
#include <string_view>

namespace test {

/// In a seed, this parts a model from the second file that it needs.
inline constexpr std::string_view second_file_mark = "<second file>";

/// Gives one input to the code under test. Each fuzzer defines it.
void fuzz(std::span<const std::byte> bytes);

}  // namespace test
