// What every shader starts with. One that defines BYTES computes on quantised levels, and otherwise on floats.
// ARGUMENTS names its struct of arguments.h. Specialisation constants from 4 on are the shader's own.

#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require

// RoundingModeRTE and SignedZeroInfNanPreserve, for 32 bits. Some integer results are defined through floats.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 32);
spirv_execution_mode(capabilities = [4466], 4461, 32);

#define Int int
#include "lapwing/devices/vulkan/shaders/arguments.h"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool IS_UNSIGNED = false;
// Every quad that is read, or written, is whole and starts at a multiple of four elements.
layout(constant_id = 2) const bool SOURCE_IS_ALIGNED = false;
layout(constant_id = 3) const bool RESULT_IS_ALIGNED = false;

layout(push_constant) uniform PushConstants {
  int first_group;
  ARGUMENTS job;
};

const int LANES = int(gl_WorkGroupSize.x);

int lane_index() { return int(gl_LocalInvocationID.x); }
int group_index() { return first_group + int(gl_WorkGroupID.x); }
int invocation_index() { return group_index() * LANES + lane_index(); }
int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }

// Only 32-bit storage is assumed. Each buffer can be read by the word, or four words at a time.
#define BUFFER(place, access, name)                                                      \
  layout(std430, binding = place) access buffer name##_w { uint name##_words[]; };       \
  layout(std430, binding = place) access buffer name##_q { uvec4 name##_quads[]; };

BUFFER(0, readonly, source)
BUFFER(1, readonly, second)
BUFFER(2, readonly, third)
#ifdef BYTES
BUFFER(3, , result)
#else
BUFFER(3, writeonly, result)
#endif

// Each loads `count` elements from `index` on, and zeros after them.
#define FLOAT_LOADER(function, name)                                                     \
  vec4 function(int index, int count, bool is_aligned) {                                 \
    if (is_aligned) return uintBitsToFloat(name##_quads[index >> 2]);                    \
    uvec4 bits = uvec4(0);                                                               \
    [[unroll]] for (int i = 0; i < 4; ++i) {                                             \
      if (i < count) bits[i] = name##_words[index + i];                                  \
    }                                                                                    \
    return uintBitsToFloat(bits);                                                        \
  }

FLOAT_LOADER(source_floats, source)
FLOAT_LOADER(second_floats, second)
FLOAT_LOADER(third_floats, third)

// The bits of a word's first `count` bytes.
uint byte_mask(int count) { return count >= 4 ? ~0u : (1u << 8 * count) - 1u; }

uint source_bytes(int index, int count) {
  const uint word = source_words[index >> 2];
  if (SOURCE_IS_ALIGNED) return word;
  const int skipped = index & 3;
  uint bytes = word >> 8 * skipped;
  if (skipped + min(count, 4) > 4) bytes |= source_words[(index >> 2) + 1] << 32 - 8 * skipped;
  return bytes & byte_mask(count);
}

int level_in(uint word, int place) {
  return IS_UNSIGNED ? int(bitfieldExtract(word, 8 * place, 8)) : bitfieldExtract(int(word), 8 * place, 8);
}

ivec4 levels_of(uint word) { return ivec4(level_in(word, 0), level_in(word, 1), level_in(word, 2), level_in(word, 3)); }

uint word_of(ivec4 levels) {
  const uvec4 bytes = (uvec4(levels) & 255u) << uvec4(0, 8, 16, 24);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

void store_words(int index, int count, uvec4 words) {
  if (RESULT_IS_ALIGNED) {
    result_quads[index >> 2] = words;
    return;
  }
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (i < count) result_words[index + i] = words[i];
  }
}

#ifdef BYTES

#define Value int
#define Quad ivec4

int source_value(int index) { return level_in(source_words[index >> 2], index & 3); }
int second_value(int index) { return level_in(second_words[index >> 2], index & 3); }
ivec4 source_quad(int index, int count) { return levels_of(source_bytes(index, count)); }

// Other invocations may be writing the rest of the word.
void replace_bits(int word, uint mask, uint bits) {
  atomicAnd(result_words[word], ~mask);
  atomicOr(result_words[word], bits & mask);
}

void store_value(int index, int level) { replace_bits(index >> 2, 255u << 8 * (index & 3), uint(level) << 8 * (index & 3)); }

void store_quad(int index, int count, ivec4 levels) {
  const uint word = word_of(levels);
  const int skipped = index & 3;
  if (RESULT_IS_ALIGNED || (skipped == 0 && count >= 4)) {
    result_words[index >> 2] = word;
    return;
  }
  const uint mask = byte_mask(count);
  replace_bits(index >> 2, mask << 8 * skipped, word << 8 * skipped);
  if (skipped + min(count, 4) > 4) replace_bits((index >> 2) + 1, mask >> 32 - 8 * skipped, word >> 32 - 8 * skipped);
}

// From distances from the zero point to levels.
ivec4 bounded(ivec4 distances, Bounds bounds) {
  return clamp(distances, bounds.low - bounds.zero_point, bounds.high - bounds.zero_point) + bounds.zero_point;
}

#else

#define Value float
#define Quad vec4

float source_value(int index) { return uintBitsToFloat(source_words[index]); }
float second_value(int index) { return uintBitsToFloat(second_words[index]); }
float third_value(int index) { return uintBitsToFloat(third_words[index]); }
vec4 source_quad(int index, int count) { return source_floats(index, count, SOURCE_IS_ALIGNED); }
void store_value(int index, float value) { result_words[index] = floatBitsToUint(value); }
void store_quad(int index, int count, vec4 values) { store_words(index, count, floatBitsToUint(values)); }

// GLSL's `clamp` may drop a NaN.
vec4 bounded(vec4 values, Bounds bounds) {
  const vec4 low = vec4(intBitsToFloat(bounds.low));
  const vec4 high = vec4(intBitsToFloat(bounds.high));
  values = mix(values, low, lessThan(values, low));
  return mix(values, high, greaterThan(values, high));
}

#endif
