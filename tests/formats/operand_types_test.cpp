// Every operator of every importer refuses operands of wrong types.
//
// The sound uses are those that the peers ran for the records. One operand at a time gets a type of another kind, which
// is wrong unless a list here says that the operator takes that too. Nothing is taken from the importers' own rules.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lapwing/formats/caffe2/net.hpp"
#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/formats/tflite/schema.hpp"
#include "lapwing/formats/type_rule.hpp"
#include "lapwing/io/blobs.hpp"
#include "support/caffe2_records.hpp"
#include "support/engine.hpp"
#include "support/onnx_records.hpp"
#include "support/onnx_writer.hpp"
#include "support/peer_records.hpp"
#include "support/random.hpp"
#include "support/tflite_writer.hpp"
#include "support/tosa_records.hpp"
#include "support/tosa_writer.hpp"

using namespace lapwing;
using detail::FlatFile;
using detail::FlatTable;
using detail::join;
using detail::to_size;
using test::bytes_of;
using test::contains;

namespace {

using Types = std::vector<ElementType>;

/// Operands that can be of several kinds, whatever the others are. "Op" is its first input, and "Op:2" its third.
struct Freedoms {
  std::string any_type;
  std::string any_number;  ///< But no boolean.
};

/// Picks wrong types, and notes which operators have refused one.
class Trial {
 public:
  explicit Trial(Freedoms freedoms) : freedoms_(std::move(freedoms)) {}

  /// One type of each kind that is wrong. There are none for an operand that has been tried with this sound type.
  Types wrong_types(const std::string& op, Index operand, ElementType sound) {
    using enum ElementType;
    const auto is_in = [&](const std::string& list) {
      return contains(" " + list + " ", operand == 0 ? join(" ", op, " ") : join(" ", op, ":", operand, " "));
    };
    if (is_in(freedoms_.any_type) || !tried_.insert(join(op, operand, sound)).second) return {};
    Types types;
    if (sound != boolean) types.push_back(boolean);
    if (is_in(freedoms_.any_number)) return types;
    if (!detail::is_real(sound)) types.push_back(float32);
    // Floats of 8 bits are levels, as integers are.
    if (!detail::is_integer(sound) && !detail::is_byte_real(sound)) types.push_back(random_.pick({int16, int32}));
    return types;
  }

  /// The message must be about types, since a changed model could also fail for some other reason.
  void expect_refusal(const std::string& op, Index operand, ElementType type, const HostResult<>& result) {
    const std::string message = result ? "it was accepted" : result.error().message();
    INFO(join(op, ", input ", operand, " as ", type, ": ", message));
    CHECK((!result && result.error().kind() == ErrorKind::invalid && contains(message, op) &&
           (contains(message, " must be ") || contains(message, " must match") ||
            contains(message, "does not exist for the types"))));
    refusers_.insert(op);
  }

  /// `others` have no operand that could be wrong.
  void check_covers(const std::vector<std::string>& operators, const std::string& others) const {
    for (const std::string& op : operators) {
      const bool is_exempt = contains(join(" ", freedoms_.any_type, " ", others, " "), join(" ", op, " "));
      CHECK_MESSAGE((refusers_.contains(op) || is_exempt), op);
    }
  }

 private:
  Freedoms freedoms_;
  test::Random random_{1};
  std::set<std::string> tried_;
  std::set<std::string> refusers_;
};

HostResult<> imported(const std::string& file) {
  return detail::guarded([&] { test::decode_graph(bytes_of(file)).value(); });
}

/// For formats that state no types of inner tensors. Each operand in turn becomes a new input of the model.
void retype_operands(Trial& trial, const Graph& sound, const SessionOptions& options, bool takes_floats = false) {
  const detail::Subgraph& main = sound.subgraphs[0];
  SessionOptions keeping = options;
  for (const detail::Node& node : main.nodes) {
    for (const detail::ValueId id : node.inputs) {
      if (id != detail::no_value && !main.value(id).is_typed) keeping.keep.push_back(main.value(id).name);
    }
  }
  Session session = test::session_of(sound, {}, keeping).value();
  const auto spec_of = [&](const detail::Value& value) {
    if (const HostResult<Index> port = session.find_input(value.name)) return session.input(*port).spec();
    return value.is_typed ? value.spec : session.output(session.find_output(value.name).value()).spec();
  };
  for (std::size_t place = 0; place < main.nodes.size(); ++place) {
    const detail::Node& node = main.nodes[place];
    // A node is planned only once all its operands have shapes.
    const auto is_open = [&](detail::ValueId id) {
      return id != detail::no_value && !main.value(id).is_typed && spec_of(main.value(id)).shape == Shape{0};
    };
    if (std::ranges::any_of(node.inputs, is_open)) continue;
    for (Index operand = 0; operand < std::ssize(node.inputs); ++operand) {
      if (node.inputs[to_size(operand)] == detail::no_value) continue;
      const TensorSpec spec = spec_of(main.value(node.inputs[to_size(operand)]));
      if (spec.shape.count() == 0) continue;
      for (const ElementType type : trial.wrong_types(node.operation.name(), operand, spec.type)) {
        if (takes_floats && type == ElementType::float32) continue;
        Graph changed = sound;
        detail::Subgraph& graph = changed.subgraphs[0];
        graph.inputs.push_back(graph.add({"retyped", {type, spec.shape}}));
        graph.nodes[place].inputs[to_size(operand)] = graph.inputs.back();
        graph.outputs.push_back(node.outputs[0]);
        trial.expect_refusal(node.operation.name(), operand, type,
                             detail::guarded([&] { test::session_of(changed, {}, options).value(); }));
      }
    }
  }
}

/// A model of one of a file's operators, with no options. Those are looked at only later, with the shapes.
test::tflite::Model tflite_operator(const FlatTable& op, const FlatTable& code, const std::vector<FlatTable>& tensors) {
  using namespace detail::tflite;
  test::tflite::Model model{{}, {{code.scalar<std::int32_t>(OperatorCodeField::code), {}, {}}}, {}, {}};
  const auto copy = [&](int field, std::vector<std::int32_t>& operands) {
    for (const std::int32_t id : op.vector<std::int32_t>(field)) {
      operands.push_back(id < 0 ? -1 : static_cast<std::int32_t>(model.tensors.size()));
      if (id < 0) continue;
      const auto type = tensors[to_size(id)].scalar<std::uint8_t>(TensorField::type);
      const bool is_packed = detail::is_sub_byte(tensor_type(type).type.value_or(ElementType::int8));
      model.tensors.push_back({"t", {1}, is_packed ? test::tflite::Type::int8 : test::tflite::Type{type}});
    }
  };
  copy(OperatorField::inputs, model.operators[0].inputs);
  copy(OperatorField::outputs, model.operators[0].outputs);
  return model;
}

void retype_tflite_operands(Trial& trial, const test::tflite::Model& sound) {
  using detail::tflite::tensor_type;
  const std::string op = detail::tflite::builtin_name(sound.operators[0].code);
  for (Index operand = 0; operand < std::ssize(sound.operators[0].inputs); ++operand) {
    const std::int32_t id = sound.operators[0].inputs[to_size(operand)];
    if (id < 0) continue;
    const auto own = static_cast<std::uint8_t>(sound.tensors[to_size(id)].type);
    for (const ElementType type : trial.wrong_types(op, operand, *tensor_type(own).type)) {
      std::uint8_t code = 0;
      while (tensor_type(code).type != type) ++code;
      test::tflite::Model changed = sound;
      changed.tensors[to_size(id)].type = test::tflite::Type{code};
      trial.expect_refusal(op, operand, type, imported(test::tflite::file(changed)));
    }
  }
}

/// Of the first block of a graph of TOSA 1.0. Constants keep their types, since their data would no longer fit.
void retype_tosa_operands(Trial& trial, const std::string& sound) {
  using enum ElementType;
  const std::map<ElementType, std::uint32_t> codes{{boolean, 1}, {int8, 3},    {int16, 4},
                                                   {int32, 5},   {float32, 7}, {float16, 8}};
  FlatFile file{bytes_of(sound)};
  const FlatTable block = FlatTable::root(file).tables(1).at(0).tables(1).at(0);
  const Graph graph = test::decode_graph(bytes_of(sound)).value();
  const detail::Subgraph& main = graph.subgraphs[0];
  const std::vector<FlatTable> tensors = block.tables(2);
  for (const detail::Node& node : main.nodes) {
    const std::string name = node.operation.name();
    const std::string op = name == "if" ? "COND_IF" : name == "while" ? "WHILE_LOOP" : name;
    for (Index operand = 0; operand < std::ssize(node.inputs); ++operand) {
      const detail::ValueId id = node.inputs[to_size(operand)];
      if (std::ranges::count(main.inputs, id) == 0 || std::ranges::count(node.inputs, id) > 1) continue;
      const auto has_name = [&](const FlatTable& tensor) { return tensor.string(0) == main.value(id).name; };
      const std::uint64_t place = std::ranges::find_if(tensors, has_name)->place(2);
      for (const ElementType type : trial.wrong_types(op, operand, main.value(id).spec.type)) {
        std::string changed = sound;
        std::memcpy(&changed[place], &codes.at(type), sizeof(std::uint32_t));
        trial.expect_refusal(op, operand, type, imported(changed));
      }
    }
  }
}

std::string verdict(const detail::TypeRule& rule, const detail::OperandTypes& inputs,
                    const detail::OperandTypes& outputs = {}) {
  const HostResult<> result = detail::guarded([&] { rule.check(inputs, outputs); });
  return result ? "fits" : result.error().message();
}

}  // namespace

TEST_CASE("a rule of types names the operand that does not fit, and what would") {
  using enum ElementType;
  CHECK(verdict("T:real index T", {float16, int64, float16, float16}) == "fits");
  CHECK(verdict("T:real index T", {float16, int64, float16, float32}) == "input 3 must be float16, not float32");
  CHECK(verdict("T:byte T", {std::nullopt, int32}) == "input 1 must be int8 or uint8, not int32");
  CHECK(verdict("f32*2 i32", {float32, float32, int32}) == "fits");
  CHECK(verdict("f32*2 i32", {float32, int32}) == "input 1 must be float32, not int32");
  CHECK(verdict("f32 > f32; i8 > i8; i8 > i16", {int8}, {int16}) == "fits");
  CHECK(verdict("f32 > f32; i8 > i8; i8 > i16", {int8}, {float32}) == "output 0 must be int8 or int16, not float32");
  CHECK(verdict("bool * i8 f32", {boolean, int8, float32, int8, int8}) == "input 4 must be float32, not int8");
  CHECK(verdict("> i32", {int32}, {int32}) == "input 0 must be absent, not int32");
}

TEST_CASE("every TFLite operator refuses operands of wrong types") {
  Trial trial{
      {.any_type =
           "ARG_MAX ARG_MIN ASSIGN_VARIABLE:1 BITCAST CAST HASHTABLE_FIND:1 HASHTABLE_IMPORT:1 HASHTABLE_IMPORT:2 IF:1 "
           "IF:2 RANK RESHAPE:1 SHAPE STABLEHLO_COMPOSITE STABLEHLO_COMPOSITE:1 STABLEHLO_COMPOSITE:2 "
           "STABLEHLO_COMPOSITE:3 WHERE WHILE WHILE:1",
       .any_number = "BUCKETIZE DEQUANTIZE EMBEDDING_LOOKUP:1 QUANTIZE"}};
  for (const test::Record& record : test::records()) {
    using namespace detail::tflite;
    FlatFile file{bytes_of(record.model)};
    const FlatTable root = FlatTable::root(file);
    const std::vector<FlatTable> codes = root.tables(ModelField::operator_codes);
    for (const FlatTable& subgraph : root.tables(ModelField::subgraphs)) {
      const std::vector<FlatTable> tensors = subgraph.tables(SubgraphField::tensors);
      for (const FlatTable& op : subgraph.tables(SubgraphField::operators)) {
        const FlatTable& code = codes[op.scalar<std::uint32_t>(OperatorField::code_index)];
        if (!code.has(OperatorCodeField::custom_name))
          retype_tflite_operands(trial, tflite_operator(op, code, tensors));
      }
    }
  }
  trial.check_covers(test::tflite_operators(), "CALL_ONCE HASHTABLE VAR_HANDLE");
}

TEST_CASE("every ONNX operator refuses operands of wrong types") {
  Trial trial{
      {.any_type = "Attention:3 BitCast Cast CastLike CastLike:1 CenterCropPad Col2Im Compress ConcatFromSequence "
                   "ConstantOfShape:1 DepthToSpace Expand EyeLike Flatten Gather GatherElements GatherND "
                   "GridSample Identity NonZero OneHot:2 OptionalGetElement OptionalHasElement Pad "
                   "RandomNormalLike RandomUniformLike ReduceMax ReduceMin Reshape Resize ReverseSequence "
                   "SequenceAt SequenceErase SequenceLength Shape Size Slice SpaceToDepth Split "
                   "SplitToSequence Squeeze Tile Transpose Trilu Unique Unsqueeze Upsample "
                   "SequenceConstruct Concat",
       .any_number =
           "Abs ArgMax ArgMin Clip CumProd CumSum Einsum Erf Max MaxPool Min Neg OneHot OneHot:1 Pow Pow:1 "
           "QuantizeLinear QuantizeLinear:1 ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp "
           "ReduceMean ReduceProd ReduceSum ReduceSumSquare Relu Shrink Sign TopK com.microsoft.MatMulNBits:3"}};
  for (const test::onnx::Record& record : test::onnx::records()) {
    INFO(record.name);
    const Graph graph = test::decode_graph(record.model).value();
    const detail::Subgraph& main = graph.subgraphs[0];
    if (graph.subgraphs.size() > 1) continue;
    SessionOptions options;
    for (std::size_t port = 0; port < record.inputs.size(); ++port)
      options.shapes.push_back({main.value(main.inputs[port]).name, record.inputs[port].spec().shape});
    retype_operands(trial, graph, options);
  }
  using namespace test::onnx;
  const std::string coins = model(input("x", {2}) + node("Bernoulli", {"x"}, {"y"}) + output("y"));
  retype_operands(trial, test::decode_graph(bytes_of(coins)).value(), {});
  for (const auto& [family, operators] : test::onnx_operators())
    trial.check_covers(operators, "RandomNormal RandomUniform SequenceEmpty");
}

TEST_CASE("every Caffe2 operator refuses operands of wrong types") {
  Trial trial{{.any_type = "Alias AliasWithName BatchGather BatchPermutation Cast ConstantFill Copy CopyCPUToGPU "
                           "CopyFromCPUInput CopyGPUToCPU DepthSplit EnsureCPUOutput ExpandDims Flatten FlattenToVec "
                           "Gather GaussianFill MSRAFill NCHW2NHWC NHWC2NCHW Reshape ResizeLike ResizeLike:1 Shape "
                           "Slice Split Squeeze StopGradient Tile Transpose UniformFill XavierFill",
               .any_number = "Abs ArgMax ArgMin Negative ReduceBackMax ReduceBackMean ReduceBackSum ReduceFrontMax "
                             "ReduceFrontMean ReduceFrontSum ReduceMax ReduceMean ReduceMin ReduceSum Sign Sqr TopK"}};
  for (const test::caffe2::Record& record : test::caffe2::records()) {
    INFO(record.name);
    ReadOptions nets;
    nets.init_net_bytes = bytes_of(record.init);
    SessionOptions options;
    for (const AnyTensor& input : detail::caffe2::parse_tensor_protos(bytes_of(record.inputs)))
      options.shapes.push_back({join("x", options.shapes.size()), input.spec().shape});
    retype_operands(trial, test::decode_graph(bytes_of(record.predict), nets).value(), options,
                    contains(record.predict, "DNNLOWP"));
  }
  trial.check_covers(test::caffe2_operators(), "");
}

TEST_CASE("every TOSA operator refuses operands of wrong types") {
  Trial trial{{.any_type = "CAST", .any_number = "ARGMAX"}};
  for (const test::tosa::Record& record : test::tosa::records()) {
    INFO(record.parts[0]);
    if (record.verdict == 0) retype_tosa_operands(trial, record.parts[1]);
  }
  // Only version 0.80 has this one, and the records are of 1.0.
  test::tosa::Block b;
  const std::string y = b.add(
      "FULLY_CONNECTED", {b.input("FP32", {1, 1}), b.input("INT32", {1, 1}), b.input("FP32", {1})}, "FP32", {1, 1});
  trial.expect_refusal("FULLY_CONNECTED", 1, ElementType::int32,
                       imported(test::tosa::file({b.returning({y})}, test::tosa::version_0_80)));
  trial.check_covers(test::tosa_operators(), "CONST CONST_SHAPE");
}

TEST_CASE("operands of one kind but of different types are refused too") {
  using namespace test::onnx;
  const auto refusal = [](const std::string& graph) {
    const std::string file = model(graph + output("y"));
    const HostResult<Session> session = test::session_of(test::decode_graph(bytes_of(file)).value());
    return std::string{session ? "none" : session.error().message()};
  };
  const std::string x = input("x", {2, 2});
  CHECK(contains(refusal(x + input("w", {2, 2}, float16) + node("MatMul", {"x", "w"}, {"y"})),
                 "input 1 must be float32, not float16"));
  CHECK(contains(refusal(x + input("s", {1}, int32) + node("Reshape", {"x", "s"}, {"y"})),
                 "input 1 must be int64, not int32"));
  const std::string branch = node("Neg", {"x"}, {"r"}) + output("r");
  CHECK(
      contains(refusal(x + input("c", {}) +
                       node("If", {"c"}, {"y"}, with_graph("then_branch", branch) + with_graph("else_branch", branch))),
               "the condition must be bool"));
}
