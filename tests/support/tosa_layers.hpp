#pragma once
// Random int8 networks, spelt out in exact steps as compilers write them for TOSA.

#include <cmath>
#include <string>

#include "support/random.hpp"
#include "support/tosa_writer.hpp"

namespace test::tosa {

/// One image goes through each layer that is asked for.
class Layers {
 public:
  Layers(Index seed, std::string rounding)
      : random_(seed),
        rounding_(std::move(rounding)),
        shape_{1, random_.between(3, 7), random_.between(3, 7), random_.pick<Index>({3, 8, 21})},
        top_(block_.input("INT8", shape_)) {}

  /// CONV2D, DEPTHWISE_CONV2D or TRANSPOSE_CONV2D.
  void filter(const std::string& op) {
    const std::int64_t taps = op == "CONV2D" ? random_.pick<Index>({1, 3}) : 3;
    const bool is_depthwise = op == "DEPTHWISE_CONV2D";
    const std::int64_t inputs = shape_[3];
    if (!is_depthwise) shape_[3] = random_.pick<Index>({2, 16, 19});
    std::string attributes = "stride:[1,1],dilation:[1,1],pad:" + listed(Extents(4, taps / 2));
    if (op == "TRANSPOSE_CONV2D") {
      attributes = "stride:[2,2],out_pad:[-1,0,0,1]";
      shape_ = {1, 2 * shape_[1], 2 * shape_[2] + 2, shape_[3]};
    }
    const Extents weights = is_depthwise ? Extents{taps, taps, inputs, 1} : Extents{shape_[3], taps, taps, inputs};
    const std::int64_t terms = taps * taps * (is_depthwise ? 1 : inputs);
    finish(block_.add(op,
                      {top_, block_.constant("INT8", weights, numbers(terms * shape_[3], 127)),
                       block_.vector("INT32", numbers(shape_[3], 5000)), zero_point(), block_.vector("INT8", {0})},
                      "INT32", shape_, attributes + ",acc_type:INT32"),
           factors(shape_[3], terms < 20 ? 39 : 41));
  }

  void matrix_product() {
    const Extents image{1, shape_[1], shape_[2], 5};
    const Extents rows{1, shape_[1] * shape_[2], shape_[3]};
    reshape(rows);
    shape_[2] = image[3];
    finish(block_.add("MATMUL",
                      {top_, block_.constant("INT8", {1, rows[2], image[3]}, numbers(rows[2] * image[3], 127)),
                       zero_point(), block_.vector("INT8", {3})},
                      "INT32", shape_),
           factors(1, 39));
    reshape(image);
  }

  /// Adds a depthwise convolution of the image to it.
  void residual() {
    const auto lifted = [&](double shift) {
      return block_.rescale(top_, "INT8", "INT32", shape_, {{0x1p30}, {shift}, zero_, 0, rounding_});
    };
    const std::string larger = lifted(11);
    filter("DEPTHWISE_CONV2D");
    const std::string smaller = block_.rescale(lifted(10), "INT32", "INT32", shape_, factors(1, 33));
    finish(block_.add("ADD", {larger, smaller}, "INT32", shape_), factors(1, 50));
  }

  void average() {
    const std::string before = zero_point();
    zero_ = static_cast<double>(random_.between(-20, 20));
    top_ = block_.add("AVG_POOL2D", {top_, before, zero_point()}, "INT8", {1, --shape_[1], --shape_[2], shape_[3]},
                      "kernel:[2,2],stride:[1,1],pad:[0,0,0,0],acc_type:INT32");
  }

  /// The steps that a softmax is made of.
  void normalise() {
    Extents pixels = shape_;
    pixels[3] = 1;
    const std::string wide = block_.rescale(top_, "INT8", "INT32", shape_, {{0x1p30}, {30}, zero_});
    const std::string below =
        block_.add("SUB", {wide, block_.add("REDUCE_MAX", {wide}, "INT32", pixels, "axis:3")}, "INT32", shape_);
    const std::string index = block_.rescale(below, "INT32", "INT16", shape_, {{0x1p30}, {23}});
    const std::string entry = block_.add("TABLE", {index, block_.vector("INT16", numbers(513, 9000))}, "INT32", shape_);
    top_ = block_.rescale(entry, "INT32", "INT8", shape_, {{0x1.3p30}, {44}, 0, zero_, rounding_});
  }

  std::string json() const { return file({block_.returning({top_})}); }

 private:
  Numbers numbers(std::int64_t count, Index most) {
    Numbers list;
    while (std::ssize(list) < count) list.push_back(static_cast<double>(random_.between(-most, most)));
    return list;
  }

  /// Some multipliers are round, so that there are ties.
  Block::Rescale factors(std::int64_t count, Index shift) {
    Block::Rescale by{.multipliers = {}, .shifts = {}, .rounding = rounding_};
    while (std::ssize(by.shifts) < count) {
      by.multipliers.push_back(random_.one_in(3) ? 0x1p30 : static_cast<double>(random_.between(1 << 30, INT32_MAX)));
      by.shifts.push_back(static_cast<double>(shift + random_.between(-1, 0)));
    }
    return by;
  }

  std::string zero_point() { return block_.vector("INT8", {zero_}); }

  void reshape(const Extents& shape) {
    top_ = block_.add("RESHAPE", {top_, block_.shape({shape.begin(), shape.end()})}, "INT8", shape_ = shape);
  }

  void finish(const std::string& sums, Block::Rescale by) {
    by.output_zero = zero_ = static_cast<double>(random_.between(-20, 20));
    top_ = block_.rescale(sums, "INT32", "INT8", shape_, by);
    const double low = random_.one_in(2) ? zero_ : -100;
    if (!random_.one_in(3))
      top_ = block_.add("CLAMP", {top_}, "INT8", shape_, "min_val:" + data("INT8", {low}) + ",max_val:[110]");
  }

  Random random_;
  std::string rounding_;
  Block block_;
  Extents shape_;
  std::string top_;
  double zero_ = -7;
};

}  // namespace test::tosa
