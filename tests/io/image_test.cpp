// Decoding images, feeding them to tensors, and drawing tensors.

// As in a program with its own copy of stb_image. files_test.cpp has Lapwing's private one.
#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <doctest/doctest.h>
#include <stb_image_write.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "lapwing/io/image_file.hpp"
#include "lapwing/io/png.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "lapwing/io/rendering.hpp"
#include "support/files.hpp"

using namespace lapwing;

namespace {

using Bytes = std::vector<std::uint8_t>;

Image gradient() {
  Image image{{12, 20}, 3};
  for (int row = 0; row < 12; ++row) {
    for (int column = 0; column < 20; ++column) {
      for (const int value : {10 * row, 10 * column, 200}) image.pixels.push_back(static_cast<std::uint8_t>(value));
    }
  }
  return image;
}

std::string encoded(std::string_view format) {
  const Image image = gradient();
  std::string file;
  const auto append = [](void* target, void* data, int size) {
    static_cast<std::string*>(target)->append(static_cast<char*>(data), static_cast<std::size_t>(size));
  };
  if (format == "png") stbi_write_png_to_func(append, &file, 20, 12, 3, image.pixels.data(), 0);
  if (format == "bmp") stbi_write_bmp_to_func(append, &file, 20, 12, 3, image.pixels.data());
  if (format == "ppm") file = "P6\n20 12\n255\n" + std::string(image.pixels.begin(), image.pixels.end());
  return format == "jpeg" ? test::read_text(LAPWING_SOURCE_DIR "/tests/io/gradient.jpg") : file;
}

std::vector<double> fed(const Image& image, TensorSpec spec) {
  AnyTensor tensor{std::move(spec)};
  feed_image(image, tensor.view()).value();
  std::vector<double> values(detail::to_size(tensor.spec().shape.count()));
  Index offset = 0;
  for (double& value : values) value = stored_value(tensor.view(), offset++);
  return values;
}

}  // namespace

TEST_CASE("a true-colour BMP with a gap before its pixels is refused, whatever the decoder would make of it") {
  std::string file;
  const std::uint8_t pixel[] = {1, 2, 3};
  const auto append = [](void* text, void* bytes, int size) {
    static_cast<std::string*>(text)->append(static_cast<char*>(bytes), static_cast<std::size_t>(size));
  };
  stbi_write_bmp_to_func(append, &file, 1, 1, 3, pixel);
  CHECK(decode_image(test::bytes_of(file))->pixels == std::vector<std::uint8_t>{1, 2, 3});
  file.insert(54, 8, '\0');
  file[10] = 62;
  const HostResult<Image> image = decode_image(test::bytes_of(file));
  REQUIRE(!image);
  CHECK(test::contains(image.error().message(), "a gap before its pixels"));
}

TEST_CASE("each format decodes, and is refused when it is cut off anywhere") {
  for (const std::string_view format : {"png", "bmp", "ppm", "jpeg"}) {
    CAPTURE(format);
    const std::string file = encoded(format);
    const Image image = *decode_image(test::bytes_of(file));
    const Image expected = gradient();
    REQUIRE(image.pixels.size() == expected.pixels.size());
    CHECK(image.size == expected.size);
    for (std::size_t at = 0; at < image.pixels.size(); ++at) {
      CHECK(std::abs(image.pixels[at] - expected.pixels[at]) <= (format == "jpeg" ? 4 : 0));
    }
    for (std::size_t size = 0; size < file.size(); ++size) {
      CAPTURE(size);
      CHECK_FALSE(decode_image(test::bytes_of(file).first(size)));
    }
  }
}

TEST_CASE("an image that is too large is refused before it is allocated") {
  const auto lie = decode_image(test::bytes_of("P5\n30000 30000\n255\nabc"));
  CHECK(test::contains(lie.error().message(), "cannot hold"));
  CHECK(decode_image(test::bytes_of(encoded("png")), 239).error().kind() == ErrorKind::limit);
}

TEST_CASE("a JPEG with an overfull Huffman table is refused, wherever that stands") {
  const std::string clean = encoded("jpeg");
  const std::string table = std::string{"\xFF\xC4\0\x13\0", 5} + std::string(16, '\xF0');
  for (const std::size_t at : {std::size_t{2}, clean.find("\xFF\xDA"), clean.size() - 2}) {
    const auto image = decode_image(test::bytes_of(std::string{clean}.insert(at, table)));
    CHECK(test::contains(image.error().message(), "3840 symbols"));
  }
  const std::string comment = std::string{"\xFF\xFE\0\x17", 4} + table;
  CHECK(decode_image(test::bytes_of(std::string{clean}.insert(2, comment))));
}

TEST_CASE("a JPEG that uses a table that it does not define is refused") {
  const std::string clean = encoded("jpeg");
  const auto refusal = [&](std::size_t at, char byte) {
    const auto image = decode_image(test::bytes_of(std::string{clean}.replace(at, 1, 1, byte)));
    return std::string{image ? "none" : image.error().message()};
  };
  const std::size_t first_tables = clean.find("\xFF\xDA") + 6;
  CHECK(test::contains(refusal(first_tables, '\x20'), "lacks a Huffman table"));
  CHECK(test::contains(refusal(first_tables, '\x02'), "lacks a Huffman table"));
  CHECK(test::contains(refusal(clean.find("\xFF\xC0") + 12, '\x03'), "lacks a quantisation table"));
}

TEST_CASE("a PNG chunk that is longer than its file is refused before it is allocated") {
  std::string file = encoded("png");
  file[file.find("IDAT") - 4] = '\x7F';
  const auto refusal = detail::guarded([&] { detail::read_png_header(file); });
  REQUIRE(!refusal);
  CHECK(test::contains(refusal.error().message(), "cut off"));
}

TEST_CASE("an image goes in as bytes, as bytes less 128, or as 0 to 1") {
  using Values = std::vector<double>;
  const Image image{{1, 2}, 3, {255, 0, 0, 0, 255, 51}};
  CHECK(fed(image, {ElementType::uint8, {1, 1, 2, 3}}) == Values{255, 0, 0, 0, 255, 51});
  CHECK(fed(image, {ElementType::int8, {1, 1, 2, 3}}) == Values{127, -128, -128, -128, 127, -77});
  CHECK(fed(image, {ElementType::float32, {1, 2, 3}}) == Values{1, 0, 0, 0, 1, 0.2F});
  CHECK(fed(image, {ElementType::uint8, {1, 1, 2, 1}}) == Values{76, 155});
  CHECK(fed(image, {ElementType::uint8, {1, 3, 2, 2}}) == Values{255, 0, 255, 0, 0, 255, 0, 255, 0, 51, 0, 51});
  CHECK(fed({{1, 1}, 1, {9}}, {ElementType::uint8, {1, 1, 1, 4}}) == Values{9, 9, 9, 255});
}

TEST_CASE("feeding says what it did, and refuses a tensor that is no picture") {
  AnyTensor grey{{ElementType::int8, {1, 8, 6, 1}}};
  CHECK(*feed_image(gradient(), grey.view()) ==
        "20x12 RGB image, made grey, resized to 6x8 (whole, bilinear), as bytes less 128");
  for (const TensorSpec& spec : {TensorSpec{ElementType::int8, {1, 640}}, TensorSpec{ElementType::int8, {1, 8, 8, 5}},
                                 TensorSpec{ElementType::string, {1, 8, 8, 3}}}) {
    CHECK_FALSE(feed_image(gradient(), AnyTensor{spec}.view()));
  }
}

TEST_CASE("the orientation is read from a JPEG's or a PNG's EXIF data, however damaged") {
  using namespace std::string_literals;
  const std::string big = "MM\0*\0\0\0\x08\0\2"s + "\1\x0F\0\2\0\0\0\1\0\3\0\0"s + "\1\x12\0\3\0\0\0\1\0\6\0\0"s;
  const std::string little = "II*\0\x08\0\0\0\1\0"s + "\x12\1\3\0\1\0\0\0\x08\0\0\0"s;
  const std::string jpeg =
      encoded("jpeg").insert(2, "\xFF\xFE\0\3!\xFF\xE1\0"s + static_cast<char>(big.size() + 8) + "Exif\0\0"s + big);
  const std::string png =
      encoded("png").insert(33, "\0\0\0"s + static_cast<char>(little.size()) + "eXIf" + little + "CRC!");
  CHECK(decode_image(test::bytes_of(jpeg))->orientation == Orientation::rotate_clockwise);
  CHECK(decode_image(test::bytes_of(png))->orientation == Orientation::rotate_anticlockwise);
  CHECK(decode_image(test::bytes_of(encoded("jpeg")))->orientation == Orientation::upright);
  for (const std::string& tiff : {big, little}) {
    for (std::size_t at = 0; at < tiff.size(); ++at) {
      std::vector<char> changed(tiff.begin(), tiff.end());
      changed[at] = '\xFF';
      CHECK(detail::exif_orientation({changed.data(), changed.size()}) <= Orientation::rotate_anticlockwise);
    }
  }
}

TEST_CASE("tensors are drawn as images and masks") {
  using enum ElementType;
  const auto drawn = [](TensorSpec spec, const std::vector<double>& values, RenderOptions options = {}) {
    AnyTensor tensor{std::move(spec)};
    for (Index offset = 0; const double value : values) set_stored_value(tensor.view(), offset++, value);
    return decode_image(test::bytes_of(*encode_png(render(tensor.view(), options)->image)))->pixels;
  };
  CHECK(drawn({int8, {1, 1, 2, 1}}, {-128, 127}) == Bytes{0, 255});
  CHECK(drawn({float32, {1, 1, 1, 3}}, {0, 0.2, 1.02}) == Bytes{0, 51, 255});
  CHECK(drawn({float32, {1, 3}}, {-1, 0.2, 1}) == Bytes{0, 153, 255});
  CHECK(drawn({float32, {1, 2}}, {3, 200}) == Bytes{3, 200});
  CHECK(drawn({float32, {1, 3}}, {1000, 1200, 2000}) == Bytes{0, 51, 255});
  CHECK(drawn({uint8, {1, 3, 1, 2}}, {1, 2, 3, 4, 5, 6}, {.layout = ImageLayout::nchw}) == Bytes{1, 3, 5, 2, 4, 6});
  // PASCAL VOC's colours for background, bird and person, then for aeroplane.
  CHECK(drawn({int64, {1, 1, 3}}, {0, 3, 15}) == Bytes{0, 0, 0, 128, 128, 0, 192, 128, 128});
  CHECK(drawn({float32, {1, 1, 2, 2}}, {0.9, 0.1, -3, 2}) == Bytes{0, 0, 0, 128, 0, 0});
  CHECK(drawn({float32, {1, 1, 2, 1}}, {0.4, 0.6}, {.kind = PictureKind::mask}) == Bytes{0, 0, 0, 128, 0, 0});
  CHECK(render(AnyTensor{{float32, {3, 1, 8, 6, 3}}}.view())->image.size == Extent2d{24, 6});
  CHECK_FALSE(render(AnyTensor{{float32, {10}}}.view()));
}
