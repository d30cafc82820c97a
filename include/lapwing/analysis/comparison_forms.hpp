#pragma once
// A comparison as a table, and as JSON.

#include <span>
#include <string>

#include "lapwing/analysis/compare.hpp"
#include "lapwing/reports/json.hpp"

namespace lapwing {
namespace detail {

inline std::string ratio_text(const Ratio& ratio) {
  return join(fixed(ratio.value, 3), "x (95% interval ", fixed(ratio.low, 3), " to ", fixed(ratio.high, 3), ")");
}

inline std::string verdict_text(const Comparison& comparison) {
  return join(name_of(comparison.verdict), ": B takes ", ratio_text(comparison.ratio), " the time of A");
}

inline std::string change_table(std::span<const NodeChange> changes, bool has_names) {
  constexpr std::size_t most_rows = 12;
  const auto time = [](std::optional<double> nanoseconds) { return nanoseconds ? duration_text(*nanoseconds) : "-"; };
  TextTable table{"nrrrrn"};
  table.add({"op", "A", "B", "change", "ratio", has_names ? "name" : ""});
  for (const NodeChange& node : changes.first(smaller(most_rows, changes.size()))) {
    const bool has_ratio = node.baseline_ns.value_or(0) > 0 && node.candidate_ns;
    table.add({node.op, time(node.baseline_ns), time(node.candidate_ns),
               (node.change_ns() < 0 ? "-" : "+") + duration_text(std::fabs(node.change_ns())),
               has_ratio ? fixed(*node.candidate_ns / *node.baseline_ns, 2) + "x" : "", has_names ? node.name : ""});
  }
  const std::size_t rest = changes.size() - smaller(most_rows, changes.size());
  return join(table.text(), rest > 0 ? join("and ", rest, " that changed less\n") : "", "\n");
}

/// Empty unless the sides are language models.
inline std::string rates_table(const Comparison& comparison) {
  const GenerationDetails& first = comparison.baseline.details.generation;
  const GenerationDetails& second = comparison.candidate.details.generation;
  if (first.prompt_tokens == 0) return "";
  TextTable table{"lrrr"};
  const auto add = [&](const char* phase, double baseline, double candidate) {
    if (baseline > 0)
      table.add({phase, rate_text(baseline), rate_text(candidate), fixed(candidate / baseline, 2) + "x"});
  };
  table.add({"", "A", "B", "B's rate"});
  add("prefill", first.prefill_tokens_per_s, second.prefill_tokens_per_s);
  add("decode", first.decode_tokens_per_s, second.decode_tokens_per_s);
  return join("\n", table.text(), "\n");
}

inline Document changes_json(std::span<const NodeChange> changes) {
  const auto time = [](std::optional<double> nanoseconds) { return nanoseconds ? Document(*nanoseconds) : Document(); };
  Document list = Document::array();
  for (const NodeChange& node : changes) {
    list.push_back({{"name", valid_utf8(node.name)},
                    {"op", valid_utf8(node.op)},
                    {"baseline_ns", time(node.baseline_ns)},
                    {"candidate_ns", time(node.candidate_ns)}});
  }
  return list;
}

}  // namespace detail

/// The nodes and types that changed most, the two sides, and the verdict last.
inline std::string to_table(const Comparison& comparison) {
  using namespace detail;
  const std::vector<NodeChange> nodes = node_changes(comparison);
  const std::vector<NodeChange> types = type_changes(comparison);
  const bool has_pairs =
      std::ranges::any_of(nodes, [](const NodeChange& node) { return node.baseline_ns && node.candidate_ns; });
  TextTable sides{"lnlr"};
  for (const auto& [letter, report] : {std::pair{"A", &comparison.baseline}, {"B", &comparison.candidate}}) {
    sides.add({letter, label_of(*report), report->backend.name.empty() ? "" : backend_text(report->backend),
               duration_text(report->timing.median_ns)});
  }
  return join(has_pairs ? change_table(nodes, true) : "",
              types.size() < nodes.size() || (!has_pairs && !types.empty()) ? change_table(types, false) : "",
              sides.text(), rates_table(comparison), warning_lines(comparison.warnings),
              comparison.rounds > 0 ? counted(comparison.rounds, "round") + "; " : "", "differences under ",
              percent_text(comparison.tolerance), " count as the same\n", verdict_text(comparison), "\n");
}

inline void to_json(nlohmann::ordered_json& json, const Comparison& comparison) {
  json = {{"schema", "lapwing.compare/1"},
          {"verdict", name_of(comparison.verdict)},
          {"ratio", comparison.ratio.value},
          {"ratio_ci95", {comparison.ratio.low, comparison.ratio.high}},
          {"tolerance", comparison.tolerance},
          {"rounds", comparison.rounds},
          {"warnings", comparison.warnings},
          {"nodes", detail::changes_json(node_changes(comparison))},
          {"types", detail::changes_json(type_changes(comparison))},
          {"baseline", comparison.baseline},
          {"candidate", comparison.candidate}};
}

}  // namespace lapwing
