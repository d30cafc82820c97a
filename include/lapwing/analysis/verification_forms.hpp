#pragma once
// A verification as a table, and as JSON.

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "lapwing/analysis/verify.hpp"
#include "lapwing/reports/json.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {
namespace detail {

/// A flat offset as an index for each axis. The parts of a complex number share theirs.
inline std::vector<Index> index_of(Index offset, const TensorSpec& spec) {
  if (spec.type == ElementType::complex64) offset /= 2;
  std::vector<Index> index(to_size(spec.shape.rank()));
  for (Index axis = spec.shape.rank() - 1; axis >= 0; --axis) {
    const Index extent = larger<Index>(1, spec.shape[axis]);
    index[to_size(axis)] = offset % extent;
    offset /= extent;
  }
  return index;
}

inline std::string size_text(const Difference& difference) {
  if (!difference.largest) return "0";
  const double size = difference.largest->size;
  return difference.in_levels ? fixed(size, 0) + " LSB" : significant(size);
}

inline std::string mismatch_text(const Mismatch& mismatch, const TensorCheck& check, Index items) {
  std::string index;
  for (const Index place : index_of(mismatch.offset, check.spec)) index += join(index.empty() ? "" : ", ", place);
  return join("[", index, "]", items > 1 ? join(" of item ", mismatch.item) : "", ": ", mismatch.actual.substr(0, 80),
              ", expected ", mismatch.expected.substr(0, 80));
}

inline std::string noise_text(const Difference& difference) { return significant(100 * difference.noise()) + "%"; }

/// As in "conv2d 'conv1'", and short enough to share a line.
inline std::string node_text(const TensorCheck& check) {
  return join(short_name(check.op, 24), " '", short_name(check.node, 50), "'");
}

inline std::string verdict_text(const Verification& result) {
  const TensorCheck* first = result.first_divergence();
  if (first != nullptr && result.is_ranking && !first->expected_shape) {
    return join("failed: the noise of '", short_name(first->tensor, 50), "' is ", noise_text(first->difference),
                ", over the ", significant(100 * first->allowed_noise), "% allowed");
  }
  if (first != nullptr && first->is_whole_run && first->is_fused)
    return join("failed: the nodes' differences add up beyond the tolerance at '", short_name(first->tensor, 50), "'");
  if (first != nullptr) return "failed: the first node to diverge is " + node_text(*first);
  const auto differs = [](const TensorCheck& check) { return check.difference.unequal > 0; };
  const bool is_identical = std::ranges::none_of(result.checks, differs);
  const auto tensors = std::ranges::count(result.checks, false, &TensorCheck::is_fused);
  return join("passed: ", counted(tensors, "tensor"), result.items > 1 ? join(" of ", result.items, " items") : "",
              is_identical        ? ", identical"
              : result.is_ranking ? ", with the outputs within the tolerance"
                                  : ", within the tolerance");
}

inline std::string divergence_text(const Verification& result, const TensorCheck& check) {
  const Difference& difference = check.difference;
  TextTable table{"lw"};
  table.add({"tensor", join("'", short_name(check.tensor, 50), "' ", to_string(check.spec),
                            check.is_fused && !check.is_whole_run ? ", but only with its nodes fused" : "")});
  if (check.expected_shape) table.add({"shape", join("expected ", *check.expected_shape)});
  if (check.by_noise) table.add({"noise", noise_text(difference) + " of the signal, in root mean square"});
  if (difference.first && !check.by_noise) {
    table.add({"count", join(difference.differing, " of ", difference.elements, " values")});
    table.add({"first", mismatch_text(*difference.first, check, result.items)});
  }
  if (difference.largest)
    table.add({"largest", size_text(difference) + ", at " + mismatch_text(*difference.largest, check, result.items)});
  if (result.explained_by) {
    table.add({"cause", join("the rounding: with --rounding ", name_of(*result.explained_by), " in place of ",
                             name_of(result.rounding), ", it passes")});
  }
  return table.text("  ");
}

inline const char* run_text(const TensorCheck& check) {
  if (check.is_whole_run) return "whole";
  return check.is_fused ? "fused" : "alone";
}

inline std::string check_table(const Verification& result, bool all) {
  constexpr Index most_failures = 8;
  TextTable table{"rnlrrrln"};
  table.add({"#", "op", "run", "unequal", "largest", "noise", "", "tensor"});
  Index failures = 0;
  for (Index number = -1; const TensorCheck& check : result.checks) {
    ++number;
    const bool is_early_failure = !check.passed && failures++ < most_failures;
    if (!is_early_failure && !check.is_whole_run && (!all || !check.is_judged)) continue;
    const Difference& difference = check.difference;
    const char* verdict = check.passed ? "ok" : "DIFFERS";
    table.add({join(number), check.op, run_text(check), join(difference.unequal, " of ", difference.elements),
               size_text(difference), noise_text(difference), check.is_judged ? verdict : "", check.tensor});
  }
  return table.text();
}

inline std::string ranking_table(std::span<const TensorCheck> layers, bool all) {
  if (layers.empty()) return "";
  const std::size_t shown = all ? layers.size() : smaller<std::size_t>(layers.size(), 10);
  TextTable table{"rnrrn"};
  table.add({"rank", "op", "adds noise", "largest", "layer"});
  for (Index rank = 0; const TensorCheck& layer : layers.first(shown))
    table.add({join(++rank), layer.op, noise_text(layer.difference), size_text(layer.difference), layer.node});
  return join("the layers by the error that each adds:\n", table.text(),
              shown < layers.size() ? join("and ", layers.size() - shown, " that add less\n") : "", "\n");
}

inline const char* measure_of(const TensorCheck& check) {
  if (!check.is_judged) return "none";
  return check.by_noise ? "noise" : "element";
}

inline Document mismatch_json(const Mismatch& mismatch, const TensorSpec& spec) {
  return {{"item", mismatch.item},
          {"index", index_of(mismatch.offset, spec)},
          {"offset", mismatch.offset},
          {"actual", valid_utf8(mismatch.actual)},
          {"expected", valid_utf8(mismatch.expected)},
          {"size", mismatch.size}};
}

inline Document check_json(const TensorCheck& check) {
  const Difference& difference = check.difference;
  Document json{{"node", valid_utf8(check.node)},
                {"op", valid_utf8(check.op)},
                {"tensor", valid_utf8(check.tensor)},
                {"type", name_of(check.spec.type)},
                {"shape", std::vector<Index>(check.spec.shape.begin(), check.spec.shape.end())},
                {"output", check.is_output},
                {"fused", check.is_fused},
                {"whole_run", check.is_whole_run},
                {"passed", check.passed},
                {"judged_by", measure_of(check)},
                {"unit", difference.in_levels ? "lsb" : "real"},
                {"elements", difference.elements},
                {"unequal", difference.unequal},
                {"differing", difference.differing},
                {"noise", difference.noise()}};
  if (check.expected_shape)
    json["expected_shape"] = std::vector<Index>(check.expected_shape->begin(), check.expected_shape->end());
  if (difference.first) json["first"] = mismatch_json(*difference.first, check.spec);
  if (difference.largest) json["largest"] = mismatch_json(*difference.largest, check.spec);
  return json;
}

}  // namespace detail

/// The noisiest layers if they are ranked, then the first tensors that fail and the outputs; or with `all`, every
/// tensor. Then the verdict, and its details.
inline std::string to_table(const Verification& result, bool all = false) {
  using namespace detail;
  std::string text = ranking_table(result.noisiest_layers(), all) + check_table(result, all) + "\n";
  text += warning_lines(result.warnings) + printable(verdict_text(result)) + "\n";
  const TensorCheck* first = result.first_divergence();
  return first == nullptr ? text : text + divergence_text(result, *first);
}

inline void to_json(nlohmann::ordered_json& json, const Verification& result) {
  using detail::Document;
  const TensorCheck* first = result.first_divergence();
  json = {{"schema", "lapwing.verify/1"},
          {"passed", result.passed()},
          {"items", result.items},
          {"rounding", name_of(result.rounding)},
          {"explained_by", result.explained_by ? Document(name_of(*result.explained_by)) : Document()},
          {"first_divergence", first != nullptr ? detail::check_json(*first) : Document()},
          {"warnings", result.warnings},
          {"layers", Document::array()},
          {"tensors", Document::array()}};
  for (const TensorCheck& layer : result.noisiest_layers()) {
    json["layers"].push_back({{"node", detail::valid_utf8(layer.node)},
                              {"op", detail::valid_utf8(layer.op)},
                              {"tensor", detail::valid_utf8(layer.tensor)},
                              {"added_noise", layer.difference.noise()}});
  }
  for (const TensorCheck& check : result.checks) json["tensors"].push_back(detail::check_json(check));
}

}  // namespace lapwing
