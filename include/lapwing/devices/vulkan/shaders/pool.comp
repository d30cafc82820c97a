#version 450
#extension GL_GOOGLE_include_directive : require
// Maximum and average pooling.

#define ARGUMENTS PoolArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/window.glsl"

layout(constant_id = 4) const bool AVERAGES = false;

void main() {
  const Site site = find_site(job.channels);
  if (site.pixel >= job.pixels) return;
  Quad total = Quad(0);
  int count = 0;
  for (int y = 0; y < job.at.tap_rows; ++y) {
    Quad row_sum = Quad(0);  // Apart, so that a large window's sum stays precise.
    for (int x = 0; x < job.at.tap_columns; ++x) {
      const ivec2 place = tap_place(site, y, x);
      if (!is_inside(place)) continue;
      const Quad values = read_pixel(site, place, job.channels);
      if (AVERAGES) row_sum += values;
      if (!AVERAGES) total = count == 0 ? values : mix(total, values, lessThan(total, values));
      ++count;
    }
    if (AVERAGES) total += row_sum;
  }
#ifdef BYTES
  if (AVERAGES && count > 0) total = sign(total) * ((abs(total) + count / 2) / count);
#else
  if (AVERAGES) total /= float(count);
#endif
  store_quad(site.pixel * job.channels + site.channel, site.count, bounded(total, job.bounds));
}
