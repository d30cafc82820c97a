#pragma once
// The fields of a plan, or of weights, as one flat list: for the exporter to print, and to tell whether two are alike.

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "lapwing/ops/plan.hpp"
#include "lapwing/ops/weights.hpp"

namespace lapwing::detail {

struct Field {
  enum class Kind : std::uint8_t {
    open,  ///< The fields of a struct or an array follow, up to `close`.
    close,
    truth,
    integer,
    natural,  ///< An unsigned integer.
    choice,   ///< An enumerator.
    float32,
    float64,
    target,    ///< The one that the node was prepared for.
    tuning,    ///< An extent of `TunedFor`.
    stored,    ///< `integer` bytes at `data`.
    scales,    ///< A span of `integer` bytes of floats at `data`.
    notes,     ///< The same, of `Index`.
    prepared,  ///< A pointer to what the operator prepared.
  };

  Kind kind = Kind::open;
  std::int64_t integer = 0;
  double real = 0;
  const void* data = nullptr;
};

class FieldList;

template <class T>
concept HasFields = requires(const T& value, FieldList& list) {
  value.fields(list);
};

class FieldList {
 public:
  const std::vector<Field>& fields() const { return fields_; }

  template <class... Values>
  void operator()(const Values&... values) {
    (add(values), ...);
  }

 private:
  using Kind = Field::Kind;

  void push(Kind kind, std::int64_t integer = 0, const void* data = nullptr) {
    fields_.push_back({kind, integer, 0, data});
  }

  template <class... Values>
  void group(const Values&... values) {
    push(Kind::open);
    (add(values), ...);
    push(Kind::close);
  }

  template <class Items>
  void add_each(const Items& items) {
    push(Kind::open);
    for (const auto& item : items) add(item);
    push(Kind::close);
  }

  template <std::integral T>
  void add(T value) {
    const Kind kind = std::same_as<T, bool> ? Kind::truth : std::is_signed_v<T> ? Kind::integer : Kind::natural;
    push(kind, static_cast<std::int64_t>(value));
  }

  template <class T>
  requires std::is_enum_v<T>
  void add(T value) { push(Kind::choice, static_cast<std::int64_t>(value)); }

  template <HasFields T>
  void add(const T& value) {
    push(Kind::open);
    value.fields(*this);
    push(Kind::close);
  }

  template <HasFields T>
  void add(const T* prepared) {
    push(Kind::prepared, 0, prepared);
  }

  template <class T, std::size_t Size>
  void add(const T (&items)[Size]) {
    add_each(items);
  }

  template <class T, std::size_t Size>
  void add(const std::array<T, Size>& items) {
    push(Kind::open);
    add_each(items);
    push(Kind::close);
  }

  void add(float value) { fields_.push_back({.kind = Kind::float32, .real = static_cast<double>(value)}); }
  void add(double value) { fields_.push_back({.kind = Kind::float64, .real = value}); }
  void add(const Target& /*target*/) { push(Kind::target); }
  void add(const Stored& stored) { push(Kind::stored, stored.data == nullptr ? 0 : stored.bytes, stored.data); }
  void add(std::span<const float> scales) { push(Kind::scales, std::ssize(scales) * bytes_of<float>, scales.data()); }
  void add(std::span<const Index> notes) { push(Kind::notes, std::ssize(notes) * bytes_of<Index>, notes.data()); }
  void add(const Shape& shape) { add_each(shape); }

  void add(const TunedFor& tuned) {
    push(Kind::open);
    push(Kind::tuning, tuned.size.height);
    push(Kind::tuning, tuned.size.width);
    push(Kind::close);
  }

  // These are taken apart by bindings, so that a new member is a compile error here, and is not silently left out.

  template <class T>
  void add_two(const T& value) {
    const auto& [first, second] = value;
    group(first, second);
  }

  template <class T>
  void add_three(const T& value) {
    const auto& [first, second, third] = value;
    group(first, second, third);
  }

  void add(const Range& range) { add_two(range); }
  void add(const Extent2d& extent) { add_two(extent); }
  void add(const Clamp& clamp) { add_two(clamp); }
  void add(const FixedMultiplier& multiplier) { add_two(multiplier); }
  void add(const OutputLevels& levels) { add_three(levels); }
  void add(const Quantization& quantization) { add_three(quantization); }
  void add(const Requantization& scales) { add_three(scales); }
  void add(const SlidingWindow& window) { add_three(window); }

  void add(const Activation& activation) { add_three(activation); }

  void add(const GruGates& gates) { add_two(gates); }

  void add(const LstmGates& gates) {
    const auto& [input, forget, update, output] = gates;
    group(input, forget, update, output);
  }

  void add(const ArithmeticScales& scales) {
    const auto& [zero_points, operands, result, output, rounds_once, reals] = scales;
    group(zero_points, operands, result, output, rounds_once, reals);
  }

  void add(const Placement& placement) {
    const auto& [input, output, top, left] = placement;
    group(input, output, top, left);
  }

  void add(const BatchPlacement& placement) { group(static_cast<const Placement&>(placement), placement.images); }

  void add(const FilterGeometry& geometry) {
    const auto& [window, inputs, outputs, groups, order, has_slopes] = geometry;
    group(window, inputs, outputs, groups, order, has_slopes);
  }

  std::vector<Field> fields_;
};

}  // namespace lapwing::detail
