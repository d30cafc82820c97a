#version 450
#extension GL_GOOGLE_include_directive : require
// Depthwise convolution. The weights are [tap][quad], a word each; those of bytes are less their zero point.

#define ARGUMENTS FilterArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/epilogue.glsl"
#include "lapwing/devices/vulkan/shaders/window.glsl"

// Not 0 for a small window, whose loads can then all be under way at once.
layout(constant_id = 8) const int UNROLLED_ROWS = 0;
layout(constant_id = 9) const int UNROLLED_COLUMNS = 0;

Quad tap_product(Site site, int y, int x) {
  const ivec2 place = tap_place(site, y, x);
  const uvec4 weights = second_quads[(y * job.at.tap_columns + x) * job.group_quads + site.channel / 4];
  // A tap in the padding reads a pixel that exists and drops it, since a branch would hold up the other loads.
  const ivec2 last = ivec2(job.at.input_height, job.at.input_width) - 1;
  const Quad values = read_pixel(site, clamp(place, ivec2(0), last), job.input_channels);
#ifdef BYTES
  return mix(Quad(0), (values - job.input_zero_point) * ivec4(weights), bvec4(is_inside(place)));
#else
  return mix(Quad(0), values, bvec4(is_inside(place))) * uintBitsToFloat(weights);
#endif
}

void main() {
  const Site site = find_site(job.output_channels);
  if (site.pixel >= job.pixels) return;
  Quad sums = Quad(0);
  if (UNROLLED_ROWS > 0) {
    [[unroll]] for (int tap = 0; tap < UNROLLED_ROWS * UNROLLED_COLUMNS; ++tap)
      sums += tap_product(site, tap / UNROLLED_COLUMNS, tap % UNROLLED_COLUMNS);
  } else {
    for (int y = 0; y < job.at.tap_rows; ++y) {
      for (int x = 0; x < job.at.tap_columns; ++x) sums += tap_product(site, y, x);
    }
  }
  finish(sums, 0, site.channel / 4, site.pixel, site.channel, site.count);
}
