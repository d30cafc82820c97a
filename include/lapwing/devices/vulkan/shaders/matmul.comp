#version 450
#extension GL_GOOGLE_include_directive : require
// Products of two batches of float matrices that are read where they lie, along any strides. The third buffer may hold a
// matrix to add. An invocation computes a square tile, whose rows and columns lie far apart so that neighbouring
// invocations read neighbouring elements.

#define ARGUMENTS MatMulArguments
#include "lapwing/devices/vulkan/shaders/common.glsl"

layout(constant_id = 4) const int TILE = 1;
layout(constant_id = 5) const bool HAS_ADDEND = false;
// The depth is a multiple of four, and that side's quads along it are aligned.
layout(constant_id = 6) const bool LEFT_HAS_QUADS = false;
layout(constant_id = 7) const bool RIGHT_HAS_QUADS = false;

int index_of(int strides[4], ivec2 item, int row, int column) {
  return item.x * strides[0] + item.y * strides[1] + row * strides[2] + column * strides[3];
}

void main() {
  if (invocation_index() >= job.tiles) return;
  const ivec2 grid = ivec2(ceil_div(job.rows, TILE), ceil_div(job.columns, TILE));
  const int line = invocation_index() / grid.y;
  const int matrix = line / grid.x;
  const ivec2 corner = ivec2(line - matrix * grid.x, invocation_index() - line * grid.y);
  const ivec2 item = ivec2(matrix / job.inner_batch, matrix % job.inner_batch);

  int left_starts[TILE], right_starts[TILE];
  [[unroll]] for (int i = 0; i < TILE; ++i) {
    const ivec2 place = min(corner + i * grid, ivec2(job.rows, job.columns) - 1);
    left_starts[i] = index_of(job.left_strides, item, place.x, 0);
    right_starts[i] = index_of(job.right_strides, item, 0, place.y);
  }
  float sums[TILE * TILE];
  [[unroll]] for (int i = 0; i < TILE * TILE; ++i) sums[i] = 0.0;

  for (int step = 0; step < job.depth; step += 4) {
    vec4 left[TILE], right[TILE];
    [[unroll]] for (int i = 0; i < TILE; ++i) {
      left[i] = LEFT_HAS_QUADS ? source_floats(left_starts[i] + step, 4, true) : vec4(0);
      right[i] = RIGHT_HAS_QUADS ? second_floats(right_starts[i] + step, 4, true) : vec4(0);
      [[unroll]] for (int k = 0; k < 4; ++k) {
        if (!LEFT_HAS_QUADS && !RIGHT_HAS_QUADS && step + k >= job.depth) continue;
        if (!LEFT_HAS_QUADS) left[i][k] = source_value(left_starts[i] + (step + k) * job.left_strides[3]);
        if (!RIGHT_HAS_QUADS) right[i][k] = second_value(right_starts[i] + (step + k) * job.right_strides[2]);
      }
    }
    [[unroll]] for (int i = 0; i < TILE * TILE; ++i) sums[i] += dot(left[i / TILE], right[i % TILE]);
  }

  [[unroll]] for (int i = 0; i < TILE * TILE; ++i) {
    const ivec2 place = corner + ivec2(i / TILE, i % TILE) * grid;
    if (place.x >= job.rows || place.y >= job.columns) continue;
    float value = sums[i] * job.factor;
    if (HAS_ADDEND) value += third_value(index_of(job.addend_strides, item, place.x, place.y));
    store_value(index_of(job.result_strides, item, place.x, place.y), value);
  }
}
