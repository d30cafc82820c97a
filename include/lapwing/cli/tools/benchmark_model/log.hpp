#pragma once
// benchmark_model's log: information and warnings on stdout, and errors on stderr.

#include "lapwing/cli/tools/transcript.hpp"

namespace lapwing::detail::benchmark_model {

class Log : public Transcript {
 public:
  /// In 2021 lines had no prefix, statistics no percentiles, and the profile one more column.
  void use_2021() { is_of_2021_ = true; }
  bool is_of_2021() const { return is_of_2021_; }

  template <MessagePart... Parts>
  void info(const Parts&... parts) {
    line(is_of_2021_ ? "" : "INFO: ", parts...);
  }

  template <MessagePart... Parts>
  void warn(const Parts&... parts) {
    line(is_of_2021_ ? "" : "WARN: ", parts...);
  }

  void error(std::string_view message) const { print_message(join(is_of_2021_ ? "" : "ERROR: ", message)); }

 private:
  bool is_of_2021_ = false;
};

}  // namespace lapwing::detail::benchmark_model
