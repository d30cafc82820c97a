// Combines one value from each invocation of a workgroup, through shared memory, since subgroups vary. Every invocation
// must call these. The workgroup's size is a power of two.

shared Value lane_values[LANES];

// Combines the lanes whose numbers are equal modulo `stride`, and gives each of them the result.
Value combine_lanes(Value value, int stride, bool takes_largest) {
  const int lane = lane_index();
  barrier();
  lane_values[lane] = value;
  [[unroll]] for (int distance = LANES / 2; distance >= stride; distance /= 2) {
    barrier();
    if (lane < distance) {
      const Value other = lane_values[lane + distance];
      value = takes_largest ? max(value, other) : value + other;
      lane_values[lane] = value;
    }
  }
  barrier();
  return lane_values[lane % stride];
}

Value workgroup_sum(Value value) { return combine_lanes(value, 1, false); }
Value workgroup_max(Value value) { return combine_lanes(value, 1, true); }

// Sets `total` to the sum of `term` for `index` from `first` below `end`. It adds in blocks, which keeps a long sum precise.
#define SUM_IN_BLOCKS(total, index, first, end, step, term)                                       \
  total = Value(0);                                                                               \
  for (int block = first; block < end; block += 64 * step) {                                      \
    Value block_sum = Value(0);                                                                   \
    for (int index = block; index < min(end, block + 64 * step); index += step) block_sum += term; \
    total += block_sum;                                                                           \
  }
