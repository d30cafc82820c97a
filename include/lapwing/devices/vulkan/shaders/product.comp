#version 450
#extension GL_GOOGLE_include_directive : require
// Convolutions of every kind but depthwise, as a matrix product that gathers its left side from the image.
//
// An invocation keeps a tile of pixels by quads of columns in registers. Its neighbours read the same pixels and the next
// weights, so the cache serves them together, and nothing is staged in shared memory, which Mali does not have. A layer
// with too few outputs to fill the device splits its depth among the invocations of a workgroup.
//
// The weights are [group][panel][tap][four channels][quad], where a panel is the columns of one workgroup. Four channels
// are one word for each column on bytes, and on floats four rows.
// A transposed convolution takes one phase of its stride at a time, whose pixels all meet the same taps.

#define ARGUMENTS FilterArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"
#include "lapwing/devices/vulkan/shaders/epilogue.glsl"

layout(constant_id = 8) const int TILE_PIXELS = 1;
layout(constant_id = 9) const int TILE_QUADS = 1;
layout(constant_id = 10) const int COLUMN_LANES = 1;
layout(constant_id = 11) const int SPLITS = 1;
layout(constant_id = 12) const bool IS_POINTWISE = false;
layout(constant_id = 13) const bool IS_TRANSPOSED = false;
layout(constant_id = 14) const bool WEIGHTS_HAVE_ZERO_POINT = false;
layout(constant_id = 15) const int SHARED_QUADS = 1;

const int TILE = TILE_PIXELS * TILE_QUADS;
const int PANEL_QUADS = COLUMN_LANES * TILE_QUADS;
const int PIXEL_LANES = LANES / (COLUMN_LANES * SPLITS);

shared Quad partial_sums[SHARED_QUADS];

#ifdef DOT_PRODUCT
// OpSDot on packed bytes, with the capabilities DotProductInput4x8BitPacked and DotProduct.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int packed_dot(uint a, uint b, spirv_literal int format);

int dot_bytes(uint a, uint b) { return packed_dot(a, b, 0); }
#else
int dot_bytes(uint a, uint b) {
  int sum = 0;
  [[unroll]] for (int i = 0; i < 32; i += 8) sum += bitfieldExtract(int(a), i, 8) * bitfieldExtract(int(b), i, 8);
  return sum;
}
#endif

struct Pixel {
  int output_index;  // Negative if there is no such pixel.
  int image_row;     // The input's first row of this image.
  ivec2 origin;      // Of the first tap, as (row, column).
};

ivec2 strides() { return ivec2(job.at.row_stride, job.at.column_stride); }

Pixel locate(int index, ivec2 phase) {
  if (IS_POINTWISE) return Pixel(index < job.pixels ? index : -1, 0, ivec2(index, 0));
  const ivec2 size = ivec2(job.at.output_height, job.at.output_width);
  const ivec2 grid = IS_TRANSPOSED ? (size + strides() - 1) / strides() : size;
  const int row = index / grid.y;
  const int image = row / grid.x;
  const ivec2 cell = ivec2(row - image * grid.x, index - row * grid.y);
  const ivec2 crop = ivec2(job.at.top, job.at.left);
  const ivec2 place = IS_TRANSPOSED ? cell * strides() + phase : cell;
  const bool exists = index < job.pixels && all(lessThan(place, size));
  return Pixel(exists ? (image * size.x + place.x) * size.y + place.y : -1, image * job.at.input_height,
               IS_TRANSPOSED ? (phase + crop) / strides() + cell : cell * strides() - crop);
}

// The index of a tap's first channel in the input, or -1 outside it.
int find_tap(Pixel pixel, ivec2 reach) {
  if (IS_POINTWISE) return pixel.output_index < 0 ? -1 : pixel.output_index * job.input_channels;
  const ivec2 place = pixel.origin + reach;
  const bool is_inside =
      pixel.output_index >= 0 && all(lessThan(uvec2(place), uvec2(job.at.input_height, job.at.input_width)));
  return is_inside ? ((pixel.image_row + place.x) * job.at.input_width + place.y) * job.input_channels : -1;
}

Quad sums[TILE];
int level_sums[TILE_PIXELS];

// Adds the products of up to four channels. `weights` is the index of the tile's first quad for them.
void multiply(int starts[TILE_PIXELS], int channel, int count, int weights) {
#ifdef BYTES
  uvec4 columns[TILE_QUADS];
  [[unroll]] for (int q = 0; q < TILE_QUADS; ++q) columns[q] = second_quads[weights + q * COLUMN_LANES];
  // Unsigned levels become signed, as the weights have. Padding is the zero point, which the bias takes off again.
  const uint padding = uint(job.input_zero_point & 255) * 0x01010101u;
  [[unroll]] for (int p = 0; p < TILE_PIXELS; ++p) {
    uint levels = starts[p] < 0 ? padding : source_bytes(starts[p] + channel, count) ^ (IS_UNSIGNED ? 0x80808080u : 0u);
    if (!SOURCE_IS_ALIGNED) levels &= byte_mask(count);
    if (WEIGHTS_HAVE_ZERO_POINT) level_sums[p] += dot_bytes(levels, 0x01010101u);
    [[unroll]] for (int q = 0; q < TILE_QUADS; ++q) {
      [[unroll]] for (int i = 0; i < 4; ++i) sums[p * TILE_QUADS + q][i] += dot_bytes(levels, columns[q][i]);
    }
  }
#else
  vec4 values[TILE_PIXELS];
  [[unroll]] for (int p = 0; p < TILE_PIXELS; ++p) values[p] = starts[p] < 0 ? vec4(0) : source_quad(starts[p] + channel, count);
  [[unroll]] for (int q = 0; q < TILE_QUADS; ++q) {
    [[unroll]] for (int i = 0; i < 4; ++i) {
      const vec4 row = uintBitsToFloat(second_quads[weights + i * PANEL_QUADS + q * COLUMN_LANES]);
      [[unroll]] for (int p = 0; p < TILE_PIXELS; ++p) sums[p * TILE_QUADS + q] += values[p][i] * row;
    }
  }
#endif
}

void finish_quad(Quad total, int phase, int group, int quad, int pixel) {
  const int count = job.group_outputs - 4 * quad;
  if (pixel < 0 || count <= 0) return;
  finish(total, phase, group * job.group_quads + quad, pixel, group * job.group_outputs + 4 * quad, count);
}

void main() {
  const int column_lane = lane_index() % COLUMN_LANES;
  const int split = lane_index() / COLUMN_LANES % SPLITS;
  const int pixel_lane = lane_index() / (COLUMN_LANES * SPLITS);

  const int panels = job.group_quads / PANEL_QUADS;
  const int phases = IS_TRANSPOSED ? job.at.row_stride * job.at.column_stride : 1;
  int rest = group_index();
  const int panel = rest % panels;
  const int first_quad = panel * PANEL_QUADS + column_lane;
  rest /= panels;
  const int group = rest % job.groups;
  rest /= job.groups;
  const int phase_index = rest % phases;
  const int first_pixel = (rest / phases * PIXEL_LANES + pixel_lane) * TILE_PIXELS;
  const ivec2 phase = ivec2(phase_index / job.at.column_stride, phase_index % job.at.column_stride);

  Pixel pixels[TILE_PIXELS];
  [[unroll]] for (int p = 0; p < TILE_PIXELS; ++p) {
    pixels[p] = locate(first_pixel + p, phase);
    level_sums[p] = 0;
  }
  [[unroll]] for (int i = 0; i < TILE; ++i) sums[i] = Quad(0);

  const ivec2 taps = IS_POINTWISE ? ivec2(1) : ivec2(job.at.tap_rows, job.at.tap_columns);
  const ivec2 first_tap = IS_TRANSPOSED ? (phase + ivec2(job.at.top, job.at.left)) % strides() : ivec2(0);
  const ivec2 tap_step = IS_TRANSPOSED ? strides() : ivec2(1);
  const ivec2 reach_step = IS_TRANSPOSED ? ivec2(-1) : ivec2(job.at.row_dilation, job.at.column_dilation);
  const int depth = ceil_div(job.group_inputs, 4);
#ifdef BYTES
  const int step_quads = PANEL_QUADS;
#else
  const int step_quads = 4 * PANEL_QUADS;
#endif
  ivec2 reach = ivec2(0);
  for (int y = first_pixel < job.pixels ? first_tap.x : taps.x; y < taps.x; y += tap_step.x, reach.x += reach_step.x) {
    reach.y = 0;
    for (int x = first_tap.y; x < taps.y; x += tap_step.y, reach.y += reach_step.y) {
      int starts[TILE_PIXELS];
      [[unroll]] for (int p = 0; p < TILE_PIXELS; ++p) starts[p] = find_tap(pixels[p], reach);
      const int weights = (((group * panels + panel) * taps.x + y) * taps.y + x) * depth * step_quads + column_lane;
      for (int step = split; step < depth; step += SPLITS)
        multiply(starts, group * job.group_inputs + 4 * step, job.group_inputs - 4 * step, weights + step * step_quads);
    }
  }

  [[unroll]] for (int i = 0; i < TILE; ++i) {
#ifdef BYTES
    if (WEIGHTS_HAVE_ZERO_POINT) sums[i] -= job.weight_zero_point * level_sums[i / TILE_QUADS];
#endif
    if (SPLITS > 1) {
      partial_sums[i * LANES + lane_index()] = sums[i];
    } else {
      finish_quad(sums[i], phase_index, group, first_quad + i % TILE_QUADS * COLUMN_LANES,
                  pixels[i / TILE_QUADS].output_index);
    }
  }
  if (SPLITS == 1) return;

  // The splits share out the tile. Each adds in the same order, so a result never depends on timing.
  barrier();
  const int first_split = lane_index() - split * COLUMN_LANES;
  for (int i = split; i < TILE; i += SPLITS) {
    Quad total = Quad(0);
    [[unroll]] for (int other = 0; other < SPLITS; ++other) total += partial_sums[i * LANES + first_split + other * COLUMN_LANES];
    finish_quad(total, phase_index, group, first_quad + i % TILE_QUADS * COLUMN_LANES,
                locate(first_pixel + i / TILE_QUADS, phase).output_index);
  }
}
