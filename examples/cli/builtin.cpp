// The digit classifier of examples/digits, inside the program. The build writes the included lists of bytes.

#include <span>

#include "parts.hpp"

namespace {

alignas(16) constexpr unsigned char int8_model[] = {
#include "digits_int8.tflite.inc"
};
alignas(16) constexpr unsigned char f32_model[] = {
#include "digits_f32.tflite.inc"
};
constexpr unsigned char image[] = {
#include "sample.png.inc"
};
constexpr unsigned char labels[] = {
#include "labels.txt.inc"
};

}  // namespace

void program::add_builtin(lapwing::detail::cli::Environment& environment) {
  const auto bytes = [](std::span<const unsigned char> file) { return std::as_bytes(file); };
  environment.builtin = {bytes(int8_model), bytes(f32_model), bytes(image), bytes(labels)};
}
