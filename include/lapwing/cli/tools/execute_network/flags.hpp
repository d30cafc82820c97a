#pragma once
// The flags of Arm NN's ExecuteNetwork, of 2019 and of 2024 together, and the backend that a list of devices means.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/model.hpp"
#include "lapwing/cli/tools/transcript.hpp"

namespace lapwing::detail::execute_network {

inline std::span<const Flag> flag_table() {
  using enum FlagKind;
  using enum FlagRole;
  static constexpr Flag table[] = {
      {"model-path", text, "", "The model, in any format that Lapwing loads", 'm'},
      {"model-format", text, "", "Such as tflite-binary; chooses 2019's behaviour", 'f'},
      {"compute", list, "", "Devices in order of preference: GpuAcc, CpuAcc (vector), CpuRef (scalar)", 'c'},
      {"input-name", text, "", "The inputs, in the order of their files", 'i'},
      {"output-name", text, "", "The outputs, in the order of their files; in 2019, any tensors", 'o'},
      {"input-tensor-data", text, "", "Text files of values, one for each input; without them, zeros", 'd'},
      {"input-tensor-shape", text, "", "A shape for each input: 1,224,224,3:1,20, or in 2019 with ;", 's'},
      {"input-type", text, "", "2019: float, int, qasymm8, qasymmu8 or qasymms8 for each input", 'y'},
      {"output-type", text, "", "2019: the same for each output", 'z'},
      {"quantize-input", toggle, "", "The files hold real values, to be quantised", 'q'},
      {"dequantize-output", toggle, "", "Give quantised outputs as real values, as 2019 always does", 'l'},
      {"write-outputs-to-file", text, "", "Text files, one for each output", 'w'},
      {"threshold-time", real, "0", "Fail if an inference takes over this many milliseconds", 'r'},
      {"iterations", integer, "1", "Inferences to run, taking sets of files in turn", 'I'},
      {"do-not-print-output", toggle, "", "Print no outputs", 'N'},
      {"event-based-profiling", toggle, "", "Print the time of each layer, as JSON", 'e'},
      {"output-network-details", toggle, "", "With -e: each layer's name, kernel and work too"},
      {"output-network-details-only", toggle, "", "With -e: those in place of the times"},
      {"subgraph-number", integer, "0", "The subgraph to run; -n in a test case", 'x'},
      {"test-cases", text, "", "A CSV file with a command line in each row; chooses 2019's behaviour", 't'},
      {"concurrent", toggle, "", "2019: run the test cases side by side; 2024: the same as -P 1", 'n'},
      {"thread-pool-size", integer, "0", "Run this many inferences side by side", 'P'},
      {"number-of-threads", integer, "0", "Threads in each inference on CpuAcc, up to 64; 0 means one"},
      {"print-intermediate-layers", toggle, "", "Print every layer's output, as a line of JSON", 'p'},
      {"print-intermediate-layers-to-file", toggle, "", "Write those lines to the temporary folder", 'F'},
      {"visualize-optimized-model", toggle, "", "Write a Graphviz .dot file beside the model", 'v'},
      {"allow-expanded-dims", toggle, "", "Let -s differ from an input's shape by dimensions of 1"},
      {"tflite-executor", text, "parser", "parser, delegate, opaquedelegate, or tflite, which needs no -c", 'T'},
      {"compare-output", text, "", "Compare the outputs with files that -w wrote", 'C'},
      {"compare-output-with-backend", list, "", "Compare them with another device's", 'B'},
      {"compare-with-tflite", toggle, "", "Compare them with the scalar kernels', rounded as LiteRT does", 'A'},
      {"dynamic-backends-path", text, "", "Refused: a backend of your own is compiled in", 'b'},
      {"dialect", text, "", "2019 or 2024, whatever -f and -t say"},
      {"h", toggle, "", "2019: --fp16-turbo-mode; 2024: --help"},
      {"help", toggle, "", "Print this"},
      {.name = "fp16-turbo-mode", .kind = toggle, .role = less_precision},
      {.name = "bf16-turbo-mode", .kind = toggle, .role = less_precision},
      {.name = "enable-fast-math", .kind = toggle, .role = less_precision},
      {.name = "reuse-buffers", .kind = toggle, .letter = 'R', .role = ignored},
      {.name = "import-inputs-if-aligned", .kind = toggle, .role = ignored},
      {.name = "infer-output-shape", .kind = toggle, .role = ignored},
      {.name = "parse-unsupported", .kind = toggle, .role = ignored},
      {.name = "serialize-to-armnn", .kind = toggle, .role = ignored},
      {.name = "save-cached-network", .kind = toggle, .role = ignored},
      {.name = "cached-network-filepath", .role = ignored},
      {.name = "tuning-level", .kind = integer, .role = ignored},
      {.name = "tuning-path", .role = ignored},
      {.name = "MLGOTuningFilePath", .role = ignored},
      {.name = "enable-external-profiling", .kind = toggle, .letter = 'a', .role = ignored},
      {.name = "file-only-external-profiling", .kind = toggle, .letter = 'g', .role = ignored},
      {.name = "file-format", .role = ignored},
      {.name = "outgoing-capture-file", .letter = 'j', .role = ignored},
      {.name = "incoming-capture-file", .letter = 'k', .role = ignored},
      {.name = "timeline-profiling", .kind = toggle, .role = ignored},
      {.name = "counter-capture-period", .kind = integer, .letter = 'u', .role = ignored},
  };
  return table;
}

/// One command line, or one test case.
class Settings : public Flags {
 public:
  Settings(Flags flags, bool is_2019) : Flags(std::move(flags)), is_2019_(is_2019) {}

  bool is_2019() const { return is_2019_; }
  bool dequantizes() const { return is_2019_ || enabled("dequantize-output"); }
  std::vector<std::string> items(std::string_view name) const { return items_of(joined(all(name), ","), ","); }

 private:
  bool is_2019_;
};

inline bool asks_for_2019(const Flags& flags) {
  if (!flags.given("dialect")) return flags.given("model-format") || flags.given("test-cases");
  const std::string dialect = flags.text("dialect");
  require(dialect == "2019" || dialect == "2024", "--dialect takes 2019 or 2024, not '", dialect, "'");
  return dialect == "2019";
}

inline bool has_real_gpu() {
  const HostResult<std::vector<GpuInfo>> gpus = cli::list_gpus();
  const auto is_real = [](const GpuInfo& gpu) { return gpu.kind != GpuKind::software && gpu.lacks.empty(); };
  return gpus && std::ranges::any_of(*gpus, is_real);
}

/// The first device of the list that Lapwing has. A software driver counts as a GPU only if the list has no CPU.
inline std::string choose_device(std::span<const std::string> devices, Transcript& log) {
  const std::vector<std::string> known{"CpuAcc", "CpuRef", "GpuAcc", "GpuFsa", "EthosNAcc"};
  for (const std::string& device : devices) {
    require(std::ranges::count(known, device) > 0,
            "The list of preferred devices contains invalid backend IDs: ", device,
            "; Lapwing has GpuAcc, CpuAcc and CpuRef", did_you_mean(device, known));
  }
  const auto is_cpu = [](const std::string& name) { return name.starts_with("Cpu"); };
  const bool has_fallback = std::ranges::any_of(devices, is_cpu);
  const auto chosen = std::ranges::find_if(devices, [&](const std::string& name) {
    return is_cpu(name) || (name.starts_with("Gpu") && (!has_fallback || has_real_gpu()));
  });
  const std::string passed = joined({devices.begin(), chosen}, ", ");
  if (chosen == devices.end()) {
    refuse_hardware(passed);
    fail(ErrorKind::invalid, "Missing required option -c, --compute: give GpuAcc, CpuAcc or CpuRef");
  }
  if (!passed.empty()) log.line("Warning: Lapwing finds no ", passed, ", so every layer falls back to ", *chosen, ".");
  return *chosen;
}

inline std::string main_device(const Settings& settings, Transcript& log) {
  if (!settings.given("compute") && settings.text("tflite-executor") == "tflite") return "CpuAcc";
  if (!settings.given("compute") && settings.is_2019()) return "CpuRef";
  return choose_device(settings.items("compute"), log);
}

inline void check_format(const std::string& format) {
  const auto has_any = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return format.find(word) != std::string::npos; });
  };
  require(has_any({"bin", "txt", "text"}) && has_any({"armnn", "caffe", "onnx", "tensorflow", "tflite", "tosa"}),
          "Unknown model format: '", format, "'. It is a name and 'binary' or 'text', as in tflite-binary");
}

/// Refuses what cannot be done, and says what is done otherwise than Arm NN would.
inline void check_settings(const Settings& settings, Transcript& log) {
  require(settings.text("dynamic-backends-path").empty(),
          "--dynamic-backends-path: Lapwing loads no libraries. Compile in a custom backend or operator: see "
          "'Your own operators and backends' in docs/migration.md");
  require(!settings.text("model-path").empty(), "Missing required option -m, --model-path");
  require(settings.real("threshold-time") >= 0,
          "Threshold time supplied as a command line argument is less than zero.");
  require(settings.enabled("event-based-profiling") ||
              !(settings.enabled("output-network-details") || settings.enabled("output-network-details-only")),
          "You must enable profiling, with -e, if you would like to output layer details");
  const std::string executor = settings.text("tflite-executor");
  require(executor.empty() || executor == "parser" || executor == "delegate" || executor == "opaquedelegate" ||
              executor == "tflite",
          "--tflite-executor takes parser, delegate, opaquedelegate or tflite, not '", executor, "'");
  if (settings.is_2019() && settings.given("model-format")) check_format(settings.text("model-format"));
  for (const char* name : {"model-format", "input-type", "output-type"}) {
    if (settings.is_2019() || !settings.given(name)) continue;
    log.line("Warning: DEPRECATED: The program option '", name, "' is not used; the model itself tells.");
  }
  std::string asked = settings.asking(FlagRole::less_precision);
  if (settings.enabled("h")) asked += asked.empty() ? "-h" : ", -h";
  if (!asked.empty()) log.line("Info: ", asked, " only permits less precision; float32 operators run in float32.");
  if (const std::string ignored = settings.asking(FlagRole::ignored); !ignored.empty()) {
    log.line("Warning: Ignored, since they select Arm NN's internals: ", ignored);
  }
}

}  // namespace lapwing::detail::execute_network
