// From a filter's sums to its results. The second buffer holds the packed weights, and after them the tables.

layout(constant_id = 4) const int SCALING = 0;
layout(constant_id = 5) const bool HAS_ADDEND = false;
layout(constant_id = 6) const bool HAS_SLOPES = false;
layout(constant_id = 7) const int FUNCTION = 0;

#ifdef BYTES
#include "lapwing/devices/vulkan/shaders/rounding.glsl"
#else
#include "lapwing/devices/vulkan/shaders/functions.glsl"
#endif

// `quad` counts through the packed quads of all groups. Each phase of a transposed convolution has a bias of its own.
void finish(Quad sums, int phase, int quad, int pixel, int channel, int count) {
  const int quads = job.groups * job.group_quads;
  const uvec4 bias = second_quads[job.bias_start + phase * quads + quad];
  const int index = pixel * job.output_channels + channel;
#ifdef BYTES
  sums += ivec4(bias);
  if (SCALING == NO_SCALING) {
    store_words(index, count, uvec4(sums));
    return;
  }
  const ivec4 mantissas = ivec4(second_quads[job.scales_start + quad]);
  const ivec4 exponents = ivec4(second_quads[job.scales_start + quads + quad]);
  [[unroll]] for (int i = 0; i < 4; ++i) sums[i] = scaled(sums[i], SCALING, Multiplier(mantissas[i], exponents[i]));
  store_quad(index, count, bounded(sums, job.bounds));
#else
  sums += uintBitsToFloat(bias);
  if (HAS_ADDEND && channel < job.addend_channels) {
    sums += third_floats(pixel * job.addend_channels + channel, min(count, job.addend_channels - channel),
                         RESULT_IS_ALIGNED);
  }
  sums = bounded(sums, job.bounds);
  if (HAS_SLOPES) sums = mix(sums, sums * uintBitsToFloat(second_quads[job.scales_start + quad]), lessThan(sums, vec4(0)));
  store_quad(index, count, evaluate(FUNCTION, sums, 0.0));
#endif
}
