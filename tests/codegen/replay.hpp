#pragma once
// A program that replays the recorded streams through their exported models, on the host or on a board.

#include <string>

#include "codegen/tools.hpp"
#include "support/micro_records.hpp"

namespace test {

/// Writes replay.hpp. Its `replay_all(say)` returns whether each model passes its self-test and gives the recorded
/// outputs, and says the name of any other.
inline void write_replay(const Folder& folder, const char* target) {
  const auto numbers = [](const std::string& bytes) {
    std::string text = "{";
    for (const char byte : bytes) text += std::to_string(static_cast<unsigned char>(byte)) + ",";
    return text + "};\n";
  };
  std::string text;
  std::string calls;
  for (int index = 0; const StreamRecord& record : stream_records()) {
    const std::string name = "stream" + std::to_string(index++);
    REQUIRE_SUCCESS(lapwing_program({"export", folder.write(name, record.model), "-o", folder / (name + ".hpp"),
                                     "--target", target, "--namespace", name}));
    text += replaced("#include \"@.hpp\"\nconst std::uint8_t @_in[] = ", "@", name) + numbers(record.inputs);
    text += replaced("const std::uint8_t @_out[] = ", "@", name) + numbers(record.outputs);
    calls += replaced("  passed &= replays<@::Network<>>(@_in, @_out) || (say(\"", "@", name) + record.name +
             "\\n\"), false);\n";
  }
  folder.write("replay.hpp", text + R"(
using Bytes = std::span<const std::uint8_t>;

template <class T>
bool matches(const T* actual, std::ptrdiff_t count, Bytes& rest) {
  for (; count > 0; --count, ++actual, rest = rest.subspan(sizeof(T))) {
    T expected;
    std::memcpy(&expected, rest.data(), sizeof(T));
    if constexpr (std::same_as<T, float>) {
      if (!(std::fabs(*actual - expected) <= 1e-5F * (1 + std::fabs(expected)))) return false;
    } else if (*actual != expected) {
      return false;
    }
  }
  return true;
}

template <class T>
void fill(T* input, std::ptrdiff_t count, Bytes& rest) {
  std::memcpy(input, rest.data(), static_cast<std::size_t>(count) * sizeof(T));
  rest = rest.subspan(static_cast<std::size_t>(count) * sizeof(T));
}

template <class Network, int... In, int... Out>
bool runs(Network& net, Bytes& inputs, Bytes& outputs, std::integer_sequence<int, In...>, std::integer_sequence<int, Out...>) {
  (fill(net.template input<In>().data(), net.template input<In>().size(), inputs), ...);
  return net.run() && (matches(net.template output<Out>().data(), net.template output<Out>().size(), outputs) && ...);
}

template <class Network>
bool replays(Bytes inputs, Bytes outputs) {
  static Network net;
  bool passed = static_cast<bool>(net.self_test());
  while (passed && !inputs.empty()) {
    passed = runs(net, inputs, outputs, std::make_integer_sequence<int, Network::input_count>{},
                  std::make_integer_sequence<int, Network::output_count>{});
  }
  return passed && outputs.empty();
}

inline bool replay_all(void (*say)(const char*)) {
  bool passed = true;
)" + calls + "  return passed;\n}\n");
}

}  // namespace test
