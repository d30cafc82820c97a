#pragma once
// Findings from the JSON that the commands write.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/reports/finding.hpp"
#include "lapwing/reports/json.hpp"

namespace lapwing::detail {

inline const char* passed_or_failed(const nlohmann::json& json) {
  return json.at("passed").get<bool>() ? "ok" : "failed";
}

inline Finding evaluation_from(const nlohmann::json& json) {
  const bool has_masks = text_at(json, "task") == "masks";
  Finding finding{.command = "eval", .status = passed_or_failed(json)};
  std::vector<std::string> accuracies;
  for (const nlohmann::json& model : list_at(json, "models")) {
    finding.scores.push_back({.model = model.at("name"),
                              .metric = has_masks ? "mean IoU" : "top-1",
                              .accuracy = model.at(has_masks ? "mean_iou" : "accuracy"),
                              .median_ns = model.at("median_ns"),
                              .file_bytes = count_at(model, "file_bytes"),
                              .weights_bytes = count_at(model, "weights_bytes"),
                              .arena_bytes = count_at(model, "arena_bytes")});
    accuracies.push_back(accuracy_text(finding.scores.back()));
  }
  const Index samples = count_at(json, "samples");
  finding.summary = join(joined(accuracies, ", "), " on ", samples, samples == 1 ? " sample" : " samples");
  for (const nlohmann::json& failure : list_at(json, "failures")) finding.summary += "; " + failure.get<std::string>();
  return finding;
}

inline Finding verification_from(const nlohmann::json& json) {
  Finding finding{.command = "verify", .status = passed_or_failed(json)};
  std::vector<std::string> parts;
  Index tensors = 0;
  for (const nlohmann::json& tensor : list_at(json, "tensors")) tensors += tensor.value("fused", false) ? 0 : 1;
  const nlohmann::json first = json.value("first_divergence", nlohmann::json{});
  if (finding.status == "ok" && tensors > 0) {
    parts.push_back(join("passed: ", tensors, tensors == 1 ? " tensor" : " tensors"));
  } else if (!first.is_null()) {
    parts.push_back(join("the first to diverge is ", text_at(first, "op"), " '", short_name(first.at("node"), 50),
                         "', with a noise of ",
                         first.at("noise").is_number() ? significant(100 * first.value("noise", 0.0)) : "inf", "%"));
  }
  if (const nlohmann::json& layers = list_at(json, "layers"); !layers.empty())
    parts.push_back(join("the most noise comes from '", short_name(layers.front().at("node"), 50), "'"));
  if (json.value("explained_by", nlohmann::json{}).is_string())
    parts.push_back(join("it passes with --rounding ", text_at(json, "explained_by")));
  if (json.contains("divergence")) {
    const nlohmann::json& mean = json.at("divergence").at("mean_kl");
    parts.push_back(join("a mean KL divergence of ", mean.is_number() ? significant(mean.get<double>()) : "inf",
                         ", and a top-1 agreement of ", percent_text(json.at("divergence").at("top1_agreement"))));
  }
  if (json.contains("self_test")) parts.push_back(join("the board's self-test says: ", text_at(json, "self_test")));
  finding.summary = joined(parts, "; ");
  return finding;
}

inline std::string saved_label(const nlohmann::json& report) {
  return report.value("label", std::string{text_at(report.at("model"), "name")});
}

inline std::string saved_verdict(const nlohmann::json& json, const nlohmann::json& baseline,
                                 const nlohmann::json& candidate) {
  const nlohmann::json& interval = json.at("ratio_ci95");
  return join(text_at(json, "verdict"), ": ", saved_label(candidate), " takes ", fixed(json.at("ratio"), 3),
              "x (95% interval ", fixed(interval.at(0), 3), " to ", fixed(interval.at(1), 3), ") the time of ",
              saved_label(baseline));
}

inline Finding comparison_from(const nlohmann::json& json) {
  const std::string_view verdict = text_at(json, "verdict");
  const char* unless_slower = verdict == "too noisy" ? "too noisy" : "ok";
  return {.command = "compare",
          .status = verdict == "slower" ? "failed" : unless_slower,
          .summary = saved_verdict(json, json.at("baseline"), json.at("candidate"))};
}

/// Nothing for a schema that is not of these four commands.
inline std::optional<Finding> finding_from(const nlohmann::json& json, std::string_view schema) {
  std::optional<Finding> finding;
  if (schema == "lapwing.eval/1") finding = evaluation_from(json);
  if (schema == "lapwing.verify/1") finding = verification_from(json);
  if (schema == "lapwing.compare/1") finding = comparison_from(json);
  if (schema == "lapwing.sweep/1")
    finding = {.command = "sweep", .status = "ok", .summary = join("best: ", text_at(json, "best_label"))};
  if (finding) finding->warnings = list_at(json, "warnings").get<std::vector<std::string>>();
  return finding;
}

}  // namespace lapwing::detail
