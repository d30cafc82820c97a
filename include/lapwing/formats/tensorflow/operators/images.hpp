#pragma once
// TensorFlow's operators that resize images and pick among boxes.

#include <cmath>
#include <vector>

#include "lapwing/formats/tensorflow/op.hpp"
#include "lapwing/graph/compose/sampling.hpp"
#include "lapwing/ops/resize.hpp"

namespace lapwing::detail::tensorflow {

inline Extent2d size_in(const Builder& b, ValueId list) {
  const Shape size = stated_shape(b, b.integers(list), ElementType::float64);
  require(size.rank() == 2 && size.count() > 0, "the new size needs 2 positive elements");
  return {size[0], size[1]};
}

/// The weights are those of a table with 1,024 steps. Between pixel centres the kernel is sharper, and ends at the
/// edge.
inline ValueId cubic_along(Builder& b, ValueId x, Index axis, const ResizeAxis& line) {
  const bool is_centred = line.alignment == Alignment::half_pixel;
  const Shape shape = stated_shape(b, {line.output, 4, 4}, ElementType::float64);
  Integers places;
  std::vector<double> weights;
  for (Index index = 0; index < shape[0]; ++index) {
    const float at = line.position(index) - (is_centred ? 0.5F : 0.0F);
    const float below = std::floor(at);
    const double past = std::nearbyint(static_cast<double>(at - below) * 1024) / 1024;
    double sum = 0;
    for (Index tap = -1; tap <= 2; ++tap) {
      const Index place = static_cast<Index>(below) + tap;
      places.push_back(line.inside(place));
      const bool counts = !is_centred || place == places.back();
      sum +=
          weights.emplace_back(counts ? cubic_weight(past - static_cast<double>(tap), is_centred ? -0.5 : -0.75) : 0);
    }
    for (std::size_t tap = weights.size() - 4; is_centred && tap < weights.size(); ++tap) weights[tap] /= sum;
  }
  const ValueId taps = gather(b, x, reshape(b, b.list(places), {line.output, 4}), axis);
  const Shape spread = axis == 1 ? Shape{line.output, 4, 1, 1} : Shape{line.output, 4, 1};
  return reduce(b, Arithmetic::add, multiply(b, taps, b.constant(ElementType::float32, spread, weights)), {axis + 1},
                false);
}

/// Only nearest neighbours keep their type.
inline Results op_resize(Builder& b, const Op& op) {
  const bool corners = op.flag("align_corners");
  const bool half_pixel = op.flag("half_pixel_centers");
  require(!(corners && half_pixel), "align_corners and half_pixel_centers exclude each other");
  const Alignment alignment = corners ? Alignment::corners : half_pixel ? Alignment::half_pixel : Alignment::origin;
  const bool is_nearest = op.type() == "ResizeNearestNeighbor";
  ValueId x = is_nearest ? op[0] : cast(b, op[0], ElementType::float32);
  const Shape input = shape_of_rank(b, x, 4, "the input");
  const Extent2d size = size_in(b, op[1]);
  if (is_float32(b, x) && op.type() != "ResizeBicubic") {
    const ops::Resize resize{is_nearest ? Interpolation::nearest : Interpolation::bilinear, alignment};
    return b.add(resize, {x, b.list(Integers{size.height, size.width})});
  }
  require(input.count() > 0, "the image is empty");
  for (const Index axis : {2, 1}) {
    const ResizeAxis line{input[axis], axis == 1 ? size.height : size.width, alignment};
    Integers places;
    while (is_nearest && std::ssize(places) < line.output) places.push_back(line.nearest(std::ssize(places)));
    x = is_nearest ? gather(b, x, b.list(places), axis) : cubic_along(b, x, axis, line);
  }
  return x;
}

/// Boxes are top, left, bottom and right, as shares of the distance between the image's first and last pixels.
inline Results op_crop_and_resize(Builder& b, const Op& op) {
  const Shape image = shape_of_rank(b, op[0], 4, "the images");
  const Index boxes = b.shape(op[2]).count();
  require_shape(b, op[1], {boxes, 4}, "the boxes");
  const Extent2d size = size_in(b, op[3]);
  const Shape grid = stated_shape(b, {boxes, size.height, size.width, 1});
  if (boxes == 0) return zeros(b, {.shape = grid.with(3, image[3])});
  const bool is_nearest = op.text("method", "bilinear") == "nearest";
  const ValueId owners = cast(b, checked_places(b, op[2], image[0]), ElementType::float32);
  Values coordinates;
  // With several images, they are a third axis to sample along.
  if (image[0] > 1) coordinates.push_back(broadcast_to(b, along(b, owners, 0, 4), grid));
  ValueId is_inside = no_value;
  for (const Index axis : {1, 2}) {
    const auto last = static_cast<double>(image[axis] - 1);
    const ValueId from = along(b, pick(b, op[1], 1, axis - 1), 0, 4);
    const ValueId to = along(b, pick(b, op[1], 1, axis + 1), 0, 4);
    ValueId at = times(b, add(b, from, to), last / 2);
    if (grid[axis] > 1) {
      const ValueId step = with_number(b, Arithmetic::divide, times(b, subtract(b, to, from), last),
                                       static_cast<double>(grid[axis] - 1));
      at = add(b, times(b, from, last),
               multiply(b, along(b, progression(b, ElementType::float32, grid[axis]), axis, 4), step));
    }
    const ValueId fits = pairwise(b, Arithmetic::equal, at, clamp(b, at, {0, static_cast<float>(last)}));
    is_inside = axis == 1 ? fits : pairwise(b, Arithmetic::bit_and, is_inside, fits);
    coordinates.push_back(broadcast_to(b, is_nearest ? unary(b, Function::floor, plus(b, at, 0.5)) : at, grid));
  }
  const ValueId images = cast(b, image[0] > 1 ? unsqueeze(b, op[0], {0}) : op[0], ElementType::float32);
  const ValueId places = unsqueeze(b, concatenate(b, coordinates, -1), {0});
  const ValueId crops = squeeze(b, sample(b, images, places, {.taps = is_nearest ? 1 : 2, .extends = true}), {0});
  return select(b, is_inside, crops,
                b.scalar(ElementType::float32, static_cast<double>(op.real("extrapolation_value", 0))));
}

/// Each version adds an input: the overlap, the least score, and in the fifth a decay, which replaces the overlap.
inline Results op_suppress(Builder& b, const Op& op) {
  const auto real = [&](Index input, float fallback) {
    return op.has(input) ? static_cast<float>(b.real(op[input])) : fallback;
  };
  const bool is_padded = op.flag("pad_to_max_output_size");
  const Index most = b.integer(op[2]);
  // Otherwise the result is as long as the boxes that are kept, so it is worked out in each run.
  for (Index input = 0; !is_padded && input < 2; ++input) b.data(op[input]);
  const Suppression rule{.most = is_padded ? most : smaller(most, b.shape(op[1]).count()),
                         .least_score = std::nextafter(real(4, Clamp{}.low), Clamp{}.high),
                         .most_overlap = real(5, 0) > 0 ? 1 : real(3, op.real("iou_threshold", 0.5F)),
                         .sigma = real(5, 0),
                         .sorts_corners = true};
  Values found = suppress_overlaps(b, op[0], unsqueeze(b, op[1], {0}), rule);
  for (ValueId& value : found) value = squeeze(b, value, {0});
  for (std::size_t list = 0; !is_padded && list < 2; ++list)
    found[list] = slice(b, found[list], 0, 0, b.integer(found[2]));
  return op.has(5) ? found : Values{found[0], found[2]};
}

inline constexpr Operator image_operators[] = {
    {"CropAndResize", 4, 4, "number f32 i32", op_crop_and_resize},
    {"NonMaxSuppression", 3, 3, "f32 f32 i32", op_suppress},
    {"NonMaxSuppressionV2", 4, 4, "real real i32 real", op_suppress, Precision::single},
    {"NonMaxSuppressionV3", 5, 5, "real real i32 real", op_suppress, Precision::single},
    {"NonMaxSuppressionV4", 5, 5, "real real i32 real", op_suppress, Precision::single},
    {"NonMaxSuppressionV5", 6, 6, "real real i32 real", op_suppress, Precision::single},
    {"ResizeBicubic", 2, 2, "number i32", op_resize},
    {"ResizeBilinear", 2, 2, "number i32", op_resize},
    {"ResizeNearestNeighbor", 2, 2, "number i32", op_resize},
};

}  // namespace lapwing::detail::tensorflow
