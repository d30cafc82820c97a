#pragma once
// Reads a Caffe net, binary or text, into a graph. Its weights are inside it, or in a second net.

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/caffe/layers.hpp"
#include "lapwing/formats/caffe/net.hpp"
#include "lapwing/formats/caffe/ports.hpp"
#include "lapwing/formats/caffe/signs.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/formats/weights_file.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"

namespace lapwing {
namespace detail::caffe {

class Importer {
 public:
  Importer(Net net, Net weights, const Limits& limits)
      : net_(std::move(net)), weights_(std::move(weights)), state_(net_.message.message("state")), budget_(limits) {}

  Graph read() {
    require(!net_.layers.empty(), "the net has no layers");
    index_weights();
    add_listed_inputs();
    for (const Message& layer : net_.layers) {
      const std::string type = net_.type_of(layer);
      guarded([&] { add(layer, type); }, join(type, " '", layer.text("name"), "'")).value();
    }
    if (weights_.layers.empty()) require_own_weights();
    choose_ports(graph_, labels_, silenced_);
    return {.format = "caffe",
            .rounding = Rounding::fp32,
            .subgraphs = {std::move(graph_)},
            .variables = std::move(variables_)};
  }

 private:
  /// Layers find their weights by name. Where several share one, they take them in order.
  static std::string weights_key(const std::string& name, std::map<std::string, Index>& turns) {
    return join(turns[name]++, " ", name);
  }

  void index_weights() {
    std::map<std::string, Index> turns;
    for (Index index = 0; const Message& layer : weights_.layers) {
      if (layer.states("blobs")) weighted_layers_[weights_key(layer.text("name"), turns)] = index;
      ++index;
    }
  }

  /// A forgotten file of weights is told before any trouble with shapes, unless the net could not run with it either.
  void require_own_weights() const {
    for (const Node& node : graph_.nodes) {
      if (node.operation.as<nodes::Unsupported>() != nullptr) return;
    }
    for (const Node& node : graph_.nodes) {
      const std::string type = node.operation.name();
      const bool needs_weights = type == "Convolution" || type == "InnerProduct";
      require(!needs_weights || node.inputs.size() > 1, type, " '", node.name, "': ", no_weights);
    }
  }

  // Inputs.

  void add_listed_inputs() {
    const std::vector<std::string> names = net_.message.texts("input");
    const std::vector<Message> shapes = net_.message.messages("input_shape");
    const Integers extents = net_.message.integers("input_dim");
    require(extents.empty() || extents.size() == 4 * names.size(), "input_dim needs 4 entries for each input");
    require(shapes.empty() || shapes.size() == names.size(), "the net needs an input_shape for each input");
    for (Index index = 0; const std::string& name : names) {
      Integers own = shapes.empty() ? Integers{} : shapes[to_size(index)].integers("dim");
      if (!extents.empty()) own.assign(extents.begin() + 4 * index, extents.begin() + 4 * index + 4);
      add_input(name, own);
      ++index;
    }
  }

  ValueId add_input(const std::string& name, const Integers& extents) {
    if (!blobs_.contains(name)) {
      graph_.inputs.push_back(blobs_[name] = graph_.add({.name = name, .free_axes = any_axes}));
      if (graph_.inputs.size() == 1) image_ = blobs_[name];
    }
    const ValueId id = blobs_[name];
    require(id != no_value && is_input(id), "an earlier layer writes '", name, "'");
    describe_input(graph_.value(id), extents, budget_.limits());
    return id;
  }

  bool is_input(ValueId id) const { return graph_.value(id).free_axes != 0; }

  void add_input_layer(const Message& layer, const std::vector<std::string>& tops) {
    const std::vector<Message> shapes = layer.message("input_param").messages("shape");
    for (std::size_t top = 0; top < tops.size(); ++top)
      add_input(tops[top], shapes.empty() ? Integers{} : listed_extents(shapes, top));
  }

  /// One that only training runs serves if nothing else gives its tops.
  void add_data_layer(const Message& layer, const std::string& type, const std::vector<std::string>& tops) {
    std::vector<Integers> extents(tops.size());
    if (type == "DummyData") extents = dummy_extents(layer.message("dummy_data_param"), tops.size());
    if (type != "DummyData" && !tops.empty()) extents[0] = sample_extents(layer);
    const bool is_included = state_.includes(layer);
    for (std::size_t top = 0; top < tops.size(); ++top) {
      if (!is_included && blobs_.contains(tops[top])) continue;
      const ValueId id = add_input(tops[top], extents[top]);
      if (top > 0) labels_.push_back(id);
    }
  }

  /// Follows the first input to the first convolution, which tells its channels.
  void trace_image(const std::string& type, const Message& layer, const Node& node, Index bottoms) {
    if (bottoms != 1 || node.inputs[0] != image_) return;
    if (type == "BatchNorm" || type == "Scale" || type == "Bias" || type == "Power" || type == "MVN")
      image_ = node.outputs[0];
    if (type != "Convolution" || node.inputs.size() < 2) return;
    describe_channels(graph_.value(graph_.inputs[0]), graph_.value(node.inputs[1]).spec.shape,
                      layer.message("convolution_param").integer("group", 1), budget_.limits());
  }

  // Layers.

  void add(const Message& layer, const std::string& type) {
    require(!type.empty(), "it has no type");
    const std::vector<std::string> bottoms = layer.texts("bottom");
    const std::vector<std::string> tops = layer.texts("top");
    const bool makes_constants =
        type == "DummyData" && !graph_.inputs.empty() && !tops.empty() && !blobs_.contains(tops[0]);
    if (bottoms.empty() && is_data_layer(type) && !makes_constants) return add_data_layer(layer, type, tops);
    if (!state_.includes(layer)) return;
    if (type == "Input") return add_input_layer(layer, tops);

    Node node{layer.text("name")};
    bool is_dropped = is_loss_layer(type);
    for (const std::string& name : bottoms) {
      require(is_dropped || blobs_.contains(name), "no layer before it writes '", name, "'");
      const ValueId id = blobs_.contains(name) ? blobs_[name] : no_value;
      is_dropped |= id == no_value;
      if (type == "Silence" && id != no_value) silenced_.push_back(id);
      node.inputs.push_back(id);
    }
    if (is_dropped || type == "Silence" || passes_blob_on(layer, type, bottoms, tops)) {
      for (const std::string& name : tops) blobs_[name] = is_dropped || bottoms.empty() ? no_value : node.inputs[0];
      return;
    }
    require(!tops.empty(), "it needs a top");
    for (const std::string& name : tops) node.outputs.push_back(write(name));
    node.operation = translate(layer, type, node);
    trace_image(type, layer, node, std::ssize(bottoms));
    graph_.nodes.push_back(std::move(node));
  }

  /// A node would keep these from being fused: dropout in place, and the splits that Caffe adds to a snapshot.
  static bool passes_blob_on(const Message& layer, const std::string& type, const std::vector<std::string>& bottoms,
                             const std::vector<std::string>& tops) {
    if (bottoms.size() != 1 || tops.empty()) return false;
    if (type == "Split") return layer.text("name").ends_with("_split") && tops[0] == layer.text("name") + "_0";
    const Message settings = layer.message("dropout_param");
    return type == "Dropout" && tops == bottoms && !settings.states("scale_train") && settings.unknown_field().empty();
  }

  /// Layers write blobs over and over. The last contents of one have its name, and earlier ones a number too.
  ValueId write(const std::string& name) {
    const auto earlier = blobs_.find(name);
    if (earlier != blobs_.end() && earlier->second != no_value && !is_input(earlier->second) &&
        graph_.value(earlier->second).name == name)
      graph_.value(earlier->second).name = join(name, "#", ++versions_[name]);
    return blobs_[name] = graph_.add({.name = name, .is_typed = false});
  }

  Operation translate(const Message& layer, const std::string& type, Node& node) {
    const Layer* definition = find_layer(type);
    if (definition == nullptr) return nodes::Unsupported{type};
    const Message settings = settings_of(layer, *definition);
    if (const std::string cause = layer.unknown_name(); !cause.empty()) return nodes::Unsupported{type, "its " + cause};
    if (const std::string cause = settings.unknown_field(); !cause.empty())
      return nodes::Unsupported{type, join("in ", definition->settings, ", the ", cause)};
    const Index bottoms = std::ssize(node.inputs);
    require(bottoms >= definition->least_bottoms, "needs ", definition->least_bottoms, " bottoms but has ", bottoms);
    if (bottoms > definition->most_bottoms)
      return nodes::Unsupported{type, join("it is unsupported with ", bottoms, " bottoms")};

    Op op{settings, definition->name, bottoms, was_training(layer), !weights_.layers.empty()};
    add_state(op, node);
    std::vector<std::string> open_inputs;
    for (const ValueId id : node.inputs) {
      const Value& bottom = graph_.value(id);
      open_inputs.push_back(is_input(id) && bottom.spec.shape.count() == 0 ? bottom.name : "");
    }
    if (definition->kind != LayerKind::plain) add_blobs(layer, type, node);
    // The settings lie in the net's file.
    return nodes::Composite{type, [op, definition, open_inputs, owner = net_.owner](Builder& b) {
                              require_shapes(b, open_inputs);
                              b.finish(definition->expand(b, op));
                            }};
  }

  static void require_shapes(const Builder& b, const std::vector<std::string>& open_inputs) {
    for (Index index = 0; const std::string& name : open_inputs) {
      require(name.empty() || !b.is_empty(b.input(index)), "the net states no shape for '", name,
              "'; give this input a shape or a tensor (--shape, --input)");
      ++index;
    }
  }

  /// A binary file has no names for its fields, but a layer has only one message of settings.
  Message settings_of(const Message& layer, const Layer& definition) const {
    if (net_.is_text || definition.kind != LayerKind::forked) return layer.message(definition.settings);
    const TextField entry = layer.entry(definition.settings);
    for (ProtoReader field{layer.bytes()}; field.next();) {
      if (field.number() >= schema::first_settings && field.wire_type() == ProtoReader::WireType::length_delimited)
        return {field.bytes(), {entry.members, entry.member_count}};
    }
    return {};
  }

  void add_blobs(const Message& layer, const std::string& type, Node& node) {
    const auto found = weighted_layers_.find(weights_key(node.name, turns_));
    const bool is_own = found == weighted_layers_.end();
    const Message& holder = is_own ? layer : weights_.layers[to_size(found->second)];
    require(is_own || net_.is_text || !layer.states("blobs") || as_text(layer.bytes()) == as_text(holder.bytes()),
            "this .caffemodel holds its own weights, and the file of weights has others; that file is for a .prototxt");
    for (Index index = 0; const Message& blob : holder.messages("blobs")) {
      Value value = read_blob(blob, is_own ? net_.owner : weights_.owner, budget_);
      value.name = join(node.name, "/blob", index++);
      // A reshape would copy a matrix that is not aligned.
      Shape& shape = value.spec.shape;
      if (type == "InnerProduct" && shape.rank() == 4) shape = {shape.pixels(), shape.channels()};
      node.inputs.push_back(graph_.add(std::move(value)));
    }
  }

  /// A recurrent layer goes on from the last run's state, where the net's user marks the starts of sequences.
  void add_state(Op& op, const Node& node) {
    if (states_of(op.type) == 0 || op.flag("expose_hidden") || !is_input(node.inputs[1])) return;
    const Shape marks = graph_.value(node.inputs[1]).spec.shape;
    if (marks.rank() != 2 || marks.count() == 0) return;
    op.first_variable = std::ssize(variables_);
    const Integers extents{marks[1], op.positive("num_output")};
    const TensorSpec spec{ElementType::float32, bounded_shape(extents, budget_.limits(), ElementType::float32)};
    for (Index part = 0; part < states_of(op.type); ++part)
      variables_.push_back({node.name + (part == 0 ? "/hidden" : "/cell"), spec});
  }

  Net net_;
  Net weights_;
  InferenceState state_;
  Budget budget_;
  Subgraph graph_;
  std::vector<Value> variables_;
  std::map<std::string, Index> weighted_layers_;  ///< Places among the layers of `weights_`, by `weights_key`.
  std::map<std::string, Index> turns_;
  std::map<std::string, ValueId> blobs_;  ///< Their contents so far; `no_value` for what a dropped layer writes.
  std::map<std::string, Index> versions_;
  Values labels_;
  Values silenced_;
  ValueId image_ = no_value;  ///< The latest value that has the channels of the first input.
};

inline Net read_weights(const ReadOptions& options) {
  const bool is_in_memory = !options.weights_bytes.empty();
  if (!is_in_memory && options.weights.empty()) return {};
  const WeightsFile file =
      is_in_memory ? WeightsFile{options.weights_bytes, {}} : open_weights(options.weights, options.map_files).value();
  const auto read = [&] {
    require_support(!as_text(file.bytes).starts_with("\x89HDF"),
                    "weights in HDF5 are unsupported; load them in Caffe, and save the net as a .caffemodel");
    require(is_model(file.bytes), "this is not a Caffe net, as a .caffemodel is");
    return Net{file.bytes, file.owner, options.limits};
  };
  return guarded(read, is_in_memory ? "the weights" : options.weights.string()).value();
}

}  // namespace detail::caffe

/// `options` may give a second net, which holds the weights. The graph points into `bytes`, and keeps `owner` alive;
/// with no owner, `bytes` must outlive the graph and its sessions.
inline HostResult<Graph> read_caffe(std::span<const std::byte> bytes, const ReadOptions& options = {},
                                    std::shared_ptr<const void> owner = {}) {
  using namespace detail::caffe;
  return detail::guarded([&] {
    Net net{bytes, std::move(owner), options.limits};
    return Importer{std::move(net), read_weights(options), options.limits}.read();
  });
}

}  // namespace lapwing
