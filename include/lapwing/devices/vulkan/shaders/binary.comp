#version 450
#extension GL_GOOGLE_include_directive : require
// Arithmetic on two operands that broadcast. An invocation writes four neighbouring elements. Tensors have room for a
// whole last quad.

#define ARGUMENTS BinaryArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/rounding.glsl"

layout(constant_id = 4) const int ARITHMETIC = 0;
layout(constant_id = 5) const int RANK = 1;
// For bytes. FLOAT32 dequantises the operands, and the multipliers then hold the bits of the three scales.
layout(constant_id = 6) const int SCALING = 0;

// As `arithmetic_code` numbers them.
const int ADD = 0, SUBTRACT = 1, MULTIPLY = 2, PRELU = 3, DIVIDE = 4, MINIMUM = 5, MAXIMUM = 6;

float combine(float a, float b) {
  precise float sum = ARITHMETIC == ADD ? a + b : a - b;
  precise float product = a * b;
  if (ARITHMETIC == ADD || ARITHMETIC == SUBTRACT) return sum;
  if (ARITHMETIC == MULTIPLY) return product;
  if (ARITHMETIC == PRELU) return a < 0.0 ? product : a;
  if (ARITHMETIC == DIVIDE) return a / b;
  if (ARITHMETIC == MINIMUM) return a < b || isnan(a) ? a : b;
  if (ARITHMETIC == MAXIMUM) return a > b || isnan(a) ? a : b;
  return sum * sum;
}

int combine(int a, int b) {
  a -= job.first_zero_point;
  b -= job.second_zero_point;
  if (SCALING == FLOAT32) {
    precise float first = intBitsToFloat(job.first_scale.mantissa) * float(a);
    precise float second = intBitsToFloat(job.second_scale.mantissa) * float(b);
    return round_half_even(divide_exactly(combine(first, second), intBitsToFloat(job.result_scale.mantissa)));
  }
  if (ARITHMETIC == PRELU && a >= 0) return scale_rounding_twice(a, job.first_scale);
  if (ARITHMETIC == PRELU || ARITHMETIC == MULTIPLY) return scale_rounding_twice(a * b, job.result_scale);
  const int headroom = 20;
  const int first = scaled(a << headroom, SCALING, job.first_scale);
  const int second = scaled(b << headroom, SCALING, job.second_scale);
  return scaled(ARITHMETIC == ADD ? first + second : first - second, SCALING, job.result_scale);
}

ivec2 operand_indices(int index) {
  ivec2 indices = ivec2(0);
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    const int outer = axis + 1 < RANK ? index / job.extents[axis] : 0;
    indices += (index - outer * job.extents[axis]) * ivec2(job.first_strides[axis], job.second_strides[axis]);
    index = outer;
  }
  return indices;
}

void main() {
  const int first = 4 * invocation_index();
  if (first >= job.count) return;
  Quad a, b;
  if (SOURCE_IS_ALIGNED) {
    const ivec2 indices = operand_indices(first);
    a = source_quad(indices.x, 4);
#ifdef BYTES
    b = levels_of(second_words[indices.y >> 2]);
#else
    b = second_floats(indices.y, 4, true);
#endif
  } else {
    [[unroll]] for (int i = 0; i < 4; ++i) {
      const ivec2 indices = operand_indices(min(first + i, job.count - 1));
      a[i] = source_value(indices.x);
      b[i] = second_value(indices.y);
    }
  }
  [[unroll]] for (int i = 0; i < 4; ++i) a[i] = combine(a[i], b[i]);
  store_quad(first, 4, bounded(a, job.bounds));
}
