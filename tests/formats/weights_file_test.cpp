// A model's files after it is loaded, and behind the links of a cache.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/onnx_writer.hpp"
#include "support/tflite_writer.hpp"

using namespace lapwing;
namespace fs = std::filesystem;
namespace onnx = test::onnx;

namespace {

/// Of floats: enough for a file to be mapped.
constexpr std::int32_t large = (2 << 20) + 16;

std::string weights(std::int32_t count, float value) {
  return onnx::raw(std::vector<float>(static_cast<std::size_t>(count), value));
}

/// y = x + w, where `data` are the fields that give w its elements.
std::string onnx_sum(std::int32_t count, const std::string& data) {
  return onnx::model(onnx::input("x", {count}) + onnx::constant("w", onnx::float32, {count}, data) +
                     onnx::node("Add", {"x", "w"}, {"y"}) + onnx::output("y"));
}

std::string stored_in(const std::string& location) {
  return onnx::field(13, onnx::field(1, "location") + onnx::field(2, location)) + onnx::integers(14, {1});
}

std::string tflite_sum(float value) {
  return test::tflite::file(
      {{{"x", {large}}, {.name = "w", .shape = {large}, .data = weights(large, value)}, {"y", {large}}},
       {{test::tflite::add, {0, 1}, {2}}},
       {0},
       {2}});
}

/// The input is zero.
bool gives(Session& session, float value) {
  session.run().value();
  const std::span<float> y = session.output().elements<float>().value();
  return y.front() == value && y[y.size() / 2] == value && y.back() == value;
}

/// Sets the temporary folder for as long as it lives.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& path) { setenv("TMPDIR", path.c_str(), 1); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { setenv("TMPDIR", before_.c_str(), 1); }

 private:
  std::string before_ = fs::temp_directory_path().string();
};

}  // namespace

TEST_CASE("a loaded model outlives the overwriting and the truncation of its files") {
  const test::Folder folder;
  const test::Folder temporary;
  folder.write("external.onnx", onnx_sum(large, stored_in("data")));
  struct Case {
    std::string model, file, bytes;
  };
  const Case cases[] = {{"model.tflite", "model.tflite", tflite_sum(3)},
                        {"model.onnx", "model.onnx", onnx_sum(large, onnx::field(9, weights(large, 3)))},
                        {"external.onnx", "data", weights(large, 3)}};
  for (const Case& each : cases) {
    for (const char* place : {"", "missing"}) {
      INFO(each.model, " with the temporary folder '", std::string{place}, "'");
      const TemporaryFolder chosen{temporary / place};
      folder.write(each.file, each.bytes);
      const Graph graph = test::read_graph(folder / each.model).value();
      CHECK(temporary.size() == 0);
      Session early = test::session_of(graph).value();
      folder.write(each.file, std::string(each.bytes.size(), '\0'));
      CHECK(gives(early, 3));
      fs::resize_file(folder / each.file, 0);
      Session late = test::session_of(graph).value();
      CHECK(gives(late, 3));
    }
  }
}

TEST_CASE("a file is mapped where it lies only on request") {
  const test::Folder folder;
  const std::string data = fs::canonical(folder.write("data", weights(large, 3))).string();
  const std::string model = folder.write("model.onnx", onnx_sum(large, stored_in("data")));
  for (const bool map_files : {false, true}) {
    Session session = test::session_of(test::read_graph(model, {.map_files = map_files}).value()).value();
    CHECK(gives(session, 3));
    if (fs::exists("/proc/self/maps")) CHECK(test::contains(test::read_text("/proc/self/maps"), data) == map_files);
  }
}

TEST_CASE("weights of a large file count as released if runs read only their packed copy") {
  const test::Folder folder;
  const std::string data = weights(large, 3);
  const std::string product =
      onnx::model(onnx::input("x", {1, 16}) + onnx::constant("w", onnx::float32, {16, large / 16}, stored_in("data")) +
                  onnx::node("MatMul", {"x", "w"}, {"y"}) + onnx::output("y"));
  folder.write("data", data);
  const auto released_by = [&](const std::string& model) {
    return test::session_of(test::read_graph(folder.write("model.onnx", model)).value())
        .value()
        .memory()
        .released_bytes;
  };
  CHECK(released_by(product) == std::ssize(data));
  CHECK(released_by(onnx_sum(large, stored_in("data"))) == 0);
}

TEST_CASE("external data opens in a cache of links, and no other link leads out") {
  const test::Folder folder;
  for (const char* name : {"blobs", "snapshots/main/onnx", "plain"}) fs::create_directories(folder / name);
  folder.write("blobs/1f", onnx_sum(2, stored_in("model.onnx_data")));
  folder.write("blobs/2e", weights(2, 5));
  const std::string model = folder / "snapshots/main/onnx/model.onnx";
  fs::create_symlink("../../../blobs/1f", model);
  fs::create_symlink("../../../blobs/2e", model + "_data");
  Session session = test::session_of(test::read_graph(model).value()).value();
  CHECK(gives(session, 5));

  const auto is_refused = [](const std::string& path) {
    const HostResult<Graph> graph = test::read_graph(path);
    return !graph && test::contains(graph.error().message(), "outside the model's folder");
  };
  fs::copy_file(model, folder / "plain/model.onnx");
  fs::create_symlink("../blobs/2e", folder / "plain/model.onnx_data");
  CHECK(is_refused(folder / "plain/model.onnx"));
  fs::remove(model + "_data");
  fs::create_symlink(folder.write("secret", weights(2, 7)), model + "_data");
  CHECK(is_refused(model));
}
