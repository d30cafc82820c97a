#pragma once
// The statements that run each group of an exported model.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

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

class CallWriter {
 public:
  explicit CallWriter(const Lowering& model) : model_(model) {}

  /// Lines without indentation.
  std::string statements(const PlacedGroup& group) {
    const std::span<const Task> tasks = model_.tasks_of(group);
    const Task& last = tasks.back();
    const Index pixels = spec(last.output()).shape.pixels();
    if (group.order == Order::at_once)
      return call(last, group, literal(Range{0, last.step.pixels_per_unit > 0 ? pixels : last.step.work.units}));

    std::string windows;
    std::string slides;
    std::string calls = call(last, group, "band");
    std::string range = "band";
    for (std::size_t index = tasks.size() - 1; index-- > 0;) {
      const Task& writer = tasks[index];
      const Task& reader = tasks[index + 1];
      const TensorSpec& between = spec(writer.output());
      windows.insert(0, join("Window<", type_of(between), "> ", writer.name, "_window{arena + ",
                             group.window_offsets[index], ", ", between.shape.channels(), "};\n"));
      const bool is_spatial = reader.node->inputs[0] == writer.output() && !reader.is_pixelwise(0);
      slides += join("const Range ", writer.name, "_band = ", writer.name, "_window.slide_to(",
                     is_spatial ? join(reader.name, ".reads(", range, ")") : range, ");\n");
      range = writer.name + "_band";
      calls.insert(0, call(writer, group, range));
    }
    return join(windows, "for (const Range band : Bands::", group.order == Order::forwards ? "forwards(" : "backwards(",
                pixels, ", ", group.band, ")) {\n", indented(slides + calls, 2), "}\n");
  }

  /// The constants of the graph that the statements since the last call have been the first to read.
  std::vector<Blob> take_constants() { return std::exchange(constants_, {}); }

 private:
  const TensorSpec& spec(ValueId id) const { return model_.graph.value(id).spec; }

  std::string operand(ValueId id, const Group& group, bool is_output) {
    for (const Task& task : model_.tasks_of(group).first(to_size(group.tasks.size() - 1))) {
      if (task.output() == id) return task.name + (is_output ? "_window.out()" : "_window.in()");
    }
    const ValueId home = model_.lives.home_of(id);
    const std::string memory =
        model_.graph.value(home).constant ? constant(home) : join("arena + ", model_.arena.offsets[id]);
    return join(is_output ? "into<" : "from<", type_of(spec(id)), ">(", memory, ", ", spec(id).shape.channels(), ")");
  }

  std::string constant(ValueId id) {
    const auto [entry, is_new] = names_.emplace(id, join("constant_", names_.size()));
    if (is_new) constants_.push_back(make_blob(entry->second, model_.graph.value(id).constant.get(), spec(id).bytes()));
    return entry->second;
  }

  /// The range is of pixels if the task's step has `pixels_per_unit`, and else of its units.
  std::string call(const Task& task, const PlacedGroup& group, const std::string& range) {
    const Index unit = task.step.pixels_per_unit;
    std::string scratch = model_.target.is_host() ? "arena + tensor_bytes" : join("arena + ", group.scratch_offset);
    if (task.code.scratch.empty()) scratch = "nullptr";
    std::string outputs;
    for (const ValueId id : task.node->outputs) outputs += (outputs.empty() ? "" : ", ") + operand(id, group, true);
    std::string text =
        join("run_plan(", task.name, ", backend, ", unit > 1 ? join("units_among(", range, ", ", unit, ")") : range,
             ", ", scratch, ", ", task.node->outputs.size() > 1 ? join("{", outputs, "}") : outputs);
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
  std::map<ValueId, std::string> names_;
  std::vector<Blob> constants_;
};

}  // namespace lapwing::detail::codegen
