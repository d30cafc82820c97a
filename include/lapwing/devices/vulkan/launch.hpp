#pragma once
// A node as the GPU runs it: one or more launches of a shader, and the constants that they read.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "lapwing/devices/gpu.hpp"
#include "lapwing/devices/vulkan/spirv.hpp"

namespace lapwing::detail::vulkan {

/// GLSL's `int`. `takes` has seen to it that every extent and index fits.
struct Int {
  Int(std::int64_t wide = 0) : value(static_cast<std::int32_t>(wide)) {}  // NOLINT(*-explicit-*)
  std::int32_t value;
};

#include "lapwing/devices/vulkan/shaders/arguments.h"

using Words = std::vector<std::uint32_t>;
using Code = std::span<const std::uint32_t>;

/// Of a workgroup. Every driver allows so many.
inline constexpr Index default_lanes = 128;

/// What a launch has at one of its bindings.
struct Slot {
  enum class Kind : std::uint8_t { unused, operand, constants, temporary };

  Slot() = default;
  // NOLINTBEGIN(*-explicit-*): a launch names its operands plainly
  Slot(const Operand& tensor) : kind(tensor.id < 0 ? Kind::unused : Kind::operand), operand(tensor) {}
  Slot(Kind own) : kind(own) {}
  // NOLINTEND(*-explicit-*)

  Kind kind = Kind::unused;
  Operand operand = {};
};

/// A shader with its specialisation constants. Each different one is compiled by the driver.
struct Shader {
  Code code = {};
  Index lanes = default_lanes;
  bool is_unsigned = false;
  bool source_is_aligned = false;
  bool result_is_aligned = false;
  std::vector<Index> own_constants = {};  ///< Those from number 4 on.
};

struct Launch {
  Shader shader = {};
  Slot source = {};
  Slot second = {};
  Slot third = {};
  Slot result = {};
  Index groups = 0;
  Words arguments = {};

  template <std::semiregular Arguments>
  void set_arguments(const Arguments& job) {
    static_assert(sizeof job + sizeof(Int) <= 128 && std::is_trivially_copyable_v<Arguments>);
    arguments.resize(sizeof job / 4);
    std::memcpy(arguments.data(), &job, sizeof job);
  }
};

struct Kernel {
  std::string name = {};
  std::vector<Launch> launches = {};  ///< None for a node whose output is its input's memory.
  Words constants = {};               ///< What a `Slot::Kind::constants` holds.
  std::int64_t temporary_bytes = 0;   ///< Of a `Slot::Kind::temporary`.
};

/// What the choice of a kernel depends on.
struct Capabilities {
  GpuKind kind = GpuKind::other;
  bool has_integer_dot = false;
  Index shared_bytes = 16 << 10;
};

inline bool is_float(const Operand& tensor) { return tensor.spec->type == ElementType::float32; }
inline const Shape& shape_of(const Operand& tensor) { return tensor.spec->shape; }

/// The form of a shader that suits a tensor's elements.
inline Shader shader_for(const Operand& tensor, Code on_floats, Code on_bytes) {
  return {.code = is_float(tensor) ? on_floats : on_bytes, .is_unsigned = tensor.spec->type == ElementType::uint8};
}

inline Int bits_of(float value) { return std::bit_cast<std::int32_t>(value); }
inline Bounds bounds_of(const Clamp& clamp) { return {bits_of(clamp.low), bits_of(clamp.high), 0}; }
inline Bounds bounds_of(const op::OutputLevels& levels) { return {levels.low, levels.high, levels.zero_point}; }
inline Multiplier multiplier_of(op::FixedMultiplier scale) { return {scale.mantissa, scale.exponent}; }

inline Placement placement_of(const op::Window& window) {
  Placement at;
  at.input_height = window.input.height;
  at.input_width = window.input.width;
  at.output_height = window.output.height;
  at.output_width = window.output.width;
  at.tap_rows = window.taps.height;
  at.tap_columns = window.taps.width;
  at.row_stride = window.stride.height;
  at.column_stride = window.stride.width;
  at.row_dilation = window.dilation.height;
  at.column_dilation = window.dilation.width;
  at.top = window.top;
  at.left = window.left;
  return at;
}

/// The workgroups of a shader in which an invocation computes four channels of one pixel.
inline Index groups_for_quads(const Shape& output) {
  return ceil_div(output.pixels() * ceil_div(output.channels(), 4), default_lanes);
}

/// Its number in functions.glsl. Requires a function that has a kernel.
inline Index function_code(Function function) {
  using enum Function;
  constexpr Function codes[] = {identity, leaky_relu, logistic, tanh, hard_swish, absolute, sqrt, rsqrt,
                                exp,      log,        erf,      gelu, gelu_tanh,  swish,    elu};
  return std::find(std::begin(codes), std::end(codes), function) - codes;
}

/// Its number in binary.comp. Requires arithmetic that has a kernel.
inline Index arithmetic_code(Arithmetic arithmetic) {
  using enum Arithmetic;
  constexpr Arithmetic codes[] = {add, subtract, multiply, prelu, divide, minimum, maximum, squared_difference};
  return std::find(std::begin(codes), std::end(codes), arithmetic) - codes;
}

}  // namespace lapwing::detail::vulkan
