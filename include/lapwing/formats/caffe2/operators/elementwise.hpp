#pragma once
// Activations, arithmetic and comparisons, element by element, and reductions.

#include <limits>
#include <string>

#include "lapwing/formats/caffe2/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::caffe2 {

template <Function F>
Values mapped(Builder& b, const Op& op) {
  return {unary(b, F, op[0])};
}

inline Values rectify(Builder& b, const Op& op) { return {rectified(b, op[0])}; }
inline Values rectify_up_to(Builder& b, const Op& op) { return {clamp(b, op[0], {0, op.single("n", 6)})}; }
inline Values rectify_leakily(Builder& b, const Op& op) { return {leaky_relu(b, op[0], op.real("alpha", 0.01))}; }
inline Values scale(Builder& b, const Op& op) {
  return {with_number(b, Arithmetic::multiply, op[0], op.real("scale", 1))};
}
inline Values square(Builder& b, const Op& op) { return {multiply(b, op[0], op[0])}; }
inline Values invert(Builder& b, const Op& op) { return {reciprocal(b, op[0])}; }

inline Values clip(Builder& b, const Op& op) {
  constexpr float largest = (std::numeric_limits<float>::max)();
  return {clamp(b, op[0], {op.single("min", -largest), op.single("max", largest)})};
}

inline Values exponential_unit(Builder& b, const Op& op) { return {elu(b, op[0], op.real("alpha", 1))}; }

inline Values scaled_exponential_unit(Builder& b, const Op& op) {
  return {selu(b, op[0], op.real("alpha", selu_alpha), op.real("scale", selu_gamma))};
}

inline Values gelu(Builder& b, const Op& op) {
  return {unary(b, op.flag("fast_gelu") ? Function::gelu_tanh : Function::gelu, op[0])};
}

inline Values linear_sigmoid(Builder& b, const Op& op) {
  return {hard_sigmoid(b, op[0], op.real("alpha", 0.2), op.real("beta", 0.5))};
}

/// With one slope, or one for each channel.
inline Values prelu(Builder& b, const Op& op) {
  const Index axis = b.shape(op[1]).count() == 1 ? b.rank(op[0]) - 1 : b.axis(op[0], channel_axis(op));
  return {pairwise(b, Arithmetic::prelu, op[0], along(b, op[1], axis, b.rank(op[0])))};
}

/// With `broadcast`, the second operand's axes are the first's from `axis` on. Otherwise it is as in NumPy.
inline ValueId second_operand(Builder& b, const Op& op) {
  if (!op.flag("broadcast")) return op[1];
  Shape shape = b.shape(op[1]);
  if (shape.count() == 1) return reshape(b, op[1], {});
  const Index spare = b.rank(op[0]) - shape.rank();
  Index axis = op.integer("axis", -1);
  if (op.states("axis_str")) axis = static_cast<Index>(op.text("order", "NCHW").find(op.text("axis_str")));
  if (axis == -1 && !op.states("axis_str")) axis = spare;
  require(axis >= 0 && axis <= spare, "an operand of shape ", shape, " does not fit ", b.shape(op[0]), " from axis ",
          axis, " on");
  for (; axis < spare; ++axis) shape.push_back(1);
  return reshape(b, op[1], shape);
}

template <Arithmetic P>
Values paired(Builder& b, const Op& op) {
  return {pairwise(b, P, op[0], second_operand(b, op))};
}

inline Values power(Builder& b, const Op& op) {
  require(op.has(1) || op.states("exponent"), "it needs an exponent");
  return op.has(1) ? paired<Arithmetic::power>(b, op)
                   : Values{with_number(b, Arithmetic::power, op[0], op.real("exponent", 1))};
}

template <Arithmetic P>
Values folded(Builder& b, const Op& op) {
  return {with_fused_relu(b, op, pairwise_all(b, P, op.operands))};
}

inline Values average(Builder& b, const Op& op) { return {mean_of_all(b, op.operands)}; }

inline Values where(Builder& b, const Op& op) {
  const bool by_rows = op.flag("broadcast_on_rows");
  return {select(b, by_rows ? along(b, op[0], b.axis(op[1], 0), b.rank(op[1])) : op[0], op[1], op[2])};
}

/// The type is a number or a name.
inline Values cast_to(Builder& b, const Op& op) {
  if (op.argument("to").strings.empty()) return {cast(b, op[0], element_type(op.integer("to", 1)))};
  std::string name = op.text("to");
  for (char& letter : name) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  const auto* found = std::ranges::find(text_form::data_type_names, name, &TextField::name);
  require(found != std::end(text_form::data_type_names), "there is no type '", name, "'");
  return {cast(b, op[0], element_type(found->number))};
}

inline Values to_float(Builder& b, const Op& op) { return {to_reals(b, op[0])}; }

inline Values to_half(Builder& b, const Op& op) {
  constexpr float largest = 65504;
  return {cast(b, op.flag("clip") ? clamp(b, op[0], {-largest, largest}) : op[0], ElementType::float16)};
}

/// The operator's name tells the kind, and whether the axes are the first few, the last few or those listed.
inline Values reduction(Builder& b, const Op& op) {
  const Index rank = b.rank(op[0]);
  const bool is_front = op.type.starts_with("ReduceFront");
  const bool is_end = is_front || op.type.starts_with("ReduceBack");
  const Index count = is_end ? op.integer("num_reduce_dim", 1) : rank;
  require(count >= 0 && count <= rank, "a tensor of shape ", b.shape(op[0]), " does not have ", count, " axes");
  const Integers axes = !op.integers("axes").empty() ? op.integers("axes")
                        : is_front                   ? axes_between(0, count)
                                                     : axes_between(rank - count, rank);
  const bool keeps = !is_end && op.flag("keepdims", true);
  if (op.type.ends_with("Mean")) return {mean(b, op[0], axes, keeps)};
  const Arithmetic arithmetic = op.type.ends_with("Sum")   ? Arithmetic::add
                                : op.type.ends_with("Max") ? Arithmetic::maximum
                                                           : Arithmetic::minimum;
  return {reduce(b, arithmetic, op[0], axes, keeps)};
}

inline Values extreme_place(Builder& b, const Op& op) {
  const Index axis = b.axis(op[0], op.integer("axis", -1));
  const ValueId places = arg_extreme(b, op[0], axis, op.type == "ArgMax", ElementType::int64);
  return {op.flag("keepdims", true) ? unsqueeze(b, places, {axis}) : places};
}

inline Values largest_few(Builder& b, const Op& op) {
  require_support(op.outputs.size() < 3, "flattened indices are unsupported");
  return top_k(b, op[0], op.has(1) ? b.integer(op[1]) : op.integer("k", -1), op.integer("axis", -1));
}

inline constexpr Operator elementwise_operators[] = {
    {"Abs", 1, 1, "real|index", mapped<Function::absolute>},
    {"Add", 2, 2, "T:real|index", paired<Arithmetic::add>},
    {"And", 2, 2, "bool", paired<Arithmetic::bit_and>},
    {"ArgMax", 1, 1, "real|index", extreme_place},
    {"ArgMin", 1, 1, "real|index", extreme_place},
    {"Cast", 1, 1, "number|bool", cast_to},
    {"Ceil", 1, 1, "real", mapped<Function::ceil>},
    {"Clip", 1, 1, "real", clip},
    {"Cos", 1, 1, "real", mapped<Function::cos>},
    {"Div", 2, 2, "T:real|index", paired<Arithmetic::divide>},
    {"EQ", 2, 2, "T:real|index|bool", paired<Arithmetic::equal>},
    {"Elu", 1, 1, "real", exponential_unit},
    {"Erf", 1, 1, "real", mapped<Function::erf>},
    {"Exp", 1, 1, "real", mapped<Function::exp>},
    {"FloatToHalf", 1, 1, "f32", to_half},
    {"Floor", 1, 1, "real", mapped<Function::floor>},
    {"GE", 2, 2, "T:real|index|bool", paired<Arithmetic::greater_equal>},
    {"GT", 2, 2, "T:real|index|bool", paired<Arithmetic::greater>},
    {"Gelu", 1, 1, "real", gelu},
    {"HalfToFloat", 1, 1, "f16", to_float},
    {"HardSigmoid", 1, 1, "real", linear_sigmoid},
    {"LE", 2, 2, "T:real|index|bool", paired<Arithmetic::less_equal>},
    {"LT", 2, 2, "T:real|index|bool", paired<Arithmetic::less>},
    {"LeakyRelu", 1, 1, "real", rectify_leakily},
    {"Log", 1, 1, "real", mapped<Function::log>},
    {"Max", 1, any_number, "T:real|index", folded<Arithmetic::maximum>},
    {"Mean", 1, any_number, "T:real", average},
    {"Min", 1, any_number, "T:real|index", folded<Arithmetic::minimum>},
    {"Mul", 2, 2, "T:real|index", paired<Arithmetic::multiply>},
    {"NE", 2, 2, "T:real|index|bool", paired<Arithmetic::not_equal>},
    {"Negative", 1, 1, "real|index", mapped<Function::negate>},
    {"Not", 1, 1, "bool", mapped<Function::bit_not>},
    {"Or", 2, 2, "bool", paired<Arithmetic::bit_or>},
    {"PRelu", 2, 2, "T:real", prelu},
    {"Pow", 1, 2, "T:real", power},
    {"Reciprocal", 1, 1, "real", invert},
    {"ReduceBackMax", 1, 1, "real|index", reduction},
    {"ReduceBackMean", 1, 1, "real|index", reduction},
    {"ReduceBackSum", 1, 1, "real|index", reduction},
    {"ReduceFrontMax", 1, 1, "real|index", reduction},
    {"ReduceFrontMean", 1, 1, "real|index", reduction},
    {"ReduceFrontSum", 1, 1, "real|index", reduction},
    {"ReduceMax", 1, 1, "real|index", reduction},
    {"ReduceMean", 1, 1, "real|index", reduction},
    {"ReduceMin", 1, 1, "real|index", reduction},
    {"ReduceSum", 1, 1, "real|index", reduction},
    {"Relu", 1, 1, "real", rectify, Levels::kept},
    {"ReluN", 1, 1, "real", rectify_up_to},
    {"Rsqrt", 1, 1, "real", mapped<Function::rsqrt>},
    {"Scale", 1, 1, "real", scale},
    {"Selu", 1, 1, "real", scaled_exponential_unit},
    {"Sigmoid", 1, 1, "real", mapped<Function::logistic>},
    {"Sign", 1, 1, "real|index", mapped<Function::sign>},
    {"Sin", 1, 1, "real", mapped<Function::sin>},
    {"Softplus", 1, 1, "real", mapped<Function::softplus>},
    {"Sqr", 1, 1, "real|index", square},
    {"Sqrt", 1, 1, "real", mapped<Function::sqrt>},
    {"Sub", 2, 2, "T:real|index", paired<Arithmetic::subtract>},
    {"Sum", 1, any_number, "T:real|index", folded<Arithmetic::add>},
    {"SumRelu", 1, any_number, "T:real|index", folded<Arithmetic::add>},
    {"Swish", 1, 1, "real", mapped<Function::swish>},
    {"Tanh", 1, 1, "real", mapped<Function::tanh>},
    {"TopK", 1, 2, "real|index index", largest_few},
    {"Where", 3, 3, "bool T:any", where},
};

}  // namespace lapwing::detail::caffe2
