// Images whose samples are not plain bytes: 16 bits, fewer than 8, a PNM's maximum, and palettes.

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "lapwing/analysis/mask_image.hpp"
#include "lapwing/io/image_file.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "support/files.hpp"
#include "support/image_writer.hpp"

using namespace lapwing;
using namespace std::string_literals;

namespace {

using Elements = std::vector<double>;
using Classes = std::vector<std::uint16_t>;

Image decoded(const std::string& file) { return decode_image(test::bytes_of(file)).value(); }

Elements elements_for(const Image& image, const TensorSpec& spec, const Preprocessing& steps = {}) {
  AnyTensor tensor{spec};
  feed_image(image, tensor.view(), steps).value();
  Elements values(detail::to_size(spec.shape.count()));
  for (Index offset = 0; double& value : values) value = stored_value(tensor.view(), offset++);
  return values;
}

Classes classes_in(const std::string& file) { return detail::mask_numbers(decoded(file), 21); }

}  // namespace

TEST_CASE("all 16 bits of an image reach the tensor") {
  using enum ElementType;
  const std::vector<int> row{0, 77, 200, 749, 32768, 65535};
  const Shape shape{1, 1, 6, 1};
  for (const std::string& file : {test::png_row(row, 16), test::pgm_row(row, 65535)}) {
    const Image image = decoded(file);
    CHECK(elements_for(image, {float32, shape}) ==
          Elements{0, 77 / 65535.0F, 200 / 65535.0F, 749 / 65535.0F, 32768 / 65535.0F, 1});
    CHECK(elements_for(image, {uint16, shape}) == Elements(row.begin(), row.end()));
    CHECK(elements_for(image, {float32, shape}, {.normalization = Normalization{65535}}) ==
          Elements(row.begin(), row.end()));
    CHECK(elements_for(image, {uint8, shape}) == Elements{0, 0, 1, 3, 128, 255});
    CHECK(elements_for(image, {int8, shape}) == Elements{-128, -128, -127, -125, 0, 127});
    CHECK(image.pixels == std::vector<std::uint8_t>{0, 0, 1, 3, 128, 255});
  }
  const Image colour = decoded(test::png_row({65535, 300, 2}, 16, test::PngColour::rgb));
  CHECK(elements_for(colour, {uint16, {1, 1, 1, 4}}, {.order = ChannelOrder::bgr}) == Elements{2, 300, 65535, 65535});
  CHECK(elements_for(colour, {uint16, {1, 1, 1, 1}})[0] == doctest::Approx(0.299 * 65535 + 0.587 * 300).epsilon(1e-4));
  CHECK(elements_for(decoded(test::pgm_row({1000}, 1023)), {uint16, {1, 1, 3, 1}},
                     {.fit = Fit::none, .padding = 255}) == Elements{1023, 1000, 1023});
}

TEST_CASE("white is a file's own maximum") {
  for (const int maximum : {1, 15, 63, 100, 254, 255, 256, 1023, 4095}) {
    CAPTURE(maximum);
    const int third = maximum / 3;
    const Elements values =
        elements_for(decoded(test::pgm_row({0, third, maximum}, maximum)), {ElementType::float32, {1, 1, 3, 1}});
    CHECK((values[0] == 0 && values[2] == 1));
    CHECK(std::fabs(values[1] - static_cast<double>(third) / maximum) <= (maximum < 255 ? 0.501 / 255 : 1e-7));
  }
  CHECK(decoded(test::png_row({0, 1, 2, 3}, 2)).pixels == std::vector<std::uint8_t>{0, 85, 170, 255});
}

TEST_CASE("a deep image is scaled and turned as its bytes are, with no rounding to bytes") {
  std::mt19937 random{14};
  std::vector<std::uint16_t> samples(7 * 9 * 3);
  for (std::uint16_t& sample : samples) sample = static_cast<std::uint16_t>(257 * (64 + random() % 128));
  Image deep = detail::image_of_samples({7, 9}, 3, samples, 65535);
  deep.orientation = Orientation::rotate_clockwise;
  const Image bytes{deep.size, 3, deep.pixels, deep.orientation};
  for (const Resampling filter : {Resampling::opencv, Resampling::pillow, Resampling::pillow_bicubic}) {
    for (const Shape& shape : {Shape{1, 3, 7, 3}, Shape{1, 3, 20, 11}, Shape{1, 4, 5, 1}}) {
      const Elements fine = elements_for(deep, {ElementType::float32, shape}, {.resampling = filter});
      const Elements coarse = elements_for(bytes, {ElementType::float32, shape}, {.resampling = filter});
      for (std::size_t at = 0; at < fine.size(); ++at) CHECK(std::fabs(fine[at] - coarse[at]) < 1.6 / 255);
    }
  }
  CHECK(elements_for(decoded(test::pgm_row({100, 104}, 65535)), {ElementType::uint16, {1, 1, 4, 1}}) ==
        Elements{100, 101, 103, 104});
}

TEST_CASE("a mask's classes are its stored numbers") {
  CHECK(classes_in(test::png_row({0, 1, 20, 300}, 16)) == Classes{0, 1, 20, 300});
  CHECK(classes_in(test::png_row({3, 3, 3, 64, 64, 64}, 16, test::PngColour::rgb)) == Classes{3, 64});
  for (const int bits : {1, 2, 4}) {
    const auto highest = static_cast<std::uint16_t>((1 << bits) - 1);
    CHECK(classes_in(test::png_row({0, 1, highest}, bits)) == Classes{0, 1, highest});
  }
  for (const int maximum : {2, 20, 100, 254, 255, 300, 65535}) {
    std::vector<int> row;
    for (int level = 0; level <= maximum; level += 1 + maximum / 400) row.push_back(level);
    CHECK(classes_in(test::pgm_row(row, maximum)) == Classes(row.begin(), row.end()));
  }
  CHECK_THROWS(classes_in(test::png_row({3, 4, 5}, 16, test::PngColour::rgb)));
}

TEST_CASE("a palette gives an image its colours, and a mask its indices") {
  const std::string palette = "\x09\x08\x07\xFF\0\0\0\xC8\x64"s;
  for (const std::string& file :
       {test::png_row({2, 0, 1}, 2, test::PngColour::indexed, palette),
        test::png_row({2, 0, 1}, 8, test::PngColour::indexed, palette), test::bmp_row({2, 0, 1}, palette)}) {
    CHECK(decoded(file).pixels == std::vector<std::uint8_t>{0, 200, 100, 9, 8, 7, 255, 0, 0});
    CHECK(classes_in(file) == Classes{2, 0, 1});
  }
  const auto with_palette = [](const std::string& colours) {
    return classes_in(test::png_row({0, 1}, 1, test::PngColour::indexed, colours));
  };
  CHECK(with_palette("\0\0\0\xFF\xFF\xFF"s) == Classes{0, 1});
  CHECK(with_palette("\0\0\0\0\0\0"s) == Classes{0, 1});
  // An optimiser's palettes: VOC's colours for person and background, and grey class numbers.
  CHECK(with_palette("\xC0\x80\x80\0\0\0"s) == Classes{15, 0});
  CHECK(with_palette("\xFF\xFF\xFF\7\7\7"s) == Classes{255, 7});
}

TEST_CASE("a PNM file's header can have comments and Windows line ends, and its damage is named") {
  CHECK(decoded("P5\r\n# by hand\r\n2 # wide\r\n1\r\n255\r\nab").pixels == std::vector<std::uint8_t>{'a', 'b'});
  CHECK(decoded("P5 2 1 255\r\na").pixels == std::vector<std::uint8_t>{'\n', 'a'});
  const auto refusal = [](const std::string& file) {
    return std::string{decode_image(test::bytes_of(file)).error().message()};
  };
  CHECK(test::contains(refusal("P5 1 1 15\n\x10"), "it holds 16, and its maximum is 15"));
  CHECK(test::contains(refusal("P5 1 1 0\n\0"s), "from 1 to 65535"));
  CHECK(test::contains(refusal("P5 1 1 65536\nab"), "from 1 to 65535"));
  CHECK(test::contains(refusal("P5 99999999999 1 255\na"), "header is damaged"));
  for (const std::string& file : {test::pgm_row({1, 2, 3}, 1000), test::png_row({1, 2, 3}, 16),
                                  test::png_row({0, 1}, 1, test::PngColour::indexed, "abcdef")}) {
    for (std::size_t size = 0; size < file.size(); ++size) CHECK_FALSE(decode_image(test::bytes_of(file).first(size)));
  }
}
