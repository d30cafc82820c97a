#pragma once
// One model of `lapwing eval`, and how samples reach its input.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/labelled_data.hpp"
#include "lapwing/cli/console.hpp"
#include "lapwing/cli/describe_model.hpp"
#include "lapwing/cli/input_source.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/cli/preprocess_request.hpp"
#include "lapwing/io/conversion.hpp"

namespace lapwing::detail {

/// Each sample goes into the first place of the batch.
class ScoredModel {
 public:
  ScoredModel(const cli::Request& request, const std::string& path)
      : request_(with_path(request, path)), model_(request_.model) {
    require(model_.input_ports().size() == 1, path, ": eval takes models with one input, and this one has ",
            model_.input_ports().size());
    slot_ = model_.declared_input(0);
    if (slot_.spec.shape.rank() > 1) batch_ = std::exchange(slot_.spec.shape[0], 1);
    slot_.free_axes &= ~1U;
  }
  ScoredModel(const ScoredModel&) = delete;
  ScoredModel& operator=(const ScoredModel&) = delete;

  Index width() const { return slot_.spec.shape.count(); }
  bool is_builtin() const { return model_.is_builtin(); }

  /// From a run on zeros, since a shape can depend on a run. Where the output has rows and columns, those of a mask.
  std::optional<Index> classes() {
    const HostResult<std::optional<Index>> found = guarded([&] {
      prepare();
      model_.session().run().value();
      const AnyView output = model_.session().output(output_);
      const Shape& shape = output.spec().shape;
      const bool is_mask = shape.rank() > 2 && std::ranges::count(shape, 1) + 1 < shape.rank();
      return Answers{output, is_mask, layout()}.classes();
    });
    // A model with free axes may need the data's shape first.
    return found || slot_.free_axes == 0 ? found.value() : std::nullopt;
  }

  Entrant entrant(LabelledData& data) {
    if (data.array) {
      check_array(data.array->spec());
    } else {
      source_ = open_source({request_.eval.data, data.files, true}, slot_, request_.inputs, model_.limits());
      slot_.spec.shape = source_->shape();
      Notes{request_.quiet}(model_.name(), ": ", source_->description());
    }
    prepare();
    // An array of the input's own type already holds the bits that the model takes.
    const bool converts = data.array && data.array->spec().type != slot_.spec.type;
    const auto load = [this, &data, spec = meant_spec(slot_.spec, slot_.holds_unsigned && converts)](Index sample) {
      const AnyView input{spec, model_.session().input().bytes().data()};
      source_ ? source_->load(sample, input) : load_row(*data.array, sample, input);
    };
    const std::int64_t bytes = model_file_bytes(model_, request_.model.path);
    const bool is_unsigned = holds_unsigned(model_.subgraph(), model_.session().outputs()[to_size(output_)].name);
    return {request_.model.path, model_.session(), load, output_, layout(), bytes, is_unsigned};
  }

  std::optional<std::string> warning() const {
    const std::optional<std::string> text = source_          ? source_->warning()
                                            : saturated_ > 0 ? saturation_warning(slot_.spec, saturated_, values_)
                                                             : std::nullopt;
    return text ? std::optional{join(request_.model.path, ": ", *text)} : std::nullopt;
  }

 private:
  static cli::Request with_path(cli::Request request, const std::string& path) {
    request.model.path = path;
    request.inputs.quantize = !request.inputs.images.bytes;
    if (!request.files.empty()) request.inputs.images.as_reals = true;
    return request;
  }

  void prepare() {
    const Shape shape = slot_.spec.shape.rank() > 1 ? slot_.spec.shape.with(0, batch_) : slot_.spec.shape;
    if (prepared_for_ == shape) return;
    const InputShape input{slot_.name, shape};
    const std::string& name = request_.eval.output;
    model_.prepare({&input, 1}, name.empty() ? std::vector<std::string>{} : std::vector{name});
    output_ = name.empty() ? 0 : model_.session().find_output(name).value();
    prepared_for_ = shape;
  }

  /// Scores come out laid out as the picture goes in.
  ImageLayout layout() const {
    const std::optional<ImageLayout> given = layout_of(request_.inputs.images);
    const std::optional<PictureAxes> axes = picture_axes(slot_.spec.shape);
    return given.value_or(axes && axes->planar ? ImageLayout::nchw : ImageLayout::nhwc);
  }

  void check_array(const TensorSpec& all) {
    const std::string& path = request_.eval.data;
    std::vector<Index> own{all.shape.begin() + 1, all.shape.end()};
    if (const Index rank = slot_.spec.shape.rank(); slot_.free_axes != 0 && std::ssize(own) <= rank) {
      Shape shape;
      for (const Index extent : own) shape.push_back(extent);
      if (can_take(slot_, shape.extended_to(rank))) slot_.spec.shape = shape.extended_to(rank);
    }
    std::vector<Index> wanted{slot_.spec.shape.begin(), slot_.spec.shape.end()};
    std::erase(own, 1);
    std::erase(wanted, 1);
    const bool is_flat = own.size() <= 1 || wanted.size() <= 1;
    require(all.shape.count() == all.shape[0] * width() && (is_flat || own == wanted) && is_number(all.type), path,
            ": the samples of ", to_string(all), " do not fit ", described(model_.declared_input(0)), " of ",
            request_.model.path);

    const cli::ImageRequest& flags = request_.inputs.images;
    if (sets_values(flags) || !flags.preset.empty()) scaling_ = preprocessing_of(flags).normalization;
    are_levels_ = flags.bytes || (!scaling_ && all.type == slot_.spec.type);
    require(
        are_levels_ || scaling_ || is_real(all.type) || request_.inputs.cast ||
            !(is_real(slot_.spec.type) || is_quantized(slot_.spec)),
        path, ": it holds ", all.type, ", and ", request_.model.path, " takes ", slot_.spec.type,
        "; --white 1, --mean and --std scale grey levels from 0 to 255, and --cast takes the numbers as real values");
  }

  /// As a picture's grey level would be.
  double scaled(double value, Index offset) const {
    if (!scaling_) return value;
    const std::optional<PictureAxes> axes = picture_axes(slot_.spec.shape, layout());
    const auto channel = to_size(!axes ? 0 : axes->planar ? offset / axes->size.area() : offset % axes->channels);
    const auto of = [&](const std::vector<float>& constants, double absent) {
      return constants.empty() ? absent : double{constants[channel % constants.size()]};
    };
    return (value * double{scaling_->white} / 255 - of(scaling_->mean, 0)) / of(scaling_->deviation, 1);
  }

  void load_row(AnyTensor& array, Index sample, AnyView input) {
    for (Index offset = 0, count = width(); offset < count; ++offset) {
      const double value = stored_value(array.view(), sample * count + offset);
      saturated_ +=
          (are_levels_ ? set_stored_value(input, offset, value) : set_real_value(input, offset, scaled(value, offset)))
              ? 0
              : 1;
    }
    values_ += width();
  }

  cli::Request request_;
  OpenModel model_;
  Value slot_;
  Index batch_ = 1;
  Index output_ = 0;
  std::optional<Shape> prepared_for_;
  std::unique_ptr<InputSource> source_;
  std::optional<Normalization> scaling_;
  bool are_levels_ = false;
  Index saturated_ = 0;
  Index values_ = 0;
};

}  // namespace lapwing::detail
