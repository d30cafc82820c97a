#pragma once
// Carries out the commands that measure and judge.

#include <optional>

#include "lapwing/cli/bench.hpp"
#include "lapwing/cli/compare.hpp"
#include "lapwing/cli/report.hpp"
#include "lapwing/cli/suite.hpp"
#include "lapwing/cli/sweep.hpp"

namespace lapwing::detail {

// These are in verify.hpp and eval.hpp, in the way that declarations.hpp describes.
Answer verify_command(const cli::Request& request);
Answer eval_command(const cli::Request& request);

inline Answer answer_to(const cli::Request& request, bool is_alone) {
  const Pinning pinning = guarded([&] { return Pinning::to(request.pin).value(); }, "--pin").value();
  Answer answer = [&] {
    switch (request.command) {
      case cli::Command::verify: return verify_command(request);
      case cli::Command::compare: return compare_command(request);
      case cli::Command::eval: return eval_command(request);
      case cli::Command::report: return report_command(request);
      case cli::Command::suite:
        return suite_command(request, [&](const cli::Request& each) { return answer_to(each, false); });
      default: break;
    }
    return request.bench.sweeps.empty() ? bench_command(request, is_alone) : sweep_command(request);
  }();
  answer.add_document_as(request.json);
  return answer;
}

namespace cli {

[[gnu::used]] inline Exit analyze(const Request& request) {
  std::optional<Interruption> interruption;
  if (request.command != Command::verify && request.command != Command::report) interruption.emplace();
  const Answer answer = answer_to(request, true);
  answer.deliver();
  if (Interruption::is_asked()) Notes{request.quiet}("stopped by Ctrl-C: that is what was measured so far");
  return answer.exit;
}

}  // namespace cli
}  // namespace lapwing::detail
