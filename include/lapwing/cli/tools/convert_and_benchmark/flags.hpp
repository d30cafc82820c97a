#pragma once
// The flags of Caffe2's convert_and_benchmark and caffe2_benchmark.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/cli/tools/flags.hpp"

namespace lapwing::detail::convert_and_benchmark {

inline std::span<const Flag> flag_table() {
  using enum FlagKind;
  static constexpr Flag table[] = {
      {"net", text, "", "The predict net"},
      {"init_net", text, "", "The init net, which holds the weights"},
      {"backend", text, "builtin", "builtin, default, eigen, dnnlowp, dnnlowp_acc16, nnpack or mkl"},
      {"warmup", integer, "0", "Runs that are not timed"},
      {"iter", integer, "10", "Timed runs"},
      {"run_individual", boolean, "false", "Then time each operator, in as many runs again"},
      {"wipe_cache", boolean, "false", "Evict the processor's caches around each timed run"},
      {"sleep_before_run", integer, "0", "Seconds to sleep after the warm-up"},
      {"sleep_between_iteration", integer, "0", "Seconds to sleep after each timed run"},
      {"sleep_between_net_and_operator", integer, "0", "Seconds to sleep before the operators are timed"},
      {"output", text, "", "Blobs to write, between commas, or * for all"},
      {"output_folder", text, "", "Where to write them; by default, here"},
      {"text_output", boolean, "false", "Write text in place of a BlobProto"},
      {"input", text, "", "Blobs to feed, between commas"},
      {"input_file", text, "", "A TensorProtos file for each of those"},
      {"input_dims", text, "", "Or a shape for each, as in 1,3,224,224;1,3"},
      {"input_type", text, "float", "And a type for each, between semicolons: float, uint8_t or int"},
      {"measure_memory", boolean, "false", "Report the memory that the net holds"},
      {"input_image_files", text, "", "Lists of images, as in data,list.txt;other,more.txt"},
      {"input_text_files", text, "", "Files of values, as in data,values.txt;other,more.txt"},
      {"batch_size", integer, "-1", "Images or items in a batch; if negative, all of them"},
      {"color", boolean, "true", "Load images as BGR; otherwise as grey"},
      {"scale", text, "-1,-1", "The length of an image's shorter edge, and the most for its longer one"},
      {"warp", boolean, "false", "Scale images to a square, of the shorter edge"},
      {"crop", text, "-1,-1", "The height and width to keep from the middle"},
      {"preprocess", text, "", "Steps between commas: subtract128, normalize, mean, std, bgrtorgb"},
      {"report_time", text, "", "json, or json|PREFIX, prints how long each conversion took"},
      {"caffe2_omp_num_threads", integer, "0", "Threads; 0 means one"},
      {"help", toggle, "", "Print this"},
      {"caffe2_log_level", integer, "", "", 0, FlagRole::ignored},
      {"caffe2_mkl_num_threads", integer, "", "", 0, FlagRole::ignored},
      {"caffe2_threadpool_android_cap", integer, "", "", 0, FlagRole::ignored},
      {"caffe2_threadpool_ios_cap", integer, "", "", 0, FlagRole::ignored},
      {"caffe2_threadpool_force_inline", boolean, "", "", 0, FlagRole::ignored},
  };
  return table;
}

/// What --backend stands for.
struct BackendChoice {
  std::string_view name;
  const char* kernels = "simd";
  const char* engine = nullptr;  ///< That every operator is given, if it changes any result.
  const char* note = nullptr;
};

inline const BackendChoice& backend_named(const std::string& name) {
  static constexpr const char* library = "selects a library of Caffe2's; Lapwing's vector kernels run in its place";
  static constexpr BackendChoice backends[] = {
      {"builtin"},
      {"default", "simd", ""},
      {"eigen", "eigen", ""},
      {"dnnlowp", "simd", "DNNLOWP", "runs operators that state no scale in floats"},
      {"dnnlowp_acc16", "simd", "DNNLOWP", "runs with sums of 32 bits, and operators that state no scale in floats"},
      {"cuda", "gpu", "", "runs on the GPU through Vulkan"},
      {"nnpack", "simd", "", library},
      {"mkl", "simd", "", library}};
  const auto* found = std::ranges::find(backends, name, &BackendChoice::name);
  require(found != std::end(backends),
          "--backend takes builtin, default, eigen, dnnlowp, dnnlowp_acc16, cuda, nnpack or mkl, not '", name, "'");
  return *found;
}

}  // namespace lapwing::detail::convert_and_benchmark
