// Preprocessing, against results that OpenCV and Pillow recorded and against small cases worked out by hand.

#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <vector>

#include "lapwing/io/image_file.hpp"
#include "lapwing/io/npy.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "support/allocations.hpp"
#include "support/files.hpp"

using namespace lapwing;
using enum ElementType;

namespace {

using Bytes = std::vector<std::uint8_t>;
using Doubles = std::vector<double>;

std::string recorded(const std::string& name) { return LAPWING_SOURCE_DIR "/tests/io/recorded/" + name; }

Doubles preprocessed(const Frame& frame, const TensorSpec& spec, const Preprocessing& steps = {}) {
  AnyTensor tensor{spec};
  std::ranges::fill(tensor.bytes(), std::byte{77});
  Preprocessor::make(frame, spec, steps)->run(frame, tensor.view()).value();
  Doubles values(detail::to_size(spec.shape.count()));
  for (Index offset = 0; double& value : values) value = stored_value(tensor.view(), offset++);
  return values;
}

/// A grey picture as bytes of another size.
Doubles grey(Extent2d from, const Bytes& pixels, Extent2d to, const Preprocessing& steps = {}) {
  return preprocessed({pixels.data(), from, PixelFormat::grey}, {uint8, {1, to.height, to.width, 1}}, steps);
}

double difference(const Frame& frame, const std::string& name, const Preprocessing& steps = {}) {
  AnyTensor expected = *read_npy(recorded(name + ".npy"));
  double largest = 0;
  for (Index offset = 0; const double value : preprocessed(frame, expected.spec(), steps)) {
    largest = std::fmax(largest, std::fabs(value - stored_value(expected.view(), offset++)));
  }
  return largest;
}

}  // namespace

TEST_CASE("within a grey level of OpenCV, and equal to Pillow") {
  const Image noise = *read_image(recorded("noise.png"));
  const Frame frame = noise.frame();
  CHECK(difference(frame, "opencv") <= 1);
  CHECK(difference(frame, "opencv_grey") <= 1);
  CHECK(difference(frame, "letterbox", {.fit = Fit::letterbox, .padding = 114}) <= 1);
  CHECK(difference(frame, "inception", Preprocessing::inception()) <= 1.001 / 127.5);
  CHECK(difference(frame, "caffe", Preprocessing::caffe()) <= 1.001);
  CHECK(difference(frame, "pillow", {.resampling = Resampling::pillow}) == 0);
  CHECK(difference(frame, "pillow_grey", {.resampling = Resampling::pillow}) == 0);
  CHECK(difference(frame, "bicubic", {.resampling = Resampling::pillow_bicubic}) == 0);
  CHECK(difference(frame, "bicubic_flat", {.resampling = Resampling::pillow_bicubic}) == 0);
  CHECK(difference(frame, "torchvision", Preprocessing::torchvision()) <= 1e-6);
  CHECK(difference({frame.data, {6, 8}, PixelFormat::nv12}, "nv12") <= 1);
  CHECK(difference({frame.data, {6, 8}, PixelFormat::nv21}, "nv21") <= 1);
  CHECK(difference({frame.data, {6, 8}, PixelFormat::yuyv}, "yuyv") <= 1);
}

TEST_CASE("the two bilinear filters, and the two ways to round a crop") {
  const Bytes spike{0, 0, 0, 255, 0, 0, 0, 0};
  CHECK(grey({1, 8}, spike, {1, 2}) == Doubles{0, 0});
  CHECK(grey({1, 8}, spike, {1, 2}, {.resampling = Resampling::pillow}) == Doubles{46, 27});
  CHECK(grey({1, 2}, {0, 100}, {1, 4}) == Doubles{0, 25, 75, 100});
  CHECK(grey({2, 1}, {0, 100}, {4, 1}) == Doubles{0, 25, 75, 100});
  CHECK(grey({2, 2}, {0, 10, 20, 50}, {1, 1}) == Doubles{20});

  const Bytes ramp{0, 1, 2, 3, 4, 5};
  const Preprocessing torchvision{.fit = Fit::none, .geometry = Geometry::torchvision};
  CHECK(grey({1, 6}, ramp, {1, 3}, {.fit = Fit::none}) == Doubles{1, 2, 3});
  CHECK(grey({1, 6}, ramp, {1, 3}, torchvision) == Doubles{2, 3, 4});
  CHECK(grey({6, 1}, ramp, {1, 1}, torchvision) == Doubles{2});
  CHECK(grey({1, 2}, {8, 9}, {2, 5}, {.fit = Fit::none, .padding = 1}) == Doubles{1, 8, 9, 1, 1, 1, 1, 1, 1, 1});
}

TEST_CASE("the shorter edge is scaled, up to a cap on the longer") {
  const auto framed = [](Extent2d picture, const Preprocessing& steps) {
    return Preprocessor::make({.size = picture}, {float32, {1, 224, 224, 3}}, steps)->framing();
  };
  CHECK(framed({480, 640}, {.shorter_edge = 256}).scaled == Extent2d{256, 341});
  CHECK(framed({480, 640}, {.shorter_edge = 256}).left == -58);
  CHECK(framed({1000, 500}, {.shorter_edge = 800, .longer_edge_cap = 1333}).scaled == Extent2d{1333, 666});
  CHECK(framed({333, 500}, Preprocessing::torchvision()).scaled == Extent2d{256, 384});
  CHECK(framed({480, 640}, {.fit = Fit::letterbox}).top == 28);
  CHECK(framed({1, 5000}, {.fit = Fit::letterbox}).scaled == Extent2d{1, 224});
}

TEST_CASE("each orientation stands a picture upright") {
  const Bytes pixels{1, 2, 3, 4, 5, 6};
  const Doubles upright[] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                             {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int number = 1; number <= 8; ++number) {
    const Frame frame{pixels.data(), {2, 3}, PixelFormat::grey, 0, static_cast<Orientation>(number)};
    CHECK(preprocessed(frame, {uint8, number < 5 ? Shape{2, 3} : Shape{3, 2}}) == upright[number - 1]);
    const Bytes turned(upright[number - 1].begin(), upright[number - 1].end());
    const Extent2d size = frame.upright_size();
    const Preprocessing by_columns{.resampling = Resampling::pillow};
    CHECK(preprocessed(frame, {uint8, {1, 1, size.width, 1}}, by_columns) ==
          grey(size, turned, {1, size.width}, by_columns));
  }
}

TEST_CASE("a camera's frame is read where it lies, and no frame allocates") {
  const Image noise = *read_image(recorded("noise.png"));
  const auto [height, width] = noise.size;
  const Index stride = width * 4 + 13;
  Bytes bottom_up(detail::to_size((height - 1) * stride + width * 4));
  std::uint8_t* const top = bottom_up.data() + (height - 1) * stride;
  for (Index pixel = 0; pixel < height * width; ++pixel) {
    std::reverse_copy(noise.at(0, pixel), noise.at(0, pixel + 1), top - pixel / width * stride + pixel % width * 4);
  }
  const Frame camera{top, noise.size, PixelFormat::bgra, -stride};
  const Preprocessing letterbox{.fit = Fit::letterbox, .order = ChannelOrder::bgr};
  for (const Preprocessing& steps :
       {Preprocessing{}, Preprocessing::torchvision(), Preprocessing::caffe(), letterbox}) {
    for (const TensorSpec& spec :
         {TensorSpec{float32, {1, 3, 9, 11}}, TensorSpec{int8, {1, 40, 33, 3}, {{0.02F}, {3}}}}) {
      CHECK(preprocessed(camera, spec, steps) == preprocessed(noise.frame(), spec, steps));
      for (const Frame& frame : {camera, Frame{noise.pixels.data(), {20, 30}, PixelFormat::nv21, 32}}) {
        Preprocessor preprocessor = *Preprocessor::make(frame, spec, steps);
        AnyTensor tensor{spec};
        const long before = test::allocations();
        const bool succeeded = preprocessor.run(frame, tensor.view()) && preprocessor.run(frame, tensor.view());
        const long allocated = test::allocations() - before;
        CHECK((succeeded && allocated == 0));
      }
    }
  }
}

TEST_CASE("real values are quantised, into any picture of a batch") {
  const Bytes pixels{0, 51, 255};
  const Frame frame{pixels.data(), {1, 1}};
  const Preprocessing centred{.normalization = Normalization{255, {51}, {51}}};
  CHECK(preprocessed(frame, {float16, {1, 1, 1, 3}}, centred) == Doubles{-1, 0, 4});
  CHECK(preprocessed(frame, {int16, {1, 1, 1, 3}, {{0.001F}, {0}}}) == Doubles{0, 200, 1000});
  CHECK(preprocessed(frame, {int64, {1, 1, 1, 3}}) == Doubles{0, 51, 255});

  AnyTensor batch{{uint8, {2, 1, 1, 3}, {{0.02F}, {100}}}};
  Preprocessor preprocessor = *Preprocessor::make(frame, batch.spec(), centred);
  CHECK(*preprocessor.run(frame, batch.view(), 1) == 1);
  CHECK(std::ranges::equal(*batch.view().elements<std::uint8_t>(), Bytes{0, 0, 0, 50, 100, 255}));
  CHECK_FALSE(preprocessor.run(frame, batch.view(), 2));
  CHECK_FALSE(preprocessor.run({pixels.data(), {1, 2}}, batch.view()));
  CHECK_FALSE(preprocessor.run({pixels.data(), {1, 1}, PixelFormat::rgb, 2}, batch.view()));
  CHECK_FALSE(preprocessor.run(frame, AnyTensor{{uint8, {1, 1, 1, 3}}}.view()));
}

TEST_CASE("steps that make no sense are refused") {
  const auto refused = [](const Preprocessing& steps, std::string_view cause) {
    const auto made = Preprocessor::make({.size = {4, 9}}, {float32, {1, 8, 8, 1}}, steps);
    return !made && test::contains(made.error().message(), cause);
  };
  CHECK(refused(Preprocessing::torchvision(), "the mean has 3 values, but the tensor has 1 channel"));
  CHECK(refused({.normalization = Normalization{1, {0}, {0}}}, "cannot be 0"));
  CHECK(refused({.crop_fraction = 0}, "crop fraction"));
  CHECK(refused({.shorter_edge = Index{1} << 30}, "2^30"));
  CHECK(refused({.layout = ImageLayout::nchw}, "no NCHW picture"));
}
