// Decoding, preprocessing and encoding images.

#include "lapwing/io/image_file.hpp"
#include "lapwing/io/png.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "parts.hpp"

void program::add_images(lapwing::detail::cli::Environment& environment) {
  using namespace lapwing;
  environment.decode_image = decode_image;
  environment.preprocess = [](Preprocessor& steps, const Frame& frame, AnyView input) {
    return steps.run(frame, input);
  };
  environment.encode_png = encode_png;
}
