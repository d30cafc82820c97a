#pragma once
// Reads a serialized Arm NN network (.armnn) into a graph.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/armnn/layers.hpp"
#include "lapwing/formats/armnn/signs.hpp"
#include "lapwing/formats/armnn/tensors.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"

namespace lapwing {
namespace detail::armnn {

/// Of a layer's table. An Input or an Output has a base around its base, with its binding's id.
struct LayerField {
  static constexpr int base = 0, descriptor = 1, first_tensor = 2, binding_id = 1, constant = 1;
};

struct BaseField {
  static constexpr int index = 0, name = 1, inputs = 3, outputs = 4;
};

struct SlotField {
  static constexpr int index = 0, connection = 1, info = 1, is_overridden = 2, overridden_info = 3;
};

class Importer {
 public:
  Importer(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, const Limits& limits)
      : bytes_(bytes), file_(bytes), owner_(std::move(owner)), budget_(limits), root_(FlatTable::root(file_)) {}

  Graph read() {
    const bool binds_by_id = feature_version(0, "bindingIdsScheme") == 1;
    has_planar_depthwise_weights_ = feature_version(1, "weightsLayoutScheme") == 0;
    // Arm NN moved the weights of its layers to their inputs one kind at a time, so each layer's inputs tell.
    feature_version(2, "constantTensorsAsInputs");
    layers_ = root_.tables(GraphField::layers);
    if (std::ssize(layers_) > budget_.limits().nodes)
      fail(ErrorKind::limit, layers_.size(), " nodes exceed the limit of ", budget_.limits().nodes);

    // Layers come in any order, so all outputs must exist before any is connected.
    for (const FlatTable& layer : layers_) visit(layer, &Importer::add_outputs);
    for (const FlatTable& layer : layers_) visit(layer, &Importer::add_node);
    for (const Entry& input : bound_layers(GraphField::input_ids, "Input", binds_by_id))
      graph_.inputs.push_back(output_of(input.index, 0));
    ports_.insert(graph_.inputs.begin(), graph_.inputs.end());
    for (const Entry& output : bound_layers(GraphField::output_ids, "Output", binds_by_id))
      guarded([&] { add_port(output); }, label(output)).value();
    return {.format = "armnn", .rounding = Rounding::fp32, .subgraphs = {std::move(graph_)}};
  }

 private:
  /// One layer of the file.
  struct Entry {
    std::string type;
    const Layer* definition;  ///< Null for a layer of a later version.
    FlatTable table;
    FlatTable base;
    Index index;
    std::string name;
  };

  /// Later versions are refused, since they may lay anything out differently.
  std::uint32_t feature_version(int field, const char* name) const {
    const FlatTable versions = root_.table(GraphField::feature_versions);
    require_support(!versions.has(3), "it has a feature version that Lapwing does not know, after ",
                    "constantTensorsAsInputs: number ", versions.scalar<std::uint32_t>(3));
    const auto version = versions.scalar<std::uint32_t>(field);
    require_support(version <= 1, "its feature version ", name, " is ", version, ", and Lapwing reads only 0 and 1");
    return version;
  }

  static Entry entry_of(const FlatTable& layer) {
    const auto number = layer.scalar<std::uint8_t>(0);
    const Layer* definition = number < std::size(layers) ? &layers[number] : nullptr;
    const std::string type = definition != nullptr ? std::string{definition->name} : join("layer type ", number);
    const FlatTable table = layer.table(1);
    FlatTable base = table.table(LayerField::base);
    if (type == "Input" || type == "Output") base = base.table(LayerField::base);
    require(number != 0 && base.exists(), "the file is damaged: a layer has no type or no base");
    const Index index = base.scalar<std::int32_t>(BaseField::index);
    const std::string name = base.string(BaseField::name);
    return {type, definition, table, base, index, name.empty() ? join(type, "_", index) : name};
  }

  static std::string label(const Entry& layer) { return join(layer.type, " '", layer.name, "'"); }

  void visit(const FlatTable& table, void (Importer::*step)(const Entry&)) {
    const Entry layer = entry_of(table);
    guarded([&] { (this->*step)(layer); }, label(layer)).value();
  }

  /// In the order of their own indices.
  static std::vector<FlatTable> slots_of(const Entry& layer, int field) {
    const std::vector<FlatTable> listed = layer.base.tables(field);
    std::vector<FlatTable> slots(listed.size());
    for (const FlatTable& slot : listed) {
      const auto index = slot.scalar<std::uint32_t>(SlotField::index);
      require(index < slots.size() && !slots[index].exists(), "its slots are not numbered from 0 to ",
              slots.size() - 1);
      slots[index] = slot;
    }
    return slots;
  }

  /// The first has the layer's name, and the others a number too.
  void add_outputs(const Entry& layer) {
    if (layer.type == "Output") return;
    const std::vector<FlatTable> slots = slots_of(layer, BaseField::outputs);
    require(!slots.empty() || layer.definition == nullptr || layer.type == "StandIn", "it has no output");
    require(first_outputs_.emplace(layer.index, std::ssize(graph_.values)).second, "another layer has its index, ",
            layer.index);
    output_counts_[layer.index] = std::ssize(slots);
    const bool is_constant = layer.type == "Constant";
    for (Index slot = 0; slot < std::ssize(slots); ++slot) {
      Value value = read_info(slots[to_size(slot)].table(SlotField::info), is_constant, budget_.limits());
      value.name = slot == 0 ? layer.name : join(layer.name, ":", slot);
      file_.spend(value.name.size());
      // Arm NN's optimiser gives these levels to every such softmax, whatever the file says.
      if (layer.type == "Softmax" && value.spec.type == ElementType::uint8)
        value.spec.quantization = {{1.0F / 256}, {0}};
      if (is_constant) read_contents(layer.table.table(LayerField::constant), value, owner_, budget_);
      graph_.add(std::move(value));
    }
  }

  ValueId output_of(Index layer, Index slot) const {
    const auto count = output_counts_.find(layer);
    require(count != output_counts_.end() && is_below(slot, count->second), "output ", slot, " of layer ", layer,
            " does not exist");
    return first_outputs_.at(layer) + slot;
  }

  /// A slot may see its tensor in another shape.
  Values connected_inputs(const Entry& layer) {
    Values inputs;
    for (const FlatTable& slot : slots_of(layer, BaseField::inputs)) {
      const std::uint64_t connection = slot.place(SlotField::connection);
      require(connection != 0, "input ", inputs.size(), " is not connected");
      inputs.push_back(output_of(file_.read<std::int32_t>(connection), file_.read<std::int32_t>(connection + 4)));
      if (!slot.flag(SlotField::is_overridden)) continue;
      Value view = read_info(slot.table(SlotField::overridden_info), false, budget_.limits());
      view.name = join(layer.name, "/input", inputs.size() - 1);
      view.is_typed = false;
      file_.spend(view.name.size());
      const Values operands{inputs.back(), add_list(graph_, view.spec.shape)};
      graph_.nodes.push_back({view.name, ops::Reshape{}, operands, {inputs.back() = graph_.add(view)}});
    }
    return inputs;
  }

  void add_node(const Entry& layer) {
    if (layer.type == "Input" || layer.type == "Output" || layer.type == "Constant") return;
    Node node{layer.name, nodes::Unsupported{layer.type}, connected_inputs(layer)};
    for (Index slot = 0; slot < output_counts_[layer.index]; ++slot)
      node.outputs.push_back(output_of(layer.index, slot));
    if (layer.definition != nullptr && layer.definition->expand != nullptr) node.operation = translate(layer, node);
    graph_.nodes.push_back(std::move(node));
  }

  Operation translate(const Entry& layer, Node& node) {
    const Layer& definition = *layer.definition;
    const Index count = std::ssize(node.inputs);
    require(count >= definition.least_inputs, "needs ", definition.least_inputs, " inputs but has ", count);
    require(count <= definition.most_inputs, "takes at most ", definition.most_inputs, " inputs but has ", count);
    if (count == definition.least_inputs) add_held_tensors(layer, node);
    definition.types.check(types_of(node.inputs), types_of(node.outputs));
    const Op stated{.type = definition.name,
                    .stated_input = graph_.value(node.inputs[0]).spec.shape,
                    .stated_output = graph_.value(node.outputs[0]).spec.shape,
                    .fixed_choice = definition.fixed_choice,
                    .has_planar_depthwise_weights = has_planar_depthwise_weights_};
    const std::uint64_t descriptor = layer.table.table(LayerField::descriptor).offset();
    // The descriptor is read where it lies, each time that the layer is expanded.
    return nodes::Composite{layer.type, [stated, &definition, descriptor, bytes = bytes_, owner = owner_](Builder& b) {
                              FlatFile file{bytes};
                              Op op = stated;
                              if (descriptor != 0) op.descriptor = FlatTable::at(file, descriptor);
                              expand_layer(b, definition, op);
                            }};
  }

  /// An LSTM has a table of them.
  void add_held_tensors(const Entry& layer, Node& node) {
    const int count = layer.definition->tensors;
    const bool is_nested = count == lstm_tensors;
    const FlatTable holder = is_nested ? layer.table.table(LayerField::first_tensor) : layer.table;
    for (int index = 0; index < count; ++index) {
      const FlatTable tensor = holder.table(is_nested ? index : LayerField::first_tensor + index);
      node.inputs.push_back(no_value);
      if (!tensor.exists()) continue;
      Value value = read_info(tensor.table(ConstantField::info), true, budget_.limits());
      value.name = join(layer.name, "/tensor", index);
      file_.spend(value.name.size());
      read_contents(tensor, value, owner_, budget_);
      node.inputs.back() = graph_.add(std::move(value));
    }
  }

  OperandTypes types_of(const Values& operands) const {
    OperandTypes types;
    for (const ValueId id : operands)
      types.push_back(id == no_value ? std::nullopt : std::optional{graph_.value(id).spec.type});
    return types;
  }

  /// The Input or Output layers, in the order of a list of their bindings' ids, or in old files of their indices.
  std::vector<Entry> bound_layers(int field, const char* type, bool by_id) const {
    std::map<Index, Index> places;
    for (Index place = 0; const FlatTable& table : layers_) {
      if (const Entry layer = entry_of(table); layer.type == type) {
        const FlatTable binding = layer.table.table(LayerField::base);
        places.emplace(by_id ? binding.scalar<std::int32_t>(LayerField::binding_id) : layer.index, place);
      }
      ++place;
    }
    std::vector<Entry> bound;
    for (const Index id : root_.vector<std::int32_t, Index>(field)) {
      require(places.contains(id), "no ", type, " layer has the id ", id, ", or it is listed twice");
      bound.push_back(entry_of(layers_[to_size(places[id])]));
      places.erase(id);
    }
    return bound;
  }

  /// The tensor takes the Output layer's name, unless it is a port already or a constant. Then a copy does.
  void add_port(const Entry& layer) {
    const Values sources = connected_inputs(layer);
    require(sources.size() == 1, "needs 1 input but has ", sources.size());
    ValueId id = sources[0];
    if (!ports_.insert(id).second || graph_.value(id).constant) {
      id = graph_.add({layer.name, graph_.value(id).spec});
      graph_.nodes.push_back({layer.name, ops::Copy{}, sources, {id}});
    }
    graph_.value(id).name = layer.name;
    graph_.outputs.push_back(id);
  }

  std::span<const std::byte> bytes_;
  FlatFile file_;
  std::shared_ptr<const void> owner_;
  Budget budget_;
  FlatTable root_;
  std::vector<FlatTable> layers_;
  bool has_planar_depthwise_weights_ = false;
  Subgraph graph_;
  std::set<ValueId> ports_;
  // By the index of a layer:
  std::map<Index, ValueId> first_outputs_;
  std::map<Index, Index> output_counts_;
};

}  // namespace detail::armnn

/// The graph points into `bytes`, and keeps `owner` alive. With no owner, `bytes` must outlive the graph and its
/// sessions.
inline HostResult<Graph> read_armnn(std::span<const std::byte> bytes, const ReadOptions& options = {},
                                    std::shared_ptr<const void> owner = {}) {
  return detail::guarded([&] { return detail::armnn::Importer{bytes, std::move(owner), options.limits}.read(); });
}

}  // namespace lapwing
