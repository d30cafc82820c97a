#pragma once
// Reads a .tflite file into a graph.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/formats/tflite/blocks.hpp"
#include "lapwing/formats/tflite/custom.hpp"
#include "lapwing/formats/tflite/operators.hpp"
#include "lapwing/formats/tflite/schema.hpp"
#include "lapwing/formats/tflite/signal.hpp"
#include "lapwing/formats/tflite/tensors.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"
#include "lapwing/graph/validate.hpp"

namespace lapwing {
namespace detail::tflite {

class Importer {
 public:
  Importer(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, const Limits& limits)
      : file_(bytes), owner_(std::move(owner)), budget_(limits), model_(FlatTable::root(file_)) {}

  Graph read() {
    const auto version = model_.scalar<std::uint32_t>(ModelField::version);
    require(version == 3, "the schema version is ", version, ", and only 3 exists in released models");
    buffers_ = model_.tables(ModelField::buffers);
    for (const FlatTable& code : model_.tables(ModelField::operator_codes)) codes_.push_back(read_code(code));
    Graph graph{.format = "tflite", .rounding = Rounding::tflm};
    for (const FlatTable& subgraph : model_.tables(ModelField::subgraphs))
      graph.subgraphs.push_back(read_subgraph(subgraph));
    require(!graph.subgraphs.empty(), "the model has no subgraph");
    graph.initializers = std::move(resources_.initializers);
    graph.variables = std::move(resources_.variables);
    for (const FlatTable& signature : model_.tables(ModelField::signatures)) {
      graph.signatures.push_back(
          {signature.string(SignatureField::key), signature.scalar<std::int32_t>(SignatureField::subgraph),
           read_names(signature, SignatureField::inputs), read_names(signature, SignatureField::outputs)});
    }
    return graph;
  }

 private:
  struct Code {
    std::string name;
    const Builtin* builtin = nullptr;  ///< Null if it is unsupported, or custom.
    bool is_custom = false;
  };

  /// Of a tensor that is quantised in blocks.
  struct Blocks {
    Values operands;  ///< Itself, its scales, and its zero points or `no_value`.
    Shape extents;
    ValueId reals = no_value;  ///< Once an operator has read it.
  };

  static Code read_code(const FlatTable& table) {
    // Codes up to 127 are in the old field, and may be missing from the new one.
    const auto code = larger<std::int32_t>(table.scalar<std::int8_t>(OperatorCodeField::short_code),
                                           table.scalar<std::int32_t>(OperatorCodeField::code));
    if (code == custom_operator) return {table.string(OperatorCodeField::custom_name).substr(0, 200), nullptr, true};
    std::string name = builtin_name(code);
    const auto found = std::ranges::find(builtins(), name, &Builtin::name);
    return {std::move(name), found == builtins().end() ? nullptr : &*found};
  }

  static std::vector<Signature::Name> read_names(const FlatTable& signature, int field) {
    std::vector<Signature::Name> names;
    for (const FlatTable& entry : signature.tables(field))
      names.push_back({entry.string(TensorMapField::name), entry.scalar<std::int32_t>(TensorMapField::tensor)});
    return names;
  }

  Subgraph read_subgraph(const FlatTable& table) {
    Subgraph graph{.name = table.string(SubgraphField::name),
                   .inputs = table.vector<std::int32_t, ValueId>(SubgraphField::inputs),
                   .outputs = table.vector<std::int32_t, ValueId>(SubgraphField::outputs)};
    obstacles_.clear();
    blocks_.clear();
    for (const FlatTable& tensor : table.tables(SubgraphField::tensors)) {
      Value value{tensor.string(TensorField::name)};
      const ValueId id = std::ssize(graph.values);
      guarded([&] { read_tensor(tensor, id, value); }, join("tensor ", id, " '", value.name, "'")).value();
      graph.add(std::move(value));
    }
    tensor_count_ = std::ssize(graph.values);
    check_blocks();
    const std::vector<FlatTable> operators = table.tables(SubgraphField::operators);
    nodes_ += std::ssize(operators);
    if (nodes_ > budget_.limits().nodes)
      fail(ErrorKind::limit, nodes_, " nodes exceed the limit of ", budget_.limits().nodes);
    for (Index index = 0; const FlatTable& op : operators) {
      guarded([&] { read_operator(op, graph); }, join("operator ", index++)).value();
    }
    fill_empty_constants(graph);
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const ValueId id : *ports) {
        require(id >= 0 && id < tensor_count_, "an input or output of the model is tensor ", id,
                ", which does not exist");
        if (blocks_.contains(id)) obstacles_[id] = "block-wise quantisation is unsupported in an input or output";
        // With no output, this node is never pruned.
        if (obstacles_.contains(id))
          graph.nodes.push_back({graph.value(id).name, nodes::Unsupported{"tensor", obstacles_[id]}});
      }
    }
    return graph;
  }

  /// A constant with no elements has no data in the file, and so looks like a tensor that nothing writes.
  static void fill_empty_constants(Subgraph& graph) {
    PerValue<bool> written{graph};
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.outputs) written[id] = true;
    }
    for (const ValueId id : graph.inputs) {
      if (id >= 0 && id < std::ssize(graph.values)) written[id] = true;
    }
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      if (!written[id] && graph.value(id).spec.shape.count() == 0) graph.value(id).constant = allocate_constant(0);
    }
  }

  void read_tensor(const FlatTable& tensor, ValueId id, Value& value) {
    const TensorType type = tensor_type(tensor.scalar<std::uint8_t>(TensorField::type));
    value.spec = {type.type.value_or(ElementType::uint8),
                  shape_from(tensor.vector<std::int32_t, Index>(TensorField::shape))};
    check_size(value.spec, budget_.limits());

    const std::vector<std::int32_t> signature = tensor.vector<std::int32_t>(TensorField::shape_signature);
    for (Index axis = 0; axis < smaller(std::ssize(signature), value.spec.shape.rank()); ++axis) {
      if (signature[to_size(axis)] < 0) value.free_axes |= 1U << axis;
    }
    const FlatTable quantization = tensor.table(TensorField::quantization);
    const auto details = quantization.scalar<std::uint8_t>(QuantizationField::details_type);
    if (is_integer(value.spec.type) && details == 0) value.spec.quantization = read_quantization(quantization);

    if (!type.type) obstacles_[id] = join(type.name, " tensors are unsupported");
    if (details != 0 && details != blockwise_details)
      obstacles_[id] = "custom and multi-axis quantisation are unsupported";
    if (tensor.scalar<std::uint32_t>(TensorField::external_buffer) != 0)
      obstacles_[id] = "weights in another file are unsupported";
    const std::span<const std::byte> data = read_buffer(tensor.scalar<std::uint32_t>(TensorField::buffer));
    if (is_sub_byte(value.spec.type) && tensor.has(TensorField::sparsity))
      obstacles_[id] = join("sparse ", type.name, " tensors are unsupported");
    if (type.has_two_bits && data.empty()) obstacles_[id] = join(type.name, " is supported only for constants");
    if (details == blockwise_details && (data.empty() || tensor.flag(TensorField::is_variable)))
      obstacles_.emplace(id, "block-wise quantisation is supported only for constants");
    if (details == blockwise_details && !obstacles_.contains(id))
      blocks_[id] = read_blocks(quantization.table(QuantizationField::details), id, value.spec.shape.rank());
    if (obstacles_.contains(id)) {
      // A stand-in, so that the graph is whole until its blockers are listed.
      if (!data.empty() || tensor.has(TensorField::external_buffer))
        value = {value.name, {.shape = {0}}, allocate_constant(0)};
    } else if (tensor.flag(TensorField::is_variable)) {
      resources_.variables.push_back(value);
      value.variable = std::ssize(resources_.variables) - 1;
    } else if (!data.empty() || tensor.has(TensorField::sparsity)) {
      value.constant = read_contents(tensor, type, value.spec, data);
    }
  }

  /// The data where it lies, if that is an aligned array.
  std::shared_ptr<const std::byte> read_contents(const FlatTable& tensor, const TensorType& type,
                                                 const TensorSpec& spec, std::span<const std::byte> data) {
    const bool is_sparse = tensor.has(TensorField::sparsity);
    const bool is_array = !is_sparse && !type.has_two_bits && spec.type != ElementType::string;
    require(!is_array || std::ssize(data) >= spec.bytes(), "its data is too short: ", to_string(spec), " needs ",
            spec.bytes(), " bytes, and it has ", data.size());
    if (is_array && is_aligned(data.data(), element_bytes(spec.type))) return {owner_, data.data()};
    budget_.charge(spec.bytes());
    const std::shared_ptr<std::byte> copy = allocate_constant(spec.bytes());
    if (spec.type == ElementType::string) {
      read_strings(data, spec.shape.count(), copy.get());
      return keeping_alive(copy, owner_);
    }
    if (is_array) std::memcpy(copy.get(), data.data(), to_size(spec.bytes()));
    if (type.has_two_bits) widen_two_bits(data, spec.shape.count(), copy.get());
    if (is_sparse) {
      std::memset(copy.get(), 0, to_size(spec.bytes()));
      SparseTensor{tensor.table(TensorField::sparsity), spec}.expand(data, copy.get());
    }
    return copy;
  }

  static TensorQuantization read_quantization(const FlatTable& table) {
    std::vector<float> scales = table.vector<float>(QuantizationField::scale);
    if (scales.empty()) return {};
    const std::vector<std::int64_t> stated = table.vector<std::int64_t>(QuantizationField::zero_point);
    require(stated.size() <= 1 || stated.size() == scales.size(), "it has ", scales.size(), " scales and ",
            stated.size(), " zero points");
    std::vector<std::int32_t> zero_points;
    for (std::size_t index = 0; index < scales.size(); ++index) {
      const std::int64_t zero_point = stated.empty() ? 0 : stated[index % stated.size()];
      require(zero_point >= INT16_MIN && zero_point <= UINT16_MAX, "the zero point ", zero_point, " is out of range");
      zero_points.push_back(static_cast<std::int32_t>(zero_point));
    }
    TensorQuantization quantization{std::move(scales), std::move(zero_points)};
    if (quantization.is_per_channel()) quantization.axis = table.scalar<std::int32_t>(QuantizationField::axis);
    return quantization;
  }

  /// Without a shape, the blocks lie along the last axis.
  static Blocks read_blocks(const FlatTable& table, ValueId id, Index rank) {
    require(rank > 0, "a scalar has no blocks");
    Shape extents = shape_from(table.vector<std::int32_t, Index>(BlockwiseField::block_shape));
    if (extents.rank() == 0) extents = Shape{table.scalar<std::int32_t>(BlockwiseField::block_size)}.extended_to(rank);
    return {{id, table.scalar<std::int32_t>(BlockwiseField::scales),
             table.scalar<std::int32_t>(BlockwiseField::zero_points)},
            extents};
  }

  void check_blocks() {
    for (const auto& [id, blocks] : blocks_) {
      const ValueId scales = blocks.operands[1];
      const ValueId zero_points = blocks.operands[2];
      require(is_below(scales, tensor_count_) && (zero_points == no_value || is_below(zero_points, tensor_count_)),
              "the scales or the zero points of tensor ", id, " do not exist");
      for (const ValueId part : {scales, zero_points}) {
        if (obstacles_.contains(part)) obstacles_[id] = obstacles_[part];
      }
    }
  }

  std::span<const std::byte> read_buffer(std::uint32_t index) const {
    if (index == 0) return {};
    require(index < buffers_.size(), "its data is buffer ", index, ", but there are only ", buffers_.size());
    const FlatTable& buffer = buffers_[index];
    const auto offset = buffer.scalar<std::uint64_t>(BufferField::offset);
    return offset > 1 ? file_.slice(offset, buffer.scalar<std::uint64_t>(BufferField::size))
                      : buffer.bytes(BufferField::data);
  }

  void read_operator(const FlatTable& op, Subgraph& graph) {
    const auto index = op.scalar<std::uint32_t>(OperatorField::code_index);
    require(index < codes_.size(), "its code is number ", index, ", but there are only ", codes_.size());
    const Code& code = codes_[index];
    Node node{.inputs = op.vector<std::int32_t, ValueId>(OperatorField::inputs),
              .outputs = op.vector<std::int32_t, ValueId>(OperatorField::outputs)};
    std::string obstacle = code.builtin == nullptr && !code.is_custom ? nodes::Unsupported{}.reason : "";
    for (const auto* operands : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *operands) {
        require(id >= (operands == &node.inputs ? no_value : 0) && id < tensor_count_, "it refers to tensor ", id,
                ", but there are only ", tensor_count_);
        if (obstacle.empty() && obstacles_.contains(id)) obstacle = obstacles_[id];
      }
    }
    node.name = node.outputs.empty() ? code.name : graph.value(node.outputs[0]).name;
    node.file_operator = code.name;
    file_.spend(node.name.size());
    if (obstacle.empty() && code.is_custom) {
      read_blocks_as_reals(graph, node);
      file_.spend(op.bytes(OperatorField::custom_options).size());
      node.operation = custom_operation(code.name, op.bytes(OperatorField::custom_options), graph, node);
    } else if (obstacle.empty()) {
      obstacle = translate(*code.builtin, op, graph, node);
    }
    if (!obstacle.empty()) node.operation = nodes::Unsupported{code.name, obstacle};
    if (node.operation) graph.nodes.push_back(std::move(node));
  }

  Operation custom_operation(const std::string& name, std::span<const std::byte> options, Subgraph& graph, Node& node) {
    const SignalOperator* signal = find_signal_operator(name);
    if (signal == nullptr) return custom(name, options);
    Source source{graph, node, resources_, signal->name, {}};
    const auto translate = [&] {
      signal->types.check(types_of(graph, node.inputs), types_of(graph, node.outputs));
      return signal->translate(source, SignalOptions{options});
    };
    // Its faults wait until it is used, since a user's operator of the same name takes its place.
    const HostResult<Operation> own = guarded(translate);
    const auto refuse = [](Builder& /*b*/, Diagnostics problems) -> ValueId { throw Failure{std::move(problems)}; };
    return nodes::custom(name, {options.begin(), options.end()}, own ? *own : source.as(+refuse, own.error()));
  }

  static OperandTypes types_of(const Subgraph& graph, const Values& operands) {
    OperandTypes types;
    for (const ValueId id : operands)
      types.push_back(id == no_value ? std::nullopt : std::optional{graph.value(id).spec.type});
    return types;
  }

  /// The format lets any constant be stored in 4 bits, and defines its operators on bytes.
  static void read_nibbles_as_bytes(Subgraph& graph, Node& node) {
    for (ValueId& id : node.inputs) {
      if (id == no_value || !is_sub_byte(graph.value(id).spec.type) || !graph.value(id).constant) continue;
      Value bytes{graph.value(id).name + "/bytes", graph.value(id).spec};
      bytes.spec.type = addressable_type(bytes.spec.type);
      const ValueId stored = std::exchange(id, graph.add(bytes));
      graph.nodes.push_back({bytes.name, ops::Cast{}, {stored}, {id}});
    }
  }

  /// A pass hands the levels to those readers that can take them.
  void read_blocks_as_reals(Subgraph& graph, Node& node) {
    for (ValueId& id : node.inputs) {
      if (!blocks_.contains(id)) continue;
      Blocks& blocks = blocks_[id];
      if (blocks.reals == no_value) {
        const Value reals{graph.value(id).name + "/reals", {.shape = graph.value(id).spec.shape}};
        blocks.reals = graph.add(reals);
        const Operation dequantize = nodes::composite("dequantize", block_reals, blocks.extents);
        graph.nodes.push_back({reals.name, dequantize, blocks.operands, {blocks.reals}});
      }
      id = blocks.reals;
    }
  }

  /// Returns what is unsupported about the operator, if anything.
  std::string translate(const Builtin& builtin, const FlatTable& op, Subgraph& graph, Node& node) {
    const int type_field =
        builtin.options_type < second_union ? OperatorField::options_type : OperatorField::second_options_type;
    const bool has_options =
        builtin.options_type != 0 && op.scalar<std::uint8_t>(type_field) == builtin.options_type % second_union;
    const auto weights = node.inputs.size() >= 2 ? blocks_.find(node.inputs[1]) : blocks_.end();
    const bool converts_blocks =
        builtin.name == "DEQUANTIZE" && node.inputs.size() == 1 && blocks_.contains(node.inputs[0]);
    read_blocks_as_reals(graph, node);
    if (converts_blocks) {
      node.operation = nodes::composite("dequantize", declared_reals);
      return {};
    }
    if (!builtin.types.takes_nibbles()) read_nibbles_as_bytes(graph, node);
    Source source{graph, node, resources_, builtin.name, has_options ? op.table(type_field + 1) : FlatTable{}};
    const OperandTypes inputs = types_of(graph, node.inputs);
    const OperandTypes outputs = types_of(graph, node.outputs);
    const HostResult<> translated = guarded([&] {
      node.operation = builtin.translate(source);
      // Second, since an option that is unsupported can call for other operands.
      builtin.types.check(inputs, outputs);
      if (weights != blocks_.end() && builtin.name == "FULLY_CONNECTED")
        node.operation = block_dense_layer(source, weights->second.operands, weights->second.extents);
    });
    if (translated) return {};
    if (translated.error().kind() != ErrorKind::unsupported)
      fail(translated.error().kind(), builtin.name, ": ", translated.error().message());
    return translated.error().message();
  }

  FlatFile file_;
  std::shared_ptr<const void> owner_;
  Budget budget_;
  FlatTable model_;
  std::vector<FlatTable> buffers_;
  std::vector<Code> codes_;
  Resources resources_;
  Index nodes_ = 0;
  // Of the subgraph being read:
  Index tensor_count_ = 0;
  std::map<ValueId, std::string> obstacles_;  ///< Why a tensor cannot be used.
  std::map<ValueId, Blocks> blocks_;
};

}  // namespace detail::tflite

/// The graph's constants point into `bytes`, and keep `owner` alive. With no owner, `bytes` must outlive the graph and
/// its sessions.
inline HostResult<Graph> read_tflite(std::span<const std::byte> bytes, const ReadOptions& options = {},
                                     std::shared_ptr<const void> owner = {}) {
  return detail::guarded([&] {
    detail::require(detail::has_identifier(bytes, "TFL3"),
                    "this is not a TFLite model: the identifier TFL3 is missing");
    return detail::tflite::Importer{bytes, std::move(owner), options.limits}.read();
  });
}

}  // namespace lapwing
