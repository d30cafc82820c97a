#pragma once
// A plan as source text: its constant, and the arrays that it points to. It knows no operator.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lapwing/codegen/listing.hpp"
#include "lapwing/codegen/literals.hpp"

namespace lapwing::detail::codegen {

inline constexpr const char* host_only =
    "this operator runs on the host only; cut it from the model, and do its work in the firmware";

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

/// One plan as source text.
struct PrintedPlan {
  std::string definition = {};  ///< Constants at namespace scope.
  std::vector<Blob> weights = {};
  std::string packing = {};        ///< For the host: a statement that runs once, first.
  Index table_bytes = 0;           ///< Of large constants in the definition.
  std::string operator_type = {};  ///< The name of its struct in `ops::`.
  std::string scratch = {};        ///< For the host: an expression for the bytes that it needs, if any.
  std::string product = {};        ///< The name of the constant that has chosen product kernels, if any has.
  cortex_m::Needs needs = {false, false, false, false};
};

class PlanPrinter {
 public:
  /// The constants' names start with `name`. For the host, the exported code packs the weights itself.
  PlanPrinter(std::string name, const Step& step, bool is_host)
      : name_(std::move(name)), step_(step), is_host_(is_host) {}

  PrintedPlan print(const Operation& operation, const Specs& node) {
    require_support(!step_.code.late_weights,
                    "its weights are computed at run time; convert the model with constant weights");
    const Listing listing = listing_of(operation, step_, node);
    require_support(listing.is_exportable, host_only);
    const std::string arguments = join("<ops::", listing.operator_type, ", ", listing.case_index, "> ");
    const bool has_weights = step_.code.methods->pack != nullptr;
    if (has_weights || mentions(listing.plan, Field::Kind::prepared))
      define("PreparedOf" + arguments + prepared(), listing.prepared);
    if (has_weights) define_weights(listing.weights);
    define("PlanOf" + arguments + name_, listing.plan);

    const bool depends_on_target = has_weights || mentions(listing.plan, Field::Kind::target);
    if (depends_on_target || step_.work.scratch_bytes > 0)
      code_.scratch = depends_on_target ? name_ + ".work().load.scratch_bytes" : join(step_.work.scratch_bytes);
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
  std::string packed() const { return name_ + (is_host_ ? "_packed" : "_weights"); }
  std::string fresh_name(const char* role) { return join(name_, "_", role, "_", arrays_++); }

  void define(const std::string& declaration, const FieldList& list) {
    const std::string text = initializer(list, false);
    code_.definition += join("inline constexpr ", declaration, text, ";\n");
  }

  void define_weights(const FieldList& weights) {
    if (is_host_) {
      code_.definition +=
          join("alignas(buffer_alignment) inline std::byte ", packed(), "[", prepared(), ".packed_bytes()];\n");
      code_.packing = join(prepared(), ".pack(", initializer(weights, true), ", ", packed(), ");");
    } else {
      code_.weights.push_back(make_blob(packed(), step_.packed, step_.packed_bytes));
      code_.definition += join("static_assert(", prepared(), ".packed_bytes() == ", step_.packed_bytes, ");\n");
    }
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
    if (field.data == step_.packed) return packed();
    const std::string name = fresh_name("table");
    code_.weights.push_back(make_blob(name, field.data, static_cast<Index>(field.integer)));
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
  Index arrays_ = 0;
  PrintedPlan code_;
};

}  // namespace lapwing::detail::codegen
