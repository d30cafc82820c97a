#version 450
#extension GL_GOOGLE_include_directive : require
// Layer normalisation and its RMS form, with a workgroup for each row. The second and third buffers scale and shift.

#define ARGUMENTS ReduceArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/workgroup.glsl"

layout(constant_id = 4) const bool CENTRES = true;
layout(constant_id = 5) const bool HAS_SCALES = false;
layout(constant_id = 6) const bool HAS_SHIFTS = false;

float square(float x) { return x * x; }

void main() {
  const int start = group_index() * job.terms;
  const int first = start + lane_index();
  const int end = start + job.terms;
  float mean = 0.0;
  if (CENTRES) {
    SUM_IN_BLOCKS(mean, index, first, end, LANES, source_value(index))
    mean = workgroup_sum(mean) / float(job.terms);
  }
  float squares;
  SUM_IN_BLOCKS(squares, index, first, end, LANES, square(source_value(index) - mean))
  const float factor = inversesqrt(workgroup_sum(squares) / float(job.terms) + job.parameter);
  for (int index = first; index < end; index += LANES) {
    float value = (source_value(index) - mean) * factor;
    if (HAS_SCALES) value *= second_value(index - start);
    if (HAS_SHIFTS) value += third_value(index - start);
    store_value(index, value);
  }
}
