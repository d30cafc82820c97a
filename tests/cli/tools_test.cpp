// What the replaced tools share: every flag in the tool and in the manual, links, and a user's `main`.

#include <doctest/doctest.h>

#include <string>

#include "cli/tool_support.hpp"

using namespace test;

namespace {

/// Whether the manual has the flag in code type, alone or with a value.
bool is_documented(const std::string& flag) {
  static const std::string page = read_text(LAPWING_SOURCE_DIR "/docs/migration.md");
  return contains(page, "`" + flag + "`") || contains(page, "`" + flag + "=") || contains(page, "`" + flag + " ");
}

void check_help_is_documented(const std::string& tool) {
  std::string help = lapwing_program({tool, "--help"}).out;
  std::ranges::replace_if(
      help, [](char letter) { return letter == '\n' || letter == '/'; }, ' ');
  int flags = 0;
  for (const std::string& word : split(help, ' ')) {
    if (!word.starts_with("--") || word.ends_with(';')) continue;
    INFO(word);
    CHECK(is_documented(word.substr(0, word.find('='))));
    ++flags;
  }
  CHECK(flags > 50);
}

}  // namespace

TEST_CASE("benchmark_model takes each of the tool's flags, and the manual has it") {
  const Folder folder;
  folder.write("relu", relu_model());
  folder.write("in", float_bytes({1, 2, 3, 4}));
  const auto run = [&](const std::string& flag) {
    return lapwing_program({"benchmark_model", flag, "--graph=relu", "--min_secs=0", "--warmup_min_secs=0"},
                           "cd '" + folder / "" + "' &&");
  };
  const auto walk = [&](std::string_view flags, int status, std::string_view answer) {
    for (const std::string& flag : split(flags, ' ')) {
      const Outcome outcome = run("--" + flag);
      INFO(flag, "\n", outcome.out, outcome.err);
      CHECK(outcome.status == status);
      const std::string name = "--" + flag.substr(0, flag.find('='));
      const std::string value = flag.substr(flag.find('=') + 1);
      CHECK(contains(outcome.out + outcome.err, answer.empty() ? ": [" + value + "]\n" : std::string{answer}));
      CHECK_FALSE(contains(outcome.out, "There is no flag"));
      CHECK(is_documented(name));
    }
  };
  walk(
      "num_runs=7 min_secs=0.01 max_secs=9 run_delay=0.0001 run_frequency=5000 num_threads=2 use_caching=1 "
      "benchmark_name=b output_prefix=o warmup_runs=2 warmup_min_secs=0.01 verbose=1 dry_run=1 "
      "report_peak_memory_footprint=1 memory_footprint_check_interval_ms=5 graph=./relu signature_to_run_for= "
      "input_layer=x input_layer_shape=2,2 input_layer_value_range=serving_default_input0:0,0,9 "
      "input_layer_value_files=serving_default_input0:0:in allow_fp16=1 require_full_delegation=1 "
      "enable_op_profiling=1 "
      "op_profiling_output_mode=csv op_profiling_output_file=p profiling_output_csv_file=c "
      "max_profiling_buffer_entries=8 output_filepath=raw output_proto_filepath=example result_file_path=result "
      "use_xnnpack=0 use_gpu=0 use_nnapi=0",
      0, "");
  walk("list_signatures=true", 1, "contains 0 signature key(s)");
  walk("use_ynnpack=true", 0, "simd");
  walk("gpu_precision_loss_allowed=true xnnpack_force_fp16=true ynnpack_fast_math=true", 0,
       "only permits less precision");
  walk("use_nnapi=true use_hexagon=true use_coreml=true external_delegate_path=npu.so", 1, "no such device");
  walk(
      "gpu_invoke_loop_times=2 allow_dynamic_profiling_buffer_increase=true export_model_runtime_info=true "
      "model_runtime_info_output_file=f print_preinvoke_state=true print_postinvoke_state=true "
      "release_dynamic_tensors=true optimize_memory_for_large_tensors=1 disable_delegate_clustering=true "
      "enable_builtin_cast_constant_cache=true tensor_name_display_length=9 tensor_type_display_length=9 "
      "alloc_type_display_length=9 max_delegated_partitions=1 min_nodes_per_partition=1 first_delegate_node_index=0 "
      "last_delegate_node_index=9 delegate_serialize_dir=d delegate_serialize_token=t xnnpack_weight_cache_file_path=w "
      "xnnpack_runtime_flags=1 ynnpack_static_shape=true gpu_backend=cl "
      "nnapi_accelerator_name=dsp disable_nnapi_cpu=true hexagon_lib_path=l coreml_version=3 "
      "external_delegate_options=a:b",
      0, "WARN: Ignored");
  check_help_is_documented("benchmark_model");
}

TEST_CASE("ExecuteNetwork takes each of the tool's flags, long and short, and the manual has it") {
  const Folder folder;
  folder.write("model", copy_model({"x", {2}}));
  folder.write("in", "1 2");
  folder.write("cases", "-m, model");
  // Each is a letter or a dot, the long name, and any value.
  const std::string flags =
      "m:model-path:model f:model-format:tflite-binary c:compute:CpuRef i:input-name:x o:output-name:y "
      "d:input-tensor-data:in s:input-tensor-shape:2 y:input-type:float z:output-type:float q:quantize-input "
      "l:dequantize-output w:write-outputs-to-file:out r:threshold-time:60000 I:iterations:2 N:do-not-print-output "
      "e:event-based-profiling x:subgraph-number:0 t:test-cases:cases n:concurrent p:print-intermediate-layers "
      "F:print-intermediate-layers-to-file P:thread-pool-size:2 .:number-of-threads:2 T:tflite-executor:delegate "
      "C:compare-output:in B:compare-output-with-backend:CpuRef A:compare-with-tflite v:visualize-optimized-model "
      "R:reuse-buffers .:infer-output-shape .:allow-expanded-dims .:parse-unsupported .:serialize-to-armnn "
      ".:enable-fast-math .:fp16-turbo-mode .:bf16-turbo-mode .:save-cached-network .:cached-network-filepath:f "
      ".:tuning-level:1 .:tuning-path:f .:MLGOTuningFilePath:f a:enable-external-profiling "
      "g:file-only-external-profiling "
      ".:file-format:binary j:outgoing-capture-file:f k:incoming-capture-file:f .:timeline-profiling "
      "u:counter-capture-period:9 .:output-network-details .:output-network-details-only .:import-inputs-if-aligned";
  for (const std::string& entry : split(flags, ' ')) {
    const Words parts = split(entry, ':');
    for (const std::string& flag : {"-" + parts[0], "--" + parts[1]}) {
      if (flag == "-.") continue;
      const Outcome outcome = lapwing_program(
          Words{"ExecuteNetwork", "-m", "model", "-c", "CpuAcc", "-e", flag} + Words(parts.begin() + 2, parts.end()),
          "cd '" + folder / "" + "' && TMPDIR=.");
      INFO(flag, "\n", outcome.out);
      CHECK(outcome.status == 0);
      CHECK(contains(outcome.out, "Info: Inference time: "));
      CHECK(is_documented(flag));
    }
  }
  check_help_is_documented("ExecuteNetwork");
}

TEST_CASE("a link's name chooses the tool") {
  const Folder folder;
  for (const std::string name :
       {"benchmark_model", "ExecuteNetwork", "tosa_reference_model", "convert_and_benchmark", "caffe2_benchmark"}) {
    std::filesystem::create_symlink(LAPWING_PROGRAM, folder / name);
    CHECK(contains(lapwing_program({"--help"}, {}, folder / name).out, "usage: " + name));
    CHECK(contains(lapwing_program({"--help"}).out, name));
  }
  CHECK_REFUSED(2, "did you mean 'benchmark_model'?", {"benchmark-model"});
}

#ifdef LAPWING_OWN_PROGRAM
TEST_CASE("the build makes the links") {
  const std::filesystem::path beside = std::filesystem::path{LAPWING_PROGRAM}.parent_path();
  for (const char* name :
       {"benchmark_model", "ExecuteNetwork", "tosa_reference_model", "convert_and_benchmark", "caffe2_benchmark"})
    CHECK(std::filesystem::equivalent(beside / name, LAPWING_PROGRAM));
}

TEST_CASE("a user's main adds its operator to every command") {
  const Folder folder;
  const std::string model = folder.write(
      "model", tflite::file({{{"x", {2}}, {"y", {2}}}, {{tflite::custom, {0}, {1}, 0, {}, "Triple"}}, {0}, {1}}));
  const auto own = [](const Words& words) { return lapwing_program(words, {}, LAPWING_OWN_PROGRAM); };
  const std::string input = folder.write("in.bin", float_bytes({1, -2}));
  CHECK_REFUSED(3, "Triple", {"run", model});
  CHECK(contains(own({"run", model, "--input", input}).out, "y float32[2]: 3 -6\n"));
  CHECK(contains(own({"ExecuteNetwork", "-m", model, "-c", "CpuAcc", "-d", folder.write("in", "1 -2")}).out,
                 "y: 3.000000 -6.000000 \n"));
  CHECK(own({"benchmark_model", "--graph=" + model, "--dry_run=true"}).status == 0);
}

TEST_CASE("a user's main has the built-in model, and exports it for the host") {
  const Folder folder;
  const auto own = [](const Words& words) { return lapwing_program(words, {}, LAPWING_OWN_PROGRAM); };
  CHECK(own({"run", "builtin:f32"}).status == 0);
  CHECK(own({"export", "builtin:int8", "--target", "host", "-o", folder.write("digits.hpp", "")}).status == 0);
}
#endif
