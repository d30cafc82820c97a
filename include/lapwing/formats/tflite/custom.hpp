#pragma once
// The custom operators of public models that Lapwing supplies itself.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lapwing/formats/tflite/flexbuffer.hpp"
#include "lapwing/formats/tflite/layers.hpp"
#include "lapwing/formats/type_rule.hpp"
#include "lapwing/graph/compose/detections.hpp"
#include "lapwing/graph/nodes/custom.hpp"

namespace lapwing::detail::tflite {

/// Not when the model is read, since a user's operator of the same name may take other types.
inline void check_inputs(const Builder& b, const TypeRule& rule) {
  OperandTypes types;
  for (const ValueId id : b.inputs()) {
    types.emplace_back(b.type(id));
    require(!is_integer(b.type(id)) || has_scale(b.spec(id)), "a tensor of type ", b.type(id), " has no scale");
  }
  rule.check(types);
}

/// TFLite_Detection_PostProcess.
inline Values detection_post_process(Builder& b, std::vector<std::byte> stored) {
  check_inputs(b, "f32|byte");
  std::map<std::string, double> options = flexbuffer_numbers(stored);
  options.emplace("detections_per_class", 100);
  options.emplace("use_regular_nms", 0);
  const auto option = [&](const char* name) {
    require(options.contains(name), "the option ", name, " is missing");
    return options.at(name);
  };
  const auto count = [&](const char* name) {
    require(option(name) >= 1 && option(name) <= INT32_MAX, name, " must be positive, not ", option(name));
    return static_cast<Index>(option(name));
  };
  const bool is_regular = option("use_regular_nms") != 0;
  return detect(b, b.input(0), b.input(1), b.input(2),
                {.classes = count("num_classes"),
                 .most = count("max_detections"),
                 .classes_per_box = count("max_classes_per_detection"),
                 .suppresses_each_class = is_regular,
                 .most_per_class = is_regular ? count("detections_per_class") : 0,
                 .least_score = static_cast<float>(option("nms_score_threshold")),
                 .most_overlap = static_cast<float>(option("nms_iou_threshold")),
                 .scales = {option("y_scale"), option("x_scale"), option("h_scale"), option("w_scale")}});
}

/// MediaPipe's. Its options are three int32: the padding, of which 1 is SAME, and the strides across and down.
inline ValueId deconvolution_with_bias(Builder& b, std::vector<std::byte> options) {
  check_inputs(b, "f32");
  const FlatFile fields{options};
  const Shape input = b.shape(b.input());
  const Shape weights = b.shape(b.input(1));
  const Extent2d stride{fields.read<std::int32_t>(8), fields.read<std::int32_t>(4)};
  require(input.rank() == 4 && weights.rank() == 4 && stride.height > 0 && stride.width > 0,
          "it needs an image, 4-D weights and positive strides");
  const auto crop = [&](Index axis, Index step) {
    return fields.read<std::int32_t>(0) == 1 ? larger<Index>(0, weights[axis] - (input[axis] - 1) % step - 1) : 0;
  };
  const Extent2d total{crop(1, stride.height), crop(2, stride.width)};
  const Padding padding{total.height / 2, total.width / 2, ceil_div(total.height, 2), ceil_div(total.width, 2)};
  return b.add(ops::Deconvolution{{.stride = stride, .padding = padding}}, b.inputs());
}

struct SuppliedCustom {
  std::string_view name;
  Operation (*translate)(const std::vector<std::byte>& options);
};

inline constexpr SuppliedCustom supplied_customs[] = {
    {"Convolution2DTransposeBias",
     [](const auto& options) { return nodes::composite("deconv2d", deconvolution_with_bias, options); }},
    {"TFLite_Detection_PostProcess",
     [](const auto& options) { return nodes::composite("detection_post_process", detection_post_process, options); }},
};

/// A user's operator of the same name takes the place of one of ours.
inline Operation custom(const std::string& name, std::span<const std::byte> stored) {
  const std::vector<std::byte> options(stored.begin(), stored.end());
  const auto* found = std::ranges::find(supplied_customs, name, &SuppliedCustom::name);
  return nodes::custom(name, options, found == std::end(supplied_customs) ? Operation{} : found->translate(options));
}

}  // namespace lapwing::detail::tflite
