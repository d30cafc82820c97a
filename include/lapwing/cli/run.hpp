#pragma once
// `lapwing run`: runs a model once, or once for each item of its inputs, then saves and prints its outputs.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/dump.hpp"
#include "lapwing/cli/inputs.hpp"
#include "lapwing/cli/results.hpp"
#include "lapwing/cli/stack.hpp"
#include "lapwing/cli/tensor_files.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

/// Which output holds class scores, and the classes' names if they are known.
struct Classifier {
  Index port = 0;
  std::vector<std::string> labels = {};
};

/// The first of `ports` outputs that the labels fit. Requires a run, since a shape can depend on it.
inline std::optional<Classifier> find_classifier(const cli::OutputRequest& request, std::span<const std::string> lines,
                                                 Session& session, Index ports) {
  if (lines.empty()) return request.top ? std::optional{Classifier{}} : std::nullopt;
  Diagnostics misfits;
  for (Index port = 0; port < ports; ++port) {
    const auto fitted = labels_for({lines.begin(), lines.end()}, classes_of(session.output(port).spec().shape));
    if (fitted) return Classifier{port, *fitted};
    misfits.add(fitted.error(), join(request.labels, ", for output '", session.outputs()[to_size(port)].name, "'"));
  }
  throw Failure{misfits};
}

/// By default, a picture that comes out is laid out as one that goes in.
inline RenderOptions render_options(const cli::Request& request, Session& session) {
  RenderOptions options{.layout = layout_of(request.inputs.images)};
  if (!request.outputs.png.empty())
    options.kind = request.outputs.png == "mask" ? PictureKind::mask : PictureKind::image;
  for (Index port = 0; !options.layout && port < std::ssize(session.inputs()); ++port) {
    const Shape& shape = session.input(port).spec().shape;
    const std::optional<PictureAxes> axes = picture_axes(shape);
    if (axes && shape.rank() == 4) options.layout = axes->planar ? ImageLayout::nchw : ImageLayout::nhwc;
  }
  return options;
}

class RunCommand {
 public:
  explicit RunCommand(const cli::Request& request)
      : request_(request),
        wanted_(request.outputs),
        note_{request.quiet},
        files_(split_names("--output", wanted_.files)),
        model_(model_request()),
        inputs_(request, model_) {}

  void execute() {
    prepare();
    note_(model_.name(), " on ", backend_text(model_.backend()));
    inputs_.fill();
    run_items();
    for (const std::string& warning : inputs_.warnings()) note_("warning: ", warning);
    const std::string text = summary();
    save();
    print_summary(text, request_.quiet);
  }

 private:
  /// A GraphDef computes only the tensors that --output names, unless something goes by the order of its ports.
  cli::ModelRequest model_request() const {
    cli::ModelRequest model = fed_request(request_.model, request_.inputs);
    const auto unnamed = [](const std::vector<NamedValue>& files) {
      return std::ranges::count(files, "", &NamedValue::name);
    };
    const bool shows_all = !wanted_.labels.empty() || wanted_.top || !wanted_.png.empty() || !wanted_.dump.empty();
    const bool goes_by_order = unnamed(files_) > 0 || unnamed(split_names("--input", request_.inputs.files)) > 1;
    if (model.fetches.empty() && (shows_all || goes_by_order)) return model;
    for (const NamedValue& file : files_) {
      if (!file.name.empty()) model.named_outputs.push_back(file.name);
    }
    return model;
  }

  void prepare() {
    std::vector<std::string> keep;
    for (const NamedValue& file : files_) {
      check_output_name(file.value);
      if (!file.name.empty() && std::ranges::count(keep, file.name) == 0) keep.push_back(file.name);
    }
    if (!wanted_.dump.empty()) dumped_ = computed_tensors(model_.graph(), model_.options());
    for (const ComputedTensor& tensor : dumped_) keep.push_back(tensor.name);
    model_.prepare(inputs_.shapes(), keep);

    shown_ = std::ssize(model_.output_ports());
    ports_ = bind_files("output", files_, shown_,
                        [&](const std::string& name) { return model_.session().find_output(name).value(); });
    for (const Index port : ports_) shown_ = larger(shown_, port + 1);
  }

  std::vector<std::string> label_lines() const {
    if (!wanted_.labels.empty()) return read_labels(FilePath{wanted_.labels}).value();
    return model_.is_builtin() ? parse_labels(as_text(builtin::labels())) : std::vector<std::string>{};
  }

  void run_items() {
    Session& session = model_.session();
    const std::vector<std::string> labels = label_lines();
    const std::optional<Index> length = inputs_.sequence_length();
    std::vector<Stack> stacks;
    for (const Port& port : session.outputs()) stacks.emplace_back(port.name, length, model_.limits().tensor_bytes);
    for (Index item = 0; item < length.value_or(1); ++item) {
      inputs_.select(item);
      for (Index port = 0; !wanted_.inputs_file.empty() && port < std::ssize(session.inputs()); ++port) {
        fed_bytes_ += raw_bytes(session.input(port));
      }
      guarded([&] { session.run().value(); }, length ? join("item ", item) : "").value();
      if (item == 0) classifier_ = find_classifier(wanted_, labels, session, shown_);
      for (Index port = 0; Stack & stack : stacks) stack.add(session.output(port++));
    }
    for (Stack& stack : stacks) results_.push_back(stack.take());
    for (AnyTensor& result : results_) {
      if (wanted_.dequantize && is_quantized(result.spec())) result = dequantized(result.view());
    }
  }

  /// For classes and pictures. Files of numbers have the output's own type.
  TensorSpec meant_result(Index port) {
    const std::string& name = model_.session().outputs()[to_size(port)].name;
    return meant_spec(results_[to_size(port)].spec(), holds_unsigned(model_.subgraph(), name));
  }

  std::string summary() {
    Session& session = model_.session();
    std::string text;
    for (Index port = 0; port < shown_; ++port) {
      const AnyView result = results_[to_size(port)].view();
      text += join(printable(session.outputs()[to_size(port)].name), " ", to_string(result.spec()), ":",
                   first_values(result), "\n");
      if (!classifier_ || classifier_->port != port) continue;
      const Index classes = classes_of(session.output(port).spec().shape);
      const Index top = wanted_.top.value_or(result.spec().shape.count() > classes ? 1 : 5);
      const TensorSpec scores = meant_result(port);
      text += class_table({scores, result.bytes().data()}, classes, top, classifier_->labels, inputs_.sample_names());
    }
    return text;
  }

  void save() {
    TensorFiles saved{note_, render_options(request_, model_.session())};
    for (std::size_t index = 0; index < files_.size(); ++index) {
      const std::string& path = files_[index].value;
      const Index port = ports_[index];
      AnyTensor& result = results_[to_size(port)];
      const TensorSpec spec = named_kind(path) == FileKind::image ? meant_result(port) : result.spec();
      saved.add(path, {spec, result.bytes().data()}, model_.session().outputs()[to_size(port)].name);
    }
    if (!wanted_.inputs_file.empty()) saved.add_bytes(wanted_.inputs_file, fed_bytes_);
    if (!wanted_.dump.empty()) add_dump(saved, wanted_.dump, dumped_, model_.session(), results_);
    saved.commit();
    if (!wanted_.dump.empty())
      note_(wanted_.dump, ": ", counted(std::ssize(dumped_), "tensor"), ", listed in index.json");
  }

  const cli::Request& request_;
  const cli::OutputRequest& wanted_;
  Notes note_;
  std::vector<NamedValue> files_;
  OpenModel model_;
  Inputs inputs_;
  std::vector<Index> ports_;  ///< The session's output for each of `files_`.
  Index shown_ = 0;           ///< The outputs before those that only --dump asks for.
  std::vector<ComputedTensor> dumped_;
  std::optional<Classifier> classifier_;
  std::vector<AnyTensor> results_;
  std::string fed_bytes_;
};

inline void run_command(const cli::Request& request) { RunCommand{request}.execute(); }

}  // namespace lapwing::detail
