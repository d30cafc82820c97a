#version 450
#extension GL_GOOGLE_include_directive : require
// Functions of one element, four at a time. Tensors have room for a whole last quad.

#define ARGUMENTS UnaryArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/functions.glsl"
#include "lapwing/devices/vulkan/shaders/rounding.glsl"

layout(constant_id = 4) const int FUNCTION = 0;

// The functions of bytes. A lookup's table is the second buffer.
const int LOOKUP = 0, DEQUANTIZE = 1, QUANTIZE_AWAY = 2, QUANTIZE_TO_EVEN = 3;

void main() {
  const int first = 4 * invocation_index();
  if (first >= job.count) return;
#ifdef BYTES
  if (FUNCTION == DEQUANTIZE) {
    store_words(first, 4, floatBitsToUint(job.parameter * vec4(source_quad(first, 4) - job.bounds.zero_point)));
    return;
  }
  ivec4 levels;
  if (FUNCTION == LOOKUP) {
    levels = source_quad(first, 4) & 255;
    [[unroll]] for (int i = 0; i < 4; ++i) levels[i] = second_value(levels[i]);
  } else {
    const vec4 reals = source_floats(first, 4, true);
    [[unroll]] for (int i = 0; i < 4; ++i) {
      const float ratio = divide_exactly(reals[i], job.parameter);
      levels[i] = FUNCTION == QUANTIZE_AWAY ? round_half_away(ratio) : round_half_even(ratio);
    }
    levels = bounded(levels, job.bounds);
  }
  store_quad(first, 4, levels);
#else
  store_quad(first, 4, bounded(evaluate(FUNCTION, source_quad(first, 4), job.parameter), job.bounds));
#endif
}
