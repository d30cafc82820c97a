#pragma once
// The flags of TFLite's benchmark_model, and their one form: `--name=value`.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/tools/benchmark_model/log.hpp"
#include "lapwing/cli/tools/flags.hpp"

namespace lapwing::detail::benchmark_model {

/// `label` is what the log calls the flag when it echoes it.
constexpr Flag echoed(std::string_view name, FlagKind kind, std::string_view fallback, std::string_view label,
                      std::string_view help) {
  return {.name = name, .kind = kind, .fallback = fallback, .help = help, .label = label};
}

constexpr Flag with_role(FlagRole role, std::string_view name, FlagKind kind, std::string_view label = {}) {
  return {
      .name = name, .kind = kind, .fallback = kind == FlagKind::boolean ? "false" : "", .role = role, .label = label};
}

/// In the order of the log.
inline std::span<const Flag> flag_table() {
  using enum FlagKind;
  using enum FlagRole;
  static constexpr Flag table[] = {
      echoed("verbose", boolean, "false", "Log parameter values verbosely", "Echo the flags that were not given too"),
      echoed("num_runs", integer, "50", "Min num runs", "Time at least this many runs"),
      echoed("min_secs", real, "1", "Min runs duration (seconds)", "And for at least this long"),
      echoed("max_secs", real, "150", "Max runs duration (seconds)", "Start no run after this long in a phase"),
      echoed("run_delay", real, "-1", "Inter-run delay (seconds)", "Seconds to sleep after each run"),
      echoed("run_frequency", real, "-1", "Number of prorated runs per second", "Or else, runs to start each second"),
      echoed("num_threads", integer, "-1", "Num threads", "Threads to run on; -1 and 0 mean one"),
      echoed("use_caching", boolean, "false", "Use caching", "Keep packed weights, as Lapwing always does"),
      echoed("benchmark_name", text, "", "Benchmark name", "A label for the log and the result file"),
      echoed("output_prefix", text, "", "Output prefix", "A label for the log"),
      echoed("warmup_runs", integer, "1", "Min warmup runs", "Warm up for at least this many runs"),
      echoed("warmup_min_secs", real, "0.5", "Min warmup runs duration (seconds)", "And for at least this long"),
      echoed("dry_run", boolean, "false", "Run w/o invoking kernels", "Load and prepare the model, but do not run it"),
      echoed("report_peak_memory_footprint", boolean, "false", "Report the peak memory footprint",
             "Print the process's peak memory"),
      echoed("memory_footprint_check_interval_ms", integer, "50", "Memory footprint check interval (ms)",
             "Changes nothing: the system's own count of the peak is exact"),
      echoed("graph", text, "", "Graph", "The model: a file, or fd:DESCRIPTOR:OFFSET:SIZE"),
      echoed("signature_to_run_for", text, "", "Signature to run", "Needed if the model has several signatures"),
      echoed("list_signatures", boolean, "false", "List signatures from the provided model",
             "Print the signatures, and exit with 1"),
      echoed("input_layer", text, "", "Input layers", "A name for each input, in the model's order: a,b"),
      echoed("input_layer_shape", text, "", "Input shapes", "A shape for each input: 1,224,224,3:1,20"),
      echoed("input_layer_value_range", text, "", "Input value ranges", "Bounds for random values: a,0,9:b,1,1"),
      echoed("input_layer_value_files", text, "", "Input value files", "Files of raw bytes: a:a.bin,b:b.bin"),
      with_role(less_precision, "allow_fp16", boolean, "Allow fp16"),
      echoed("require_full_delegation", boolean, "false", "Require full delegation",
             "Fail if any node is on a slow path"),
      echoed("enable_op_profiling", boolean, "false", "Enable op profiling",
             "Time each operator, in a pass of its own"),
      echoed("op_profiling_output_mode", text, "stdout", "Op profiling output mode.", "stdout, csv or proto"),
      echoed("op_profiling_output_file", text, "", "Op profiling output file.", "For the profile, in place of the log"),
      echoed("max_profiling_buffer_entries", integer, "1024", "Max initial profiling buffer entries",
             "Changes nothing: the profile has room for every node"),
      echoed("profiling_output_csv_file", text, "", "CSV File to export profiling data to", "For the profile, as CSV"),
      echoed("output_filepath", text, "", "File path to export outputs layer to", "For the outputs' raw bytes"),
      echoed("output_proto_filepath", text, "", "File path to export outputs layer as tf example to",
             "For the outputs, as a tf.Example"),
      echoed("result_file_path", text, "", "File path to save the benchmark result in binary proto format",
             "For the figures, as a BenchmarkResult protobuf"),
      echoed("use_gpu", boolean, "false", "Use gpu", "Run on the GPU what it takes"),
      with_role(hardware, "use_nnapi", boolean, "Use NNAPI"),
      echoed("use_xnnpack", boolean, "true", "Use xnnpack", "The vector kernels; false for the scalar ones"),
      {"use_ynnpack", boolean, "false", "The vector kernels, whatever --use_xnnpack says"},
      {"help", boolean, "false", "Print this, and exit with 1"},
      {"log_dialect", text, "2026", "2021 gives the log of that year's tool"},
      {"seed", integer, "0", "Seeds the random inputs"},
      with_role(less_precision, "xnnpack_force_fp16", boolean),
      with_role(less_precision, "ynnpack_fast_math", boolean),
      with_role(hardware, "use_hexagon", boolean),
      with_role(hardware, "use_coreml", boolean),
      with_role(hardware, "use_npu", boolean),
      with_role(hardware, "external_delegate_path", text),
      with_role(hardware, "stable_delegate_settings_file", text),
      with_role(ignored, "gpu_invoke_loop_times", integer),
      with_role(ignored, "allow_dynamic_profiling_buffer_increase", boolean),
      with_role(ignored, "export_model_runtime_info", boolean),
      with_role(ignored, "model_runtime_info_output_file", text),
      with_role(ignored, "print_preinvoke_state", boolean),
      with_role(ignored, "print_postinvoke_state", boolean),
      with_role(ignored, "release_dynamic_tensors", boolean),
      with_role(ignored, "optimize_memory_for_large_tensors", integer),
      with_role(ignored, "disable_delegate_clustering", boolean),
      with_role(ignored, "enable_builtin_cast_constant_cache", boolean),
      with_role(ignored, "tensor_name_display_length", integer),
      with_role(ignored, "tensor_type_display_length", integer),
      with_role(ignored, "alloc_type_display_length", integer),
      with_role(ignored, "max_delegated_partitions", integer),
      with_role(ignored, "min_nodes_per_partition", integer),
      with_role(ignored, "first_delegate_node_index", integer),
      with_role(ignored, "last_delegate_node_index", integer),
      with_role(ignored, "delegate_serialize_dir", text),
      with_role(ignored, "delegate_serialize_token", text),
      with_role(ignored, "xnnpack_weight_cache_file_path", text),
      with_role(ignored, "xnnpack_runtime_flags", integer),
      with_role(ignored, "ynnpack_static_shape", boolean),
      with_role(ignored, "ynnpack_consistent_arithmetic", boolean),
      with_role(ignored, "ynnpack_no_excess_precision", boolean),
      with_role(less_precision, "gpu_precision_loss_allowed", boolean),
      with_role(ignored, "gpu_experimental_enable_quant", boolean),
      with_role(ignored, "gpu_inference_for_sustained_speed", boolean),
      with_role(ignored, "gpu_backend", text),
      with_role(ignored, "gpu_wait_type", text),
      with_role(ignored, "nnapi_execution_preference", text),
      with_role(ignored, "nnapi_execution_priority", text),
      with_role(ignored, "nnapi_accelerator_name", text),
      with_role(ignored, "nnapi_allow_fp16", boolean),
      with_role(ignored, "nnapi_allow_dynamic_dimensions", boolean),
      with_role(ignored, "nnapi_use_burst_mode", boolean),
      with_role(ignored, "nnapi_support_library_path", text),
      with_role(ignored, "disable_nnapi_cpu", boolean),
      with_role(ignored, "hexagon_lib_path", text),
      with_role(ignored, "hexagon_profiling", boolean),
      with_role(ignored, "coreml_version", integer),
      with_role(ignored, "external_delegate_options", text),
  };
  return table;
}

struct CommandLine {
  Flags flags{flag_table()};
  std::vector<std::string> unconsumed = {};
};

/// The first of a repeated flag wins. A flag without `=` is left over, unless it asks for help or for hardware.
inline CommandLine parse(std::span<const std::string> words) {
  CommandLine line;
  line.flags.refuse_long_dashes(words);
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const Flag* flag = word.starts_with("--") ? line.flags.find(word.substr(0, equals).substr(2)) : nullptr;
    const bool is_first = flag != nullptr && !line.flags.given(flag->name);
    if (is_first && equals != std::string::npos) {
      line.flags.set(flag->name, word.substr(equals + 1));
    } else if (is_first && (flag->name == "help" || flag->name == "use_gpu" || flag->role == FlagRole::hardware)) {
      line.flags.set(flag->name, "true");
    } else {
      line.unconsumed.push_back(word);
    }
  }
  return line;
}

inline void warn_of_unconsumed(const CommandLine& line, Log& log) {
  if (line.unconsumed.empty()) return;
  log.warn("Unconsumed cmdline flags: ", joined(line.unconsumed, " "));
  for (const std::string& word : line.unconsumed) {
    if (!word.starts_with('-')) continue;
    const std::string name = word.substr(0, word.find('='));
    if (!name.starts_with("--") || line.flags.find(name.substr(2)) == nullptr) {
      log.warn("There is no flag '", name, "'", line.flags.advice_on(word));
    } else {
      log.warn(name, name == word ? " is read only as " + name + "=VALUE" : " is repeated, and the first one counts");
    }
  }
}

inline void echo(const Flags& flags, Log& log) {
  for (const Flag& flag : flags.table()) {
    const bool always =
        flag.name == "verbose" || flag.name == "graph" || (flag.name == "signature_to_run_for" && !log.is_of_2021());
    if (flag.name == "use_gpu" && (flags.given("num_threads") || flags.enabled("verbose"))) {
      log.info("#threads used for CPU inference: [", flags.text("num_threads"), "]");
    }
    if (flag.label.empty() || !(always || flags.given(flag.name) || flags.enabled("verbose"))) continue;
    log.info(flag.label, ": [",
             flag.kind == FlagKind::boolean ? join(flags.enabled(flag.name) ? 1 : 0)
             : flag.kind == FlagKind::real  ? streamed(flags.real(flag.name))
                                            : flags.text(flag.name),
             "]");
  }
}

}  // namespace lapwing::detail::benchmark_model
