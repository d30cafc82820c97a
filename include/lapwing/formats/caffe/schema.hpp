#pragma once
// The parts of caffe.proto that Lapwing reads, with those that common forks added. The tables serve the reader of text,
// and `Message`, which finds fields by their names.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lapwing/formats/protobuf_text.hpp"

namespace lapwing::detail::caffe::schema {

using enum TextField::Kind;

/// Holds the names of the fields of a text that its table lacks. A fork's field may change what a layer computes.
inline constexpr TextField others{"*", 500'000'000};

template <std::size_t Count>
constexpr TextField nested(std::string_view name, std::uint32_t number, const TextField (&fields)[Count]) {
  return {name, number, message, fields, Count};
}

template <std::size_t Count>
constexpr TextField choice(std::string_view name, std::uint32_t number, const TextField (&values)[Count]) {
  return {name, number, integer, values, Count};
}

// clang-format off
inline constexpr TextField shape[] = {{"dim", 1, integer}};

/// Raw data is NVIDIA's.
inline constexpr TextField raw_types[] = {{"DOUBLE", 0}, {"FLOAT", 1}, {"FLOAT16", 2}};
inline constexpr TextField blob[] = {
    {"data", 5, float32}, nested("shape", 7, shape), {"num", 1, integer}, {"channels", 2, integer},
    {"height", 3, integer}, {"width", 4, integer}, {"double_data", 8, float64}, choice("raw_data_type", 10, raw_types),
    {"raw_data", 12, bytes}, {"diff"}, {"double_diff"}, {"raw_diff_type"}, {"raw_diff"}};

inline constexpr TextField phases[] = {{"TRAIN", 0}, {"TEST", 1}};
inline constexpr TextField state[] = {{"phase"}, {"level"}, {"stage", 3, bytes}};
inline constexpr TextField rule[] = {choice("phase", 1, phases), {"min_level", 2, integer}, {"max_level", 3, integer},
                                     {"stage", 4, bytes}, {"not_stage", 5, bytes}};

// What tells the shapes of inputs.

inline constexpr TextField input[] = {nested("shape", 1, shape)};
inline constexpr TextField transform[] = {{"crop_size", 3, integer}, {"*"}};
inline constexpr TextField memory_data[] = {{"channels", 2, integer}, {"height", 3, integer}, {"width", 4, integer},
                                            {"*"}};
inline constexpr TextField filler[] = {{"type", 1, bytes}, {"value", 2, float32}, {"*"}};
inline constexpr TextField dummy_data[] = {
    nested("data_filler", 1, filler), nested("shape", 6, shape), {"num", 2, integer}, {"channels", 3, integer},
    {"height", 4, integer}, {"width", 5, integer}};

// The settings of layers. One that has no kind matters only to training, or to Caffe's choice of kernels.

inline constexpr TextField argmax[] = {{"out_max_val", 1, integer}, {"top_k", 2, integer}, {"axis", 3, integer}, others};
inline constexpr TextField batch_norm[] = {
    {"use_global_stats", 1, integer}, {"moving_average_fraction", 2}, {"eps", 3, float32}, {"scale_filler", 5},
    {"bias_filler", 6}, {"scale_bias", 7, integer}, {"engine", 15}, others};
inline constexpr TextField bias[] = {{"axis", 1, integer}, {"num_axes", 2, integer}, {"filler", 3}, others};
inline constexpr TextField clip[] = {{"min", 1, float32}, {"max", 2, float32}, others};
inline constexpr TextField concat[] = {{"concat_dim", 1, integer}, {"axis", 2, integer}, others};
inline constexpr TextField convolution[] = {
    {"num_output", 1, integer}, {"bias_term", 2, integer}, {"pad", 3, integer}, {"kernel_size", 4, integer},
    {"group", 5, integer}, {"stride", 6, integer}, {"weight_filler", 7}, {"bias_filler", 8}, {"pad_h", 9, integer},
    {"pad_w", 10, integer}, {"kernel_h", 11, integer}, {"kernel_w", 12, integer}, {"stride_h", 13, integer},
    {"stride_w", 14, integer}, {"engine", 15}, {"axis", 16, integer}, {"force_nd_im2col", 17},
    {"dilation", 18, integer}, others};
inline constexpr TextField crop[] = {{"axis", 1, integer}, {"offset", 2, integer}, others};
inline constexpr TextField dropout[] = {{"dropout_ratio", 1, float32}, {"scale_train", 2, integer}, {"engine"}, others};
inline constexpr TextField eltwise_operations[] = {{"PROD", 0}, {"SUM", 1}, {"MAX", 2}};
inline constexpr TextField eltwise[] = {choice("operation", 1, eltwise_operations), {"coeff", 2, float32},
                                        {"stable_prod_grad", 3}, others};
inline constexpr TextField elu[] = {{"alpha", 1, float32}, others};
inline constexpr TextField embed[] = {{"num_output", 1, integer}, {"input_dim", 2, integer}, {"bias_term", 3, integer},
                                      {"weight_filler", 4}, {"bias_filler", 5}, others};
inline constexpr TextField exp_or_log[] = {{"base", 1, float32}, {"scale", 2, float32}, {"shift", 3, float32}, others};
inline constexpr TextField flatten[] = {{"axis", 1, integer}, {"end_axis", 2, integer}, others};
inline constexpr TextField inner_product[] = {
    {"num_output", 1, integer}, {"bias_term", 2, integer}, {"weight_filler", 3}, {"bias_filler", 4},
    {"axis", 5, integer}, {"transpose", 6, integer}, others};
inline constexpr TextField regions[] = {{"ACROSS_CHANNELS", 0}, {"WITHIN_CHANNEL", 1}};
inline constexpr TextField lrn[] = {{"local_size", 1, integer}, {"alpha", 2, float32}, {"beta", 3, float32},
                                    choice("norm_region", 4, regions), {"k", 5, float32}, {"engine", 6}, others};
inline constexpr TextField mvn[] = {{"normalize_variance", 1, integer}, {"across_channels", 2, integer},
                                    {"eps", 3, float32}, others};
inline constexpr TextField pool_methods[] = {{"MAX", 0}, {"AVE", 1}, {"STOCHASTIC", 2}};
inline constexpr TextField round_modes[] = {{"CEIL", 0}, {"FLOOR", 1}};
/// Forks that have `ceil_mode` give it the number of `round_mode`, so it is known only in text.
inline constexpr TextField pooling[] = {
    choice("pool", 1, pool_methods), {"kernel_size", 2, integer}, {"stride", 3, integer}, {"pad", 4, integer},
    {"kernel_h", 5, integer}, {"kernel_w", 6, integer}, {"stride_h", 7, integer}, {"stride_w", 8, integer},
    {"pad_h", 9, integer}, {"pad_w", 10, integer}, {"engine", 11}, {"global_pooling", 12, integer},
    choice("round_mode", 13, round_modes), {"ceil_mode", 1013, integer}, others};
inline constexpr TextField power[] = {{"power", 1, float32}, {"scale", 2, float32}, {"shift", 3, float32}, others};
inline constexpr TextField prelu[] = {{"filler", 1}, {"channel_shared", 2, integer}, others};
inline constexpr TextField recurrent[] = {{"num_output", 1, integer}, {"weight_filler", 2}, {"bias_filler", 3},
                                          {"debug_info", 4}, {"expose_hidden", 5, integer}, others};
inline constexpr TextField reductions[] = {{"SUM", 1}, {"ASUM", 2}, {"SUMSQ", 3}, {"MEAN", 4}};
inline constexpr TextField reduction[] = {choice("operation", 1, reductions), {"axis", 2, integer},
                                          {"coeff", 3, float32}, others};
inline constexpr TextField relu[] = {{"negative_slope", 1, float32}, {"engine", 2}, others};
inline constexpr TextField reshape[] = {nested("shape", 1, shape), {"axis", 2, integer}, {"num_axes", 3, integer},
                                        others};
inline constexpr TextField scale[] = {{"axis", 1, integer}, {"num_axes", 2, integer}, {"filler", 3},
                                      {"bias_term", 4, integer}, {"bias_filler", 5}, others};
inline constexpr TextField slice[] = {{"slice_dim", 1, integer}, {"slice_point", 2, integer}, {"axis", 3, integer},
                                      others};
inline constexpr TextField softmax[] = {{"engine", 1}, {"axis", 2, integer}, others};
inline constexpr TextField spp[] = {{"pyramid_height", 1, integer}, choice("pool", 2, pool_methods), {"engine", 6},
                                    others};
inline constexpr TextField swish[] = {{"beta", 1, float32}, others};
inline constexpr TextField threshold[] = {{"threshold", 1, float32}, others};
inline constexpr TextField tile[] = {{"axis", 1, integer}, {"tiles", 2, integer}, others};

// The settings of the forks' layers.

inline constexpr TextField box_codes[] = {{"CORNER", 1}, {"CENTER_SIZE", 2}, {"CORNER_SIZE", 3}};
inline constexpr TextField nms[] = {{"nms_threshold", 1, float32}, {"top_k", 2, integer}, {"eta", 3, float32}};
inline constexpr TextField detection_output[] = {
    {"num_classes", 1, integer}, {"share_location", 2, integer}, {"background_label_id", 3, integer},
    nested("nms_param", 4, nms), {"save_output_param", 5}, choice("code_type", 6, box_codes), {"keep_top_k", 7, integer},
    {"variance_encoded_in_target", 8, integer}, {"confidence_threshold", 9, float32}, {"visualize", 10},
    {"visualize_threshold", 11}, {"save_file", 12}, {"clip", 1000, integer}, others};
inline constexpr TextField interp[] = {
    {"height", 1, integer}, {"width", 2, integer}, {"zoom_factor", 3, integer}, {"shrink_factor", 4, integer},
    {"pad_beg", 5, integer}, {"pad_end", 6, integer}, others};
inline constexpr TextField normalize[] = {{"across_spatial", 1, integer}, {"scale_filler", 2},
                                          {"channel_shared", 3, integer}, {"eps", 4, float32}, others};
inline constexpr TextField permute[] = {{"order", 1, integer}, others};
inline constexpr TextField prior_box[] = {
    {"min_size", 1, float32}, {"max_size", 2, float32}, {"aspect_ratio", 3, float32}, {"flip", 4, integer},
    {"clip", 5, integer}, {"variance", 6, float32}, {"img_size", 7, integer}, {"img_h", 8, integer},
    {"img_w", 9, integer}, {"step", 10, float32}, {"step_h", 11, float32}, {"step_w", 12, float32},
    {"offset", 13, float32}, others};
inline constexpr TextField roi_pooling[] = {{"pooled_h", 1, integer}, {"pooled_w", 2, integer},
                                            {"spatial_scale", 3, float32}, others};
inline constexpr TextField shuffle_channel[] = {{"group", 1, integer}, others};
inline constexpr TextField upsample[] = {{"scale", 1, integer}, {"upsample_h", 6, integer}, {"upsample_w", 7, integer},
                                         others};

/// The number of the first message of a layer's own settings.
inline constexpr std::uint32_t first_settings = 102;

inline constexpr TextField layer[] = {
    {"name", 1, bytes}, {"type", 2, bytes}, {"bottom", 3, bytes}, {"top", 4, bytes}, nested("blobs", 7, blob),
    nested("include", 8, rule), nested("exclude", 9, rule), choice("phase", 10, phases),
    nested("transform_param", 100, transform), nested("argmax_param", 103, argmax), nested("concat_param", 104, concat),
    nested("convolution_param", 106, convolution), nested("dropout_param", 108, dropout),
    nested("dummy_data_param", 109, dummy_data), nested("eltwise_param", 110, eltwise),
    nested("exp_param", 111, exp_or_log), nested("inner_product_param", 117, inner_product),
    nested("lrn_param", 118, lrn), nested("memory_data_param", 119, memory_data), nested("mvn_param", 120, mvn),
    nested("pooling_param", 121, pooling), nested("power_param", 122, power), nested("relu_param", 123, relu),
    nested("relu6_param", 123, relu), nested("softmax_param", 125, softmax), nested("slice_param", 126, slice),
    nested("threshold_param", 128, threshold), nested("prelu_param", 131, prelu), nested("spp_param", 132, spp),
    nested("reshape_param", 133, reshape), nested("log_param", 134, exp_or_log), nested("flatten_param", 135, flatten),
    nested("reduction_param", 136, reduction), nested("embed_param", 137, embed), nested("tile_param", 138, tile),
    nested("batch_norm_param", 139, batch_norm), nested("elu_param", 140, elu), nested("bias_param", 141, bias),
    nested("scale_param", 142, scale), nested("input_param", 143, input), nested("crop_param", 144, crop),
    nested("parameter_param", 145, input), nested("recurrent_param", 146, recurrent), nested("swish_param", 147, swish),
    nested("clip_param", 148, clip), nested("upsample_param", 149, upsample),
    nested("shuffle_channel_param", 164, shuffle_channel), nested("interp_param", 166, interp),
    nested("permute_param", 202, permute), nested("prior_box_param", 203, prior_box),
    nested("detection_output_param", 204, detection_output), nested("norm_param", 206, normalize),
    nested("normalize_bbox_param", 206, normalize), nested("roi_pooling_param", 8266711, roi_pooling),
    {"param"}, {"loss_weight"}, {"propagate_down"}, {"sigmoid_param"}, {"tanh_param"}, {"engine"}, {"forward_type"},
    {"backward_type"}, {"forward_math"}, {"backward_math"}, {"debug"}, others};

// The first version's layers, whose type is a number.

inline constexpr TextField v1_types[] = {
    {"NONE", 0}, {"ACCURACY", 1}, {"BNLL", 2}, {"CONCAT", 3}, {"CONVOLUTION", 4}, {"DATA", 5}, {"DROPOUT", 6},
    {"EUCLIDEAN_LOSS", 7}, {"FLATTEN", 8}, {"HDF5_DATA", 9}, {"HDF5_OUTPUT", 10}, {"IM2COL", 11}, {"IMAGE_DATA", 12},
    {"INFOGAIN_LOSS", 13}, {"INNER_PRODUCT", 14}, {"LRN", 15}, {"MULTINOMIAL_LOGISTIC_LOSS", 16}, {"POOLING", 17},
    {"RELU", 18}, {"SIGMOID", 19}, {"SOFTMAX", 20}, {"SOFTMAX_LOSS", 21}, {"SPLIT", 22}, {"TANH", 23},
    {"WINDOW_DATA", 24}, {"ELTWISE", 25}, {"POWER", 26}, {"SIGMOID_CROSS_ENTROPY_LOSS", 27}, {"HINGE_LOSS", 28},
    {"MEMORY_DATA", 29}, {"ARGMAX", 30}, {"THRESHOLD", 31}, {"DUMMY_DATA", 32}, {"SLICE", 33}, {"MVN", 34},
    {"ABSVAL", 35}, {"SILENCE", 36}, {"CONTRASTIVE_LOSS", 37}, {"EXP", 38}, {"DECONVOLUTION", 39}};

/// Their later names, by their numbers.
inline constexpr std::string_view v1_type_names[] = {
    "None", "Accuracy", "BNLL", "Concat", "Convolution", "Data", "Dropout", "EuclideanLoss", "Flatten", "HDF5Data",
    "HDF5Output", "Im2col", "ImageData", "InfogainLoss", "InnerProduct", "LRN", "MultinomialLogisticLoss", "Pooling",
    "ReLU", "Sigmoid", "Softmax", "SoftmaxWithLoss", "Split", "TanH", "WindowData", "Eltwise", "Power",
    "SigmoidCrossEntropyLoss", "HingeLoss", "MemoryData", "ArgMax", "Threshold", "DummyData", "Slice", "MVN", "AbsVal",
    "Silence", "ContrastiveLoss", "Exp", "Deconvolution"};

/// Its `layer` holds a layer of the version before.
inline constexpr TextField v1_layer[] = {
    {"layer", 1, message}, {"bottom", 2, bytes}, {"top", 3, bytes}, {"name", 4, bytes}, choice("type", 5, v1_types),
    nested("blobs", 6, blob), nested("concat_param", 9, concat), nested("convolution_param", 10, convolution),
    nested("dropout_param", 12, dropout), nested("inner_product_param", 17, inner_product),
    nested("lrn_param", 18, lrn), nested("pooling_param", 19, pooling), nested("power_param", 21, power),
    nested("memory_data_param", 22, memory_data), nested("argmax_param", 23, argmax),
    nested("eltwise_param", 24, eltwise), nested("threshold_param", 25, threshold),
    nested("dummy_data_param", 26, dummy_data), nested("relu_param", 30, relu), nested("slice_param", 31, slice),
    nested("include", 32, rule), nested("exclude", 33, rule), nested("mvn_param", 34, mvn),
    nested("transform_param", 36, transform), nested("softmax_param", 39, softmax), nested("exp_param", 41, exp_or_log),
    {"param"}, {"blob_share_mode"}, {"blobs_lr"}, {"weight_decay"}, {"loss_weight"}, {"sigmoid_param"}, {"tanh_param"},
    others};

inline constexpr TextField net[] = {
    {"name"}, nested("layers", 2, v1_layer), {"input", 3, bytes}, {"input_dim", 4, integer}, nested("state", 6, state),
    nested("input_shape", 8, shape), nested("layer", 100, layer), {"force_backward"}, {"debug_info"}, {"engine"},
    {"mem_param"}, {"default_forward_type"}, {"default_backward_type"}, {"default_forward_math"},
    {"default_backward_math"}, {"global_grad_scale"}};
// clang-format on

}  // namespace lapwing::detail::caffe::schema
