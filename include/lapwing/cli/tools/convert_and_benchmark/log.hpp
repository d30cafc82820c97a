#pragma once
// Caffe2's log, and the lines that benchmarking harnesses collect from it.

#include <ctime>
#include <string>
#include <string_view>

#include "lapwing/cli/tools/transcript.hpp"

namespace lapwing::detail::convert_and_benchmark {

/// On stderr, behind a level as Caffe2's logger writes it.
template <MessagePart... Parts>
void log_line(const char* level, const Parts&... parts) {
  print_message(join("[", level, " lapwing] ", parts...));
}

inline std::string without_quotes(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return letter == '"' || letter == '\\' || letter < ' '; });
  return text;
}

/// A value with no unit is a piece of information.
inline void observe(const std::string& type, std::string_view metric, std::string_view unit, const std::string& value) {
  log_line("I", R"(Caffe2Observer {"type": ")", without_quotes(type), R"(","unit": ")", unit, R"(","metric": ")",
           metric, R"(",")", unit.empty() ? "info_string" : "value", R"(": ")", without_quotes(value), R"("})");
}

/// Wall clock and processor time, in nanoseconds.
struct Spent {
  double wall = 0;
  double processor = 0;
};

inline double processor_ns() { return 1e9 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

inline void observe_time(const std::string& type, const std::string& processor_type, const Spent& spent) {
  observe(type, "latency", "us", std::to_string(spent.wall / 1000));
  observe(processor_type, "cpu_percent", "percent",
          std::to_string(spent.wall > 0 ? 100 * spent.processor / spent.wall : 0));
}

/// The lines of --report_time.
class TimeReport {
 public:
  TimeReport(const std::string& request, Transcript& out) : is_wanted_(!request.empty()), out_(out) {
    require(request.empty() || request == "json" || request.starts_with("json|"),
            "--report_time takes json or json|PREFIX, not '", request, "'");
    if (request.size() > 5) prefix_ = request.substr(5, request.find('|', 5) - 5);
  }

  void add(const char* type, const char* metric, double nanoseconds) const {
    if (!is_wanted_) return;
    out_.line(prefix_, R"({"type": ")", type, R"(", "value": )", streamed(nanoseconds / 1000), R"(, "metric": ")",
              metric, R"(", "unit": "us"})");
  }

 private:
  bool is_wanted_;
  std::string prefix_;
  Transcript& out_;
};

}  // namespace lapwing::detail::convert_and_benchmark
