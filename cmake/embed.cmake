# Writes the digit classifier of examples/digits as a header, for every program that has Lapwing's command line:
#   cmake -P cmake/embed.cmake
# With -DCHECK=ON before -P, it only fails if that header is out of date.
cmake_minimum_required(VERSION 3.21)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)
set(header include/lapwing/cli/embedded/builtin.hpp)
set(text "#pragma once
// The digit classifier that the program carries, with an image and the labels.
// Generated from examples/digits/data by cmake/embed.cmake.

#include <cstddef>
#include <span>

// clang-format off
namespace lapwing::detail::builtin {
")

# Appends a function that gives the bytes of a file.
function(embed function file)
  file(READ "${root}/examples/digits/data/${file}" hex HEX)
  string(REGEX REPLACE ".." "0x\\0," numbers "${hex}")
  string(REPEAT "0x..," 23 line)
  string(REGEX REPLACE "${line}" "\\0\n    " numbers "${numbers}")
  set(text "${text}
inline std::span<const std::byte> ${function}() {
  alignas(16) static constexpr unsigned char bytes[] = {
    ${numbers}};
  return std::as_bytes(std::span{bytes});
}
" PARENT_SCOPE)
endfunction()

embed(int8_model digits_int8.tflite)
embed(f32_model digits_f32.tflite)
embed(image sample.png)
embed(labels labels.txt)
string(APPEND text "\n}  // namespace lapwing::detail::builtin\n")

if(CHECK)
  file(READ "${root}/${header}" committed)
  string(REPLACE "\r" "" committed "${committed}")
  if(NOT committed STREQUAL text)
    message(FATAL_ERROR "${header} is out of date; run: cmake -P cmake/embed.cmake")
  endif()
else()
  file(WRITE "${root}/${header}" "${text}")
endif()
