#pragma once
// What the tests and the model fuzzer agree on.

#include <string_view>

namespace test {

/// In a seed, this parts a model from the second file that it needs.
inline constexpr std::string_view second_file_mark = "<second file>";

}  // namespace test
