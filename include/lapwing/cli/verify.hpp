#pragma once
// `lapwing verify`: a model against another backend, rounding or model, against files, or against a board's log.

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/saved_tensors.hpp"
#include "lapwing/analysis/verification_forms.hpp"
#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/fed_model.hpp"
#include "lapwing/cli/trial_inputs.hpp"
#include "lapwing/cli/verify_language.hpp"
#include "lapwing/io/tensor_proto.hpp"

namespace lapwing::detail {

class VerifyCommand {
 public:
  explicit VerifyCommand(const cli::Request& request, bool counts = false)
      : request_(request), wanted_(request.verify), note_{request.quiet}, counts_(counts) {
    Tolerance& tolerance = options_.tolerance;
    tolerance.levels = wanted_.levels.value_or(tolerance.levels);
    tolerance.relative = wanted_.relative.value_or(wanted_.absolute ? 0 : tolerance.relative);
    tolerance.absolute = wanted_.absolute.value_or(tolerance.absolute);
    tolerance.noise = wanted_.noise.value_or(tolerance.noise);
    tolerance.only_noise = wanted_.noise.has_value();
  }

  Answer execute() {
    const int kinds = (wanted_.against.empty() && wanted_.reference.flags.empty() ? 0 : 1) +
                      (wanted_.expected.empty() ? 0 : 1) + (wanted_.log.empty() ? 0 : 1);
    require(kinds <= 1, "verify takes one reference: --against or --reference, --expect, or --log");
    if (wanted_.log.empty() && wanted_.expected.empty()) return against_model();
    require(!asks_for_divergence(request_), "the flags for language models go with --against, not --expect or --log");
    return wanted_.log.empty() ? answer(against_files()) : against_log();
  }

 private:
  static Subject subject_of(OpenModel& model) {
    Subject subject{model.graph(), model.executor(), model.options()};
    subject.options.keep.clear();
    return subject;
  }

  Answer answer(Verification result) {
    if (fed_) std::ranges::copy(fed_->input_warnings(), std::back_inserter(result.warnings));
    return {exit_if_failed(result.passed()), to_table(result, wanted_.all), verdict_text(result), result};
  }

  void feed(const cli::Request& request, std::vector<std::string> keep = {}) {
    fed_.emplace(request, std::move(keep));
    options_.items = fed_->inputs->sequence_length().value_or(1);
    options_.inputs = [this](Index item) -> Session& {
      fed_->inputs->select(item);
      if (counts_) count_in_integer_inputs(fed_->model.session());
      return fed_->model.session();
    };
  }

  /// Files go into the model with real inputs if they fit it, since the other can quantise those. Random values go into
  /// the quantised one, whose levels the other can hold exactly.
  void feed_one_of(const cli::Request& candidate, const cli::Request& reference, OpenModel& reference_model) {
    const bool has_levels =
        !reference_model.input_ports().empty() && is_quantized(reference_model.declared_input(0).spec);
    const bool candidate_first = candidate.inputs.files.empty() != has_levels;
    const HostResult<> first = guarded([&] { feed(candidate_first ? candidate : reference); });
    if (first) return;
    if (first.error().kind() != ErrorKind::invalid || !guarded([&] { feed(candidate_first ? reference : candidate); }))
      throw Failure{first.error()};
  }

  /// Gives a model the shapes of the inputs that were fed, where it leaves them free.
  void follow_shapes(OpenModel& model) {
    Session& source = fed_->model.session();
    for (Index port = 0; port < std::ssize(model.input_ports()); ++port) {
      const std::optional<Index> match = matching_port(model.input_ports(), port, source.inputs());
      if (!match) continue;
      const Value& input = model.declared_input(port);
      const Shape& shape = source.input(*match).spec().shape;
      const bool fits = shape.rank() == input.spec.shape.rank() && (request_.inputs.batch || can_take(input, shape));
      if (fits && shape != input.spec.shape) model.options().shapes.push_back({input.name, shape});
    }
  }

  Answer against_model() {
    cli::Request sides[] = {request_, request_for(request_, wanted_.reference)};
    sides[1].inputs = request_.inputs;
    const bool is_one_model = sides[0].model.path == sides[1].model.path;
    OpenModel candidate{fed_request(sides[0].model, request_.inputs)};
    OpenModel reference{fed_request(sides[1].model, request_.inputs)};
    for (OpenModel* model : {&candidate, &reference}) model->follow(request_.inputs);
    note_(candidate.name(), " on ", backend_text(candidate.backend()), ", against ",
          is_one_model ? "" : reference.name() + " on ", backend_text(reference.backend()));
    if (wants_divergence(request_, candidate, reference)) return verify_predictions(request_, candidate, reference);
    if (is_one_model) {
      feed(request_);
    } else {
      for (cli::Request& side : sides) take_real_values(side.inputs);
      feed_one_of(sides[0], sides[1], reference);
    }
    follow_shapes(candidate);
    follow_shapes(reference);
    return answer(verify(subject_of(candidate), subject_of(reference), linked::make_session, options_).value());
  }

  /// A shape that depends on values takes a run, in a session of its own, so that the inputs keep their first state.
  TensorSpec output_spec(Index port) {
    const TensorSpec& planned = fed_->model.session().output(port).spec();
    if (planned.shape.count() > 0) return planned;
    Session session = fed_->session_maker()().value();
    session.run().value();
    return session.output(port).spec();
  }

  ExpectedTensor read_expected(const std::string& path, Index port) {
    Session& session = fed_->model.session();
    const std::string& name = session.outputs()[to_size(port)].name;
    const auto decode = [&](std::span<const std::byte> bytes) -> ExpectedTensor {
      const TensorSpec spec = output_spec(port);
      const FileKind kind = file_kind(path, bytes, options_.items * spec.bytes());
      require(kind != FileKind::image && kind != FileKind::audio && kind != FileKind::list,
              "expected values come as npy, a TensorProto, text or raw bytes");
      if (kind == FileKind::npy) return {name, parse_npy(bytes)};
      if (kind == FileKind::tensor_proto) return {name, parse_tensor_proto(bytes)};
      if (kind == FileKind::raw) return raw_tensor(name, bytes);
      const Shape all{options_.items * spec.shape.count()};
      HostResult<Converted> own = decode_text(bytes, {spec.type, all});
      if (!own && is_quantized(spec)) own = decode_text(bytes, {ElementType::float32, all});
      return {name, std::move(own.value().tensor)};
    };
    return decode_file(path, decode).value();
  }

  Verification against_files() {
    std::vector<ExpectedTensor> expected;
    std::vector<NamedValue> files;
    std::vector<std::string> keep;
    for (const NamedValue& file : split_names("--expect", wanted_.expected)) {
      if (std::filesystem::is_directory(FilePath{file.value})) {
        std::ranges::move(read_dump(FilePath{file.value}).value(), std::back_inserter(expected));
        continue;
      }
      files.push_back(file);
      if (!file.name.empty()) keep.push_back(file.name);
    }
    feed(request_, keep);
    OpenModel& model = fed_->model;
    note_(model.name(), " on ", backend_text(model.backend()));
    const auto find = [&](const std::string& name) { return model.session().find_output(name).value(); };
    const std::vector<Index> ports = bind_files("output", files, std::ssize(model.output_ports()), find);
    for (std::size_t index = 0; index < files.size(); ++index)
      expected.push_back(read_expected(files[index].value, ports[index]));
    return verify(subject_of(model), std::move(expected), linked::make_session, options_).value();
  }

  /// Without a trace, the board's own self-test is all that there is.
  static Answer self_test_answer(const std::string& said) {
    const bool passed = said == "passed";
    const std::string summary = join(passed ? "passed" : "failed", ": the board's self-test says: ", said);
    return {exit_if_failed(passed),
            printable(summary) + (passed ? "\n" : "\nfor the values that differ, call trace() on the board\n"),
            summary,
            {{"schema", "lapwing.verify/1"}, {"passed", passed}, {"self_test", said}, {"tensors", Document::array()}}};
  }

  void take_inputs(std::span<const ExpectedTensor> inputs) {
    Session& session = fed_->model.session();
    require(inputs.size() == session.inputs().size(), wanted_.log, ": it has ", counted(std::ssize(inputs), "input"),
            ", and the model ", session.inputs().size());
    for (Index port = 0; const ExpectedTensor& logged : inputs) {
      const AnyView input = session.input(port++);
      require(logged.tensor.bytes().size() == input.bytes().size() && input.spec().type != ElementType::string,
              wanted_.log, ": an input has ", logged.tensor.bytes().size(), " bytes, which is not ",
              to_string(input.spec()));
      std::ranges::copy(logged.tensor.bytes(), input.bytes().begin());
    }
    note_("the inputs are those in ", wanted_.log);
  }

  Answer against_log() {
    BoardLog log = read_board_log(FilePath{wanted_.log}).value();
    require(log.inputs.empty() || request_.inputs.files.empty(), wanted_.log,
            ": it has the board's own inputs, so leave --input out");
    cli::Request own = request_;
    own.quiet = own.quiet || !log.inputs.empty() || log.tensors.empty();
    feed(own);
    if (log.tensors.empty() && log.self_test) return self_test_answer(*log.self_test);
    if (!log.inputs.empty()) take_inputs(log.inputs);
    const Verification result =
        verify(subject_of(fed_->model), std::move(log.tensors), linked::make_session, options_).value();
    Answer found = answer(result);
    if (!log.self_test) return found;
    found.document["self_test"] = *log.self_test;
    if (*log.self_test == "passed") return found;
    const Answer self_test = self_test_answer(*log.self_test);
    found.table += printable(self_test.summary) + "\n";
    found.document["passed"] = false;
    if (std::exchange(found.exit, self_test.exit) == cli::Exit::done) found.summary = self_test.summary;
    return found;
  }

  const cli::Request& request_;
  const cli::VerifyRequest& wanted_;
  Notes note_;
  bool counts_;  ///< Integer inputs count up, in place of being random.
  VerifyOptions options_;
  std::optional<FedModel> fed_;
};

[[gnu::used]] inline Answer verify_command(const cli::Request& request) {
  const auto attempt = [&](const cli::Request& own, bool counts) {
    return guarded([&] { return VerifyCommand{own, counts}.execute(); });
  };
  const HostResult<Answer> first = attempt(request, false);
  if (first || first.error().kind() != ErrorKind::invalid || !leaves_inputs_open(request)) return first.value();
  if (asks_for_divergence(request)) return first.value();
  for (const TrialInputs& trial : trial_inputs(request)) {
    const HostResult<Answer> answer = attempt(trial.request, trial.counts);
    if (!answer) continue;
    Notes{request.quiet}("the model cannot run on the usual random inputs, so it was given ", trial.description);
    return *answer;
  }
  return first.value();
}

}  // namespace lapwing::detail
