#pragma once
// A folder with an input of every kind, in which the program runs.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "cli/tool_support.hpp"
#include "lapwing/io/npy.hpp"
#include "support/gguf_writer.hpp"
#include "support/onnx_writer.hpp"
#include "support/tosa_writer.hpp"

namespace test {

/// y = x + w, where w is `count` floats in the file `location`.
inline std::string model_with_external_data(const std::string& location, std::int64_t count = 2) {
  using namespace onnx;
  const std::string external = field(13, field(1, "location") + field(2, location)) + integers(14, {1});
  return model(input("x", {count}) + constant("w", float32, {count}, external) + node("Add", {"x", "w"}, {"y"}) +
               output("y"));
}

struct FileDesk : Folder {
  using Contents = std::map<std::string, std::string>;

  FileDesk() {
    for (const char* folder : {"new", "photos", "classes/0", "classes/1", "reports"})
      std::filesystem::create_directories(*this / folder);
    const std::string photo = read_text(digits_file("sample.png"));
    for (const char* name : {"photo.png", "photos/a.png", "photos/b.png", "classes/0/a.png", "classes/1/b.png"})
      write(name, photo);
    write("digits", read_text(digits_file("digits_int8.tflite")));
    write("floats", read_text(digits_file("digits_f32.tflite")));
    write("labels.txt", read_text(digits_file("labels.txt")));
    write("photos.txt", "photos/a.png\nphotos/b.png\n");
    write("truth.txt", "0\n1\n");

    write("sum", model_with_external_data("weights.bin"));
    write("weights.bin", float_bytes({1, 2}));
    write("x.txt", "10 20\n");
    write("x.bin", float_bytes({10, 20}));
    write("y.txt", "11 22\n");

    write("decoder", gguf::random_decoder({}).bytes());

    write("net", R"(op { input: ["data", "w"] output: "out" type: "Mul" })");
    write("init", R"(op { output: "w" type: "ConstantFill" arg { name: "shape" ints: [1, 2] } })");
    write("values.txt", "1, 2\n1,2\n");
    write("copy", R"(op { input: "data" output: "out" type: "Copy" })");

    write("graph.json", tosa::elementwise("ABS", 1, "FP32", {2}));
    write("x.npy", lapwing::encode_npy(lapwing::AnyTensor{{lapwing::ElementType::float32, {2}}}.view()));
    write("desc.json", R"({"tosa_file": "graph.json", "ifm_name": ["x0"], "ifm_file": ["x.npy"],
                           "ofm_name": ["y"], "ofm_file": ["y.npy"]})");
  }

  /// The temporary folder is in the desk too.
  Outcome run(const Words& words) const {
    return lapwing_program(words, "cd '" + *this / "" + "' && TMPDIR='" + *this / "new" + "'");
  }

  /// A script for bash, in which `lapwing` is the program.
  Outcome script(const std::string& text) const {
    return lapwing_program({"-c", "lapwing() { '" LAPWING_PROGRAM "' \"$@\"; }; " + text},
                           "cd '" + *this / "" + "' && timeout 60", "bash");
  }

  std::string file(std::string_view name) const { return read_text(*this / name); }

  /// Of every regular file, by its path from here.
  Contents contents() const {
    Contents all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator{*this / ""}) {
      if (entry.is_regular_file()) all[entry.path().lexically_relative(*this / "").string()] = read_text(entry);
    }
    return all;
  }
};

}  // namespace test
