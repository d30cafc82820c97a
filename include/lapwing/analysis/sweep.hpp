#pragma once
// Which of several configurations is best, such as counts of threads or backends.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/analysis/comparison_forms.hpp"

namespace lapwing {

struct SweepEntry {
  OwnedReport report = {};  ///< Its label names the configuration.
  /// With this, the entry meets the best so far in turns. Without it, their reports are compared.
  SessionMaker make = {};
};

struct Sweep {
  /// An entry against the best of those before it.
  struct Challenge {
    Index holder = 0;
    Ratio ratio = {};
    Verdict verdict = Verdict::same;
  };

  std::vector<OwnedReport> reports = {};
  std::vector<Challenge> challenges = {};  ///< For each report but the first.
  Index best = 0;
};

/// An entry must be clearly faster to take the place of an earlier one, so list the cheapest first.
inline HostResult<Sweep> sweep(std::span<const SweepEntry> entries,
                               const CompareOptions& options = {.min_seconds = 0.3, .max_seconds = 2}) {
  return detail::guarded([&] {
    detail::require(!entries.empty(), "there is nothing to sweep");
    Sweep result{{entries.front().report}};
    for (const SweepEntry& entry : entries.subspan(1)) {
      const SweepEntry& holder = entries[detail::to_size(result.best)];
      Comparison met = compare_reports(holder.report, entry.report, options.tolerance).value();
      // No machine's mood makes a difference of three times, and so slow a side would use up the time.
      const bool is_open = met.ratio.low < 3 && met.ratio.high > 1.0 / 3;
      if (is_open && holder.make && entry.make && (!options.progress || options.progress(0))) {
        const Comparison in_turns =
            compare(detail::contender_of(holder.make), detail::contender_of(entry.make), options).value();
        if (in_turns.rounds >= 6) met = in_turns;
      }
      result.challenges.push_back({result.best, met.ratio, met.verdict});
      const bool is_faster =
          met.verdict == Verdict::faster || (met.verdict == Verdict::too_noisy && met.ratio.high < 1);
      if (is_faster) result.best = std::ssize(result.reports);
      result.reports.push_back(entry.report);
    }
    return result;
  });
}

inline std::string to_table(const Sweep& result) {
  using namespace detail;
  TextTable table{"llrrlw"};
  table.add({"", "configuration", "threads used", "median", "95% interval", "against the best before it"});
  for (Index index = 0; const OwnedReport& report : result.reports) {
    std::string against;
    if (index > 0) {
      const Sweep::Challenge& met = result.challenges[to_size(index - 1)];
      against = join(fixed(met.ratio.value, 2), "x the time of ", label_of(result.reports[to_size(met.holder)]), ": ",
                     name_of(met.verdict));
    }
    table.add({index++ == result.best ? "*" : "", label_of(report), join(report.details.threads_used),
               duration_text(report.timing.median_ns),
               interval_text(report.timing) + (report.timing.stable ? "" : ", unstable"), against});
  }
  return join(table.text(), "best: ", printable(label_of(result.reports[to_size(result.best)])), "\n");
}

inline void to_json(nlohmann::ordered_json& json, const Sweep& result) {
  json = {{"schema", "lapwing.sweep/1"},
          {"best", result.best},
          {"best_label", detail::valid_utf8(detail::label_of(result.reports[detail::to_size(result.best)]))},
          {"challenges", detail::Document::array()},
          {"reports", result.reports}};
  for (Index index = 0; const Sweep::Challenge& met : result.challenges) {
    json["challenges"].push_back({{"candidate", ++index},
                                  {"baseline", met.holder},
                                  {"verdict", name_of(met.verdict)},
                                  {"ratio", met.ratio.value},
                                  {"ratio_ci95", {met.ratio.low, met.ratio.high}}});
  }
}

}  // namespace lapwing
