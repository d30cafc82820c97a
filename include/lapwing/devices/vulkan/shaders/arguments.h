// What each shader is told through its push constants. Both GLSL and C++ read this file, so the two cannot disagree.
// With the number of the first workgroup, each must fit the 128 bytes that every driver offers.

struct Placement {
  Int input_height, input_width;
  Int output_height, output_width;
  Int tap_rows, tap_columns;
  Int row_stride, column_stride;
  Int row_dilation, column_dilation;
  Int top, left;
};

// The ends of a result's range. Floats have their bits here; for bytes these are levels.
struct Bounds {
  Int low, high;
  Int zero_point;
};

// `mantissa * 2^(exponent - 31)`, or else a float's or a double's bits.
struct Multiplier {
  Int mantissa, exponent;
};

// For product.comp and depthwise.comp. A quad is four neighbouring channels.
struct FilterArguments {
  Placement at;
  Int pixels;  // Of one phase.
  Int input_channels, output_channels, addend_channels;
  Int groups, group_inputs, group_outputs;
  Int group_quads;  // Of the output, as packed.
  Int bias_start, scales_start;  // In the constants, in quads.
  Int input_zero_point, weight_zero_point;
  Bounds bounds;
};

// The strides are along the two axes of the batch, and then along the matrix's rows and columns.
struct MatMulArguments {
  Int inner_batch, rows, depth, columns;
  Int tiles;
  Int left_strides[4], right_strides[4], addend_strides[4], result_strides[4];
  float factor;
};

struct PoolArguments {
  Placement at;
  Int pixels, channels;
  Bounds bounds;
};

struct ResizeArguments {
  Placement at;
  Int pixels, channels;
};

// Axes count from the innermost.
struct BinaryArguments {
  Int count;
  Int extents[5], first_strides[5], second_strides[5];
  Int first_zero_point, second_zero_point;
  Multiplier first_scale, second_scale, result_scale;
  Bounds bounds;
};

struct UnaryArguments {
  Int count;
  float parameter;  // A slope, or a scale.
  Bounds bounds;
};

// For shaders that read a tensor as [outer][terms][inner], and combine the terms.
struct ReduceArguments {
  Int outer, terms, inner;
  float parameter;  // A softmax's beta, or a normalisation's epsilon.
  Int zero_sum;
  Multiplier scale;
  Bounds bounds;
};

// Axes count from the innermost. Coordinates outside [begins, ends) give the filler.
struct CopyArguments {
  Int count;
  Int extents[5], begins[5], ends[5], source_strides[5], result_strides[5];
  Int source_start, result_start;
  Int filler;
};
