#pragma once
// A node made ready to run. It holds its operator's plan, and `bind_step` can bind it to other shapes in place.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lapwing/graph/unpredictable.hpp"
#include "lapwing/host/diagnostics.hpp"
#include "lapwing/ops/plan.hpp"
#include "lapwing/ops/specs.hpp"

namespace lapwing {

class AnyBackend;

namespace detail {

class FieldList;
struct LayerTimes;

/// One call of a step.
struct Call : Tensors {
  Call(const AnyBackend& kernels, const Binding* first_input, const Binding* first_output, const Slice& share = {})
      : Tensors{first_input, first_output}, backend(kernels), slice(share) {}

  const AnyBackend& backend;
  Slice slice;
  LayerTimes* times = nullptr;  ///< In a profile, for a step that has layers of its own.
};

/// The work of a node that is no operator of ops/list.hpp: a user's function, or a region of a device.
struct Closure {
  std::function<void(const Call&)> run = {};  ///< Does all of it, on the calling thread.
  std::string kernel = {};
  std::int64_t macs = 0;
};

/// One case of an operator, on untyped memory. Those that it does not need are null.
struct PlanMethods {
  bool (*fits)(const void* op, const Specs& node) = nullptr;
  const void* prepared_kind = nullptr;  ///< Operators that prepare the same type can share packed weights.
  Index prepared_bytes = 0;
  Index plan_bytes = 0;
  /// Returns the size of the packed weights.
  Index (*prepare)(const void* op, const Specs& node, void* prepared) = nullptr;
  bool (*suits)(const void* op, const Specs& node, const void* prepared) = nullptr;
  void (*pack)(const void* op, const Specs& node, const void* prepared, std::byte* packed) = nullptr;
  /// The same for one of some shares of the weights. Null if they can only be packed whole.
  void (*pack_part)(const void* op, const Specs& node, const void* prepared, std::byte* packed, Index part,
                    Index parts) = nullptr;
  /// A number for the layout, which depends on the shapes that it was chosen for.
  std::uint32_t (*format)(const void* prepared) = nullptr;
  /// Lists all that `pack` makes its bytes from.
  void (*recipe)(const void* op, const Specs& node, const void* prepared, FieldList& list) = nullptr;
  Work (*bind)(const void* op, const Specs& node, const void* prepared, void* plan) = nullptr;
  KernelName (*kernel)(const void* plan, const AnyBackend& backend) = nullptr;
  Range (*reads)(const void* plan, Range pixels) = nullptr;
  Violation (*check)(const void* plan, const Tensors& tensors) = nullptr;
  Violation (*run)(const void* plan, const Call& call) = nullptr;
};

struct PackedSource {
  std::shared_ptr<const std::byte> data = {};
  Index bytes = 0;
};

/// What an operator has made once, for all shapes. Steps and sessions share it if its weights are constant.
struct PreparedOperator {
  const PlanMethods* methods = nullptr;
  Target target = {};
  HeapStorage prepared = {};
  std::shared_ptr<std::byte> packed = {};
  Index packed_bytes = 0;
  PackedSource sources[2] = {};        ///< The first inputs that it packs, which may be too large to copy.
  std::vector<std::byte> recipe = {};  ///< All else that went into the packed bytes.
  std::uint32_t format = 0;
  std::mutex packing = {};  ///< Whoever comes first packs, and the others wait.
  bool is_packed = false;
};

/// For weights that arrive at run time: the node as it was last bound, and the memory to pack them into.
struct LateWeights {
  std::vector<Spec> operands = {};
  Specs node = {};
  InputSet inputs = 0;
  std::byte* packed = nullptr;
};

/// What a step runs: a plan, or else a closure, or nothing.
struct StepCode {
  const PlanMethods* methods = nullptr;
  std::shared_ptr<const void> op = {};
  std::shared_ptr<const PreparedOperator> prepared = {};
  HeapStorage plan = {};  ///< Then the notes about its inputs.
  std::unique_ptr<LateWeights> late_weights = {};
  std::unique_ptr<const Closure> closure = {};
};

inline void require_kept(const Violation& violation) {
  if (!violation) return;
  if (violation.value && violation.extent)
    fail(ErrorKind::invalid, "the index ", *violation.value, " is outside an axis of ", *violation.extent, " elements");
  fail(ErrorKind::invalid, violation.is_unpredictable ? unpredictable : "", violation.rule,
       violation.value ? join(", but one is ", *violation.value) : "");
}

struct Step {
  // As `Work` has them, for the shapes that it is bound to.
  Workload work = {};
  KernelName kernel = {};
  Index pixels_per_unit = 0;
  InputSet pixelwise_inputs = 0;
  InputSet columnwise_inputs = 0;
  bool is_view = false;
  bool joins_channels = false;
  std::int64_t macs = 0;

  Index packed_bytes = 0;
  const void* packed = nullptr;  ///< Steps that share packed weights have the same.
  StepCode code = {};

  bool has_run() const { return work.units > 0 && (code.methods != nullptr || code.closure); }

  /// Computes `call.slice`. Calls for different slices may overlap in time. Only a step of one unit may throw.
  void run(const Call& call) const {
    if (code.closure) return code.closure->run(call);
    require_kept(code.methods->run(code.plan.data(), call));
  }

  /// Whether `begin` has anything to do: it packs weights that arrive at run time, and checks values.
  bool has_begin() const { return has_run() && !code.closure && (code.late_weights || code.methods->check != nullptr); }

  /// To be called once in each run, before the slices.
  void begin(const Call& call) const {
    if (!has_begin()) return;
    if (LateWeights* late = code.late_weights.get()) {
      for (Index input = 0; input < late->node.input_count(); ++input) {
        if (includes(late->inputs, input)) late->operands[to_size(input)].constant = call.input(input);
      }
      code.methods->pack(code.op.get(), late->node, code.prepared->prepared.data(), late->packed);
    }
    if (code.methods->check != nullptr) require_kept(code.methods->check(code.plan.data(), call));
  }

  /// Whether `reads` can tell which of the first input's pixels lie under some of the output's.
  bool has_reads() const { return code.methods != nullptr && code.methods->reads != nullptr; }
  Range reads(Range pixels) const { return code.methods->reads(code.plan.data(), pixels); }
};

/// A product kernel's name ends with its instruction set, which is not said twice.
inline std::string text_of(const KernelName& name) {
  if (name.method == nullptr) return name.provider;
  std::string text = join(name.provider, " ", name.method);
  if (const std::string ending = join("_", name.provider); text.ends_with(ending))
    text.resize(text.size() - ending.size());
  return text;
}

}  // namespace detail
}  // namespace lapwing
