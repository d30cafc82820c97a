#pragma once
// One command line of ExecuteNetwork, or one test case: its inferences, and all that it prints and writes of them.

#include <algorithm>
#include <filesystem>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/file_texts.hpp"
#include "lapwing/cli/tools/execute_network/input_sets.hpp"
#include "lapwing/cli/tools/execute_network/insight.hpp"
#include "lapwing/cli/tools/run_record.hpp"

namespace lapwing::detail::execute_network {

/// The future waits for `work` when it is destroyed, and passes on what it throws.
inline std::future<void> in_background(std::function<void()> work) {
  return std::async(std::launch::async, std::move(work));
}

class Execution {
 public:
  /// Loads the model and its inputs. Requires settings that passed `check_settings`.
  Execution(const Settings& settings, Transcript& log)
      : settings_(settings),
        log_(log),
        iterations_(settings.integer("iterations", 1, 1'000'000'000)),
        device_(main_device(settings, log)),
        network_(settings, request_for(settings, device_)),
        inputs_(settings, network_, log),
        output_files_(file_sets(settings, "write-outputs-to-file", network_.outputs().size(), "output")) {
    const std::vector<Binding>& outputs = network_.outputs();
    const std::vector<std::string> types = stated_types(settings, "output", outputs.size());
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      check_type(types[index], outputs[index], network_.output_spec(outputs[index]), true);
    }
  }

  /// False if an inference was over the threshold.
  bool run() {
    introduce();
    const bool is_concurrent = !settings_.is_2019() && settings_.enabled("concurrent");
    const Index pool = larger<Index>(settings_.integer("thread-pool-size", 0, 1024), is_concurrent ? 1 : 0);
    if (pool > 0) {
      run_side_by_side(smaller(pool, iterations_));
    } else {
      for (Index iteration = 0; iteration < iterations_; ++iteration)
        take(iteration, network_.run(inputs_.of(iteration)));
    }
    if (settings_.enabled("event-based-profiling")) {
      const bool only_details = settings_.enabled("output-network-details-only");
      log_.write(events_.text(network_.model().session().steps(), !only_details,
                              only_details || settings_.enabled("output-network-details")));
    }
    compare();
    return is_within_threshold_;
  }

  /// What is to be saved. Call it once, after `run`.
  FileTexts files() {
    FileTexts all{files_.begin(), files_.end()};
    if (const std::string path = settings_.text("json"); !path.empty())
      all.emplace_back(path, report_text(record_.report(network_.model(), settings_.enabled("event-based-profiling"))));
    return all;
  }

 private:
  static std::string milliseconds(double nanoseconds) { return fixed(nanoseconds / 1e6, 2) + " ms"; }

  void introduce() {
    OpenModel& model = network_.model();
    for (const std::string& warning : network_.warnings()) log_.line("Warning: ", warning);
    warn_of_free_dimensions(model);
    log_.line("Info: Lapwing runs the model on ", device_, ": ", backend_text(model.backend()));
    log_.line("Info: Optimization time: ", milliseconds(model.prepare_ns()));
    if (settings_.enabled("visualize-optimized-model")) {
      const FilePath model_path = settings_.text("model-path");
      const std::filesystem::path path = folder_of(model_path) / model_path.filename().replace_extension("dot");
      check_output(path);
      require(std::ranges::count(output_files_, path.string()) == 0, path.string(),
              ": two outputs would be written to it");
      files_[path.string()] = dot_text(model.subgraph(), model.session().steps());
    }
    if (settings_.is_2019()) return;
    log_.write("===== Network Info =====\nInputs in order:\n");
    for (const Binding& input : network_.inputs()) log_.line(info_line(input.name, network_.input_spec(input)));
    log_.line("Outputs in order:");
    for (const Binding& output : network_.outputs()) log_.line(info_line(output.name, network_.output_spec(output)));
    log_.line();
  }

  /// Each thread has a session of its own. The results are printed afterwards, in order.
  void run_side_by_side(Index threads) {
    std::list<Network> copies;
    while (std::ssize(copies) + 1 < threads) copies.emplace_back(settings_, request_for(settings_, device_));
    std::vector<Inference> inferences(to_size(iterations_));
    const auto run_share = [&](Network& network, Index first) {
      for (Index at = first; at < iterations_; at += threads) inferences[to_size(at)] = network.run(inputs_.of(at));
    };
    const double overall_ns = Runner{}.time([&] {
      std::vector<std::future<void>> shares;
      for (Network& copy : copies) {
        shares.push_back(in_background([&, first = std::ssize(shares) + 1] { run_share(copy, first); }));
      }
      run_share(network_, 0);
      for (std::future<void>& share : shares) share.get();
    });
    for (Index at = 0; at < iterations_; ++at) take(at, std::move(inferences[to_size(at)]));
    log_.line("Info: Overall Inference time: ", milliseconds(overall_ns));
  }

  AnyTensor as_shown(AnyTensor& output) const {
    return settings_.dequantizes() ? dequantized(output.view()) : copy_of(output.view());
  }

  const std::string& file_of(const std::vector<std::string>& files, Index iteration, std::size_t output) const {
    return files[(to_size(iteration) * network_.outputs().size() + output) % files.size()];
  }

  void take(Index iteration, Inference inference) {
    record_.add(inference.nanoseconds);
    if (settings_.enabled("event-based-profiling")) events_.add(inference);
    show_layers(inference);
    for (std::size_t index = 0; index < inference.outputs.size(); ++index) {
      const std::string& name = network_.outputs()[index].name;
      AnyTensor output = as_shown(inference.outputs[index]);
      if (!output_files_.empty()) {
        files_[file_of(output_files_, iteration, index)] = file_text(name, output.view(), settings_.is_2019());
      }
      if (!settings_.enabled("do-not-print-output")) log_.line(name, ": ", values_text(output.view(), Medium::console));
    }
    check_time(inference.nanoseconds);
    if (iteration == 0) first_outputs_ = inference.outputs;
    last_outputs_ = std::move(inference.outputs);
  }

  void show_layers(Inference& inference) {
    for (std::size_t index = 0; index < inference.layers.size(); ++index) {
      const std::string& name = network_.layers()[index].name;
      const std::string line = layer_line(index, name, inference.layers[index].view());
      if (settings_.enabled("print-intermediate-layers")) log_.write(line);
      if (settings_.enabled("print-intermediate-layers-to-file")) files_[layer_file(index, name)] = line;
    }
  }

  /// A name that is not safe as a file's is mended, and gets the layer's number so that it stays apart.
  static std::string layer_file(std::size_t number, const std::string& layer) {
    constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:";
    std::string name = layer.substr(0, 200);
    for (char& letter : name) letter = safe.find(letter) == std::string_view::npos ? '_' : letter;
    if (name != layer) name += join(".", number);
    const std::filesystem::path folder = std::filesystem::temp_directory_path() / "ArmNNIntermediateLayerOutputs";
    std::filesystem::create_directories(folder);
    return (folder / (name + ".numpy")).string();
  }

  void check_time(double nanoseconds) {
    log_.line("Info: Inference time: ", milliseconds(nanoseconds));
    const double threshold_ns = settings_.real("threshold-time") * 1e6;
    if (threshold_ns == 0) return;
    log_.line("Info: Threshold time: ", milliseconds(threshold_ns));
    log_.line("Info: Threshold time - Inference time: ", milliseconds(threshold_ns - nanoseconds));
    if (nanoseconds <= threshold_ns) return;
    log_.line("Fatal: Elapsed inference time is greater than provided threshold time.");
    is_within_threshold_ = false;
  }

  void print_error_between(AnyTensor& ours, AnyTensor& theirs) {
    log_.line("Byte level root mean square error: ", streamed(byte_level_error(ours.view(), theirs.view())));
  }

  /// Files are compared with the last inference, which -w would have written. Another device starts from a fresh
  /// state, so it is compared with the first.
  void compare() {
    const std::vector<std::string> files = file_sets(settings_, "compare-output", last_outputs_.size(), "output");
    for (std::size_t index = 0; !files.empty() && index < last_outputs_.size(); ++index) {
      AnyTensor ours = as_shown(last_outputs_[index]);
      AnyTensor theirs = read_values(file_of(files, iterations_ - 1, index), ours.spec(), Numbers::stored, log_);
      print_error_between(ours, theirs);
    }
    std::vector<cli::ModelRequest> others;
    if (settings_.given("compare-output-with-backend")) {
      others.push_back(request_for(settings_, choose_device(settings_.items("compare-output-with-backend"), log_)));
    }
    if (settings_.enabled("compare-with-tflite"))
      others.emplace_back(request_for(settings_, "CpuRef")).rounding = "litert";
    for (const cli::ModelRequest& request : others) {
      Inference theirs = Network{settings_, request}.run(inputs_.of(0));
      for (std::size_t index = 0; index < first_outputs_.size(); ++index) {
        print_error_between(first_outputs_[index], theirs.outputs[index]);
      }
    }
  }

  const Settings& settings_;
  Transcript& log_;
  Index iterations_;
  std::string device_;
  Network network_;
  InputSets inputs_;
  std::vector<std::string> output_files_;
  std::map<std::string, std::string> files_;  ///< What each path will hold, once all has gone well.
  std::vector<AnyTensor> first_outputs_;
  std::vector<AnyTensor> last_outputs_;
  RunRecord record_;
  EventProfile events_;
  bool is_within_threshold_ = true;
};

}  // namespace lapwing::detail::execute_network
