#version 450
#extension GL_GOOGLE_include_directive : require
// The place of the first largest term, with an invocation for each result.

#define ARGUMENTS ReduceArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"

layout(constant_id = 4) const int RESULT_WORDS = 1;

void main() {
  const int index = invocation_index();
  if (index >= job.outer * job.inner) return;
  const int start = index / job.inner * job.terms * job.inner + index % job.inner;
  Value largest = source_value(start);
  int place = 0;
  for (int term = 1; term < job.terms; ++term) {
    const Value value = source_value(start + term * job.inner);
    if (value > largest) {
      largest = value;
      place = term;
    }
  }
  result_words[index * RESULT_WORDS] = uint(place);
  if (RESULT_WORDS == 2) result_words[2 * index + 1] = 0u;
}
