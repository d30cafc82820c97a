#pragma once
// One pass of the TOSA reference model over a graph: it checks it, reads its inputs, runs it and stages its files.

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/computed_tensors.hpp"
#include "lapwing/cli/tools/model.hpp"
#include "lapwing/cli/tools/run_record.hpp"
#include "lapwing/cli/tools/tosa_reference_model/tensors.hpp"
#include "lapwing/cli/tools/tosa_reference_model/test_files.hpp"

namespace lapwing::detail::tosa_reference_model {

class Evaluation {
 public:
  Evaluation(const Flags& flags, const TestFiles& files, tosa::Precision precision)
      : flags_(flags),
        files_(files),
        is_bounds_(precision == tosa::Precision::bounds),
        model_(request_for(flags, files, precision)) {}

  void run(OutputFiles& staged) {
    check_profile();
    if (flags_.enabled("validate_only")) return model_.prepare();
    std::vector<std::string> kept = expose_variables();
    const std::vector<TensorFile> outputs = output_files();
    for (const TensorFile& output : outputs) kept.push_back(output.name);
    const bool dumps = flags_.enabled("dump_intermediates") && !is_bounds_;
    const std::vector<ComputedTensor> dumped =
        dumps ? computed_tensors(model_.graph(), model_.options()) : std::vector<ComputedTensor>{};
    for (const ComputedTensor& tensor : dumped) kept.push_back(tensor.name);
    prepare(std::move(kept));
    if (!flags_.enabled("eval")) return;
    for (const TensorFile& output : outputs) {
      if (flags_.enabled("output_tensors")) check_output(output.path);
    }

    RunRecord record;
    record.add(Runner{}.time([&] { model_.session().run().value(); }));
    if (dumps) dump(dumped, staged);
    for (const TensorFile& output : outputs) stage(output, staged);
    if (is_bounds_) return;
    for (const TensorFile& variable : files_.variables) stage(variable, staged);
    if (flags_.given("json")) staged.add(flags_.text("json"), {report_text(record.report(model_, false))}).value();
  }

 private:
  static cli::ModelRequest request_for(const Flags& flags, const TestFiles& files, tosa::Precision precision) {
    const std::string level = flags.text("tosa_level");
    require(level == "EIGHTK" || level == "NONE", "--tosa_level takes EIGHTK or NONE, not '", level, "'");
    cli::ModelRequest request = model_request(flags, files.graph.string(), "simd");
    request.tosa = tosa::Options{level == "EIGHTK", precision};
    return request;
  }

  void check_profile() const {
    if (flags_.integer("tosa_profile", 0, 2) > 0) return;
    for (const Subgraph& block : model_.graph().subgraphs) {
      for (const Value& value : block.values)
        require(!is_real(value.spec.type), tosa::erroneous, "profile 0 has no floats, and '", value.name, "' is one");
    }
  }

  /// Gives the named variables their first values, and a name in the main block even if only another uses them.
  std::vector<std::string> expose_variables() {
    std::vector<Value>& variables = model_.graph().variables;
    std::vector<std::string> names;
    for (const TensorFile& file : files_.variables) {
      const auto variable = std::ranges::find(variables, file.name, &Value::name);
      require(variable != variables.end(), "the graph has no variable '", file.name, "'");
      if (flags_.enabled("initialize_variable_tensor_from_numpy")) {
        const auto first = std::make_shared<const AnyTensor>(read_tensor(file.path, *variable));
        variable->constant = {first, first->bytes().data()};
        allow_replacing(file.path);  // The file carries the state from one call to the next.
      }
      if (std::ranges::count(model_.subgraph().values, file.name, &Value::name) == 0)
        model_.subgraph().add({file.name, variable->spec, nullptr, variable - variables.begin()});
      names.push_back(file.name);
    }
    return names;
  }

  std::vector<TensorFile> output_files() const {
    std::vector<TensorFile> outputs = files_.outputs;
    if (files_.output_prefix) {
      for (const Port& port : model_.output_ports()) {
        std::string name = port.name;
        std::ranges::replace_if(
            name, [](char letter) { return letter == '/' || letter == '\\' || letter == 0; }, '_');
        if (std::ranges::count(outputs, port.name, &TensorFile::name) == 0)
          outputs.push_back({port.name, files_.output_folder / FilePath{join(*files_.output_prefix, name, ".npy")}});
      }
    }
    for (TensorFile& output : outputs) {
      if (is_bounds_) output.path.replace_filename(FilePath{"bounds_" + output.path.filename().string()});
    }
    for (const Port& port : model_.output_ports()) {
      if (!is_bounds_ && flags_.enabled("output_tensors") &&
          std::ranges::count(outputs, port.name, &TensorFile::name) == 0)
        print_message(join("WARNING: ofm_name lacks the output '", port.name, "', so it is not written"));
    }
    return outputs;
  }

  void prepare(std::vector<std::string> kept) {
    const Index count = std::ssize(model_.input_ports());
    for (const TensorFile& file : files_.inputs) find_port(model_.input_ports(), file.name, "input");
    std::vector<AnyTensor> inputs;
    std::vector<InputShape> shapes;
    for (Index port = 0; port < count; ++port) {
      const Value& input = model_.declared_input(port);
      const auto file = std::ranges::find(files_.inputs, input.name, &TensorFile::name);
      require(file != files_.inputs.end(), "no file is named for the input '", input.name, "'; ",
              what_it_takes(model_));
      shapes.push_back({input.name, inputs.emplace_back(read_tensor(file->path, input)).spec().shape});
    }
    model_.prepare(shapes, std::move(kept));
    for (Index port = 0; port < count; ++port)
      std::ranges::copy(inputs[to_size(port)].bytes(), model_.session().input(port).bytes().begin());
  }

  AnyView result(const std::string& name) {
    return model_.session().output(model_.session().find_output(name).value());
  }

  void dump(const std::vector<ComputedTensor>& tensors, OutputFiles& staged) {
    const FloatFormat format{flags_.text("fp_format")};
    std::string text;
    for (const ComputedTensor& tensor : tensors) text += dump_of(tensor.op, tensor.name, result(tensor.name), format);
    if (flags_.given("logfile")) return staged.add(flags_.text("logfile"), {text}).value();
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
  }

  void stage(const TensorFile& file, OutputFiles& staged) {
    if (!flags_.enabled("output_tensors")) return;
    const AnyView tensor = result(file.name);
    TensorSpec spec = tensor.spec();
    // In 2020 no file had narrower integers.
    if (files_.output_prefix && is_integer(spec.type) && element_bytes(spec.type) < 4) spec.type = ElementType::int32;
    staged.add(file.path, {spec == tensor.spec() ? encode_npy(tensor) : encode_npy(retyped(tensor, spec).view())})
        .value();
  }

  const Flags& flags_;
  const TestFiles& files_;
  bool is_bounds_;
  OpenModel model_;
};

}  // namespace lapwing::detail::tosa_reference_model
