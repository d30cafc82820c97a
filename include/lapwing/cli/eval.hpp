#pragma once
// `lapwing eval`: scores models on labelled data.

#include <cstddef>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/analysis/evaluation_forms.hpp"
#include "lapwing/analysis/labelled_data.hpp"
#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/progress.hpp"
#include "lapwing/cli/scored_model.hpp"

namespace lapwing::detail {

inline LabelledData read_data_for(ScoredModel& model, const cli::Request& request) {
  const cli::EvalRequest& wanted = request.eval;
  require(!wanted.data.empty(), "eval needs --data: class folders, an npy file or a CSV file");
  require(extension_of(wanted.labels) != ".npy", "--labels takes the names of the classes; did you mean --truth ",
          wanted.labels, "?");
  DataOptions options{model.width(),       model.classes(),     FilePath{wanted.truth}, {},
                      wanted.label_column, wanted.label_offset, wanted.ignored};
  options.decode_image = [&](std::span<const std::byte> bytes) {
    return cli::decode_image(bytes, request.inputs.images.max_pixels.value_or(default_image_pixels)).value();
  };
  if (!wanted.labels.empty()) {
    const std::vector<std::string> lines = read_labels(FilePath{wanted.labels}).value();
    options.class_names =
        guarded([&] { return labels_for(lines, options.classes.value_or(std::ssize(lines))).value(); }, wanted.labels)
            .value();
  } else if (model.is_builtin()) {
    options.class_names = parse_labels(as_text(builtin::labels()));
  }
  LabelledData data = read_labelled_data(FilePath{wanted.data}, options).value();
  const Preprocessing steps = preprocessing_of(request.inputs.images);
  require(!data.dataset.has_masks || data.array ||
              (steps.fit == Fit::warp && steps.crop_fraction == 1 && steps.shorter_edge == 0),
          "a mask covers its whole image, so that cannot be cropped or padded; leave --fit, --scale and "
          "--crop-fraction out, and give a preset's constants as --mean and --std");
  return data;
}

[[gnu::used]] inline Answer eval_command(const cli::Request& request) {
  std::list<ScoredModel> models;
  models.emplace_back(request, request.model.path);
  for (const std::string& path : request.files) models.emplace_back(request, path);
  LabelledData data = read_data_for(models.front(), request);
  std::vector<Entrant> entrants;
  for (ScoredModel& model : models) entrants.push_back(model.entrant(data));

  ProgressBar bar{"scoring", request.quiet};
  const cli::EvalRequest& wanted = request.eval;
  Evaluation result =
      evaluate(entrants, data.dataset, {wanted.top, wanted.min_accuracy, wanted.max_drop, bar.callback()}).value();
  for (const ScoredModel& model : models) {
    if (const std::optional<std::string> warning = model.warning()) result.warnings.push_back(valid_utf8(*warning));
  }
  return {exit_if_failed(result.passed()), to_table(result), verdict_text(result), result};
}

}  // namespace lapwing::detail
