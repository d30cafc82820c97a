#pragma once
// What a command line asks for, and how the program can end.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/formats/tosa/options.hpp"

namespace lapwing::detail::cli {

enum class Exit : std::uint8_t {
  done = 0,
  check_failed = 1,
  bad_input = 2,  ///< Bad usage; a missing, damaged or mismatched file; a limit; no memory or disk left.
  unsupported = 3,
  too_noisy = 4,
};

enum class Command : std::uint8_t {
  run,
  generate,
  bench,
  inspect,
  export_code,
  convert,
  verify,
  compare,
  eval,
  suite,
  report,
  devices
};

/// Which model, on what.
struct ModelRequest {
  std::string path;
  std::span<const std::byte> bytes;  ///< The file, if the caller has read it. They must outlive the model.
  std::string weights;               ///< A .caffemodel, or a Caffe2 init net.
  bool map_files = false;
  std::optional<tosa::Options> tosa;  ///< What a checker of TOSA graphs asks for.
  std::string backend = "simd";
  std::string isa;
  std::string device;  ///< Which GPU.
  Index threads = 1;
  std::string rounding;
  std::string arithmetic;
  std::vector<std::string> shapes;  ///< Each NAME=1,224,224,3.
  std::vector<std::string> states;  ///< Each OUT=IN.
  std::vector<std::string> fetches;
  /// Tensors that other flags name as inputs and as outputs. A GraphDef is cut at them too.
  std::vector<std::string> named_inputs;
  std::vector<std::string> named_outputs;
  std::string signature;
  std::optional<Index> subgraph;
  std::optional<Index> context;  ///< In tokens.
  bool flush_denormals = false;
  bool no_fusion = false;
  std::optional<Index> max_nodes;
  std::optional<Index> max_tensor_bytes;
  std::optional<Index> max_nesting;
  std::optional<Index> max_loop_trips;
};

/// The preprocessing flags. What is empty was not given.
struct ImageRequest {
  std::string preset;
  std::string fit;
  std::vector<double> scale;
  std::optional<double> crop_fraction;
  std::string resize;
  std::string geometry;
  std::optional<Index> padding;
  std::string channels;
  std::vector<double> mean;
  std::vector<double> deviation;
  std::optional<double> white;
  bool bytes = false;
  bool as_reals = false;  ///< Even if no flag asks for that.
  std::string layout;
  bool ignore_exif = false;
  std::optional<Index> max_pixels;
};

/// The flags for sound.
struct AudioRequest {
  std::optional<Index> hop;
  std::optional<Index> rate;
  bool pcm = false;
};

struct InputRequest {
  std::vector<std::string> files;  ///< Each [NAME=]FILE.
  bool quantize = false;
  bool cast = false;
  std::optional<Index> batch;
  std::uint64_t seed = 0;
  std::vector<std::string> ranges;  ///< Each [NAME=]LOW,HIGH.
  ImageRequest images;
  AudioRequest audio;
};

struct OutputRequest {
  std::vector<std::string> files;  ///< Each [NAME=]FILE.
  std::string dump;
  std::string inputs_file;
  std::string png;
  bool dequantize = false;
  std::string labels;
  std::optional<Index> top;
};

struct BenchRequest {
  std::optional<std::int64_t> warmup;
  std::optional<std::int64_t> iterations;
  std::optional<double> min_seconds;
  std::optional<double> max_seconds;
  std::optional<double> precision;
  bool cold = false;
  std::optional<double> pause_ms;
  std::optional<double> rate;
  std::vector<std::string> sweeps;  ///< Each FLAG[=A,B].
  std::optional<double> threshold_ms;
  bool profile = false;
  std::string csv;
  std::string trace;
  std::string label;
  bool brief = false;
};

struct GenerationFlags {
  std::string tokens;
  std::optional<Index> prompt_tokens;
  std::optional<Index> new_tokens;
  std::vector<std::string> stops;  ///< Each TOKEN[,TOKEN].
  std::optional<double> temperature;
  std::optional<Index> top_k;
  std::optional<double> top_p;

  bool has_lengths() const { return !tokens.empty() || prompt_tokens || new_tokens; }
};

/// One of two things that are set side by side: the command's model and inputs, with flags of its own over them.
struct Side {
  std::string flags;
  ModelRequest model;
  InputRequest inputs;
};

struct VerifyRequest {
  std::string against;
  Side reference;
  std::vector<std::string> expected;  ///< Each [NAME=]FILE, or a folder.
  std::string log;
  std::optional<Index> levels;
  std::optional<double> relative;
  std::optional<double> absolute;
  std::optional<double> noise;
  std::optional<double> max_kl;
  std::optional<double> min_agreement;
  bool all = false;
};

struct CompareRequest {
  Side sides[2];
  std::optional<double> tolerance;
};

struct EvalRequest {
  std::string data;
  std::string truth;
  std::string labels;
  std::string label_column;
  Index label_offset = 0;
  std::optional<Index> ignored;
  std::string output;
  Index top = 5;
  std::optional<double> min_accuracy;
  std::optional<double> max_drop;
};

struct SuiteRequest {
  std::string filter;
  Index jobs = 1;
  bool list = false;
};

struct ReportRequest {
  std::vector<std::string> outputs;
  std::string format;
};

struct ExportRequest {
  std::string path;
  std::string target;  ///< If it is empty, `export` takes "generic", and `inspect` none.
  std::string name_space = "model";
  std::string section;
  bool overwrite_input = false;
  bool no_fusion = false;
  bool c_api = false;
  std::vector<std::string> custom_operators;
  std::string mlperf_tiny;
  std::optional<Index> ram_budget;
  std::optional<Index> flash_budget;
};

struct ConvertRequest {
  std::vector<std::string> files;
  std::string output;
  std::string input;  ///< Of the model.
  std::string size;
  std::string type;
  std::vector<double> quantization;
};

struct Request {
  Command command = Command::run;
  ModelRequest model;
  InputRequest inputs;
  OutputRequest outputs;
  BenchRequest bench;
  GenerationFlags generation;
  ExportRequest exported;
  ConvertRequest convert;
  VerifyRequest verify;
  CompareRequest compare;
  EvalRequest eval;
  SuiteRequest suite;
  ReportRequest report;
  std::vector<std::string> files;  ///< The arguments after the first model, or those of a command that takes none.
  std::string pin;
  std::string json;  ///< A file, "-" for stdout, or empty.
  bool quiet = false;
};

}  // namespace lapwing::detail::cli
