#pragma once
// A plan as source text: its constant, and the arrays that it points to. It knows no operator.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lapwing/codegen/listing.hpp"
#include "lapwing/codegen/literals.hpp"
#include "lapwing/codegen/nibble_code.hpp"

namespace lapwing::detail::codegen {

inline constexpr const char* host_only =
    "this operator runs on the host only; convert the model without it, and do its work in the firmware";

/// An array of constant words.
struct Blob {
  std::string name;
  std::vector<std::byte> bytes;
};

/// Padded to whole words, and at least one.
inline Blob make_blob(const std::string& name, const void* data, Index bytes) {
  Blob blob{name, {as<std::byte>(data), as<std::byte>(data) + bytes}};
  blob.bytes.resize(to_size(round_up(larger<Index>(1, bytes), 4)));
  return blob;
}

/// Lets plans share the arrays that they have in common, as the steps of an unrolled layer do their weights.
class ArrayNames {
 public:
  /// The name of the first array with these bytes. If that is `blob` itself, it joins `fresh`.
  std::string add(Blob blob, std::vector<Blob>& fresh) {
    const auto [entry, is_new] = names_.emplace(std::string{as<char>(blob.bytes.data()), blob.bytes.size()}, blob.name);
    if (is_new) fresh.push_back(std::move(blob));
    return entry->second;
  }

 private:
  std::map<std::string, std::string> names_;
};

/// One plan as source text.
struct PrintedPlan {
  std::string definition = {};  ///< Constants at namespace scope.
  std::vector<Blob> weights = {};
  std::string packing = {};        ///< For the host: a statement that runs once, first.
  Index table_bytes = 0;           ///< Of large constants in the definition.
  std::string operator_type = {};  ///< The name of its struct in `ops::`.
  std::string scratch = {};        ///< For the host: an expression for the bytes that it needs, if any.
  std::string product = {};        ///< The name of the constant that has chosen product kernels, if any has.
  /// Its weights take `NAME_room` bytes at the start of its scratch. `NAME_in(scratch, inputs...)` packs them there
  /// from the inputs that are not constant, or expands them, and returns the plan.
  bool packs_in_scratch = false;
  mcu::Needs needs = mcu::Needs::none();
};

class PlanPrinter {
 public:
  /// The constants' names start with `name`. For the host, the exported code packs the weights itself.
  PlanPrinter(std::string name, const Step& step, bool is_host, ArrayNames& arrays)
      : name_(std::move(name)), step_(step), is_host_(is_host), arrays_(arrays) {}

  PrintedPlan print(const Operation& operation, const Preparation& node) {
    const WidenedInputs widened{node, specs_of(node)};
    std::vector<Spec> inputs{widened.specs().inputs.begin(), widened.specs().inputs.end()};
    Specs specs = widened.specs();
    specs.inputs = inputs;
    bool has_nibbles = false;
    for (Index index = 0; index < node.input_count(); ++index) {
      if (!node.has(index) || !includes(operation.traits().packed, index)) continue;
      has_nibbles = has_nibbles || (includes(operation.traits().widens, index) && is_sub_byte(node.in(index).type));
      Spec& input = inputs[to_size(index)];
      if (input.constant == nullptr) input.constant = late_inputs_.emplace_back(input.bytes() + 1).data();
    }
    const Listing listing = listing_of(operation, step_, specs);
    require_support(listing.is_exportable, host_only);
    const std::string arguments = join("<ops::", listing.operator_type, ", ", listing.case_index, "> ");
    const bool has_weights = step_.code.methods->pack != nullptr;
    if (has_weights || mentions(listing.plan, Field::Kind::prepared))
      define("PreparedOf" + arguments + prepared(), listing.prepared);
    code_.packs_in_scratch = has_weights && (!late_inputs_.empty() || (has_nibbles && !is_host_));
    if (has_weights && !code_.packs_in_scratch) define_weights(listing.weights);
    define("PlanOf" + arguments + name_, listing.plan);
    if (code_.packs_in_scratch) define_packing("PlanOf" + arguments, listing);

    const bool depends_on_target = has_weights || mentions(listing.plan, Field::Kind::target);
    if (depends_on_target || step_.work.scratch_bytes > 0)
      code_.scratch = depends_on_target ? name_ + ".work().load.scratch_bytes" : join(step_.work.scratch_bytes);
    if (code_.packs_in_scratch) code_.scratch += join(" + ", name_, "_room");
    if (mentions(listing.prepared, Field::Kind::target)) code_.product = prepared();
    if (mentions(listing.plan, Field::Kind::target)) code_.product = name_;
    code_.operator_type = listing.operator_type;
    code_.needs = listing.needs;
    return code_;
  }

 private:
  static bool mentions(const FieldList& list, Field::Kind kind) {
    for (const Field& field : list.fields()) {
      if (field.kind == kind) return true;
    }
    return false;
  }

  std::string prepared() const { return name_ + "_prepared"; }
  std::string fresh_name(const char* role) { return join(name_, "_", role, "_", tables_++); }

  void define(const std::string& declaration, const FieldList& list) {
    const std::string text = initializer(list, false);
    code_.definition += join("inline constexpr ", declaration, text, ";\n");
  }

  void define_weights(const FieldList& weights) {
    if (is_host_) {
      packed_ = name_ + "_packed";
      code_.definition +=
          join("alignas(buffer_alignment) inline std::byte ", packed_, "[", prepared(), ".packed_bytes()];\n");
      code_.packing = join(prepared(), ".pack(", initializer(weights, true), ", ", packed_, ");");
    } else {
      packed_ = arrays_.add(make_blob(name_ + "_weights", step_.packed, step_.packed_bytes), code_.weights);
      assert_packed_bytes();
    }
  }

  void assert_packed_bytes() {
    code_.definition += join("static_assert(", prepared(), ".packed_bytes() == ", step_.packed_bytes, ");\n");
  }

  void define_packing(const std::string& plan_type, const Listing& listing) {
    if (!is_host_) assert_packed_bytes();
    packed_ = "packed";
    std::string parameters = "std::byte* packed";
    for (std::size_t index = 0; index < late_inputs_.size(); ++index) parameters += join(", const void* input_", index);
    const std::string packing = late_inputs_.empty()
                                    ? join("expand_nibbles(", nibbles(), ", packed)")
                                    : join(prepared(), ".pack(", initializer(listing.weights, true), ", packed)");
    const std::string plan = initializer(listing.plan, false);
    code_.definition += join("inline constexpr Index ", name_, "_room = round_up(", prepared(),
                             ".packed_bytes(), buffer_alignment);\ninline ", plan_type, name_, "_in(", parameters,
                             ") {\n  ", packing, ";\n  return ", plan, ";\n}\n");
  }

  std::string nibbles() {
    const Blob whole = make_blob({}, step_.packed, step_.packed_bytes);
    const std::vector<std::uint32_t> code =
        nibble_code({as<std::uint32_t>(whole.bytes.data()), whole.bytes.size() / 4});
    return arrays_.add(make_blob(name_ + "_nibbles", code.data(), std::ssize(code) * 4), code_.weights);
  }

  /// Only outside a constant expression can arrays of words stand for `typed_pointers`.
  std::string initializer(const FieldList& list, bool typed_pointers) {
    constexpr std::size_t longest_line = 100;
    std::string text = "{\n    ";
    bool is_first = true;
    for (const Field& field : list.fields()) {
      if (field.kind != Field::Kind::close && !is_first)
        text += text.size() - text.rfind('\n') > longest_line ? ",\n    " : ", ";
      text += item(field, typed_pointers);
      is_first = field.kind == Field::Kind::open;
    }
    return text + "}";
  }

  std::string item(const Field& field, bool typed_pointers) {
    switch (field.kind) {
      case Field::Kind::open: return "{";
      case Field::Kind::close: return "}";
      case Field::Kind::truth: return truth(field.integer != 0);
      case Field::Kind::integer:
      case Field::Kind::tuning: return field.integer == INT64_MIN ? "INT64_MIN" : join(field.integer);
      case Field::Kind::natural: return join(static_cast<std::uint64_t>(field.integer), "U");
      case Field::Kind::choice: return join("Choice{", field.integer, "}");
      case Field::Kind::float32: return literal(static_cast<float>(field.real));
      case Field::Kind::float64: return literal(field.real);
      case Field::Kind::target: return "target";
      case Field::Kind::stored: return stored(field, typed_pointers);
      case Field::Kind::scales:
      case Field::Kind::notes: return numbers(field);
      case Field::Kind::prepared: break;
    }
    return "&" + prepared();
  }

  std::string stored(const Field& field, bool is_typed) {
    if (field.data == nullptr) return "nullptr";
    if (field.data == step_.packed) return packed_;
    for (std::size_t index = 0; index < late_inputs_.size(); ++index) {
      if (field.data == late_inputs_[index].data()) return join(is_typed ? "ElementsOf{input_" : "{input_", index, "}");
    }
    const std::string name =
        arrays_.add(make_blob(fresh_name("table"), field.data, static_cast<Index>(field.integer)), code_.weights);
    return is_typed ? join("ElementsOf{", name, "}") : name;
  }

  /// An array that a span can be made of in a constant expression.
  std::string numbers(const Field& field) {
    if (field.integer == 0) return "{}";
    const bool are_scales = field.kind == Field::Kind::scales;
    const Index count = static_cast<Index>(field.integer) / (are_scales ? bytes_of<float> : bytes_of<Index>);
    std::string list;
    for (Index i = 0; i < count; ++i) {
      list += i % 8 == 0 ? "\n    " : " ";
      list += (are_scales ? literal(as<float>(field.data)[i]) : join(as<Index>(field.data)[i])) + ",";
    }
    const std::string name = fresh_name(are_scales ? "scales" : "notes");
    code_.definition += join("inline constexpr ", are_scales ? "float " : "Index ", name, "[] = {", list, "};\n");
    if (are_scales) code_.table_bytes += static_cast<Index>(field.integer);
    return name;
  }

  std::string name_;
  const Step& step_;
  bool is_host_;
  ArrayNames& arrays_;
  std::string packed_ = "nullptr";        ///< What stands for the packed weights.
  std::vector<HeapStorage> late_inputs_;  ///< Their addresses stand for the weights that only a run has.
  Index tables_ = 0;
  PrintedPlan code_;
};

}  // namespace lapwing::detail::codegen
