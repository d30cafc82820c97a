#version 450
#extension GL_GOOGLE_include_directive : require
// Softmax, with a workgroup for each row. On bytes the second buffer holds the table of exponentials.

#define ARGUMENTS ReduceArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/rounding.glsl"
#include "lapwing/devices/vulkan/shaders/workgroup.glsl"

#ifdef BYTES

int shift_left_saturating(int value, int shift) {
  const int highest = 0x7FFFFFFF;
  return value > highest >> shift ? highest : value < ~highest >> shift ? ~highest : value << shift;
}

// As in kernels/fixed_point.hpp.
int one_over_one_plus(int x) {
  const int half_sum = int(uint(x) + 0x80000000u >> 1);
  int estimate = 1515870810 + multiply_q31(half_sum, -1010580540);
  [[unroll]] for (int step = 0; step < 3; ++step) {
    const int error = (1 << 29) - multiply_q31(half_sum, estimate);
    estimate += shift_left_saturating(multiply_q31(estimate, error), 2);
  }
  return shift_left_saturating(estimate, 1);
}

int exponential(int index, int largest) { return int(second_words[largest - source_value(index)]); }

#else

float exponential(int index, float largest) { return exp((source_value(index) - largest) * job.parameter); }

#endif

void main() {
  const int start = group_index() * job.terms;
  const int first = start + lane_index();
  const int end = start + job.terms;
  Value largest = source_value(start);
  for (int index = first; index < end; index += LANES) largest = max(largest, source_value(index));
  largest = workgroup_max(largest);

  Value sum;
#ifdef BYTES
  // A row is short enough for its sum to fit 32 bits.
  const int sum_integer_bits = 12;
  SUM_IN_BLOCKS(sum, index, first, end, LANES, shift_right_rounding(exponential(index, largest), sum_integer_bits))
  const uint total = uint(workgroup_sum(sum));
  const int zeros = 31 - findMSB(total);
  const int reciprocal = one_over_one_plus(int(total << zeros & 0x7FFFFFFFu));
  const int shift = sum_integer_bits - zeros + 31 - 8;
  for (int index = first; index < end; index += LANES) {
    const int share = shift > 31 ? 0 : shift_right_rounding(multiply_q31(reciprocal, exponential(index, largest)), shift);
    store_value(index, min(share, 255) + (IS_UNSIGNED ? 0 : -128));
  }
#else
  SUM_IN_BLOCKS(sum, index, first, end, LANES, exponential(index, largest))
  sum = workgroup_sum(sum);
  for (int index = first; index < end; index += LANES) store_value(index, exponential(index, largest) / sum);
#endif
}
