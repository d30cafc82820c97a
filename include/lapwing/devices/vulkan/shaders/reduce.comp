#version 450
#extension GL_GOOGLE_include_directive : require
// Sums and means. A workgroup has some lanes across neighbouring results, and the others share each one's terms.

#define ARGUMENTS ReduceArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/rounding.glsl"
#include "lapwing/devices/vulkan/shaders/workgroup.glsl"

layout(constant_id = 4) const int RESULT_LANES = 1;
// For bytes. NO_SCALING divides by the number of terms, as pooling does.
layout(constant_id = 5) const int SCALING = 0;

void main() {
  const int index = group_index() * RESULT_LANES + lane_index() % RESULT_LANES;
  const int first_term = lane_index() / RESULT_LANES;
  const int terms = index < job.outer * job.inner ? job.terms : 0;
  const int start = index / job.inner * job.terms * job.inner + index % job.inner;
  Value sum;
  SUM_IN_BLOCKS(sum, term, first_term, terms, (LANES / RESULT_LANES), source_value(start + term * job.inner))
  sum = combine_lanes(sum, RESULT_LANES, false);
  if (first_term > 0 || terms == 0) return;
#ifdef BYTES
  sum = SCALING == NO_SCALING ? sign(sum) * ((abs(sum) + terms / 2) / terms) : scaled(sum - job.zero_sum, SCALING, job.scale);
#else
  sum /= job.parameter;
#endif
  store_value(index, bounded(Quad(sum), job.bounds).x);
}
