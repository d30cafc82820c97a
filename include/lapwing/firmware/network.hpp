#pragma once
// An exported model as its user sees it. `lapwing export` writes the `Model` that fills this in.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <tuple>

#include "lapwing/backends/backend.hpp"
#include "lapwing/core/tensor.hpp"
#include "lapwing/firmware/digest.hpp"
#include "lapwing/firmware/tensor_log.hpp"
#include "lapwing/runner/runner.hpp"
#include "lapwing/runner/write_json.hpp"

namespace lapwing {

/// What a self-test found.
struct SelfTest {
  enum class Fault : std::uint8_t { none, weights, output };

  Fault fault = Fault::none;
  Index node = -1;             ///< The first whose weights, or else whose output, differ from the host's.
  std::string_view name = {};  ///< That node's.

  /// Whether it passed.
  constexpr explicit operator bool() const { return fault == Fault::none; }
  constexpr const char* message() const {
    constexpr const char* messages[] = {"passed", "the weights are damaged", "the output differs from the host's"};
    return messages[static_cast<int>(fault)];
  }
};

/// How a run ended. Only a model with fixed inputs, loops or custom operators can fail.
struct RunStatus {
  const char* problem = nullptr;

  /// Whether it ran to its end.
  constexpr explicit operator bool() const { return problem == nullptr; }
  constexpr const char* message() const { return problem == nullptr ? "done" : problem; }
};

/// Called with the index of each node that has just run: to feed a watchdog, or to yield.
template <class F>
concept NodeCallback = std::invocable<F&, Index>;

namespace detail {

struct NoCallback {
  constexpr void operator()(Index /*node*/) const {}
};

/// An input or output in the arena.
template <Element T, Index... Extents>
struct ArenaTensor {
  Index offset = 0;
  Quantization quantization = {};

  TensorView<T, Extents...> in(std::byte* arena) const {
    return TensorView<T, Extents...>{as<T>(arena + offset), quantization};
  }
};

/// A node, or a fused group of them.
struct ExportedNode {
  NodeTiming description = {};
  Index output_offset = 0;
  Index output_count = 0;
  ElementType output_type = {};
  Digest expected = {};
  std::string_view output_name = {};
};

struct ExportedWeights {
  Index node = 0;
  std::string_view name = {};  ///< In a fused group, of the one node that they belong to.
  std::span<const std::uint32_t> words = {};
  std::uint32_t checksum = 0;
};

/// An input that shapes depend on, with the values that the model was exported for.
struct FixedInput {
  Index offset = 0;
  const void* values = nullptr;
  std::size_t bytes = 0;
  const char* problem = "";  ///< Of a run with other values.
};

template <class M>
concept ExportedModel = requires {
  { M::arena_bytes } -> std::convertible_to<Index>;
  { M::node_count } -> std::convertible_to<Index>;
  { M::target } -> std::convertible_to<Target>;
};

/// Counts a narrow clock's wraps, provided that it is read at least once in each of its periods.
template <TickClock Clock>
class WideClock {
 public:
  explicit WideClock(Clock& clock) : clock_(clock), last_(clock.now()) {}

  std::uint64_t now() {
    const auto reading = clock_.now();
    total_ += ticks_between(clock_, last_, reading);
    last_ = reading;
    return total_;
  }
  std::uint64_t ticks_per_second() const { return clock_.ticks_per_second(); }

 private:
  Clock& clock_;
  decltype(std::declval<Clock&>().now()) last_;
  std::uint64_t total_ = 0;
};

/// `Derived` has `arena()`.
template <class Derived, ExportedModel Model, StaticBackend B>
class NetworkBase {
  static_assert(B::target() == Model::target, "the weights were packed for another backend: export with its --target");

 public:
  static constexpr Index input_count = std::tuple_size_v<decltype(Model::inputs)>;
  static constexpr Index output_count = std::tuple_size_v<decltype(Model::outputs)>;
  static constexpr Index node_count = Model::node_count;
  static constexpr bool has_state = Model::state_offset >= 0;
  /// Room for each node's time, which a report borrows.
  using Profile = std::array<NodeTiming, to_size(node_count)>;
  static constexpr RunOptions default_options{.warmup = 1, .iterations = 10};

  /// A `TensorView` of the tensor's type and shape, with its quantisation.
  template <Index Which = 0>
  auto input() {
    return std::get<Which>(Model::inputs).in(memory());
  }
  template <Index Which = 0>
  auto output() {
    return std::get<Which>(Model::outputs).in(memory());
  }

  /// A run that fails stops there, and leaves its outputs unspecified.
  template <NodeCallback Callback = NoCallback>
  RunStatus run(Callback&& after_node = {}) {
    Model::prepare();
    if constexpr (has_state) {
      if (std::memcmp(memory() + Model::state_offset, &state_mark, sizeof state_mark) != 0) reset();
    }
    for (const FixedInput& input : Model::fixed_inputs) {
      if (std::memcmp(memory() + input.offset, input.values, input.bytes) != 0) return {input.problem};
    }
    for (Index node = 0; node < node_count; ++node) {
      if constexpr (Model::nodes_can_fail) {
        if (const char* problem = Model::run_node(Model::kernels_of(B{}), memory(), node)) return {problem};
      } else {
        Model::run_node(Model::kernels_of(B{}), memory(), node);
      }
      after_node(node);
    }
    return {};
  }

  /// Gives the inputs that shapes depend on the values that the model was exported for. Runs leave those as they are.
  void fill_fixed_inputs() {
    for (const FixedInput& input : Model::fixed_inputs) std::memcpy(memory() + input.offset, input.values, input.bytes);
  }

  /// Takes a streaming model back to before its first run. The first run in an arena does so itself.
  void reset() {
    if constexpr (has_state) {
      Model::reset(memory());
      std::memcpy(memory() + Model::state_offset, &state_mark, sizeof state_mark);
    }
  }

  /// What a node has written. It is valid in the callback that follows the node.
  std::span<std::byte> node_output(Index node) {
    expect(is_below(node, node_count), "the network has no such node");
    const ExportedNode& own = Model::nodes[to_size(node)];
    return {memory() + own.output_offset, to_size(own.output_count * element_bytes(own.output_type))};
  }

  /// Checks the weights, then runs on an input of its own, which replaces the caller's, and checks each node's output.
  /// It resets the state, as `measure` does.
  template <NodeCallback Callback = NoCallback>
  SelfTest self_test(Callback&& after_node = {}) {
    for (const ExportedWeights& weights : Model::weights) {
      if (checksum_of(weights.words.data(), static_cast<Index>(weights.words.size_bytes())) != weights.checksum)
        return {SelfTest::Fault::weights, weights.node, weights.name};
    }
    std::uint32_t seed = 0;
    std::apply([&](const auto&... inputs) { (fill_input(inputs.in(memory()), ++seed), ...); }, Model::inputs);
    SelfTest result;
    reset();
    fill_fixed_inputs();
    Index done = 0;
    const RunStatus status = run([&](Index node) {
      after_node(node);
      ++done;
      const ExportedNode& own = Model::nodes[to_size(node)];
      if (result && !own.expected.matches(memory() + own.output_offset, own.output_count, own.output_type))
        result = {SelfTest::Fault::output, node, own.description.name};
    });
    // A node may fail on this input only if it did on the host.
    if (const ExportedNode* failed = Model::nodes.data() + done; result && !status && failed->expected.is_known())
      result = {SelfTest::Fault::output, done, failed->description.name};
    reset();
    return result;
  }

  /// Runs on the inputs that it holds, and prints them and each node's output, for `lapwing verify --log`.
  template <TextSink Sink, NodeCallback Callback = NoCallback>
  RunStatus trace(Sink&& print, Callback&& after_node = {}) {
    Index port = 0;
    const auto log_input = [&](const auto& input) {
      log_tensor(print, "", std::as_bytes(std::span{input.data(), to_size(input.size())}), port++);
    };
    std::apply([&](const auto&... inputs) { (log_input(inputs.in(memory())), ...); }, Model::inputs);
    return run([&](Index node) {
      log_tensor(print, Model::nodes[to_size(node)].output_name, node_output(node));
      after_node(node);
    });
  }

  /// Times whole runs, and then each node in a pass of its own. The clock is read after every node, so that only a
  /// single node must be shorter than the counter's period. The callback counts towards the time of a whole run.
  template <TickClock Clock, NodeCallback Callback = NoCallback>
  Result<Report> measure(Clock&& clock, Profile& profile, const RunOptions& options = default_options,
                         Callback&& after_node = {}) {
    WideClock<std::remove_reference_t<Clock>> wide{clock};
    RunStatus status;
    Result<Report> report = Runner{options, wide}.run([&] {
      if (!status) return;
      status = run([&](Index node) {
        wide.now();
        after_node(node);
      });
    });
    if (!status) return Error{ErrorKind::invalid, status.problem};
    if (!report) return report;
    time_nodes(clock, profile, after_node);
    reset();
    report->model = Model::info;
    report->backend = describe(B{}, name_of(Model::rounding));
    report->memory = Model::memory;
    report->nodes = profile;
    if (std::string_view{B::isa()} == "portable")
      report->warnings.add("the compiler's flags do not allow the target's instructions, so plain loops ran instead");
    return report;
  }

  /// All of bringing a board up: prints a line on the self-test, then a line with the report as JSON, or with the
  /// reason that there is none. Returns whether both went well.
  template <TickClock Clock, TextSink Sink, NodeCallback Callback = NoCallback>
  bool check(Clock&& clock, Sink&& print, const RunOptions& options = default_options, Callback&& after_node = {}) {
    const auto say = [&](auto... parts) { (print(std::string_view{parts}), ...); };
    const SelfTest test = self_test(after_node);
    say("self-test: ", test.message());
    if (!test) say(" in node '", test.name, "'");
    say("\n");
    Profile profile;
    const Result<Report> report = measure(clock, profile, options, after_node);
    if (report) write_json(print, *report);
    if (!report) say("timing: ", report.error().message());
    say("\n");
    return test && report;
  }

 private:
  static constexpr std::uint32_t state_mark = 0x57A7E5E7;

  std::byte* memory() { return static_cast<Derived&>(*this).arena().data(); }

  template <Element T, Index... Extents>
  static void fill_input(const TensorView<T, Extents...>& input, std::uint32_t seed) {
    fill_for_self_test({as<std::byte>(input.data()), to_size(input.size()) * sizeof(T)}, element_type_of<T>,
                       Quantized<T>, seed);
  }

  /// The median of three passes.
  template <TickClock Clock, NodeCallback Callback>
  void time_nodes(Clock& clock, Profile& profile, Callback& after_node) {
    std::array<std::array<float, 3>, to_size(node_count)> times = {};
    for (std::size_t pass = 0; pass < 3; ++pass) {
      auto start = clock.now();
      run([&](Index node) {
        times[to_size(node)][pass] =
            static_cast<float>(to_nanoseconds(clock, ticks_between(clock, start, clock.now())));
        after_node(node);
        start = clock.now();
      });
    }
    for (Index node = 0; node < node_count; ++node) {
      const auto [a, b, c] = times[to_size(node)];
      profile[to_size(node)] = Model::nodes[to_size(node)].description;
      profile[to_size(node)].median_ns = static_cast<double>(clamped(c, smaller(a, b), larger(a, b)));
    }
  }
};

}  // namespace detail

/// A model with its arena inside. It is too large for most stacks: make it `static`.
template <detail::ExportedModel Model, StaticBackend B>
class Network : public detail::NetworkBase<Network<Model, B>, Model, B> {
 public:
  std::span<std::byte> arena() { return {arena_, detail::to_size(Model::arena_bytes)}; }

 private:
  alignas(Model::arena_alignment) std::byte arena_[detail::to_size(detail::larger<Index>(1, Model::arena_bytes))] = {};
};

/// A model in the caller's arena. Between runs the arena holds only inputs, outputs and state, so models without
/// state can take turns in one.
template <detail::ExportedModel Model, StaticBackend B>
class NetworkView : public detail::NetworkBase<NetworkView<Model, B>, Model, B> {
 public:
  /// Fails, with the size that would do, if the arena is too small or misaligned.
  static Result<NetworkView> in(std::span<std::byte> arena) {
    if (static_cast<Index>(arena.size()) < Model::arena_bytes)
      return Error{ErrorKind::limit, Model::arena_message, Model::arena_bytes};
    if (reinterpret_cast<std::uintptr_t>(arena.data()) % Model::arena_alignment != 0)
      return Error{ErrorKind::invalid, "the arena is not aligned to arena_alignment", Model::arena_bytes};
    return NetworkView{arena.data()};
  }

  std::span<std::byte> arena() { return {arena_, detail::to_size(Model::arena_bytes)}; }

 private:
  explicit NetworkView(std::byte* arena) : arena_(arena) {}

  std::byte* arena_;
};

}  // namespace lapwing
