#pragma once
// A node made ready to run for one set of shapes.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "lapwing/backends/backend.hpp"
#include "lapwing/core/image.hpp"
#include "lapwing/core/storage.hpp"

namespace lapwing {

class AnyBackend;

namespace detail {

struct LayerTimes;

/// Where a step finds an operand.
struct Binding {
  std::byte* const* slot = nullptr;  ///< Holds the address of the whole tensor. Null if only a band of it ever exists.
  Index offset = 0;                  ///< From that address, or else within the worker's band memory.
  Index pixel_bytes = 0;             ///< From one pixel to the next.
};

/// One call of a step.
struct Call {
  const AnyBackend& backend;
  const Binding* inputs;
  const Binding* outputs;  ///< They follow the inputs.
  Slice slice = {};
  std::byte* bands = nullptr;
  Index first_band_pixel = 0;
  LayerTimes* times = nullptr;  ///< In a profile, for a step that has layers of its own.

  /// With `std::uint8_t`, the bytes of a tensor of any type.
  template <Element T>
  Pixels<const T> in(Index index = 0) const {
    return pixels<const T>(inputs[index]);
  }

  template <Element T>
  Pixels<T> out(Index index = 0) const {
    return pixels<T>(outputs[index]);
  }

  /// A whole, dense operand: for a step that is not pixelwise in it. Null if it is absent.
  template <std::semiregular T = std::byte>
  const T* input(Index index = 0) const {
    return as<T>(state(index));
  }

  template <std::semiregular T = std::byte>
  T* output(Index index = 0) const {
    return as<T>(*outputs[index].slot + outputs[index].offset);
  }

  /// An input to write to.
  std::byte* state(Index index) const {
    return inputs + index >= outputs || inputs[index].slot == nullptr ? nullptr
                                                                      : *inputs[index].slot + inputs[index].offset;
  }

 private:
  template <Element T>
  Pixels<T> pixels(const Binding& binding) const {
    void* data = (binding.slot != nullptr ? *binding.slot : bands) + binding.offset;
    return {static_cast<T*>(data), binding.pixel_bytes / static_cast<Index>(sizeof(T)),
            binding.slot != nullptr ? 0 : first_band_pixel};
  }
};

struct Step {
  Workload work = {};
  /// Computes `call.slice`. Calls for different slices may overlap in time.
  std::function<void(const Call&)> run = {};
  std::string kernel = {};

  /// Not 0 if unit u of the workload is the output's pixels from `u * pixels_per_unit`, and so can be chained.
  /// Such a step must honour its output's pixel stride.
  Index pixels_per_unit = 0;
  /// Bit i: to write some pixels, the step reads just the same pixels of input i.
  unsigned pixelwise_inputs = 0;
  /// The output has the first input's bytes, so the step can be left out if they share their memory.
  bool is_view = false;
  /// Each output pixel is the inputs' pixels side by side. An input that is already in its place is left there.
  bool joins_channels = false;

  std::int64_t macs = 0;
  Index packed_bytes = 0;
  const void* packed = nullptr;  ///< Steps that share packed weights have the same.
  /// If set, called once in each run before the slices: for weights that arrive at run time, and for checks
  /// of values. Only this, or `run` in a step of one unit, may throw.
  std::function<void(const Call&)> begin = {};
};

}  // namespace detail
}  // namespace lapwing
