#pragma once
// The program's arguments as UTF-8.

#include <string>
#include <vector>

#ifdef _WIN32
#include <algorithm>
#include <cstdlib>
#include <filesystem>

// The C runtime's own way to the arguments, which needs no windows.h and expands wildcards as it did for `main`.
extern "C" int __wgetmainargs(int* count, wchar_t*** arguments, wchar_t*** environment, int wildcards, int* mode);
extern "C" int _dowildcard;
#endif

namespace lapwing::detail {

/// Windows gives `main` only the characters of its code page. Words that a caller made itself stay as they are.
inline std::vector<std::string> utf8_arguments(int count, const char* const* arguments) {
  std::vector<std::string> words{arguments, arguments + count};
#ifdef _WIN32
  int wide_count = 0;
  int mode = 0;
  wchar_t** wide = nullptr;
  wchar_t** environment = nullptr;
  if (count != __argc || !std::equal(words.begin() + 1, words.end(), __argv + 1)) return words;
  if (__wgetmainargs(&wide_count, &wide, &environment, _dowildcard, &mode) != 0) return words;
  words.clear();
  for (int index = 0; index < wide_count; ++index) words.push_back(std::filesystem::path{wide[index]}.string());
#endif
  return words;
}

}  // namespace lapwing::detail
