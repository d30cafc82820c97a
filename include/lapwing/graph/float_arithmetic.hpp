#pragma once
// How precisely a loaded model multiplies floats by quantised weights.

#include <cstdint>

namespace lapwing {

enum class FloatArithmetic : std::uint8_t {
  model,  ///< At least as precisely as the model asks. Its weights' type may ask for inputs of only 8 bits.
  f32,    ///< The inputs stay float32.
};

constexpr const char* name_of(FloatArithmetic arithmetic) {
  return arithmetic == FloatArithmetic::model ? "model" : "f32";
}

}  // namespace lapwing
