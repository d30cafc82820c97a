#pragma once
// Is it accurate? Models scored on the same labelled samples, beside their latency and size.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/analysis/score.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing {

struct Dataset {
  Index samples = 0;
  std::function<GroundTruth(Index sample)> truth = {};
  bool has_masks = false;
  std::vector<std::string> sample_names = {};  ///< These two may be empty.
  std::vector<std::string> class_names = {};
};

/// A model to score.
struct Entrant {
  std::string name;
  Session& session;
  std::function<void(Index sample)> load;  ///< Puts a sample into the session's inputs.
  Index output = 0;
  ImageLayout layout = ImageLayout::nhwc;  ///< Of a mask's scores.
  std::int64_t file_bytes = 0;
  bool scores_are_unsigned = false;  ///< Although the output's type is signed, as in a TOSA graph.
};

struct ModelScore : Score {
  std::string name = {};
  double median_ns = 0;  ///< Of the runs on the samples, between which the next one is loaded.
  std::int64_t file_bytes = 0;
  MemoryUse memory = {};
};

/// A sample on which the models do not all give the same answer.
struct Disagreement {
  Index sample = 0;
  std::string name = {};
  Index truth = 0;  ///< This and the models' answers are for classes,
  std::vector<Index> answers = {};
  double share = 1;  ///< and this, of the pixels, is for masks.
};

struct EvaluateOptions {
  Index top = 5;
  /// These two are of `Evaluation::metric`, as shares. The drop counts from the first model.
  std::optional<double> min_accuracy = {};
  std::optional<double> max_drop = {};
  Progress progress = {};
};

struct Evaluation {
  Index samples = 0;
  Index top = 1;
  bool has_masks = false;
  std::vector<std::string> class_names = {};
  std::vector<ModelScore> models = {};
  std::vector<Disagreement> disagreements = {};
  std::vector<std::string> failures = {};  ///< Of the gates.
  std::vector<std::string> warnings = {};

  /// Top-1 accuracy, or for masks, the mean IoU.
  double metric(const Score& score) const { return has_masks ? score.mean_iou() : score.accuracy(); }
  bool passed() const { return failures.empty(); }
};

namespace detail {

inline void apply_gates(Evaluation& result, const EvaluateOptions& options) {
  constexpr double slack = 1e-12;  // So that 99 of 100 are 99%.
  const char* metric = result.has_masks ? "mean IoU" : "accuracy";
  const ModelScore& first = result.models.front();
  for (const ModelScore& model : result.models) {
    const double own = result.metric(model);
    if (options.min_accuracy && own < *options.min_accuracy - slack) {
      result.failures.push_back(join(model.name, ": the ", metric, " is ", percent_text(own, 2), ", under ",
                                     percent_text(*options.min_accuracy, 2)));
    }
    if (const double drop = result.metric(first) - own; options.max_drop && drop > *options.max_drop + slack) {
      result.failures.push_back(join(model.name, ": the ", metric, " is ", fixed(100 * drop, 2),
                                     " points under that of ", first.name, ", and ", fixed(100 * *options.max_drop, 2),
                                     " are allowed"));
    }
  }
}

/// `answers` has a list for each model.
inline void note_disagreement(Evaluation& result, Disagreement found, const GroundTruth& truth,
                              const std::vector<std::vector<Index>>& answers) {
  Index differing = 0;
  for (std::size_t place = 0; place < truth.classes.size(); ++place) {
    const auto differs = [&](const std::vector<Index>& own) { return own[place] != answers.front()[place]; };
    differing += std::ranges::any_of(answers, differs) ? 1 : 0;
  }
  if (differing == 0) return;
  found.share = static_cast<double>(differing) / static_cast<double>(truth.classes.size());
  if (!result.has_masks) {
    found.truth = truth.classes.front();
    for (const std::vector<Index>& own : answers) found.answers.push_back(own.front());
  }
  result.disagreements.push_back(std::move(found));
}

inline Evaluation evaluate_models(std::span<const Entrant> entrants, const Dataset& data,
                                  const EvaluateOptions& options) {
  require(!entrants.empty() && data.samples > 0, "there are no ", entrants.empty() ? "models" : "samples");
  require(!options.max_drop || entrants.size() > 1, "a drop counts from the first model, so it needs a second one");
  Evaluation result{
      .top = data.has_masks ? 1 : options.top, .has_masks = data.has_masks, .class_names = data.class_names};
  result.models.resize(entrants.size());
  std::vector<std::vector<double>> times(entrants.size());
  std::vector<std::vector<Index>> answers(entrants.size());
  for (bool is_wanted = true; result.samples < data.samples && is_wanted;) {
    const Index sample = result.samples++;
    const std::string name =
        sample < std::ssize(data.sample_names) ? data.sample_names[to_size(sample)] : join("sample ", sample);
    const GroundTruth truth = data.truth(sample);
    require(std::ssize(truth.classes) == truth.size.area() && !truth.classes.empty(), name,
            ": its truth does not fill its size");
    for (std::size_t index = 0; index < entrants.size(); ++index) {
      const Entrant& entrant = entrants[index];
      entrant.session.reset();
      entrant.load(sample);
      const auto score = [&] {
        times[index].push_back(Runner{}.time([&] { entrant.session.run().value(); }));
        const AnyView scores = entrant.session.output(entrant.output);
        const TensorSpec meant = meant_spec(scores.spec(), entrant.scores_are_unsigned);
        const Answers output{{meant, scores.bytes().data()}, data.has_masks, entrant.layout};
        answers[index] = count_sample(result.models[index], output, truth, result.top);
      };
      guarded(score, join(entrant.name, ", on ", name)).value();
    }
    note_disagreement(result, {sample, name}, truth, answers);
    is_wanted =
        !options.progress || options.progress(static_cast<double>(result.samples) / static_cast<double>(data.samples));
  }
  for (std::size_t index = 0; ModelScore & model : result.models) {
    model.name = entrants[index].name;
    model.file_bytes = entrants[index].file_bytes;
    model.memory = entrants[index].session.memory();
    model.memory.arena_bytes += std::exchange(model.memory.late_bytes, 0);
    model.median_ns = median_of(times[index++]);
    require(model.positions > 0, "no sample has a class that counts");
  }
  apply_gates(result, options);
  if (result.samples < data.samples) {
    const bool has_gate = options.min_accuracy || options.max_drop;
    (has_gate ? result.failures : result.warnings)
        .push_back(join("it was stopped after ", result.samples, " of ", data.samples, " samples"));
  }
  return result;
}

}  // namespace detail

/// Every sample starts from a model's first state.
inline HostResult<Evaluation> evaluate(std::span<const Entrant> entrants, const Dataset& data,
                                       const EvaluateOptions& options = {}) {
  return detail::guarded([&] { return detail::evaluate_models(entrants, data, options); });
}

}  // namespace lapwing
