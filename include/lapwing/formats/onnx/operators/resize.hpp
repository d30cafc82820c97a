#pragma once
// Resize and Upsample. What the resizing kernels do goes to them, and the rest is a weighted sum along each axis.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/sampling.hpp"
#include "lapwing/ops/resize.hpp"

namespace lapwing::detail::onnx {

/// A scale that follows from sizes.
struct SizeRatio {
  double output = 1;
  double input = 1;

  double scale() const { return output / input; }
};

/// Places are worked out in floats, as ONNX Runtime does, since the last bit can pick another pixel.
struct ResizedAxis {
  Index input = 1;
  Index output = 1;
  float scale = 1;
  float start = 0;  ///< Of the region of interest.
  float end = 1;
  std::optional<SizeRatio> ratio = {};

  bool changes() const { return output != input || scale != 1 || start != 0 || end != 1; }
};

class Resizer {
 public:
  Resizer(Builder& b, const Op& op)
      : b_(b),
        op_(op),
        mode_(op.text("mode", "nearest")),
        mapping_(op.text("coordinate_transformation_mode", op.opset < 11 ? "asymmetric" : "half_pixel")),
        rounding_(op.text("nearest_mode", op.opset < 11 ? "" : "round_prefer_floor")) {
    for (const Index extent : b.shape(op[0])) axes_.push_back({extent, extent});
    read_sizes();
  }

  ValueId result() {
    if (const std::optional<Alignment> alignment = kernel_alignment()) {
      const ops::Resize layer{mode_ == "nearest" ? Interpolation::nearest : Interpolation::bilinear, *alignment};
      const ValueId size = b_.list(Integers{axes_[2].output, axes_[3].output});
      return channels_first(b_, b_.add(layer, {channels_last(b_, op_[0]), size}));
    }
    ValueId x = mode_ == "nearest" || is_real(b_.type(op_[0])) ? op_[0] : to_reals(b_, op_[0]);
    for (Index axis = b_.rank(x) - 1; axis >= 0; --axis) {
      if (axes_[to_size(axis)].changes()) x = resampled(x, axis);
    }
    for (Index axis = 0; axis < b_.rank(x) && crops(); ++axis) x = extrapolated(x, axis);
    return b_.type(x) == b_.type(op_[0]) ? x : cast(b_, unary(b_, Function::nearest, x), b_.type(op_[0]));
  }

 private:
  bool crops() const { return mapping_ == "tf_crop_and_resize"; }

  std::vector<double> listed(Index input) const {
    return op_.has(input) ? b_.elements<double>(op_[input]) : std::vector<double>{};
  }

  void read_sizes() {
    const Integers axes = op_.states("axes") ? op_.integers("axes") : axes_between(0, std::ssize(axes_));
    std::vector<double> scales = listed(op_.opset < 11 ? 1 : 2);
    scales.insert(scales.end(), op_.reals("scales").begin(), op_.reals("scales").end());
    const std::vector<double> sizes = listed(3);
    const std::vector<double> region = crops() ? listed(1) : std::vector<double>{};
    require((sizes.empty() ? scales : sizes).size() == axes.size(), "it needs ", axes.size(), " scales or sizes");
    require(!crops() || region.size() == 2 * axes.size(), "the region needs ", 2 * axes.size(), " entries");
    const auto axis_at = [&](std::size_t index) -> ResizedAxis& {
      return axes_[to_size(b_.axis(op_[0], axes[index]))];
    };
    std::vector<SizeRatio> ratios;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      const auto input = static_cast<double>(axis_at(index).input);
      ratios.push_back(input == 0 ? SizeRatio{} : SizeRatio{sizes[index], input});
    }
    const std::string policy = sizes.empty() ? "stretch" : op_.text("keep_aspect_ratio_policy", "stretch");
    if (policy != "stretch") {
      const auto [smallest, largest] = std::ranges::minmax(ratios, {}, &SizeRatio::scale);
      std::ranges::fill(ratios, policy == "not_larger" ? smallest : largest);
    }
    for (std::size_t index = 0; index < axes.size(); ++index) {
      ResizedAxis& axis = axis_at(index);
      if (!sizes.empty()) axis.ratio = ratios[index];
      const double scale = axis.ratio ? axis.ratio->scale() : scales[index];
      require(scale > 0 && scale * static_cast<double>(axis.input + 1) < 0x1p31, "an axis of ", axis.input,
              " elements cannot be scaled by ", scale);
      axis.scale = static_cast<float>(scale);
      const double extent = scale * static_cast<double>(axis.input);
      axis.output =
          sizes.empty() ? static_cast<Index>(static_cast<float>(extent)) : static_cast<Index>(std::round(extent));
      if (!crops()) continue;
      require(std::fabs(region[index]) < 1e6 && std::fabs(region[index + axes.size()]) < 1e6,
              "the region is out of range");
      axis.start = static_cast<float>(region[index]);
      axis.end = static_cast<float>(region[index + axes.size()]);
    }
    Integers output;
    for (const ResizedAxis& axis : axes_) output.push_back(stated_shape(b_, {axis.output}, ElementType::int64)[0]);
    stated_shape(b_, output);
  }

  /// Where an output pixel lies in the input.
  float place(const ResizedAxis& axis, Index pixel) const {
    const auto x = static_cast<float>(pixel);
    const auto input = static_cast<float>(axis.input);
    const auto output = static_cast<float>(axis.output);
    if (mapping_ == "asymmetric") return x / axis.scale;
    if (mapping_ == "tf_half_pixel_for_nn") return (x + 0.5F) / axis.scale;
    if (mapping_ == "align_corners") return axis.output == 1 ? 0 : x * (input - 1) / (output - 1);
    if (crops()) {
      if (axis.output == 1) return (axis.start + axis.end) * (input - 1) / 2;
      return unfused(axis.start * (input - 1)) + x * (axis.end - axis.start) * (input - 1) / (output - 1);
    }
    if (mapping_ == "pytorch_half_pixel" && axis.output == 1) return 0;
    const float offset = mapping_ == "half_pixel_symmetric" ? input / 2 * (1 - output / (axis.scale * input)) : 0;
    return unfused(offset) + (x + 0.5F) / axis.scale - 0.5F;
  }

  /// `place`, where one halfway between two pixels is exactly there. From sizes, only one division rounds, and it does
  /// not at a tie. A stated scale has been rounded already, so what is nearly a tie counts as one, as in ONNX Runtime.
  double place_with_ties(const ResizedAxis& axis, Index pixel) const {
    if (!axis.ratio || crops()) {
      const auto at = static_cast<double>(place(axis, pixel));
      const double tie = std::floor(at) + 0.5;
      return std::fabs(at - tie) <= 1e-6 ? tie : at;
    }
    const auto x = static_cast<double>(pixel);
    const auto input = static_cast<double>(axis.input);
    const auto output = static_cast<double>(axis.output);
    const auto unscaled = [&](double length) { return length * axis.ratio->input / axis.ratio->output; };
    if (mapping_ == "asymmetric") return unscaled(x);
    if (mapping_ == "tf_half_pixel_for_nn") return unscaled(x + 0.5);
    if (mapping_ == "align_corners") return axis.output == 1 ? 0 : x * (input - 1) / (output - 1);
    if (mapping_ == "pytorch_half_pixel" && axis.output == 1) return 0;
    if (mapping_ == "half_pixel_symmetric") return (input - 1) / 2 + unscaled(x - (output - 1) / 2);
    return unscaled(x + 0.5) - 0.5;
  }

  double rounded_place(const ResizedAxis& axis, Index pixel) const {
    if (rounding_ == "round_prefer_floor") return std::ceil(place_with_ties(axis, pixel) - 0.5);
    if (rounding_ == "round_prefer_ceil") return std::floor(place_with_ties(axis, pixel) + 0.5);
    const auto at = static_cast<double>(place(axis, pixel));
    // Opsets before 11 name no rounding.
    return rounding_ == "ceil" || (rounding_.empty() && axis.scale < 1) ? std::ceil(at) : std::floor(at);
  }

  Index nearest(const ResizedAxis& axis, Index pixel) const {
    return clamped<Index>(static_cast<Index>(rounded_place(axis, pixel)), 0, axis.input - 1);
  }

  bool matches(const ResizedAxis& axis, Alignment alignment) const {
    const ResizeAxis kernel{axis.input, axis.output, alignment};
    const auto inside = [&](float at) { return clamped(at, 0.0F, static_cast<float>(axis.input - 1)); };
    for (Index pixel = 0; pixel < axis.output; ++pixel) {
      const float at = kernel.position(pixel) - (alignment == Alignment::half_pixel ? 0.5F : 0);
      if (mode_ == "nearest" ? kernel.nearest(pixel) != nearest(axis, pixel)
                             : std::fabs(inside(at) - inside(place(axis, pixel))) > 1e-6F * (1 + at))
        return false;
    }
    return !op_.flag("antialias") || axis.scale >= 1;
  }

  std::optional<Alignment> kernel_alignment() const {
    const TensorSpec input = b_.spec(op_[0]);
    if (input.shape.rank() != 4 || axes_[0].changes() || axes_[1].changes() || mode_ == "cubic" || crops() ||
        input.type != ElementType::float32 || input.shape.count() == 0 || axes_[2].output * axes_[3].output == 0)
      return {};
    for (const Alignment alignment : {Alignment::origin, Alignment::half_pixel, Alignment::corners}) {
      if (matches(axes_[2], alignment) && matches(axes_[3], alignment)) return alignment;
    }
    return {};
  }

  ValueId resampled(ValueId x, Index axis) {
    const ResizedAxis& sizes = axes_[to_size(axis)];
    Integers sources;
    if (mode_ == "nearest") {
      for (Index pixel = 0; pixel < sizes.output; ++pixel) sources.push_back(nearest(sizes, pixel));
      return gather(b_, x, b_.list(sources), axis);
    }
    const double squeeze = op_.flag("antialias") ? smaller(1.0, static_cast<double>(sizes.scale)) : 1;
    const Index reach = static_cast<Index>(smaller(std::ceil((mode_ == "cubic" ? 2 : 1) / squeeze), 0x1p31));
    const Shape table = stated_shape(b_, {sizes.output, 2 * reach}, ElementType::float64);
    const bool excludes = op_.flag("exclude_outside");
    const double a = op_.real("cubic_coeff_a", -0.75);
    std::vector<double> weights;
    for (Index pixel = 0; pixel < sizes.output; ++pixel) {
      const auto at = static_cast<double>(place(sizes, pixel));
      const auto below = static_cast<Index>(std::floor(at));
      double total = 0;
      for (Index source = below - reach + 1; source <= below + reach; ++source) {
        const double distance = std::fabs(static_cast<double>(source) - at) * squeeze;
        sources.push_back(clamped<Index>(source, 0, sizes.input - 1));
        const double weight = mode_ == "cubic" ? cubic_weight(distance, a) : larger(0.0, 1 - distance);
        total += weights.emplace_back(excludes && sources.back() != source ? 0 : weight);
      }
      for (double& weight : std::span{weights}.last(to_size(2 * reach))) weight /= total == 0 ? 1 : total;
    }
    const ValueId places = reshape(b_, b_.list(sources), table);
    const ValueId shares = b_.constant(b_.type(x), table, weights);
    ValueId sum = no_value;
    for (Index tap = 0; tap < 2 * reach; ++tap) {
      const ValueId share = along(b_, pick(b_, shares, 1, tap), axis, b_.rank(x));
      sum = add(b_, multiply(b_, gather(b_, x, pick(b_, places, 1, tap), axis), share), sum);
    }
    return sum;
  }

  ValueId extrapolated(ValueId x, Index axis) {
    const ResizedAxis& sizes = axes_[to_size(axis)];
    Integers inside;
    for (Index pixel = 0; pixel < sizes.output; ++pixel)
      inside.push_back(place(sizes, pixel) >= 0 && place(sizes, pixel) <= static_cast<float>(sizes.input - 1) ? 1 : 0);
    if (std::ranges::count(inside, 0) == 0) return x;
    return select(b_, along(b_, cast(b_, b_.list(inside), ElementType::boolean), axis, b_.rank(x)), x,
                  b_.scalar(b_.type(x), op_.real("extrapolation_value", 0)));
  }

  Builder& b_;
  const Op& op_;
  std::string mode_;
  std::string mapping_;
  std::string rounding_;
  std::vector<ResizedAxis> axes_;
};

inline Results op_resize(Builder& b, const Op& op) { return Resizer{b, op}.result(); }

/// It never changed with the opsets after 9.
inline Results op_upsample(Builder& b, const Op& op) {
  Op early = op;
  early.opset = 9;
  return op_resize(b, early);
}

inline constexpr Operator resize_operators[] = {
    {"Resize", 2, 4, "any real f32 i64", op_resize,
     "antialias axes coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"
     "asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller mode=nearest|linear|cubic "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
     Precision::widened},
    {"Upsample", 1, 2, "any f32", op_upsample, "mode=nearest|linear|bilinear scales", Precision::widened},
};

}  // namespace lapwing::detail::onnx
