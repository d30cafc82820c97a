#pragma once
// The batches of all inputs, from whichever flags give them, and how a run gets its own.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/convert_and_benchmark/batches.hpp"
#include "lapwing/cli/tools/model.hpp"
#include "lapwing/formats/caffe2/net.hpp"
#include "lapwing/io/blobs.hpp"
#include "lapwing/io/random.hpp"

namespace lapwing::detail::convert_and_benchmark {

class Feeds {
 public:
  /// A Caffe2 net's inputs take the types that they are fed, and a blob of its init net that is fed becomes an input.
  Feeds(const Flags& flags, OpenModel& model, const BatchReader& reader) : model_(model), graph_(model.subgraph()) {
    for (const auto& [name, list] : named_files(flags, "input_image_files")) {
      const Index port = port_for(name);
      add(port, reader.images(list, layout_for(input(port))));
    }
    for (const auto& [name, file] : named_files(flags, "input_text_files")) {
      const Index port = port_for(name);
      add(port, reader.values(file));
    }
    add_listed(flags);
    for (Index port = 0; port < std::ssize(graph_.inputs); ++port) {
      if (!batches_.contains(port)) add_default(port);
    }
  }

  /// Of the input that has most.
  Index count() const {
    Index most = 1;
    for (const auto& [port, batches] : batches_) most = larger(most, std::ssize(batches));
    return most;
  }

  std::vector<InputShape> shapes(Index run) const {
    std::vector<InputShape> shapes;
    for (const auto& [port, batches] : batches_) shapes.push_back({input(port).name, batch(batches, run).spec().shape});
    return shapes;
  }

  /// Each input takes its batches in turn. The session is planned anew if they differ in shape.
  void load(Session& session, Index run) const {
    const auto fits = [&](const auto& entry) {
      return session.input(entry.first).spec().shape == batch(entry.second, run).spec().shape;
    };
    if (!std::ranges::all_of(batches_, fits)) session.resize(shapes(run)).value();
    for (const auto& [port, batches] : batches_)
      std::ranges::copy(batch(batches, run).bytes(), session.input(port).bytes().begin());
  }

 private:
  static const AnyTensor& batch(const Batches& batches, Index run) { return batches[to_size(run) % batches.size()]; }
  Value& input(Index port) const { return graph_.value(graph_.inputs[to_size(port)]); }
  bool is_caffe2() const { return model_.graph().format == "caffe2"; }

  static std::vector<std::pair<std::string, std::string>> named_files(const Flags& flags, const char* flag) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const std::string& item : items_of(flags.text(flag), ";")) {
      const std::size_t comma = item.find(',');
      require(comma != std::string::npos, "--", flag, " takes BLOB,FILE, not '", item, "'");
      pairs.emplace_back(trimmed(item.substr(0, comma)), trimmed(item.substr(comma + 1)));
    }
    return pairs;
  }

  /// Planes, as in Caffe2's tool, unless the model fixes a last axis of channels.
  static ImageLayout layout_for(const Value& input) {
    const Shape& shape = input.spec.shape;
    const bool is_last = shape.rank() == 4 && (input.free_axes & 0b1000U) == 0 && is_colour_count(shape[3]);
    return is_last ? ImageLayout::nhwc : ImageLayout::nchw;
  }

  Index port_for(const std::string& name) {
    for (Index port = 0; port < std::ssize(graph_.inputs); ++port) {
      if (input(port).name == name) return port;
    }
    return is_caffe2() && make_input(name) ? std::ssize(graph_.inputs) - 1 : model_.find_input(name);
  }

  /// Whether the blob's first contents come from a fill, which is then dropped.
  bool make_input(const std::string& name) {
    auto blob = std::ranges::find(graph_.values, name + caffe2::version_mark + '1', &Value::name);
    if (blob == graph_.values.end()) blob = std::ranges::find(graph_.values, name, &Value::name);
    if (blob == graph_.values.end()) return false;
    const std::vector<ValueId> ids{blob - graph_.values.begin()};
    const auto fills_it = [&](const Node& node) { return node.inputs.empty() && node.outputs == ids; };
    if (std::erase_if(graph_.nodes, fills_it) == 0 && !blob->constant) return false;
    *blob = {name, blob->spec};
    graph_.inputs.push_back(ids[0]);
    return true;
  }

  void add(Index port, Batches batches, bool sets_type = false) {
    Value& to = input(port);
    require(!batches_.contains(port), "'", to.name, "' is fed twice");
    const ElementType type = batches[0].spec().type;
    if (sets_type && is_caffe2() && type != to.spec.type) to.spec = {type, to.spec.shape};
    for (AnyTensor& batch : batches) {
      if (batch.spec().type == to.spec.type) continue;
      const TensorSpec spec{to.spec.type, batch.spec().shape, to.spec.quantization};
      const Numbers numbers = is_real(batch.spec().type) ? Numbers::real : Numbers::stored;
      Converted result = guarded([&] { return convert(batch.view(), spec, numbers).value(); }, described(to)).value();
      if (const auto warning = saturation_warning(spec, result.saturated, spec.shape.count())) log_line("W", *warning);
      batch = std::move(result.tensor);
    }
    batches_[port] = std::move(batches);
  }

  /// The inputs of --input, from files or else with random values.
  void add_listed(const Flags& flags) {
    const std::vector<std::string> names = items_of(flags.text("input"), ",");
    const auto one_each = [&](const char* flag, const char* separator) {
      std::vector<std::string> items = items_of(flags.text(flag), separator);
      require(items.size() == names.size() || !flags.given(flag) || items.empty(), "--input names ", names.size(),
              " blobs, but --", flag, " has ", items.size(), "; it takes '", separator, "' between them");
      return flags.given(flag) ? items : std::vector<std::string>{};
    };
    const std::vector<std::string> files = one_each("input_file", ",");
    const std::vector<std::string> shapes = files.empty() ? one_each("input_dims", ";") : files;
    require(names.empty() || !shapes.empty(), "--input needs --input_file or --input_dims");
    const std::vector<std::string> types =
        files.empty() && !names.empty() ? one_each("input_type", ";") : std::vector<std::string>{};
    for (std::size_t index = 0, count = 0; index < names.size(); ++index) {
      const Index port = port_for(names[index]);
      if (files.empty()) {
        add_random(port, {types.empty() ? input(port).spec.type : type_named(types[index]),
                          shape_in(shapes[index], "--input_dims")});
        continue;
      }
      Batches batches = read_tensor_protos(FilePath{files[index]}).value();
      require(index == 0 || batches.size() == count, files[index], " has ", batches.size(), " tensors, but ", files[0],
              " has ", count);
      count = batches.size();
      add(port, std::move(batches), true);
    }
  }

  static ElementType type_named(const std::string& name) {
    require(name == "float" || name == "uint8_t" || name == "int", "--input_type takes float, uint8_t or int, not '",
            name, "'");
    return name == "float" ? ElementType::float32 : name == "int" ? ElementType::int32 : ElementType::uint8;
  }

  void add_random(Index port, const TensorSpec& spec) {
    require(is_caffe2() || spec.type == input(port).spec.type, "--input_type says ", spec.type, ", but ",
            what_it_takes(model_));
    check_size(spec, model_.limits());
    Batches batches;
    fill_random(batches.emplace_back(spec).view(), static_cast<std::uint64_t>(port) << 32);
    add(port, std::move(batches), true);
  }

  /// The sample that the init net gives an input, or else random values.
  void add_default(Index port) {
    const Value& unfed = input(port);
    require(
        !is_caffe2() || unfed.spec.shape.count() > 0, "nothing feeds '", unfed.name,
        "'; give it with --input_image_files, --input_text_files or --input, or if it holds weights, in --init_net");
    add_random(port, unfed.spec);
    if (unfed.constant) std::copy_n(unfed.constant.get(), unfed.spec.bytes(), batches_[port][0].bytes().data());
    log_line("I", "Nothing feeds '", unfed.name, "', so it ",
             unfed.constant ? "keeps the init net's values." : "gets seeded random values.");
  }

  OpenModel& model_;
  Subgraph& graph_;
  std::map<Index, Batches> batches_;
};

}  // namespace lapwing::detail::convert_and_benchmark
