#pragma once
// The last bytes of a typed layer's packed weights, which name their layout. They come last so that the weights keep
// their alignment.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "lapwing/core/result.hpp"
#include "lapwing/kernels/filter.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// FNV-1a of some numbers.
class Fingerprint {
 public:
  constexpr void add(std::initializer_list<std::int64_t> numbers) {
    for (const std::int64_t number : numbers) {
      for (int shift = 0; shift < 32; shift += 8)
        hash_ = (hash_ ^ static_cast<std::uint8_t>(number >> shift)) * 16777619;
    }
  }

  /// All that decides where a filter's weights lie, besides the target.
  constexpr void add(const FilterLayout& layout) {
    const FilterShape& shape = layout.shape;
    add({shape.window.taps.height, shape.window.taps.width, shape.channels, shape.columns, shape.depthwise,
         shape.has_slopes, layout.kind + (layout.pads_panels ? 1 : 0), layout.panel, layout.padded_columns,
         layout.segments, layout.segment_words, layout.group, layout.weight_bytes, layout.patch});
  }

  constexpr std::uint32_t value() const { return hash_; }

 private:
  std::uint32_t hash_ = 2166136261;
};

struct PackedLabel {
  std::array<char, 3> mark = {'L', 'W', 'P'};
  /// Raise it when the bytes of an unchanged layout change their meaning. Release 0.1 wrote no label.
  std::uint8_t format = 2;
  std::array<std::uint8_t, 4> kernels = {};  ///< The fields of their `Target`.
  std::uint32_t layout = 0;
  std::uint32_t quantizations = 0;

  /// `plan` has `target()` and `describe(Fingerprint&)`.
  template <Numeric T, class Plan>
  static constexpr PackedLabel of(const Plan& plan) {
    const auto byte = [](auto field) { return static_cast<std::uint8_t>(field); };
    const Target target = plan.target();
    Fingerprint layout;
    layout.add({static_cast<int>(element_type_of<T>)});
    plan.describe(layout);
    // Floats are packed alike whatever instruction multiplies bytes.
    return {.kernels = {byte(target.family), byte(target.lanes), byte(target.registers),
                        byte(Quantized<T> ? target.dot : IntegerDot{})},
            .layout = layout.value()};
  }

  /// The same for a quantised layer between these tensors.
  constexpr PackedLabel with(const Requantization& scales) const {
    Fingerprint both;
    both.add({std::bit_cast<std::int32_t>(scales.input.scale), scales.input.zero_point,
              std::bit_cast<std::int32_t>(scales.output.scale), scales.output.zero_point});
    return {mark, format, kernels, layout, both.value()};
  }

  /// What ends these bytes. Its mark is another if that is no label.
  static constexpr PackedLabel ending(std::span<const std::byte> packed) {
    std::array<std::byte, sizeof(PackedLabel)> last = {};
    for (std::size_t i = 0; i < last.size() && packed.size() >= last.size(); ++i)
      last[i] = packed[packed.size() - last.size() + i];
    return std::bit_cast<PackedLabel>(last);
  }

  /// Why bytes with the label `found` are not for the layer that has this one; null if they are.
  constexpr const char* objection_to(const PackedLabel& found) const {
    if (found.mark != mark)
      return "these bytes name no layout: they are cut short, or are from release 0.1 and need upgrade_packed";
    if (found.format != format) return "these bytes were packed by another release";
    if (found.kernels != kernels) return "these bytes were packed for another backend or instruction set";
    if (found.layout != layout) return "these bytes were packed for another operator, type, shape or options";
    if (found.quantizations != quantizations) return "these bytes were packed for another input or output quantisation";
    return nullptr;
  }
};
static_assert(sizeof(PackedLabel) == 16);

}  // namespace lapwing::detail::inline LAPWING_ISA
