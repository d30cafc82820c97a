#pragma once
// What a command line asks for, and how the program can end.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::cli {

enum class Exit : std::uint8_t {
  done = 0,
  check_failed = 1,
  bad_input = 2,  ///< Bad usage; a missing, damaged or mismatched file; a limit; no memory or disk left.
  unsupported = 3,
  too_noisy = 4,
};

enum class Command : std::uint8_t { run, bench, inspect, export_code };

/// Which model, on what.
struct ModelRequest {
  std::string path;
  std::span<const std::byte> bytes;  ///< The file, if the caller has read it. They must outlive the model.
  std::string backend = "simd";
  std::string isa;
  Index threads = 1;
  std::string rounding;
  std::vector<std::string> shapes;  ///< Each NAME=1,224,224,3.
  std::string signature;
  std::optional<Index> subgraph;
  bool flush_denormals = false;
  std::optional<Index> max_nodes;
  std::optional<Index> max_tensor_bytes;
};

struct InputRequest {
  std::vector<std::string> files;  ///< Each [NAME=]FILE.
  std::uint64_t seed = 0;
  std::optional<Index> max_image_pixels;
};

struct OutputRequest {
  std::vector<std::string> files;  ///< Each [NAME=]FILE.
  std::string inputs_file;
  bool dequantize = false;
  std::string labels;
  std::optional<Index> top;
};

struct BenchRequest {
  std::optional<std::int64_t> warmup;
  std::optional<std::int64_t> iterations;
  std::optional<double> min_seconds;
  bool profile = false;
  bool brief = false;
};

struct ExportRequest {
  std::string path;
  std::string target = "generic";
  std::string name_space = "model";
  std::string section;
  bool overwrite_input = false;
  bool no_fusion = false;
  bool c_api = false;
  std::optional<Index> ram_budget;
  std::optional<Index> flash_budget;
};

struct Request {
  Command command = Command::run;
  ModelRequest model;
  InputRequest inputs;
  OutputRequest outputs;
  BenchRequest bench;
  ExportRequest exported;
  std::string json;  ///< A file, "-" for stdout, or empty.
  bool quiet = false;
};

}  // namespace lapwing::cli
