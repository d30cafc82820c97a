#pragma once
// The statements that run each group of an exported model.

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/codegen/lowering.hpp"

namespace lapwing::detail::codegen {

inline std::string indented(std::string_view lines, std::size_t depth) {
  std::string text;
  for (const char letter : lines) {
    if (text.empty() || text.back() == '\n') text.append(depth, ' ');
    text += letter;
  }
  return text;
}

/// What a custom operator's function is called, in the model's namespace.
inline std::string custom_function(const std::string& operator_name) { return "custom_" + identifier(operator_name); }

/// The constants of a model's graphs that statements read.
struct ConstantArrays {
  ArrayNames names = {};
  std::vector<Blob> fresh = {};  ///< For the header to take.
  Index count = 0;

  std::string add(const void* data, Index bytes) {
    return names.add(make_blob(join("constant_", count++), data, bytes), fresh);
  }
};

class CallWriter {
 public:
  /// `base` is where the body's arena starts in the model's. `operands` has the memory of a `Control`'s operands.
  CallWriter(const Lowering& model, const Body& body, ConstantArrays& constants, Index base = 0,
             std::vector<std::string> operands = {})
      : model_(model), body_(body), constants_(constants), base_(base), operands_(std::move(operands)) {}

  /// Lines without indentation. Where the run fails, they return the reason.
  std::string statements(const PlacedGroup& group) {
    const std::span<const Task> tasks = body_.tasks_of(group);
    const Task& last = tasks.back();
    if (!last.bodies.empty()) return control(last, group);
    if (const auto* custom = last.node->operation.as<nodes::Custom>()) return custom_call(*last.node, *custom);
    const Index pixels = spec(last.output()).shape.pixels();
    if (group.order == Order::at_once)
      return call(last, group, literal(Range{0, last.step.pixels_per_unit > 0 ? pixels : last.step.work.units}));

    std::string windows;
    for (std::size_t index = 0; index + 1 < tasks.size(); ++index) {
      const TensorSpec& between = spec(tasks[index].output());
      windows += join("Window<", type_of(between), "> ", tasks[index].name, "_window{",
                      in_arena(group.window_offsets[index]), ", ", between.shape.channels(), "};\n");
    }
    return join(windows, "for (const Range band : Bands::", group.order == Order::forwards ? "forwards(" : "backwards(",
                pixels, ", ", group.band, ")) {\n", indented(pull(group, tasks.size() - 1, "band"), 2), "}\n");
  }

 private:
  const TensorSpec& spec(ValueId id) const { return body_.graph.value(id).spec; }
  std::string in_arena(Index offset) const { return join("arena + ", base_ + offset); }
  Index aligned_scratch(const PlacedGroup& group) const { return round_up(base_ + group.scratch_offset, 8); }

  /// Computes a range of one task of a group, after loops that fill the windows that it reads.
  std::string pull(const PlacedGroup& group, std::size_t place, const std::string& range) {
    const std::span<const Task> tasks = body_.tasks_of(group);
    const Task& reader = tasks[place];
    std::string text;
    for (std::size_t index = 0; index < place; ++index) {
      if (to_size(group.windows[index].reader) != place) continue;
      const Task& writer = tasks[index];
      const bool is_spatial = reader.node->inputs[0] == writer.output() && !reader.is_pixelwise(0);
      const std::string band = writer.name + "_band";
      text += join("for (const Range ", band, " : Bands::through(", writer.name, "_window.slide_to(",
                   is_spatial ? join(reader.name, ".reads(", range, ")") : range, "), ", group.windows[index].band,
                   ")) {\n", indented(pull(group, index, band), 2), "}\n");
    }
    return text + call(reader, group, range);
  }

  std::string memory_of(ValueId id) {
    const Value& value = body_.graph.value(id);
    if (value.constant) return constants_.add(value.constant.get(), value.spec.bytes());
    if (value.is_state() && &body_ != &model_.main()) return operands_[to_size(value.variable)];
    return in_arena(body_.arena.offsets[id]);
  }

  std::string operand(ValueId id, const Group& group, bool is_output) {
    for (const Task& task : body_.tasks_of(group).first(to_size(group.tasks.size() - 1))) {
      if (task.output() == id) return task.name + (is_output ? "_window.out()" : "_window.in()");
    }
    return join(is_output ? "into<" : "from<", type_of(spec(id)), ">(", memory_of(id), ", ", spec(id).shape.channels(),
                ")");
  }

  std::string control(const Task& task, const PlacedGroup& group) {
    std::vector<std::string> operands;
    for (const Values* ids : {&task.node->inputs, &task.node->outputs}) {
      for (const ValueId id : *ids) operands.push_back(memory_of(id));
    }
    const auto lines_of = [&](std::size_t index) {
      CallWriter inner{model_, *task.bodies[index], constants_, aligned_scratch(group), operands};
      std::string lines;
      for (const PlacedGroup& own : task.bodies[index]->arena.groups) lines += inner.statements(own);
      return lines;
    };
    const std::string first = lines_of(0);
    const std::string second = indented(lines_of(1), 2);
    const std::string third = indented(lines_of(2), 2);
    const std::string flag = join("*(", operands.back(), ")");
    const Control& node = *task.node->operation.as<Control>();
    if (!node.is_loop) return join(first, "if (", flag, " != std::byte{0}) {\n", second, "} else {\n", third, "}\n");
    const std::string trips = task.name + "_trips";
    const std::string problem = join("loop '", task.node->name, "' exceeds the limit of ", node.most_trips, " trips");
    return join(first, "for (std::int64_t ", trips, " = 0;; ++", trips, ") {\n", second, "  if (", flag,
                " == std::byte{0}) break;\n  if (", trips, " == ", node.most_trips, ") return ",
                string_literal(problem), ";\n", third, "}\n");
  }

  std::string custom_call(const Node& node, const nodes::Custom& custom) {
    const auto tensors = [&](const char* name, const Values& ids) {
      std::string list;
      for (const ValueId id : ids) {
        std::string extents;
        for (const Index extent : spec(id).shape) add_item(extents, join(extent));
        const bool has_scale = spec(id).quantization.scales.size() == 1;
        list += join("\n    {", literal(spec(id).type), ", {", extents, "}, ",
                     has_scale ? literal(spec(id).quantization.view()) : "{}",
                     ", const_cast<std::byte*>(as<std::byte>(", memory_of(id), "))},");
      }
      return join("const std::array<OperatorTensor, ", ids.size(), "> ", name, "{", ids.empty() ? "" : "{" + list + "}",
                  "};\n");
    };
    const Index bytes = std::ssize(custom.options);
    const std::string options =
        bytes == 0 ? "{}" : join("{as<std::byte>(", constants_.add(custom.options.data(), bytes), "), ", bytes, "}");
    const std::string problem = join("custom operator ", custom.name(), " failed in '", node.name, "'");
    const std::string inputs = tensors("inputs_of_call", node.inputs);
    const std::string call = join(inputs, tensors("outputs_of_call", node.outputs), "if (!::", model_.name_space,
                                  "::", custom_function(custom.name()), "({inputs_of_call, outputs_of_call, ", options,
                                  "})) return ", string_literal(problem), ";\n");
    return join("{\n", indented(call, 2), "}\n");
  }

  /// The plan of a task that packs its weights in its scratch.
  std::string packing_call(const Task& task, const std::string& scratch) {
    std::string arguments = scratch;
    for (Index input = 0; const ValueId id : task.node->inputs) {
      const bool is_packed = includes(task.node->operation.traits().packed, input++) && id != no_value;
      if (is_packed && !body_.graph.value(id).constant) add_item(arguments, memory_of(id));
    }
    return join(task.name, "_in(", arguments, ")");
  }

  /// The range is of pixels if the task's step has `pixels_per_unit`, and else of its units.
  std::string call(const Task& task, const PlacedGroup& group, const std::string& range) {
    const Index unit = task.step.pixels_per_unit;
    const bool packs = task.code.packs_in_scratch;
    std::string scratch = packs ? join("arena + ", aligned_scratch(group)) : in_arena(group.scratch_offset);
    if (model_.target.is_host()) scratch = "arena + tensor_bytes";
    const std::string plan = packs ? packing_call(task, scratch) : task.name;
    if (packs) scratch += join(" + ", task.name, "_room");
    if (task.code.scratch.empty()) scratch = "nullptr";
    std::string outputs;
    for (const ValueId id : task.node->outputs) outputs += (outputs.empty() ? "" : ", ") + operand(id, group, true);
    std::string text =
        join("run_plan(", plan, ", backend, ", unit > 1 ? join("units_among(", range, ", ", unit, ")") : range, ", ",
             scratch, ", ", task.node->outputs.size() > 1 ? join("{", outputs, "}") : outputs);
    const Traits& traits = task.node->operation.traits();
    const InputSet packed = task.step.code.methods->pack != nullptr ? traits.packed : 0;
    Index unread = 0;
    for (Index input = 0; const ValueId id : task.node->inputs) {
      if (includes(traits.lists | traits.constants | packed, input++) || id == no_value) {
        ++unread;
        continue;
      }
      for (; unread > 0; --unread) text += ", absent";
      text += ", " + operand(id, group, false);
    }
    return text + ");\n";
  }

  const Lowering& model_;
  const Body& body_;
  ConstantArrays& constants_;
  Index base_;
  std::vector<std::string> operands_;
};

}  // namespace lapwing::detail::codegen
