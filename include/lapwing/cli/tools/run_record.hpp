#pragma once
// Lapwing's report of runs that follow another tool's loop.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lapwing/cli/console.hpp"
#include "lapwing/cli/describe_model.hpp"
#include "lapwing/cli/free_dimensions.hpp"
#include "lapwing/io/output_file.hpp"
#include "lapwing/reports/profile.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

inline void warn_of_free_dimensions(OpenModel& model) {
  if (const std::optional<std::string> warning = free_dimension_warning(model)) print_message("warning: " + *warning);
}

/// Takes the time of each run, as `Runner::time` gives it.
class RunRecord {
 public:
  void add_warmup(double nanoseconds) {
    if (warmups_++ == 0) first_ns_ = nanoseconds;
  }

  void add(double nanoseconds) {
    if (warmups_ + iterations_++ == 0) first_ns_ = nanoseconds;
    samples_.add(nanoseconds);
  }

  /// With `profiled`, the model runs again to time its nodes. Call it once.
  OwnedReport report(OpenModel& model, bool profiled) {
    constexpr std::int64_t most_profiled_runs = 1000;
    Report timed{.machine = {cpu_name(), compiler_name, build_name}};
    timed.timing = {.first_ns = first_ns_, .warmup = larger<std::int64_t>(warmups_ - 1, 0), .iterations = iterations_};
    set_statistics(timed, samples_.summarize());
    OwnedReport report{timed};
    describe_model(report, model);
    if (const std::optional<std::string> warning = free_dimension_warning(model)) report.warn(*warning);
    if (profiled && iterations_ > 0) {
      report.set_nodes(profile(model.session(), smaller(iterations_, most_profiled_runs)).value());
    }
    return report;
  }

 private:
  static constexpr Index most_samples = 1 << 13;  // Few, since tools report the process's memory.

  HeapStorage buffer_ = HeapStorage::uninitialized(most_samples * bytes_of<double>);
  SampleSet samples_{{as<double>(buffer_.data()), most_samples}};
  double first_ns_ = 0;
  std::int64_t warmups_ = 0;
  std::int64_t iterations_ = 0;
};

/// For `--json`.
inline std::string report_text(const Report& report) {
  std::string text;
  write_json([&text](std::string_view piece) { text += piece; }, report);
  return text + '\n';
}

}  // namespace lapwing::detail
