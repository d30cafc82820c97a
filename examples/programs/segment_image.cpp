// Tints each thing in a photo with its class's colour, with any segmentation model, and times the model.

#include <iostream>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/io/image_file.hpp"
#include "lapwing/io/png.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "lapwing/io/rendering.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/reports/table.hpp"

using namespace lapwing;

/// Any picture as upright RGB of some size.
Image resized(const Image& picture, Extent2d size) {
  AnyTensor rgb{{ElementType::uint8, {1, size.height, size.width, 3}}};
  Preprocessor preprocessor = *Preprocessor::make(picture.frame(), rgb.spec());
  preprocessor.run(picture.frame(), rgb.view()).value();
  const auto bytes = *rgb.view().elements<std::uint8_t>();
  return {size, 3, {bytes.begin(), bytes.end()}};
}

int main(int count, char** arguments) try {
  if (count != 4) throw std::invalid_argument{"usage: segment_image MODEL PHOTO OVERLAY.png"};
  Session session = *linked::load(arguments[1], *runtime_simd());
  const Image photo = *read_image(arguments[2]);

  Preprocessor preprocessor = *Preprocessor::make(photo.frame(), session.input().spec());
  preprocessor.run(photo.frame(), session.input()).value();
  session.run().value();

  // The output can hold each pixel's class, or its scores. The first class, the background, is black.
  const Extent2d size = photo.frame().upright_size();
  const Image mask = resized(render(session.output(), {.kind = PictureKind::mask})->image, size);
  Image overlay = resized(photo, size);
  Index covered = 0;
  for (std::size_t at = 0; at < overlay.pixels.size(); at += 3) {
    const bool is_thing = mask.pixels[at] + mask.pixels[at + 1] + mask.pixels[at + 2] > 0;
    covered += is_thing ? 1 : 0;
    for (std::size_t channel = at; channel < at + 3; ++channel)
      overlay.pixels[channel] = static_cast<std::uint8_t>(overlay.pixels[channel] / 2 + mask.pixels[channel] / 2);
  }
  write_png(arguments[3], overlay).value();

  std::cout << 100 * covered / size.area() << "% of the photo is not background\n\n" << to_table(*measure(session));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
