#pragma once
// The parts that the commands call but do not include. A program compiles each in a unit of its own, or swaps it.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/backends/dispatch.hpp"
#include "lapwing/codegen/options.hpp"
#include "lapwing/devices/gpu.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/io/image.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing {
class Preprocessor;
}

namespace lapwing::detail::cli {

struct Request;
enum class Exit : std::uint8_t;

/// The files of the classifier that the program carries.
struct BuiltinFiles {
  std::span<const std::byte> int8_model;
  std::span<const std::byte> f32_model;
  std::span<const std::byte> image;
  std::span<const std::byte> labels;
};

struct Environment {
  HostResult<Graph> (*read_model)(const std::filesystem::path&, ReadOptions);
  HostResult<Graph> (*decode_model)(std::span<const std::byte>, const std::string& name, const ReadOptions&);
  bool (*looks_like_model)(std::span<const std::byte>);
  HostResult<Session> (*make_session)(Graph, const AnyBackend&, SessionOptions);
  Result<Dispatch> (*simd)(std::string_view isa);
  Dispatch (*eigen)();
  HostResult<std::vector<GpuInfo>> (*list_gpus)();
  HostResult<std::shared_ptr<Gpu>> (*open_gpu)(const GpuOptions&);
  HostResult<Image> (*decode_image)(std::span<const std::byte>, Index most_pixels);
  HostResult<Index> (*preprocess)(Preprocessor&, const Frame&, AnyView);
  HostResult<std::string> (*encode_png)(const Image&);
  HostResult<ExportedCode> (*export_model)(const Graph&, const ExportOptions&);
  std::string_view drop_in;
  std::string_view host_drop_in;  ///< With the vector backend too. It is empty unless the build has made it.
  BuiltinFiles builtin;
  std::span<const CustomOperator> operators;  ///< Given to every session.
  /// Carries out the commands that measure and judge.
  Exit (*analyze)(const Request&, const Environment&);
  /// For the cases of a suite: the words of a command line, without the program's name.
  HostResult<Request> (*parse_words)(const std::string& line);
};

}  // namespace lapwing::detail::cli
