#pragma once
// Restates a block of TOSA 0.80 in the terms of 1.0, which has constant operands where 0.80 has attributes, and flags
// where it has unsigned types.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/tosa/document.hpp"

namespace lapwing::detail::tosa {

class Upgrade {
 public:
  explicit Upgrade(Block& block) : block_(block) {
    for (Tensor& tensor : block.tensors) {
      // The stored type stays unsigned.
      if (tensor.type == "UINT8" || tensor.type == "UINT16") tensor.type.remove_prefix(1);
      tensors_[tensor.name] = tensor;
    }
  }

  void run() {
    for (Operator& op : std::exchange(block_.operators, {})) {
      rename(op, "accum_dtype", "acc_type");
      rename(op, "then_branch", "then_graph");
      rename(op, "else_branch", "else_graph");
      rename(op, "cond_branch", "cond_graph");
      rename(op, "body_branch", "body_graph");
      // An operator that lacks these is refused later.
      if (!op.inputs.empty() && op.outputs.size() == 1) restate(op, tensors_[op.inputs[0]], tensors_[op.outputs[0]]);
      block_.operators.push_back(std::move(op));
    }
  }

 private:
  static void rename(Operator& op, std::string_view from, std::string_view to) {
    if (op.attributes.texts.contains(from)) op.attributes.texts[to] = op.attributes.text(from);
  }

  static bool is_unsigned(const Tensor& tensor) {
    return tensor.stored == ElementType::uint8 || tensor.stored == ElementType::uint16;
  }

  /// One of a pair of attributes, whichever suits the tensor. The floating-point one is always 32 bits wide.
  static double number_for(const Tensor& tensor, const Operator& op, std::string_view integer, std::string_view real) {
    return is_real(tensor.stored) ? number_in(op.attributes.text(real), ElementType::float32)
                                  : static_cast<double>(op.attributes.number(integer));
  }

  void add_operand(Operator& op, std::string_view role, std::string_view type, const std::vector<double>& numbers) {
    Tensor tensor{join(op.outputs[0], "/", role), type, data_type(type).stored, {std::ssize(numbers)}};
    while (tensors_.contains(tensor.name)) tensor.name += '_';
    tensor.elements = elements_from(numbers, tensor.stored);
    block_.operators.push_back({type == "SHAPE" ? "CONST_SHAPE" : "CONST", {}, {}, {tensor.name}});
    op.inputs.push_back(tensor.name);
    block_.tensors.push_back(std::move(tensor));
  }

  /// The attributes become operands, in order.
  void move(Operator& op, std::string_view names, std::string_view type) {
    for (const std::string_view name : words_of(names)) {
      std::vector<double> numbers;
      for (const Index number : op.attributes.list(name)) {
        // Unsigned zero points keep their bits.
        const Index half = type == "INT8" ? 128 : type == "INT16" ? 32768 : 0;
        numbers.push_back(static_cast<double>(number >= half && number < 2 * half ? number - 2 * half : number));
      }
      add_operand(op, name, type, numbers);
    }
  }

  void restate(Operator& op, const Tensor& in, const Tensor& out) {
    Attributes& attributes = op.attributes;
    if (attributes.numbers.contains("weight_zp") && op.inputs.size() > 1) {
      move(op, "input_zp", in.type);
      move(op, "weight_zp", tensors_[op.inputs[1]].type);
      attributes.texts["acc_type"] = is_among(out.type, "FP16 BF16") ? "FP32" : out.type;
    } else if (op.name == "RESCALE") {
      move(op, "multiplier", attributes.flag("scale32") ? "INT32" : "INT16");
      move(op, "shift", "INT8");
      move(op, "input_zp", in.type);
      move(op, "output_zp", out.type);
      attributes.texts["rounding_mode"] = attributes.flag("double_round") ? "DOUBLE_ROUND" : "SINGLE_ROUND";
      if (is_unsigned(in)) attributes.numbers["input_unsigned"] = {1};
      if (is_unsigned(out)) attributes.numbers["output_unsigned"] = {1};
    } else if (op.name == "CLAMP") {
      const auto bytes_of_limit = [&](std::string_view integer, std::string_view real) {
        const auto limit = elements_from({number_for(in, op, integer, real)}, in.stored);
        return std::string{as<char>(limit.get()), to_size(element_bytes(in.stored))};
      };
      attributes.texts["min_val"] = bytes_of_limit("min_int", "min_fp");
      attributes.texts["max_val"] = bytes_of_limit("max_int", "max_fp");
    } else if (op.name == "PAD") {
      move(op, "padding", "SHAPE");
      add_operand(op, "pad_const", in.type, {number_for(in, op, "pad_const_int", "pad_const_fp")});
    } else if (op.name == "RESHAPE" && out.is_static() && std::ranges::count(attributes.list("new_shape"), -1) > 0) {
      add_operand(op, "new_shape", "SHAPE", {out.shape.begin(), out.shape.end()});
    } else {
      restate_plainly(op, in);
    }
  }

  void restate_plainly(Operator& op, const Tensor& in) {
    struct Moved {
      std::string_view op;
      std::string_view attributes;
      std::string_view type;
    };
    for (const Moved& moved : {Moved{"AVG_POOL2D", "input_zp output_zp", in.type},
                               {"MATMUL", "a_zp b_zp", in.type},
                               {"NEGATE", "input1_zp output_zp", in.type},
                               {"TABLE", "table", in.type},
                               {"MUL", "shift", "INT8"},
                               {"RESHAPE", "new_shape", "SHAPE"},
                               {"SLICE", "start size", "SHAPE"},
                               {"TILE", "multiples", "SHAPE"},
                               {"RESIZE", "scale offset border", "SHAPE"}}) {
      if (op.name == moved.op) move(op, moved.attributes, moved.type);
    }
  }

  Block& block_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace lapwing::detail::tosa
