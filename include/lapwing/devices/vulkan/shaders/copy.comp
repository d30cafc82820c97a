#version 450
#extension GL_GOOGLE_include_directive : require
// Moves words, or bytes, from one set of strides to another: transposing, slicing, padding and concatenating.

#define ARGUMENTS CopyArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"

layout(constant_id = 4) const int RANK = 1;

void main() {
  int index = invocation_index();
  if (index >= job.count) return;
  int from = job.source_start;
  int to = job.result_start;
  bool is_inside = true;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    const int outer = axis + 1 < RANK ? index / job.extents[axis] : 0;
    const int place = index - outer * job.extents[axis];
    is_inside = is_inside && place >= job.begins[axis] && place < job.ends[axis];
    from += (place - job.begins[axis]) * job.source_strides[axis];
    to += place * job.result_strides[axis];
    index = outer;
  }
#ifdef BYTES
  store_value(to, is_inside ? source_value(from) : level_in(uint(job.filler), to & 3));
#else
  result_words[to] = is_inside ? source_words[from] : uint(job.filler);
#endif
}
