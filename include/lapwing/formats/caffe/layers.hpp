#pragma once
// All the layers that become nodes. To add one, give it a function in layers/, a line here, and its settings in
// schema.hpp.

#include <string_view>

#include "lapwing/formats/caffe/layers/dense.hpp"
#include "lapwing/formats/caffe/layers/detection.hpp"
#include "lapwing/formats/caffe/layers/elementwise.hpp"
#include "lapwing/formats/caffe/layers/shapes.hpp"
#include "lapwing/formats/caffe/layers/statistics.hpp"
#include "lapwing/formats/caffe/layers/windows.hpp"

namespace lapwing::detail::caffe {

inline constexpr Layer layers[] = {
    {"AbsVal", "", 1, 1, abs_layer},
    {"ArgMax", "argmax_param", 1, 1, argmax_layer},
    {"Axpy", "", 3, 3, axpy_layer},
    {"BatchNorm", "batch_norm_param", 1, 1, batch_norm_layer, LayerKind::weighted},
    {"BatchReindex", "", 2, 2, batch_reindex_layer},
    {"Bias", "bias_param", 1, 2, bias_layer, LayerKind::weighted},
    {"BNLL", "", 1, 1, bnll_layer},
    {"Clip", "clip_param", 1, 1, clip_layer},
    {"Concat", "concat_param", 1, any_number, concat_layer},
    {"Convolution", "convolution_param", 1, any_number, convolution_layer, LayerKind::weighted},
    {"ConvolutionDepthwise", "convolution_param", 1, any_number, convolution_layer, LayerKind::weighted},
    {"Crop", "crop_param", 2, 2, crop_layer},
    {"Deconvolution", "convolution_param", 1, any_number, convolution_layer, LayerKind::weighted},
    {"DepthwiseConvolution", "convolution_param", 1, any_number, convolution_layer, LayerKind::weighted},
    {"DetectionOutput", "detection_output_param", 3, 3, detection_output_layer, LayerKind::forked},
    {"Dropout", "dropout_param", 1, 1, dropout_layer},
    {"DummyData", "dummy_data_param", 0, 0, dummy_data_layer},
    {"Eltwise", "eltwise_param", 2, any_number, eltwise_layer},
    {"ELU", "elu_param", 1, 1, elu_layer},
    {"Embed", "embed_param", 1, 1, embed_layer, LayerKind::weighted},
    {"Exp", "exp_param", 1, 1, exp_layer},
    {"Filter", "", 2, any_number, filter_layer},
    {"Flatten", "flatten_param", 1, 1, flatten_layer},
    {"Im2col", "convolution_param", 1, 1, im2col_layer},
    {"InnerProduct", "inner_product_param", 1, 1, inner_product_layer, LayerKind::weighted},
    {"Interp", "interp_param", 1, 2, interp_layer, LayerKind::forked},
    {"Log", "log_param", 1, 1, log_layer},
    {"LRN", "lrn_param", 1, 1, lrn_layer},
    {"LSTM", "recurrent_param", 2, 5, recurrent_layer, LayerKind::weighted},
    {"MVN", "mvn_param", 1, 1, mvn_layer},
    {"Normalize", "norm_param", 1, 1, normalize_layer, LayerKind::forked},
    {"Parameter", "parameter_param", 0, 0, parameter_layer, LayerKind::weighted},
    {"Permute", "permute_param", 1, 1, permute_layer, LayerKind::forked},
    {"Pooling", "pooling_param", 1, 1, pooling_layer},
    {"Power", "power_param", 1, 1, power_layer},
    {"PReLU", "prelu_param", 1, 1, prelu_layer, LayerKind::weighted},
    {"PriorBox", "prior_box_param", 2, 2, prior_box_layer, LayerKind::forked},
    {"Reduction", "reduction_param", 1, 1, reduction_layer},
    {"ReLU", "relu_param", 1, 1, relu_layer},
    {"ReLU6", "relu_param", 1, 1, relu_layer, LayerKind::forked},
    {"Reshape", "reshape_param", 1, 1, reshape_layer},
    {"RNN", "recurrent_param", 2, 4, recurrent_layer, LayerKind::weighted},
    {"ROIPooling", "roi_pooling_param", 2, 2, roi_pooling_layer, LayerKind::forked},
    {"Scale", "scale_param", 1, 2, scale_layer, LayerKind::weighted},
    {"ShuffleChannel", "shuffle_channel_param", 1, 1, shuffle_channel_layer, LayerKind::forked},
    {"Sigmoid", "", 1, 1, sigmoid_layer},
    {"Slice", "slice_param", 1, 1, slice_layer},
    {"Softmax", "softmax_param", 1, 1, softmax_layer},
    {"Split", "", 1, 1, split_layer},
    {"SPP", "spp_param", 1, 1, spp_layer},
    {"Swish", "swish_param", 1, 1, swish_layer},
    {"TanH", "", 1, 1, tanh_layer},
    {"Threshold", "threshold_param", 1, 1, threshold_layer},
    {"Tile", "tile_param", 1, 1, tile_layer},
    {"Upsample", "upsample_param", 1, 2, upsample_layer, LayerKind::forked},
};

/// Null if it is unsupported.
inline const Layer* find_layer(std::string_view type) {
  for (const Layer& layer : layers) {
    if (layer.name == type) return &layer;
  }
  return nullptr;
}

}  // namespace lapwing::detail::caffe
