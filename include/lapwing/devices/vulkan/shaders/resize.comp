#version 450
#extension GL_GOOGLE_include_directive : require
// Bilinear and nearest-neighbour resizing. The second buffer has a `Blend`, in a quad, for each row and then each column.

#define ARGUMENTS ResizeArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/rounding.glsl"
#include "lapwing/devices/vulkan/shaders/window.glsl"

layout(constant_id = 4) const bool IS_BILINEAR = false;

Quad interpolate(Site site, ivec4 row, ivec4 column) {
  const vec2 heights = vec2(1.0 - intBitsToFloat(row.z), intBitsToFloat(row.z));
  const vec2 widths = vec2(1.0 - intBitsToFloat(column.z), intBitsToFloat(column.z));
  // int8 is defined in integers; uint8 through floats, in this order and with every product rounded.
  precise vec4 reals = vec4(0);
  ivec4 integers = ivec4(0);
  [[unroll]] for (int i = 0; i < 4; ++i) {
    const Quad corner = read_pixel(site, ivec2(row[i % 2], column[i / 2]), job.channels);
    reals += vec4(corner) * heights[i % 2] * widths[i / 2];
    integers += ivec4(corner) * int(heights[i % 2] * 1024.0) * int(widths[i / 2] * 1024.0);
  }
#ifdef BYTES
  reals += 0.5;
  if (IS_UNSIGNED) return clamp(ivec4(reals), 0, 255);
  [[unroll]] for (int i = 0; i < 4; ++i) integers[i] = shift_right_rounding(integers[i], 20);
  return clamp(integers, -128, 127);
#else
  return reals;
#endif
}

void main() {
  const Site site = find_site(job.channels);
  if (site.pixel >= job.pixels) return;
  const ivec4 row = ivec4(second_quads[site.place.x]);
  const ivec4 column = ivec4(second_quads[job.at.output_height + site.place.y]);
  store_quad(site.pixel * job.channels + site.channel, site.count,
             IS_BILINEAR ? interpolate(site, row, column) : read_pixel(site, ivec2(row.x, column.x), job.channels));
}
