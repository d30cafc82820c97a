#pragma once
// An evaluation as tables, and as JSON.

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lapwing/analysis/evaluate.hpp"
#include "lapwing/host/order.hpp"
#include "lapwing/reports/json.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {
namespace detail {

inline std::string class_text(const Evaluation& result, Index number) {
  const bool has_name =
      number >= 0 && number < std::ssize(result.class_names) && !result.class_names[to_size(number)].empty();
  return has_name ? result.class_names[to_size(number)] : join(number);
}

inline std::string confusion_matrix(const Evaluation& result, const ModelScore& model) {
  const std::map<Index, ClassCounts> classes = model.by_class();
  TextTable table{"rl" + std::string(classes.size(), 'r')};
  std::vector<std::string> heading{"", "true \\ answer"};
  for (const auto& [number, counts] : classes) heading.push_back(join(number));
  table.add(heading);
  for (const auto& [truth, counts] : classes) {
    std::vector<std::string> row{join(truth), result.class_names.empty() ? "" : class_text(result, truth)};
    for (const auto& [answer, others] : classes) {
      const auto cell = model.confusion.find({truth, answer});
      row.push_back(cell == model.confusion.end() ? "." : join(cell->second));
    }
    table.add(row);
  }
  return table.text("  ");
}

/// For more classes than fit a matrix.
inline std::string commonest_mistakes(const Evaluation& result, const ModelScore& model) {
  constexpr std::size_t most_rows = 10;
  std::vector<std::pair<std::int64_t, std::pair<Index, Index>>> mistakes;
  for (const auto& [pair, count] : model.confusion) {
    if (pair.first != pair.second) mistakes.emplace_back(-count, pair);
  }
  sort_stably(mistakes, std::less{});
  TextTable table{"rll"};
  table.add({"count", "true", "answer"});
  for (const auto& [count, pair] : std::span{mistakes}.first(smaller(most_rows, mistakes.size())))
    table.add({join(-count), class_text(result, pair.first), class_text(result, pair.second)});
  return table.text("  ");
}

inline std::string iou_table(const Evaluation& result) {
  std::map<Index, std::vector<std::string>> rows;
  std::vector<std::string> heading{"IoU"};
  for (const ModelScore& model : result.models) {
    for (const auto& [number, counts] : model.by_class()) {
      rows[number].resize(heading.size(), "-");
      rows[number].front() = class_text(result, number);
      rows[number].push_back(percent_text(counts.iou()));
    }
    heading.push_back(model.name);
  }
  TextTable table{"l" + std::string(result.models.size(), 'r')};
  table.add(heading);
  for (auto& [number, row] : rows) {
    row.resize(heading.size(), "-");
    table.add(row);
  }
  return table.text() + "\n";
}

inline std::string disagreement_table(const Evaluation& result) {
  constexpr std::size_t most_rows = 20;
  std::vector<Disagreement> shown = result.disagreements;
  sort_stably(shown, [](const Disagreement& a, const Disagreement& b) { return a.share > b.share; });
  shown.resize(smaller(most_rows, shown.size()));
  TextTable table{std::string(2 + result.models.size(), 'l')};
  std::vector<std::string> heading{"sample", result.has_masks ? "pixels" : "true"};
  for (const ModelScore& model : result.models) heading.push_back(result.has_masks ? "" : model.name);
  table.add(heading);
  for (const Disagreement& each : shown) {
    std::vector<std::string> row{each.name,
                                 result.has_masks ? percent_text(each.share, 2) : class_text(result, each.truth)};
    for (const Index answer : each.answers) row.push_back(class_text(result, answer));
    table.add(row);
  }
  const std::size_t rest = result.disagreements.size() - shown.size();
  return join("the models disagree on ", result.disagreements.size(), " of ", counted(result.samples, "sample"), "\n",
              shown.empty() ? "" : table.text("  "),
              rest > 0 ? join("  and ", rest, " more, which the JSON lists\n") : "", "\n");
}

inline std::string score_table(const Evaluation& result) {
  TextTable table{"nrrrrrrrr"};
  table.add({"model", result.has_masks ? "mean IoU" : "top-1", "change",
             result.has_masks ? "pixels" : join("top-", result.top), "correct", "median", "file", "weights", "arena"});
  for (const ModelScore& model : result.models) {
    const double change = 100 * (result.metric(model) - result.metric(result.models.front()));
    table.add({model.name, percent_text(result.metric(model), 2),
               &model == result.models.data() ? "" : (change < 0 ? "" : "+") + fixed(change, 2),
               percent_text(model.top_accuracy(), 2), join(model.correct, " of ", model.positions),
               duration_text(model.median_ns), model.file_bytes > 0 ? bytes_text(model.file_bytes) : "",
               bytes_text(model.memory.weights_bytes), bytes_text(model.memory.arena_bytes)});
  }
  return table.text();
}

inline std::string verdict_text(const Evaluation& result) {
  if (!result.passed()) return "failed: " + result.failures.front();
  std::string text = result.has_masks ? "mean IoU" : "top-1";
  for (const ModelScore& model : result.models) text += " " + percent_text(result.metric(model), 2);
  return join(text, " on ", counted(result.samples, "sample"));
}

inline Document score_json(const Evaluation& result, const ModelScore& model) {
  Document json{{"name", valid_utf8(model.name)},
                {"accuracy", model.accuracy()},
                {"top_k_accuracy", model.top_accuracy()},
                {"correct", model.correct},
                {"total", model.positions},
                {"drop", result.metric(result.models.front()) - result.metric(model)},
                {"median_ns", model.median_ns},
                {"file_bytes", model.file_bytes},
                {"weights_bytes", model.memory.weights_bytes},
                {"arena_bytes", model.memory.arena_bytes}};
  if (result.has_masks) json["mean_iou"] = model.mean_iou();
  for (const auto& [number, counts] : model.by_class()) {
    json["classes"].push_back({{"class", number},
                               {"name", valid_utf8(class_text(result, number))},
                               {"truths", counts.truths},
                               {"answers", counts.answers},
                               {"correct", counts.correct},
                               {"iou", counts.iou()}});
  }
  for (const auto& [pair, count] : model.confusion)
    json["confusion"].push_back({{"truth", pair.first}, {"answer", pair.second}, {"count", count}});
  return json;
}

}  // namespace detail

/// Each model's confusion, or the IoU of each class; the disagreements; then a row for each model, and failed gates.
inline std::string to_table(const Evaluation& result) {
  using namespace detail;
  constexpr std::size_t widest_matrix = 16;
  std::string text = result.has_masks ? iou_table(result) : "";
  for (const ModelScore& model : result.models) {
    if (result.has_masks || model.correct == model.positions) continue;
    const bool fits = model.by_class().size() <= widest_matrix;
    text += join(fits ? "confusion of " : "commonest mistakes of ", printable(model.name), "\n",
                 fits ? confusion_matrix(result, model) : commonest_mistakes(result, model), "\n");
  }
  if (result.models.size() > 1) text += disagreement_table(result);
  text += score_table(result);
  for (const std::string& warning : result.warnings) text += join("warning: ", printable(warning), "\n");
  for (const std::string& failure : result.failures) text += join("failed: ", printable(failure), "\n");
  return text;
}

inline void to_json(nlohmann::ordered_json& json, const Evaluation& result) {
  using detail::Document;
  json = {
      {"schema", "lapwing.eval/1"},  {"passed", result.passed()},   {"task", result.has_masks ? "masks" : "classes"},
      {"samples", result.samples},   {"top_k", result.top},         {"failures", result.failures},
      {"warnings", result.warnings}, {"models", Document::array()}, {"disagreements", Document::array()}};
  for (const ModelScore& model : result.models) json["models"].push_back(detail::score_json(result, model));
  for (const Disagreement& each : result.disagreements) {
    Document entry{{"sample", each.sample}, {"name", detail::valid_utf8(each.name)}};
    entry.update(result.has_masks ? Document{{"share", each.share}}
                                  : Document{{"truth", each.truth}, {"answers", each.answers}});
    json["disagreements"].push_back(std::move(entry));
  }
}

}  // namespace lapwing
