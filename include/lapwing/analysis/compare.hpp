#pragma once
// Did my change help? Two contenders timed in turns, or two saved reports, and a verdict on the second.

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/duel.hpp"
#include "lapwing/analysis/pairing.hpp"
#include "lapwing/host/order.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {

/// A node, or a type of node, on either side or both.
struct NodeChange {
  std::string name = {};
  std::string op = {};
  std::optional<double> baseline_ns = {};
  std::optional<double> candidate_ns = {};

  double change_ns() const { return candidate_ns.value_or(0) - baseline_ns.value_or(0); }
};

struct Comparison {
  Verdict verdict = Verdict::too_noisy;
  Ratio ratio = {};
  double tolerance = 0;
  Index rounds = 0;  ///< 0 for saved reports.
  OwnedReport baseline = {};
  OwnedReport candidate = {};
  std::vector<std::string> warnings = {};
  double max_seconds = 0;  ///< The time that it was given, or gave itself.
};

/// Makes a session with its inputs filled in. Its backend must outlive the comparison.
using SessionMaker = std::function<HostResult<Session>()>;

namespace detail {

inline Contender contender_of(const SessionMaker& make) {
  return [&make] {
    const auto session = std::make_shared<Session>(make().value());
    return [session, run = RepeatedRun{*session}] { run(); };
  };
}

inline void check_options(const CompareOptions& options) {
  require(options.tolerance > 0, "the tolerance must be above 0");
  require(options.min_seconds >= 0 && options.max_seconds.value_or(1) > 0, "the times must be positive");
}

/// By name, or for nodes that a converter has renamed, by the work that they do.
inline Partners partners_of(std::span<const NodeTiming> baseline, std::span<const NodeTiming> candidate, bool by_work) {
  Partners partners{baseline.size(), candidate.size()};
  const auto pair_by = [&](std::string (*key)(const NodeTiming&), Partners::Counts counts) {
    partners.pair_by([&](std::size_t node) { return key(baseline[node]); },
                     [&](std::size_t node) { return key(candidate[node]); }, counts);
  };
  const auto multiplying_name = [](const NodeTiming& node) { return node.macs > 0 ? join(node.name) : ""; };
  pair_by([](const NodeTiming& node) { return join(node.op, " ", node.name); }, Partners::Counts::any);
  pair_by(multiplying_name, Partners::Counts::any);
  if (by_work) {
    pair_by([](const NodeTiming& node) { return join(node.op, " ", node.macs); }, Partners::Counts::equal);
    pair_by([](const NodeTiming& node) { return node.macs > 0 ? join(node.macs) : ""; }, Partners::Counts::equal);
  }
  pair_by([](const NodeTiming& node) { return join(node.name); }, Partners::Counts::any);
  return partners;
}

/// The largest change comes first.
inline std::vector<NodeChange> pair_up(std::span<const NodeTiming> baseline, std::span<const NodeTiming> candidate,
                                       bool by_work) {
  const Partners partners = partners_of(baseline, candidate, by_work);
  std::vector<NodeChange> changes;
  for (const NodeTiming& node : baseline) {
    const std::optional<std::size_t> partner = partners.of(changes.size());
    NodeChange& change = changes.emplace_back(NodeChange{std::string{node.name}, std::string{node.op}, node.median_ns});
    if (!partner) continue;
    change.candidate_ns = candidate[*partner].median_ns;
    if (node.op != candidate[*partner].op) change.op += join(" / ", candidate[*partner].op);
  }
  for (std::size_t index = 0; const NodeTiming& node : candidate) {
    if (!partners.is_taken(index++))
      changes.push_back({std::string{node.name}, std::string{node.op}, {}, node.median_ns});
  }
  detail::sort_stably(changes, [](const NodeChange& a, const NodeChange& b) {
    return std::fabs(a.change_ns()) > std::fabs(b.change_ns());
  });
  return changes;
}

inline std::vector<NodeTiming> types_as_nodes(std::span<const NodeTiming> nodes) {
  std::vector<NodeTiming> types;
  for (const TypeTotal& total : totals_by_type(nodes))
    types.push_back({total.op, total.op, {}, total.macs, total.median_ns});
  return types;
}

/// Times the nodes of both sides, in turns.
inline void add_profiles(Comparison& result, Session (&sessions)[2]) {
  StepTimer timers[] = {StepTimer{sessions[0]}, StepTimer{sessions[1]}};
  for (Session& session : sessions) RepeatedRun{session}();
  const double end_ns = static_cast<double>(SteadyClock::now()) + result.max_seconds * 1e9 / 16;
  for (int run = 0; run == 0 || (run < 1000 && static_cast<double>(SteadyClock::now()) < end_ns); ++run) {
    for (StepTimer& timer : timers) timer.run();
  }
  for (std::size_t side = 0; OwnedReport * report : {&result.baseline, &result.candidate}) {
    describe_session(*report, sessions[side]);
    describe_nodes(*report, sessions[side], timers[side].medians());
    ++side;
  }
}

}  // namespace detail

/// The nodes of both sides, paired by name or by their work; none unless both were profiled. The largest change comes
/// first.
inline std::vector<NodeChange> node_changes(const Comparison& comparison) {
  if (comparison.baseline.nodes.empty() || comparison.candidate.nodes.empty()) return {};
  return detail::pair_up(comparison.baseline.nodes, comparison.candidate.nodes, true);
}

/// The same for the totals by type, which also suit two models whose nodes have other names.
inline std::vector<NodeChange> type_changes(const Comparison& comparison) {
  if (comparison.baseline.nodes.empty() || comparison.candidate.nodes.empty()) return {};
  return detail::pair_up(detail::types_as_nodes(comparison.baseline.nodes),
                         detail::types_as_nodes(comparison.candidate.nodes), false);
}

/// Times any two pieces of work in turns. What they throw comes back as the error.
template <TickClock Clock = SteadyClock>
HostResult<Comparison> compare(Contender baseline, Contender candidate, const CompareOptions& options = {},
                               Clock&& clock = {}) {
  return detail::guarded([&] {
    detail::check_options(options);
    detail::Duel<std::remove_reference_t<Clock>> duel{{std::move(baseline), std::move(candidate)}, options, clock};
    duel.run();
    Comparison result{detail::judge(duel.ratio(), options.tolerance),
                      duel.ratio(),
                      options.tolerance,
                      duel.rounds(),
                      duel.report(0),
                      duel.report(1)};
    result.max_seconds = duel.max_seconds();
    if (detail::to_size(duel.rounds()) < duel.least_rounds) {
      result.verdict = Verdict::too_noisy;
      result.warnings.push_back(detail::join("a verdict needs ", duel.least_rounds, " rounds; allow more time"));
    }
    if (duel.was_stopped()) result.warnings.emplace_back("the comparison was stopped early");
    if (!duel.remade()) {
      result.warnings.emplace_back(
          "there was no time to make both sides anew for each round, so the interval leaves out the luck of where "
          "their memory lies");
    }
    return result;
  });
}

/// Two models, or one in two configurations. After the verdict their nodes are timed, in turns as well.
inline HostResult<Comparison> compare_sessions(const SessionMaker& baseline, const SessionMaker& candidate,
                                               const CompareOptions& options = {}) {
  return detail::guarded([&] {
    Comparison result = compare(detail::contender_of(baseline), detail::contender_of(candidate), options).value();
    Session sessions[] = {baseline().value(), candidate().value()};
    detail::add_profiles(result, sessions);
    return result;
  });
}

/// Two measurements that were taken apart. That suits a board or a quiet machine; a shared one can change in between.
inline HostResult<Comparison> compare_reports(const OwnedReport& baseline, const OwnedReport& candidate,
                                              double tolerance = 0.02) {
  return detail::guarded([&] {
    detail::check_options({.tolerance = tolerance});
    for (const Timing& timing : {baseline.timing, candidate.timing}) {
      detail::require(timing.median_ns > 0 && timing.median_ci95_ns[0] > 0 && (timing.stable || timing.min_ns > 0),
                      "a report has times of zero, which give no ratio");
    }
    const GenerationDetails& first = baseline.details.generation;
    const GenerationDetails& second = candidate.details.generation;
    detail::require(first.prompt_tokens == second.prompt_tokens && first.new_tokens == second.new_tokens,
                    "the reports are of different requests: ", first.prompt_tokens, " + ", first.new_tokens, " and ",
                    second.prompt_tokens, " + ", second.new_tokens, " tokens");
    const Ratio ratio = detail::ratio_of(baseline.timing, candidate.timing);
    Comparison result{detail::judge(ratio, tolerance), ratio, tolerance, 0, baseline, candidate};
    result.warnings.emplace_back("the two were not timed in turns, so a change in the machine counts as a difference");
    if (baseline.machine.cpu != candidate.machine.cpu)
      result.warnings.push_back(
          detail::join("the processors differ: ", baseline.machine.cpu, " and ", candidate.machine.cpu));
    if (detail::smaller(baseline.timing.iterations, candidate.timing.iterations) < 6) {
      result.verdict = Verdict::too_noisy;
      result.warnings.emplace_back("under 6 runs are too few for a verdict");
    } else if (!baseline.timing.stable || !candidate.timing.stable) {
      result.warnings.emplace_back("an unstable report counts with all from its minimum to its p90");
    }
    return result;
  });
}

}  // namespace lapwing
