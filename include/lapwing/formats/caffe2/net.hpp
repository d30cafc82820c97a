#pragma once
// A NetDef as plain structs, and its operators' arguments.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/caffe2/schema.hpp"
#include "lapwing/formats/protobuf.hpp"
#include "lapwing/formats/protobuf_signs.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail::caffe2 {

/// A single value is a list of one.
struct Argument {
  std::string name = {};
  std::vector<float> reals = {};
  std::vector<std::int64_t> integers = {};
  std::vector<std::string> strings = {};
  bool is_single = false;
};

struct OperatorDef {
  std::string type = {};
  std::string name = {};
  std::string engine = {};
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<Argument> arguments = {};

  bool states(std::string_view key) const { return &argument(key) != &absent(); }

  /// One with no value, if there is none of that name.
  const Argument& argument(std::string_view key) const {
    const auto found = std::ranges::find(arguments, key, &Argument::name);
    return found == arguments.end() ? absent() : *found;
  }

  /// Caffe2 holds them in 32 bits, so larger ones only ever mean "to the end".
  std::vector<Index> integers(std::string_view key) const {
    const Argument& given = argument(key);
    require(given.reals.empty() && given.strings.empty(), "the argument '", key, "' must hold integers");
    std::vector<Index> list;
    for (const std::int64_t each : given.integers)
      list.push_back(static_cast<Index>(clamped<std::int64_t>(each, INT32_MIN, INT32_MAX)));
    return list;
  }

  Index integer(std::string_view key, Index fallback) const {
    require(!states(key) || argument(key).integers.size() == 1, "the argument '", key, "' must be an integer");
    return states(key) ? integers(key)[0] : fallback;
  }

  bool flag(std::string_view key, bool fallback = false) const { return integer(key, fallback ? 1 : 0) != 0; }

  double real(std::string_view key, double fallback) const {
    const Argument& given = argument(key);
    if (!states(key)) return fallback;
    require(given.reals.size() + given.integers.size() == 1, "the argument '", key, "' must be a number");
    return given.reals.empty() ? static_cast<double>(given.integers[0]) : static_cast<double>(given.reals[0]);
  }

  float single(std::string_view key, float fallback) const {
    return static_cast<float>(real(key, static_cast<double>(fallback)));
  }

  std::string text(std::string_view key, const char* fallback = "") const {
    require(!states(key) || argument(key).strings.size() == 1, "the argument '", key, "' must be a string");
    return states(key) ? argument(key).strings[0] : fallback;
  }

  /// Whether its images are NHWC.
  bool has_channels_last() const {
    const std::string order = text("order", "NCHW");
    require(order == "NCHW" || order == "nchw" || order == "NHWC" || order == "nhwc", "the order '", order,
            "' is neither NCHW nor NHWC");
    return order == "NHWC" || order == "nhwc";
  }

  /// The type of the constant that it spells out, if that is all it does.
  std::optional<ElementType> given_type() const {
    using enum ElementType;
    constexpr std::pair<std::string_view, ElementType> fills[] = {
        {"GivenTensorBoolFill", boolean},   {"GivenTensorByteStringToUInt8Fill", uint8},
        {"GivenTensorDoubleFill", float64}, {"GivenTensorFill", float32},
        {"GivenTensorInt16Fill", int16},    {"GivenTensorInt64Fill", int64},
        {"GivenTensorIntFill", int32},      {"Int8GivenIntTensorFill", int32},
        {"Int8GivenTensorFill", uint8}};
    for (const auto& [fill, stored] : fills) {
      if (type == fill && inputs.empty()) return stored;
    }
    return {};
  }

  /// Whether it becomes a node. Constants do not, nor do operators without outputs, such as Print.
  bool computes() const { return !outputs.empty() && !given_type(); }

 private:
  static const Argument& absent() {
    static const Argument none;
    return none;
  }
};

struct NetDef {
  std::string name = {};
  std::vector<OperatorDef> operators = {};
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
};

inline Argument parse_argument(std::span<const std::byte> message) {
  Argument argument;
  for (ProtoReader field{message}; field.next();) {
    const std::uint32_t number = field.number();
    if (number == ArgumentField::floats || number == ArgumentField::f) field.append_to(argument.reals);
    if (number == ArgumentField::ints || number == ArgumentField::i) field.append_to(argument.integers);
    if (number == ArgumentField::strings || number == ArgumentField::s) argument.strings.emplace_back(field.text());
    if (number == ArgumentField::name) argument.name = field.text();
    if (number >= ArgumentField::f && number <= ArgumentField::s) argument.is_single = true;
  }
  argument.reals.shrink_to_fit();
  return argument;
}

inline OperatorDef parse_operator(std::span<const std::byte> message) {
  constexpr std::size_t most_arguments = 1000;
  OperatorDef op;
  for (ProtoReader field{message}; field.next();) {
    switch (field.number()) {
      case OperatorField::input: op.inputs.emplace_back(field.text()); break;
      case OperatorField::output: op.outputs.emplace_back(field.text()); break;
      case OperatorField::name: op.name = field.text(); break;
      case OperatorField::type: op.type = field.text(); break;
      case OperatorField::engine: op.engine = field.text(); break;
      case OperatorField::arg: op.arguments.push_back(parse_argument(field.bytes())); break;
      default: break;
    }
    if (op.arguments.size() > most_arguments)
      fail(ErrorKind::limit, "an operator has more than the limit of ", most_arguments, " arguments");
  }
  require(!op.type.empty(), "an operator has no type");
  return op;
}

/// A NetDef has no signature. A binary one is known by its first operator, which has a type, and a text by its fields.
inline bool is_model(std::span<const std::byte> bytes) {
  const std::string_view file{as<char>(bytes.data()), bytes.size()};
  if (ProtoText::starts_like(file, text_form::net)) return !has_text_field(file, "top");
  // Caffe's first layers have a name there, and a number in place of the arguments.
  const auto op = field_of(file, NetField::op);
  return is_type_name(field_of(op, OperatorField::type)) &&
         !field_of(op, OperatorField::arg, protozero::pbf_wire_type::varint);
}

/// From a binary or a text file.
inline NetDef parse_net(std::span<const std::byte> file, const Limits& limits) {
  const MessageFile message{file, text_form::net};
  NetDef net;
  for (ProtoReader field{message.bytes()}; field.next();) {
    switch (field.number()) {
      case NetField::name: net.name = field.text(); break;
      case NetField::op: net.operators.push_back(parse_operator(field.bytes())); break;
      case NetField::external_input: net.inputs.emplace_back(field.text()); break;
      case NetField::external_output: net.outputs.emplace_back(field.text()); break;
      default: break;
    }
    if (std::ssize(net.operators) > limits.nodes)
      fail(ErrorKind::limit, "the net has more than the limit of ", limits.nodes, " nodes");
  }
  return net;
}

/// Caffe2 writes blobs over and over. The last contents of one have its name, and earlier ones this mark and a number.
inline constexpr char version_mark = '#';

}  // namespace lapwing::detail::caffe2
