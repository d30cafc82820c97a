#pragma once
// All of Arm NN's layers, in the order of the schema's union. One that has no function is unsupported.

#include "lapwing/formats/armnn/layers/elementwise.hpp"
#include "lapwing/formats/armnn/layers/recurrent.hpp"
#include "lapwing/formats/armnn/layers/shapes.hpp"
#include "lapwing/formats/armnn/layers/statistics.hpp"
#include "lapwing/formats/armnn/layers/windows.hpp"

namespace lapwing::detail::armnn {

/// The rules that several layers share.
namespace takes {

inline constexpr TypeRule alike = "T:any > T";
inline constexpr TypeRule values = "T:f32|f16|byte|i16 > T";
inline constexpr TypeRule numbers = "T:f32|f16|byte|i16|i32 > T";
inline constexpr TypeRule compared = "T:any > bool";
inline constexpr TypeRule filter = "T:f32|f16|byte|i16 f32|f16|byte|i16 f32|f16|i32 > T";
inline constexpr TypeRule indexed = "T:any index > T";
inline constexpr TypeRule recurrent = "f32|f16|byte|i16 > f32|f16|byte|i16";

}  // namespace takes

inline constexpr Layer layers[] = {
    {"NONE"},
    {"Activation", 1, 1, takes::values, activation_layer, Levels::stored},
    {"Addition", 2, 2, takes::numbers, binary_layer, Levels::stored, 0, 0},
    {"BatchToSpaceNd", 1, 1, takes::alike, batch_blocks_layer, Levels::stored},
    {"BatchNormalization", 1, 1, takes::values, batch_norm_layer, Levels::dequantized, 4},
    {"Constant"},
    {"Convolution2d", 1, 3, takes::filter, convolution_layer, Levels::stored, 2},
    {"DepthwiseConvolution2d", 1, 3, takes::filter, depthwise_layer, Levels::stored, 2},
    {"FullyConnected", 1, 3, takes::filter, fully_connected_layer, Levels::stored, 2},
    {"Input"},
    {"Multiplication", 2, 2, takes::numbers, binary_layer, Levels::stored, 0, 4},
    {"Output"},
    {"Permute", 1, 1, takes::alike, permute_layer, Levels::stored},
    {"Pooling2d", 1, 1, takes::values, pooling_layer, Levels::kept},
    {"Reshape", 1, 1, takes::alike, reshape_layer, Levels::stored},
    {"Softmax", 1, 1, takes::values, softmax_layer, Levels::stored},
    {"SpaceToBatchNd", 1, 1, takes::alike, batch_blocks_layer, Levels::stored},
    {"Division", 2, 2, takes::numbers, binary_layer, Levels::stored, 0, 1},
    {"Minimum", 2, 2, takes::numbers, binary_layer, Levels::stored, 0, 3},
    {"Equal", 2, 2, takes::compared, comparison_layer, Levels::stored, 0, 0},
    {"Maximum", 2, 2, takes::numbers, binary_layer, Levels::stored, 0, 2},
    {"Normalization", 1, 1, takes::values, response_norm_layer},
    {"Pad", 1, 1, takes::alike, pad_layer, Levels::stored},
    {"Rsqrt", 1, 1, takes::values, unary_layer, Levels::stored, 0, 1},
    {"Floor", 1, 1, takes::values, unary_layer, Levels::stored, 0, 9},
    {"Greater", 2, 2, takes::compared, comparison_layer, Levels::stored, 0, 1},
    {"ResizeBilinear", 1, 1, takes::values, resize_layer, Levels::kept},
    {"Subtraction", 2, 2, takes::numbers, binary_layer, Levels::stored, 0, 5},
    {"StridedSlice", 1, 1, takes::alike, strided_slice_layer, Levels::stored},
    {"Gather", 2, 2, takes::indexed, gather_layer, Levels::stored},
    {"Mean", 1, 1, takes::numbers, reduction_layer, Levels::stored},
    {"Merger", 1, any_number, takes::alike, concat_layer, Levels::stored},
    {"L2Normalization", 1, 1, takes::values, l2_norm_layer},
    {"Splitter", 1, 1, takes::alike, splitter_layer, Levels::stored},
    {"DetectionPostProcess", 2, 2, "f32|f16|byte|i16 > f32", detection_layer, Levels::stored, 1},
    {"Lstm", 3, 3, takes::recurrent, lstm_layer, Levels::dequantized, lstm_tensors},
    {"QuantizedLstm"},
    {"Quantize", 1, 1, "f32|f16|byte|i16 > byte|i16", conversion_layer, Levels::stored},
    {"Dequantize", 1, 1, "f16|byte|i16 > f32|f16", conversion_layer, Levels::stored},
    {"Merge"},
    {"Switch"},
    {"Concat", 1, any_number, takes::alike, concat_layer, Levels::stored},
    {"SpaceToDepth", 1, 1, takes::alike, depth_blocks_layer, Levels::stored},
    {"Prelu", 2, 2, takes::values, prelu_layer, Levels::stored},
    {"TransposeConvolution2d", 1, 1, takes::filter, deconvolution_layer, Levels::stored, 2},
    {"Resize", 1, 1, takes::values, resize_layer, Levels::kept},
    {"Stack", 1, any_number, takes::alike, stack_layer, Levels::stored},
    {"Abs", 1, 1, takes::numbers, unary_layer, Levels::stored, 0, 0},
    {"ArgMinMax", 1, 1, "number > index", arg_min_max_layer, Levels::stored},
    {"Slice", 1, 1, takes::alike, slice_layer, Levels::stored},
    {"DepthToSpace", 1, 1, takes::alike, depth_blocks_layer, Levels::stored},
    {"InstanceNormalization", 1, 1, takes::values, instance_norm_layer},
    {"LogSoftmax", 1, 1, takes::values, log_softmax_layer},
    {"Comparison", 2, 2, takes::compared, comparison_layer, Levels::stored},
    {"StandIn"},
    {"ElementwiseUnary", 1, 1, takes::alike, unary_layer, Levels::stored},
    {"Transpose", 1, 1, takes::alike, transpose_layer, Levels::stored},
    {"QLstm"},
    {"Fill", 1, 1, "index > number", fill_layer},
    {"Rank", 1, 1, "any > index", rank_layer, Levels::stored},
    {"LogicalBinary", 2, 2, "bool > bool", logical_layer},
    {"Reduce", 1, 1, takes::numbers, reduction_layer, Levels::stored},
    {"Cast", 1, 1, "any > any", cast_layer, Levels::stored},
    {"Shape", 1, 1, "any > index", shape_layer, Levels::stored},
    {"UnidirectionalSequenceLstm", 3, 3, takes::recurrent, lstm_layer, Levels::dequantized, lstm_tensors},
    {"ChannelShuffle", 1, 1, takes::alike, channel_shuffle_layer, Levels::stored},
    {"Convolution3d", 2, 3, takes::filter, convolution_3d_layer},
    {"Pooling3d", 1, 1, takes::values, pooling_layer},
    {"GatherNd", 2, 2, takes::indexed, gather_nd_layer, Levels::stored},
    {"BatchMatMul", 2, 2, takes::values, batch_mat_mul_layer},
    {"ElementwiseBinary", 2, 2, takes::numbers, binary_layer, Levels::stored},
    {"ReverseV2", 2, 2, takes::indexed, reverse_layer, Levels::stored},
    {"Tile", 1, 1, takes::alike, tile_layer, Levels::stored},
    {"ScatterNd", 3, 3, "T:number index T > T; index index T:number > T", scatter_nd_layer},
};

/// Brings a layer's result to the type and the levels of its output. Arm NN gives most scalars one axis.
inline ValueId as_output(Builder& b, ValueId result, const Format& format, const Shape& stated) {
  if (b.rank(result) == 0 && stated.count() == 1) result = reshape(b, result, stated);
  const bool is_plain_integer = is_integer(format.type) && format.quantization.empty();
  return is_plain_integer ? cast(b, result, format.type) : convert(b, result, format);
}

inline void expand_layer(Builder& b, const Layer& layer, Op op) {
  op.operands = b.inputs();
  const bool keeps_bytes = is_byte(b.type(op[0])) && has_format(b, op[0], b.declared());
  if (layer.levels == Levels::dequantized || (layer.levels == Levels::kept && !keeps_bytes)) {
    for (ValueId& operand : op.operands) operand = real_values(b, operand);
  }
  Values results = layer.expand(b, op);
  for (Index index = 0; index < smaller(b.output_count(), std::ssize(results)); ++index)
    results[to_size(index)] = as_output(b, results[to_size(index)], b.declared(index), op.stated_output);
  b.finish(results);
}

}  // namespace lapwing::detail::armnn
