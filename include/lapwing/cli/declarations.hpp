#pragma once
// The functions that the commands call but do not include, since each brings a large library with it.
//
// Their definitions are `[[gnu::used]] inline`, so a unit holds the code of those whose headers it includes.
// cli/main.hpp includes them all; the `lapwing` program spreads them over several units. No constructor can be one of
// them, since Clang would emit only its variant for base classes.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/backends/dispatch.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/codegen/options.hpp"
#include "lapwing/devices/gpu.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/io/audio.hpp"
#include "lapwing/io/image.hpp"

namespace lapwing {

class Preprocessor;

namespace detail::cli {

// definitions/simd.hpp and definitions/eigen.hpp
/// An empty name asks for the best instruction set.
Result<Dispatch> simd_kernels(std::string_view isa);
Result<Dispatch> eigen_kernels();

// definitions/gpu.hpp
HostResult<std::vector<GpuInfo>> list_gpus();
HostResult<std::shared_ptr<Gpu>> open_gpu(const GpuOptions& options);

// definitions/images.hpp
HostResult<Image> decode_image(std::span<const std::byte> file, Index most_pixels);
HostResult<Index> preprocess(Preprocessor& steps, const Frame& frame, AnyView input);
HostResult<std::string> encode_png(const Image& image);

// definitions/audio.hpp
HostResult<Audio> decode_wav(std::span<const std::byte> file, Index most_samples);

// definitions/formats.hpp
bool looks_like_model(std::span<const std::byte> file);
/// A model of another format is read as always.
HostResult<Graph> read_checked_tosa(const std::string& path, const ReadOptions& options, const tosa::Options& checks);

// definitions/exporter.hpp
/// It supplies `options.drop_in`.
HostResult<ExportedCode> export_model(const Graph& graph, ExportOptions options);

// analyze.hpp
/// Carries out the commands that measure and judge. Its problems are thrown, for `execute` to report.
Exit analyze(const Request& request);

// command_line.hpp
/// Fills `request`, or returns the way to end after help, the version or a usage error has been printed.
std::optional<Exit> parse_command_line(std::span<const char* const> arguments, Request& request);
/// A command line without the program's name. Words are split as a shell would, with quotes around those with spaces.
HostResult<Request> parse_words(const std::string& line);

}  // namespace detail::cli

namespace cli {

// program.hpp
/// Does what the `lapwing` program does, with `operators` in every session, and returns the exit code.
int main(int count, const char* const* arguments, const std::vector<CustomOperator>& operators = {});

}  // namespace cli
}  // namespace lapwing
