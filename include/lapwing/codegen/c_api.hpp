#pragma once
// A C99 interface to an exported model.

#include <cctype>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/codegen/header.hpp"

namespace lapwing::detail::codegen {

class CApiWriter {
 public:
  CApiWriter(const Lowering& model, const ExportOptions& options, const std::set<std::string>& custom_functions)
      : model_(model), options_(options), prefix_(flattened(options.name_space)) {
    for (const char letter : prefix_) capitals_ += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    add_ports("input", "INPUT", "", model.exported.inputs);
    add_ports("output", "OUTPUT", "const ", model.exported.graph.outputs);
    if (!model.exported.fixed_inputs.empty()) add_fixed_inputs();
    for (const std::string& function : custom_functions) add_custom(function);
    if (!options.mlperf_tiny.empty()) add_mlperf_tiny();
  }

  std::string header() const {
    return named(join("// A model exported by Lapwing for ", model_.target.name, R"(, for C99.
// Compile the source file beside this one with -std=c++20 -fno-exceptions -fno-rtti; its object needs no C++ runtime.

#ifndef ^_H
#define ^_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// All the RAM that the model needs but its stack. The caller owns it: `static uint64_t arena[^_ARENA_WORDS];`
#define ^_ARENA_BYTES )",
                      model_.main().arena.bytes, R"(
#define ^_ARENA_ALIGNMENT 8
#define ^_ARENA_WORDS ((^_ARENA_BYTES + 7) / 8)
)")) + declarations_ +
           named(R"(
// May be NULL. It is called after each node: to feed a watchdog, or to yield.
typedef void (*@_callback)(int node);

// Returns NULL, or what is wrong with the arena or has ended the run.
const char* @_run(void* arena, size_t arena_bytes, @_callback after_node);

// Takes a streaming model back to before its first run. Returns NULL, or what is wrong with the arena.
const char* @_reset(void* arena, size_t arena_bytes);

// Compares the weights and each node's output with the host's, on an input of its own. Returns NULL if all agree;
// else what is wrong, and the name of the node at fault in `*node` unless that is NULL.
const char* @_self_test(void* arena, size_t arena_bytes, @_callback after_node, const char** node);

// Prints a line on the self-test, and a line with the times as JSON. `ticks` reads a 32-bit counter that runs upwards;
// `print` is given text without a terminator. Returns whether all went well.
bool @_check(void* arena, size_t arena_bytes, @_callback after_node, uint32_t (*ticks)(void),
    uint32_t ticks_per_second, void (*print)(const char* text, size_t length));

#ifdef __cplusplus
}
#endif

#endif
)");
  }

  /// What follows the C++ header's text.
  std::string implementation() const {
    return join("\n// ==== The C interface ====\n#include \"", options_.c_header, "\"\n", named(R"(
namespace {

auto view_of(void* arena, size_t bytes) { return ::~::NetworkView<>::in({static_cast<std::byte*>(arena), bytes}); }

auto optional_call(@_callback callback) {
  return [callback](std::ptrdiff_t node) {
    if (callback != nullptr) callback(static_cast<int>(node));
  };
}

}  // namespace

const char* @_run(void* arena, size_t arena_bytes, @_callback after_node) {
  auto network = view_of(arena, arena_bytes);
  if (!network) return network.error().message();
  return network->run(optional_call(after_node)).problem;
}

const char* @_reset(void* arena, size_t arena_bytes) {
  auto network = view_of(arena, arena_bytes);
  if (!network) return network.error().message();
  network->reset();
  return nullptr;
}

const char* @_self_test(void* arena, size_t arena_bytes, @_callback after_node, const char** node) {
  if (node != nullptr) *node = "";
  auto network = view_of(arena, arena_bytes);
  if (!network) return network.error().message();
  const auto result = network->self_test(optional_call(after_node));
  if (result) return nullptr;
  if (node != nullptr) *node = result.name.data();
  return result.message();
}

bool @_check(void* arena, size_t arena_bytes, @_callback after_node, uint32_t (*ticks)(void),
    uint32_t ticks_per_second, void (*print)(const char* text, size_t length)) {
  const auto sink = [print](std::string_view text) { print(text.data(), text.size()); };
  auto network = view_of(arena, arena_bytes);
  if (!network) {
    sink(network.error().message());
    sink("\n");
    return false;
  }
  return network->check(::~::lapwing::TickCounter{ticks, ticks_per_second}, sink, network->default_options,
                        optional_call(after_node));
}
)"),
                definitions_);
  }

 private:
  /// Replaces @ with the prefix, ^ with the same in capitals, and ~ with the namespace.
  std::string named(std::string_view pattern) const {
    std::string text;
    for (const char letter : pattern)
      text += letter == '@'   ? prefix_
              : letter == '^' ? capitals_
              : letter == '~' ? options_.name_space
                              : std::string{letter};
    return text;
  }

  void add_ports(const char* role, const char* macro_role, const char* qualifier, const std::vector<ValueId>& ids) {
    for (Index index = 0; const ValueId id : ids) {
      const Value& value = model_.value(id);
      const std::string macro = join("#define ", capitals_, "_", macro_role, "_", index);
      const std::string pointer = join(qualifier, c_type_of(value.spec.type), "*");
      const std::string function = join(pointer, " ", prefix_, "_", role, "_", index++, "(", qualifier, "void* arena)");
      declarations_ += join("\n// ", short_name(value.name), ": ", to_string(value.spec), "\n", macro, "_COUNT ",
                            value.spec.shape.count(), "\n");
      if (const Quantization levels = value.spec.quantization.view();
          value.spec.quantization.scales.size() == 1 && std::isfinite(levels.scale))
        declarations_ +=
            join(macro, "_SCALE ", literal(levels.scale), "\n", macro, "_ZERO_POINT (", levels.zero_point, ")\n");
      declarations_ += function + ";\n";
      definitions_ += join("\n", function, " {\n  return reinterpret_cast<", pointer, ">(static_cast<", qualifier,
                           "std::byte*>(arena) + ", model_.offset_of(id), ");\n}\n");
    }
  }

  void add_fixed_inputs() {
    declarations_ += named(R"(
// Gives the inputs that shapes depend on the values that the model was exported for.
void @_fill_fixed_inputs(void* arena);
)");
    definitions_ += named(R"(
void @_fill_fixed_inputs(void* arena) {
  if (auto network = view_of(arena, ^_ARENA_BYTES)) network->fill_fixed_inputs();
}
)");
  }

  void add_custom(const std::string& function) {
    declarations_ +=
        named(join(R"(
// For the firmware to define. It writes the outputs, or returns false to end the run. Each tensor comes with its number
// of elements.
bool @_)",
                   function, R"((const void* const* inputs, const size_t* input_counts, void* const* outputs,
    const size_t* output_counts, const void* options, size_t option_bytes);
)"));
    definitions_ += named(
        join("\nbool ~::", function, R"((const ::~::lapwing::OperatorCall& call) {
  void* data[)",
             model_.most_custom_operands, R"(];
  size_t counts[sizeof data / sizeof *data];
  size_t place = 0;
  for (const auto tensors : {call.inputs, call.outputs}) {
    for (const auto& tensor : tensors) {
      data[place] = tensor.data;
      counts[place++] = static_cast<size_t>(tensor.shape.count());
    }
  }
  const size_t inputs = call.inputs.size();
  return @_)",
             function, R"((data, counts, data + inputs, counts + inputs, call.options.data(), call.options.size());
}
)"));
  }

  void add_mlperf_tiny() {
    const char* signature = R"(const char* @_serve_mlperf_tiny(void* arena, size_t arena_bytes, uint32_t (*ticks)(void),
    uint32_t ticks_per_second, int (*read)(void), void (*print)(const char* text, size_t length)))";
    declarations_ += named(join(R"(
// Answers MLPerf Tiny's runner. `read` waits for a character of the serial port, or returns -1 to stop. Returns NULL
// then, or what is wrong with the arena.
)",
                                signature, ";\n"));
    definitions_ += named(join("\n", signature, R"( {
  auto network = view_of(arena, arena_bytes);
  if (!network) return network.error().message();
  auto device = ::~::mlperf_tiny(*network, ::~::lapwing::TickCounter{ticks, ticks_per_second},
                                 [print](std::string_view text) { print(text.data(), text.size()); });
  device.start();
  for (int letter = read(); letter >= 0; letter = read()) device.receive(static_cast<char>(letter));
  return nullptr;
}
)"));
  }

  const Lowering& model_;
  const ExportOptions& options_;
  std::string prefix_;
  std::string capitals_;
  std::string declarations_;
  std::string definitions_;
};

}  // namespace lapwing::detail::codegen
