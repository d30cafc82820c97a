#pragma once
// The flags for data that goes into and comes out of a model.

#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/option_kinds.hpp"
#include "lapwing/cli/request.hpp"

namespace lapwing::detail {

inline void add_image_options(CLI::App& command, cli::ImageRequest& images) {
  const auto in_group = [](CLI::Option* option) { option->group("Images"); };
  in_group(add_choice(command, "--preset", images.preset, {"torchvision", "inception", "caffe"},
                      "Preprocess as these models were trained"));
  in_group(add_choice(command, "--fit", images.fit, {"warp", "crop", "letterbox", "none"},
                      "How an image is scaled to the input (default: warp)"));
  in_group(
      add_numbers(command, "--scale", images.scale, "SHORTER[,CAP]", "Or scale its shorter edge, and crop the centre"));
  in_group(add_number(command, "--crop-fraction", images.crop_fraction, "The middle part to keep, such as 0.875"));
  in_group(add_choice(command, "--resize", images.resize, {"opencv", "pillow", "pillow-bicubic"},
                      "Whose filter to scale with (default: opencv)"));
  in_group(add_choice(command, "--geometry", images.geometry, {"opencv", "torchvision"},
                      "Whose rounding of sizes and crops (default: opencv)"));
  in_group(add_count(command, "--pad", images.padding, 0, "The grey level around a letterbox (default: 0)", 255));
  in_group(add_choice(command, "--channels", images.channels, {"rgb", "bgr", "grey"}, "The input's colours"));
  in_group(add_numbers(command, "--mean", images.mean, "M[,M,M]", "Subtracted, in the input's channel order"));
  in_group(add_numbers(command, "--std", images.deviation, "S[,S,S]", "Then divided by"));
  in_group(add_number(command, "--white", images.white, "The value of white before those (default: 1)"));
  in_group(command.add_flag("--bytes", images.bytes, "Give the input grey levels, and not real values"));
  in_group(
      add_choice(command, "--layout", images.layout, {"nhwc", "nchw"}, "Where the channels are (default: by shape)"));
  in_group(command.add_flag("--ignore-exif", images.ignore_exif, "Leave a photo as it is stored, not upright"));
  add_count(command, "--max-image-pixels", images.max_pixels, 1, "The most pixels in an image (default: 2^28)")
      ->group("Limits");
}

inline void add_audio_options(CLI::App& command, cli::AudioRequest& audio) {
  const char* group = "Sound";
  add_count(command, "--hop", audio.hop, 1, "Samples from one run's window to the next (default: a window)", INT32_MAX)
      ->group(group);
  add_count(command, "--sample-rate", audio.rate, 1, "The rate that the model needs; another is refused")
      ->option_text("HERTZ")
      ->group(group);
  command.add_flag("--pcm", audio.pcm, "Give floats the values of 16-bit samples, and not -1 to 1")->group(group);
}

inline void add_conversion_options(CLI::App& command, cli::InputRequest& inputs) {
  command.add_flag("--quantize", inputs.quantize, "Take numbers for a quantised input as real values");
  command.add_flag("--cast", inputs.cast, "Accept npy of another type, if the values fit");
  add_audio_options(command, inputs.audio);
}

inline void add_state_option(CLI::App& command, cli::ModelRequest& model) {
  add_repeatable(command, "--state", model.states, "OUT=IN", "Feed an output back into an input after each run");
}

inline void add_input_options(CLI::App& command, cli::Request& request) {
  cli::InputRequest& inputs = request.inputs;
  add_repeatable(command, "-i,--input", inputs.files, "[NAME=]FILE",
                 "npy, text, an image, WAV or raw bytes; or a list or folder of them");
  add_conversion_options(command, inputs);
  add_count(command, "--batch", inputs.batch, 1, "Samples in a run: sets each input's first dimension");
  add_count(command, "--seed", inputs.seed, 0, "Seeds random operators, and inputs that are not given (default: 0)");
  add_repeatable(command, "--range", inputs.ranges, "[NAME=]LOW,HIGH", "The range of their values");
  add_state_option(command, request.model);
  add_image_options(command, inputs.images);
}

inline void add_output_options(CLI::App& command, cli::OutputRequest& outputs) {
  add_repeatable(command, "-o,--output", outputs.files, "[NAME=]FILE",
                 "Save an output or any tensor: npy, raw, bin, txt, csv, tsv or png");
  command.add_option("--dump", outputs.dump, "Save every tensor that the nodes compute")->option_text("FOLDER");
  command.add_option("--save-inputs", outputs.inputs_file, "Save what the model is fed, as raw bytes for a board")
      ->option_text("FILE");
  command.add_flag("--dequantize", outputs.dequantize, "Give quantised outputs as float32");
  add_choice(command, "--png", outputs.png, {"image", "mask"}, "What a PNG shows (default: by type and shape)");
  command.add_option("--labels", outputs.labels, "Class names, one a line; prints the top classes")
      ->option_text("FILE");
  add_count(command, "--top", outputs.top, 1, "How many classes to print (default: 5)");
}

}  // namespace lapwing::detail
