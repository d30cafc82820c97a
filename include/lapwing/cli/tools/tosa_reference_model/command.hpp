#pragma once
// `lapwing tosa_reference_model`: Arm's tool, whose exit code is a verdict on a graph.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/cli/tools/tosa_reference_model/evaluation.hpp"
#include "lapwing/graph/unpredictable.hpp"

namespace lapwing::detail::tosa_reference_model {

enum class Verdict : std::uint8_t {
  valid,
  unpredictable,
  error,
  none,  ///< Lapwing could not judge the graph, or could not write its results.
};

inline Verdict verdict_of(const Diagnostics& problems) {
  const auto says = [&](std::string_view phrase) {
    return std::ranges::any_of(problems.items(), [&](const Diagnostic& problem) {
      return problem.kind == ErrorKind::invalid && problem.message.find(phrase) != std::string::npos;
    });
  };
  return says(tosa::erroneous) ? Verdict::error : says(unpredictable) ? Verdict::unpredictable : Verdict::none;
}

inline int carry_out(const std::vector<std::string>& words) {
  const Flags flags = parse_options(flag_table(), modern_words(words));
  if (flags.enabled("help")) {
    print_result(
        "usage: tosa_reference_model [--test_desc FILE] [FLAG]...\n"
        "Each flag can also be given as -CNAME=VALUE, or as a line NAME=VALUE in the file that -F names.\n\n" +
        flags.help());
    return 1;  // As the old tool's.
  }
  reserve_output(flags.text("json"));
  if (flags.enabled("dump_intermediates")) reserve_output(flags.text("logfile"));
  if (flags.text("ofm_file") == "-") reserve_output("-");
  if (flags.enabled("version")) {
    print_result("Model version 1.0.2\n");
    if (words.size() == 1) return 0;
  }
  if (const std::string ignored = flags.asking(FlagRole::ignored); !ignored.empty())
    print_message("WARNING: ignored, since they concern the old tool's internals: " + ignored);

  using tosa::Precision;
  const TestFiles files = test_files(flags);
  const bool has_bounds = flags.enabled("precise_mode") && files.needs_bounds;
  const Precision precision = has_bounds                      ? Precision::compliance
                              : flags.enabled("precise_mode") ? Precision::float64
                                                              : Precision::stated;
  OutputFiles staged;
  Evaluation{flags, files, precision}.run(staged);
  if (has_bounds) Evaluation{flags, files, Precision::bounds}.run(staged);
  staged.commit().value();
  return 0;
}

inline int run(const std::vector<std::string>& words) {
  const HostResult<int> code = guarded([&] { return carry_out(words); });
  if (code) return *code;
  const Verdict verdict = verdict_of(code.error());
  for (const Diagnostic& problem : code.error().items())
    print_message(join(verdict == Verdict::none ? "FATAL ERROR: " : "", problem.message));
  if (verdict != Verdict::none)
    print_message(verdict == Verdict::error ? "Graph result: ERROR." : "Graph result: UNPREDICTABLE.");
  return static_cast<int>(verdict);
}

}  // namespace lapwing::detail::tosa_reference_model
