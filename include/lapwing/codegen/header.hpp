#pragma once
// Writes the C++ header of an exported model: a summary, the library, the weights, the nodes, and the names to use.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "lapwing/codegen/calls.hpp"
#include "lapwing/codegen/drop_in.hpp"
#include "lapwing/codegen/mlperf_tiny.hpp"
#include "lapwing/host/file_path.hpp"

namespace lapwing::detail::codegen {

/// A namespace as one identifier.
inline std::string flattened(std::string name_space) {
  for (std::size_t at = 0; (at = name_space.find("::")) != std::string::npos;) name_space.replace(at, 2, "_");
  return name_space;
}

class HeaderWriter {
 public:
  HeaderWriter(const Graph& source, const Lowering& model, const ExportOptions& options)
      : source_(source),
        model_(model),
        options_(options),
        drop_in_(options.drop_in),
        calls_(model, model.main(), constants_),
        host_(model.target.is_host()) {
    headers_ = {model.target.header(), "firmware/bands.hpp", "firmware/network.hpp", "runner/cortex_m_clocks.hpp"};
    for (const PlacedGroup& group : model.main().arena.groups) add_group(group);
    for (const auto& [id, contents] : model.exported.state) add_state(id, contents);
    for (const auto& [id, contents] : model.exported.fixed_inputs) add_fixed_input(id, contents);
    if (!options.mlperf_tiny.empty()) headers_.insert("firmware/mlperf_tiny.hpp");
  }

  /// The names of the functions that the firmware must define.
  const std::set<std::string>& custom_functions() const { return custom_functions_; }

  ExportedCode write() const {
    // With the digests in it, two models in one namespace clash, where one would otherwise hide the other.
    const std::string guard =
        join("LAPWING_MODEL_", flattened(options_.name_space), "_", checksum_of(nodes_.data(), std::ssize(nodes_)));
    const std::string name_space = drop_in_.name_space();
    const std::string inner = join(name_space, "::detail::exported_", flattened(options_.name_space));
    ExportedCode code = totals_;
    code.arena_bytes = model_.main().arena.bytes;
    code.header =
        join(summary(), "#ifndef ", guard, "\n#define ", guard, "\n\n", drop_in_.extract(headers_),
             "\n// ==== The model ====\n", custom_declarations(name_space), "namespace ", inner, " {\n\n",
             "inline constexpr Target target = ", model_.target.backend, "::target();\n\n// ---- Weights ----\n",
             arrays_, "\n// ---- Nodes ----\n", definitions_, "\n", model_struct(), "\n}  // namespace ", inner, "\n\n",
             public_names(name_space, inner), "\n#endif\n");
    return code;
  }

 private:
  std::string file_name() const { return FilePath{source_.name}.filename().string(); }
  const TensorSpec& spec(ValueId id) const { return model_.value(id).spec; }

  void add_group(const PlacedGroup& group) {
    const std::span<const Task> tasks = model_.main().tasks_of(group);
    const std::string statements = calls_.statements(group);
    const Index weights_before = totals_.weights_bytes;
    std::string name;
    std::string operators;
    std::string kernels;
    std::int64_t macs = 0;
    for (const Task& task : tasks) {
      add_task(task, model_.main());
      const char* separator = operators.empty() ? "" : "+";
      name += separator + task.node->name;
      operators += separator + task.node->operation.name();
      kernels += separator + (host_ ? "simd" : text_of(task.step.kernel));
      macs += task.step.macs;
    }
    macs_ += macs;
    for (const Blob& blob : std::exchange(constants_.fresh, {})) add_array(blob, name);
    cases_ += join("      case ", totals_.nodes, ": {  // ", operators, "\n", indented(statements, 8),
                   "        break;\n      }\n");

    const ValueId output = tasks.back().output();
    const Digest& digest = model_.digest_after(tasks.back());
    nodes_ += join("      {{", string_literal(name), ", ", string_literal(operators), ", ", string_literal(kernels),
                   ", ", macs, "},\n       ", model_.offset_of(output), ", ", spec(output).shape.count(), ", ",
                   literal(spec(output).type), ", ",
                   digest.tolerance == 0 ? join("{.checksum = ", digest.checksum, "U}")
                                         : join("{.projection = ", literal(digest.projection),
                                                ", .tolerance = ", literal(digest.tolerance), "}"),
                   ", ", string_literal(model_.value(output).name), "},\n");

    const std::string label = join(operators, " '", name, "'");
    if (group.arena_bytes > peak_) {
      peak_ = group.arena_bytes;
      totals_.arena_peak = label;
    }
    if (const Index own = totals_.weights_bytes - weights_before; own > totals_.largest_weights_bytes) {
      totals_.largest_weights_bytes = own;
      totals_.largest_weights = label;
    }
    ++totals_.nodes;
  }

  void add_task(const Task& task, const Body& body) {
    if (is_one_of<nodes::Custom>(*task.node)) return add_custom(task.node->operation.name());
    if (const auto* control = task.node->operation.as<Control>()) {
      nodes_can_fail_ = nodes_can_fail_ || control->is_loop;
      for (const Body* inner : task.bodies) {
        for (const Task& own : inner->tasks) add_task(own, *inner);
      }
      return;
    }
    if (task.code.packs_in_scratch) headers_.insert("firmware/nibbles.hpp");
    headers_.insert(drop_in_.header_of_operator(task.code.operator_type));
    headers_.insert("firmware/run_plan.hpp");
    if (!task.code.scratch.empty()) scratch_ += ", " + task.code.scratch;
    for (const Blob& blob : task.code.weights) add_array(blob, task.node->name);
    totals_.weights_bytes += task.code.table_bytes;
    if (!task.code.definition.empty()) {
      definitions_ += join("\n// ", task.node->operation.name(), " ", short_name(task.node->name), ": ",
                           to_string(body.graph.value(task.node->inputs[0]).spec), " to ",
                           to_string(body.graph.value(task.output()).spec), "\n", task.code.definition);
    }
    if (!task.code.product.empty()) products_ += join(products_.empty() ? "" : ",\n        ", task.code.product);
    needs_ = needs_ | task.code.needs;
    if (task.code.packing.empty()) return;
    packing_ += join("      ", task.code.packing, "\n");
    packed_ += join(" + sizeof ", task.name, "_packed");
  }

  void add_custom(const std::string& name) {
    headers_.insert("firmware/operator_call.hpp");
    nodes_can_fail_ = true;
    if (!custom_functions_.insert(custom_function(name)).second) return;
    totals_.duties.push_back(
        join("the firmware must define ", custom_function(name), ", for the operator ", short_name(name)));
  }

  std::string custom_declarations(const std::string& name_space) const {
    if (custom_functions_.empty()) return {};
    std::string text =
        join("namespace ", options_.name_space,
             " {\n\n// For the firmware to define. Each writes the outputs, or returns false to end the run.\n");
    for (const std::string& function : custom_functions_)
      text += join("bool ", function, "(const ::", name_space, "::OperatorCall& call);\n");
    return join(text, "\n}  // namespace ", options_.name_space, "\n\n");
  }

  void add_fixed_input(ValueId id, const std::vector<std::byte>& contents) {
    const Value& input = model_.value(id);
    std::string values;
    for (Index index = 0; index < input.spec.shape.count(); ++index) {
      add_item(values, is_real(input.spec.type) ? literal(wide_at<double>(input.spec.type, contents.data(), index))
                                                : join(wide_at<std::int64_t>(input.spec.type, contents.data(), index)));
    }
    const std::string duty = join("input '", input.name, "' must hold ", values, ", since shapes depend on it");
    const Blob blob = make_blob(join("fixed_", id), contents.data(), std::ssize(contents));
    add_array(blob, input.name);
    fixed_inputs_ += join("      {", model_.offset_of(id), ", ", blob.name, ", ", contents.size(), ", ",
                          string_literal(duty), "},\n");
    totals_.duties.push_back(duty);
  }

  void add_state(ValueId id, const std::vector<std::byte>& contents) {
    totals_.state_bytes += std::ssize(contents);
    if (contents.empty()) return;
    const std::string place = join("(arena + ", model_.offset_of(id), ", ");
    if (std::ranges::count(contents, contents[0]) == std::ssize(contents)) {
      resets_ += join("    std::memset", place, static_cast<int>(contents[0]), ", ", contents.size(), ");\n");
      return;
    }
    const Blob blob = make_blob(join("state_", id), contents.data(), std::ssize(contents));
    add_array(blob, model_.value(id).name);
    resets_ += join("    std::memcpy", place, blob.name, ", ", contents.size(), ");\n");
  }

  void add_array(const Blob& blob, const std::string& owner) {
    // Compilers cannot merge inline variables that name a section, so each unit then has its own until the link.
    const std::string linkage =
        options_.section.empty() ? "inline" : join("[[gnu::section(", string_literal(options_.section), ")]] static");
    arrays_ +=
        join("\nalignas(8) ", linkage, " const std::uint32_t ", blob.name, "[] = {", word_lines(blob.bytes), "\n};\n");
    checks_ += join("      {", totals_.nodes, ", ", string_literal(owner), ", ", blob.name, ", ",
                    checksum_of(blob.bytes.data(), std::ssize(blob.bytes)), "U},\n");
    totals_.weights_bytes += std::ssize(blob.bytes);
    ++array_count_;
  }

  std::string summary() const {
    std::string text =
        join("// ", short_name(file_name()), ", exported by Lapwing for ", model_.target.name, " with ",
             name_of(model_.rounding), " rounding. It needs C++20", host_ ? " and xsimd" : "", ".\n//\n");
    const auto list = [&](const char* role, const std::vector<ValueId>& ids) {
      for (Index index = 0; const ValueId id : ids)
        text += join("//   ", role, "<", index++, ">()  ", to_string(spec(id)), "  ", short_name(model_.value(id).name),
                     "\n");
    };
    list("input", model_.exported.inputs);
    list("output", model_.exported.graph.outputs);
    return text + join("//   arena: ", model_.main().arena.bytes, host_ ? " bytes and scratch" : " bytes",
                       "; weights: ", totals_.weights_bytes, " bytes; a run ",
                       options_.overwrite_input ? "overwrites" : "keeps", " its inputs\n//\n//   static ",
                       options_.name_space, R"(::Network<> network;
//   network.check(clock, print);  // The self-test and the times, once.
//   network.input().data()[0] = ...;
//   network.run();
//   ... = network.output().data()[0];
//
// The model follows the parts of Lapwing that it uses (Apache-2.0): search for "==== The model".

)");
  }

  std::string ports(const char* name, const std::vector<ValueId>& ids) const {
    std::string types;
    std::string places;
    for (const ValueId id : ids) {
      std::string arguments = type_of(spec(id));
      for (const Index extent : spec(id).shape) add_item(arguments, join(extent));
      const bool has_scale = spec(id).quantization.scales.size() == 1;
      add_item(types, "ArenaTensor<" + arguments + ">");
      add_item(places, join("ArenaTensor<", arguments, ">{", model_.offset_of(id),
                            has_scale ? ", " + literal(spec(id).quantization.view()) : "", "}"));
    }
    return join("  static constexpr std::tuple<", types, "> ", name, "{\n      ", places, "};\n");
  }

  std::string kernels_of() const {
    std::string body = "    return backend;\n";
    if (host_ && !products_.empty()) {
      body = join("    return narrowed<kernels_used_by(\n        ", products_, ")>(backend);\n");
    } else if (!host_) {
      body = join("    constexpr mcu::Needs needs{.depthwise = ", truth(needs_.depthwise),
                  ", .spare_channels = ", truth(needs_.spare_channels), ", .any_scaling = ", truth(needs_.any_scaling),
                  ", .weight_zero_points = ", truth(needs_.weight_zero_points), ", .tiles = ", truth(needs_.tiles),
                  ", .windows = ", truth(needs_.windows), ", .batches = ", truth(needs_.batches),
                  "};\n    return mcu::trimmed<needs>(backend);\n");
    }
    return "\n  template <Backend B>\n  static constexpr auto kernels_of(const B& backend) {\n" + body + "  }\n";
  }

  std::string model_struct() const {
    const Index bytes = model_.main().arena.bytes;
    const std::string arena =
        host_ ? join("  static constexpr Index tensor_bytes = ", round_up(bytes, buffer_alignment), ";\n",
                     "  static constexpr Index arena_bytes = tensor_bytes + (std::max<Index>)({Index{0}", scratch_,
                     "});\n", "  static constexpr const char* arena_message = \"the arena needs arena_bytes bytes\";\n")
              : join("  static constexpr Index arena_bytes = ", bytes, ";\n",
                     "  static constexpr const char* arena_message = \"the arena needs ", bytes, " bytes\";\n");
    const std::string prepare = packing_.empty() ? "}\n"
                                                 : join("\n    [[maybe_unused]] static const bool packed = [] {\n",
                                                        packing_, "      return true;\n    }();\n  }\n");
    return join("struct Model {\n  static constexpr Target target = ", model_.target.backend, "::target();\n", arena,
                "  static constexpr std::size_t arena_alignment = ", host_ ? buffer_alignment : 8, ";\n",
                ports("inputs", model_.exported.inputs), ports("outputs", model_.exported.graph.outputs),
                table("FixedInput", std::ssize(model_.exported.fixed_inputs), "fixed_inputs", fixed_inputs_),
                "  static constexpr Index node_count = ", totals_.nodes,
                ";\n  static constexpr bool nodes_can_fail = ", truth(nodes_can_fail_),
                ";\n\n  static void prepare() {", prepare,
                "\n  static constexpr Index state_offset = ", model_.main().arena.state_offset,
                ";\n  static void reset([[maybe_unused]] std::byte* arena) {",
                resets_.empty() ? "" : "\n" + resets_ + "  ", "}\n", kernels_of(),
                "\n  template <Backend B>\n  [[gnu::noinline]] static ", nodes_can_fail_ ? "const char*" : "void",
                " run_node([[maybe_unused]] const B& backend, "
                "[[maybe_unused]] std::byte* arena, Index node) {\n    switch (node) {\n",
                cases_, "      default: break;\n    }\n", nodes_can_fail_ ? "    return nullptr;\n" : "",
                "  }\n\n  // For the self-test and the report. A program that calls "
                "neither has none of this.\n",
                "  static constexpr ModelInfo info{", string_literal(file_name()), ", ", string_literal(source_.format),
                ", ", macs_, "};\n  static constexpr Rounding rounding = ", literal(model_.rounding),
                ";\n  static constexpr MemoryInfo memory{", totals_.weights_bytes, ", 0", packed_, ", arena_bytes};\n",
                table("ExportedNode", totals_.nodes, "nodes", nodes_),
                table("ExportedWeights", array_count_, "weights", checks_), "};\n");
  }

  static std::string table(const char* type, Index count, const char* name, const std::string& rows) {
    return join("  static constexpr std::array<", type, ", ", count, "> ", name, "{",
                rows.empty() ? "" : "{\n" + rows + "  }", "};\n");
  }

  std::string public_names(const std::string& name_space, const std::string& inner) const {
    const std::string head = join("template <lapwing::StaticBackend B = lapwing::", model_.target.backend, ">\nusing ");
    return join("namespace ", options_.name_space, " {\n\n/// The release that this model was exported with.\n",
                "namespace lapwing = ::", name_space, ";\nusing Model = ::", inner, "::Model;\n\n",
                "inline constexpr std::size_t arena_bytes = Model::arena_bytes;\n",
                "inline constexpr std::size_t arena_alignment = Model::arena_alignment;\n\n/// With its own arena.\n",
                head, "Network = lapwing::Network<Model, B>;\n/// In the caller's: `NetworkView<>::in(arena)`.\n", head,
                "NetworkView = lapwing::NetworkView<Model, B>;\n",
                options_.mlperf_tiny.empty() ? "" : mlperf_tiny_function(model_, options_), "\n}  // namespace ",
                options_.name_space, "\n");
  }

  const Graph& source_;
  const Lowering& model_;
  const ExportOptions& options_;
  DropIn drop_in_;
  ConstantArrays constants_;
  CallWriter calls_;
  bool host_;
  std::set<std::string> headers_;
  // The header's parts, as they grow.
  std::string arrays_, definitions_, cases_, nodes_, checks_, packing_, scratch_, packed_, resets_;
  std::string products_, fixed_inputs_;
  std::set<std::string> custom_functions_;
  bool nodes_can_fail_ = false;
  mcu::Needs needs_ = PrintedPlan{}.needs;
  ExportedCode totals_;
  Index array_count_ = 0;
  Index peak_ = 0;
  std::int64_t macs_ = 0;
};

}  // namespace lapwing::detail::codegen
