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
#include "lapwing/graph/compose/sampling.hpp"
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

/// TFLite_Detection_PostProcess: decodes an SSD's boxes against their anchors, and keeps the best that do not overlap.
class Detections {
 public:
  Detections(Builder& b, std::span<const std::byte> options) : b_(b), options_(flexbuffer_numbers(options)) {
    options_.emplace("detections_per_class", 100);
    options_.emplace("use_regular_nms", 0);
    const Shape scores = b.shape(b.input(1));
    require(scores.rank() == 3 && scores[0] == 1 && classes() <= scores[2], "scores of shape ", scores,
            " do not fit one image and ", classes(), " classes");
    // A background class comes first.
    scores_ = slice(b, squeeze(b, b.input(1), {0}), 1, scores[2] - classes(), classes());
    boxes_ = decoded_boxes();
  }

  /// Boxes, classes and scores, with zeros after the last; and how many there are.
  Values results() {
    const Index ranks = count("max_classes_per_detection");
    const Found found = option("use_regular_nms") != 0 ? for_each_class() : for_best_class(smaller(ranks, classes()));
    const Index most = b_.shape(found.boxes)[0];
    const ValueId is_used = pairwise(b_, Arithmetic::less, progression(b_, ElementType::int32, most), found.count);
    const auto listed = [&](ValueId values) {
      values = reshape(b_, to_reals(b_, values), {most, -1});
      return select(b_, unsqueeze(b_, is_used, {1}), values, b_.scalar(ElementType::float32, 0));
    };
    const Index each = b_.shape(found.scores).count() / most;
    const ValueId boxes = tile(b_, listed(gather(b_, boxes_, found.boxes, 0)), {1, each});
    const auto padded = [&](ValueId values, Index width) {
      const ValueId rows = reshape(b_, values, {most, each * width});
      const ValueId wide = pad(b_, rows, {0, 0}, {0, option("use_regular_nms") != 0 ? 0 : (ranks - each) * width});
      const ValueId flat = reshape(b_, wide, {1, -1, width});
      return pad(b_, flat, {0, 0, 0}, {0, count("max_detections") * ranks - b_.shape(flat)[1], 0});
    };
    return {padded(boxes, 4), squeeze(b_, padded(listed(found.classes), 1), {2}),
            squeeze(b_, padded(listed(found.scores), 1), {2}), to_reals(b_, found.count)};
  }

 private:
  struct Found {
    ValueId boxes, classes, scores, count;
  };

  double option(const char* name) const {
    require(options_.contains(name), "the option ", name, " is missing");
    return options_.at(name);
  }

  Index count(const char* name) const {
    require(option(name) >= 1 && option(name) <= INT32_MAX, name, " must be positive, not ", option(name));
    return static_cast<Index>(option(name));
  }

  Index classes() const { return count("num_classes"); }

  Values suppress(ValueId scores, Index most) {
    return suppress_overlaps(
        b_, boxes_, to_reals(b_, scores),
        {most, static_cast<float>(option("nms_score_threshold")), static_cast<float>(option("nms_iou_threshold"))});
  }

  /// From centres and sizes to corners. It works on rows of one coordinate, which are long.
  ValueId decoded_boxes() {
    const auto rows = [&](ValueId x) {
      return split_evenly(b_, slice(b_, to_reals(b_, transpose(b_, x, {1, 0})), 0, 0, 4), 0, 2);
    };
    const auto unscaled = [&](ValueId x, const char* first, const char* second) {
      return divide(b_, x, b_.constant(ElementType::float32, {2, 1}, std::vector{option(first), option(second)}));
    };
    const Values codes = rows(squeeze(b_, b_.input(), {0}));
    const Values anchors = rows(b_.input(2));
    const ValueId centres = add(b_, multiply(b_, unscaled(codes[0], "y_scale", "x_scale"), anchors[1]), anchors[0]);
    const ValueId halves = multiply(b_, unary(b_, Function::exp, unscaled(codes[1], "h_scale", "w_scale")),
                                    with_number(b_, Arithmetic::multiply, anchors[1], 0.5));
    return transpose(b_, concatenate(b_, {subtract(b_, centres, halves), add(b_, centres, halves)}, 0), {1, 0});
  }

  Found for_best_class(Index ranks) {
    const ValueId best = unsqueeze(b_, arg_extreme(b_, scores_, 1, true, ElementType::int32), {1});
    const Values kept = suppress(transpose(b_, gather_elements(b_, scores_, best, 1), {1, 0}), count("max_detections"));
    const ValueId boxes = squeeze(b_, kept[0], {0});
    const Values top = top_k(b_, gather(b_, scores_, boxes, 0), ranks, 1);
    return {boxes, top[1], top[0], kept[2]};
  }

  Found for_each_class() {
    const Index each = smaller(count("detections_per_class"), count("max_detections"));
    const Index most = smaller(count("max_detections"), each * classes());
    const Values kept = suppress(transpose(b_, scores_, {1, 0}), each);
    const ValueId is_used =
        pairwise(b_, Arithmetic::less, progression(b_, ElementType::int32, each), unsqueeze(b_, kept[2], {1}));
    const ValueId scores =
        select(b_, is_used, kept[1], b_.scalar(ElementType::float32, static_cast<double>(Clamp{}.low)));
    const Values top = top_k(b_, reshape(b_, scores, {-1}), most, 0);
    return {gather(b_, reshape(b_, kept[0], {-1}), top[1], 0),
            with_number(b_, Arithmetic::divide, top[1], static_cast<double>(each)), top[0],
            with_number(b_, Arithmetic::minimum, reduce(b_, Arithmetic::add, kept[2], {0}, true),
                        static_cast<double>(most))};
  }

  Builder& b_;
  std::map<std::string, double> options_;
  ValueId scores_ = no_value;
  ValueId boxes_ = no_value;
};

inline Values detection_post_process(Builder& b, std::vector<std::byte> options) {
  check_inputs(b, "f32|byte");
  return Detections{b, options}.results();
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
