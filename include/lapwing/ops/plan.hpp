#pragma once
// What a plan is: an operator bound to one set of shapes, as a literal type that allocates nothing. Its members are
//
//   Work work() const                                 how it can be cut up, and what it costs
//   void run(backend, tensors, slice) const           computes one slice; slices may overlap in time
//   void fields(visit) const                          `visit(a, b, ...)`, where `Plan{a, b, ...}` is the plan again
//
// and optionally
//
//   KernelName kernel(backend) const                  for a profile; otherwise "copy" or "scalar"
//   Range reads(Range pixels) const                   the first input's pixels under some of the output's
//   Violation check(tensors) const                    looks at the values, once, before the slices
//
// In a plan of one unit, `run` may return a `Violation` too. A plan without `fields` cannot be exported.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "lapwing/backends/backend.hpp"
#include "lapwing/core/image.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/ops/traits.hpp"

namespace lapwing::detail {

/// Where a plan finds an operand.
struct Binding {
  std::byte* const* slot = nullptr;  ///< Holds the tensor's address. Null if only a band of it ever exists.
  Index offset = 0;                  ///< From that address, or else within the worker's band memory.
  Index pixel_bytes = 0;             ///< From one pixel to the next.
  Index first_pixel = 0;             ///< The one that lies at the slot's address.
};

/// The operands of one run. All is inlined, so that an exported model's constant addresses stay constants.
struct Tensors {
  const Binding* inputs = nullptr;
  const Binding* outputs = nullptr;  ///< They follow the inputs.
  std::byte* bands = nullptr;
  Index first_band_pixel = 0;

  /// With `std::uint8_t`, the bytes of a tensor of any type.
  template <Element T>
  [[gnu::always_inline]] Pixels<const T> in(Index index = 0) const {
    return pixels<const T>(inputs[index]);
  }

  template <Element T>
  [[gnu::always_inline]] Pixels<T> out(Index index = 0) const {
    return pixels<T>(outputs[index]);
  }

  /// A whole, dense operand: for a plan that is not pixelwise in it. Null if it is absent.
  template <std::semiregular T = std::byte>
  [[gnu::always_inline]] const T* input(Index index = 0) const {
    return state<T>(index);
  }

  template <std::semiregular T = std::byte>
  [[gnu::always_inline]] T* output(Index index = 0) const {
    return static_cast<T*>(static_cast<void*>(*outputs[index].slot + outputs[index].offset));
  }

  /// An input to write to.
  template <std::semiregular T = std::byte>
  [[gnu::always_inline]] T* state(Index index) const {
    if (index >= outputs - inputs || inputs[index].slot == nullptr) return nullptr;
    return static_cast<T*>(static_cast<void*>(*inputs[index].slot + inputs[index].offset));
  }

 private:
  template <Element T>
  [[gnu::always_inline]] Pixels<T> pixels(const Binding& binding) const {
    const bool is_whole = binding.slot != nullptr;
    void* data = (is_whole ? *binding.slot : bands) + binding.offset;
    return {static_cast<T*>(data), static_cast<Index>(to_size(binding.pixel_bytes) / sizeof(T)),
            is_whole ? binding.first_pixel : first_band_pixel};
  }
};

/// What a plan tells the planner.
struct Work {
  Workload load = {};
  /// Not 0 if unit u of the workload is the output's pixels from `u * pixels_per_unit`, and so can be chained.
  /// Such a plan must honour its output's pixel stride.
  Index pixels_per_unit = 0;
  /// To write some pixels, the plan reads just the same pixels of these inputs, and honours their strides.
  InputSet pixelwise_inputs = 0;
  /// Not 0 if, for a part of its columns, the plan reads just that part of these inputs. Such plans all cut their
  /// columns alike, and so a worker can take its part through several of them.
  InputSet columnwise_inputs = 0;
  /// The output has the first input's bytes, so the plan can be left out if they share their memory.
  bool is_view = false;
  /// Each output pixel is the inputs' pixels side by side. An input that is already in its place is left there.
  bool joins_channels = false;
  std::int64_t macs = 0;
};

/// For `Workload::cost`, which need not tell long jobs apart.
constexpr Index cost_of(std::int64_t multiply_adds) {
  return static_cast<Index>(smaller<std::int64_t>(multiply_adds, INT32_MAX));
}

/// For a plan whose units are pixels, each computed from the same pixel of the first input.
constexpr Work pixelwise_work(Index pixels, Index channels, Index cost_per_element) {
  return {.load = {.units = pixels,
                   .granule = ceil_div(buffer_alignment, larger<Index>(1, channels)),
                   .cost = pixels * channels * cost_per_element},
          .pixels_per_unit = 1,
          .pixelwise_inputs = input_set(0)};
}

/// How a profile names a kernel. Both strings outlive the plan.
struct KernelName {
  const char* provider = "";  ///< An instruction set, a backend, "scalar" or "copy".
  const char* method = nullptr;
};

template <class Job, Backend B>
KernelName kernel_for(const B& backend, const char* method = nullptr) {
  return {backend.template provider<Job>(), method};
}

/// A rule that the values of a run have broken. An exported model does not ask, and gets some result.
struct Violation {
  const char* rule = nullptr;              ///< Null if there is none.
  std::optional<std::int64_t> value = {};  ///< The one that broke it.
  bool is_unpredictable = false;           ///< The model's format allows such values, and defines no result for them.
  std::optional<Index> extent = {};        ///< Of the axis that the value, an index, has missed.

  constexpr explicit operator bool() const { return rule != nullptr; }
};

// Among a plan's fields can be numbers, enumerations, arrays, the small structs of core/ and kernels/, anything that
// has `fields` itself, a pointer to what `prepare` gave, the span of `Specs::notes`, and these.

/// Stands for a pointer to constant bytes. In a plan, that pointer must be a `const void*`.
struct Stored {
  const void* data = nullptr;
  Index bytes = 0;
};

/// Stands for the size that kernels were chosen for. Weights that were packed for another serve as well.
struct TunedFor {
  Extent2d size = {};
};

template <class V>
concept FieldVisitor = std::invocable<V&, Stored, Index>;

template <class P>
concept PlanType = std::is_trivially_copyable_v<P> && requires(const P& plan) {
  { plan.work() } -> std::same_as<Work>;
};

/// Runs one slice. Returns what that says of the values, if anything.
template <PlanType Plan, Backend B>
[[gnu::always_inline]] inline Violation run_slice(const Plan& plan, const B& backend, const Tensors& tensors,
                                                  const Slice& slice) {
  if constexpr (std::is_void_v<decltype(plan.run(backend, tensors, slice))>) {
    plan.run(backend, tensors, slice);
    return {};
  } else {
    return plan.run(backend, tensors, slice);
  }
}

/// An operand that lies at a known address, outside any graph. By default it is absent.
class DirectOperand {
 public:
  DirectOperand() = default;

  template <Element T>
  [[gnu::always_inline]] DirectOperand(const Pixels<T>& pixels)  // NOLINT(*-explicit-*): pixels are an operand
      : data_(static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(pixels.data)))),
        pixel_bytes_(pixels.stride * static_cast<Index>(sizeof(T))),
        first_pixel_(pixels.first) {}

  /// It refers to this object.
  [[gnu::always_inline]] Binding binding() const { return {&data_, 0, pixel_bytes_, first_pixel_}; }

 private:
  std::byte* data_ = nullptr;
  Index pixel_bytes_ = 0;
  Index first_pixel_ = 0;
};

}  // namespace lapwing::detail
