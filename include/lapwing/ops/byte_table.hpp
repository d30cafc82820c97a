#pragma once
// Any function from one quantised byte to another is a table of 256 results, worked out once.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing::detail {

struct ByteTable {
  std::uint8_t results[256] = {};
  int flipped_bits = -1;  ///< As in `Lookup`.

  /// `function` maps a level of `In` to a level of `Out`, which is then saturated.
  template <Quantized In, Quantized Out, std::invocable<std::int32_t> Function>
  static constexpr ByteTable of(const Function& function) {
    ByteTable table;
    for (std::int32_t level = lowest_level<In>; level <= highest_level<In>; ++level) {
      table.results[level & 0xFF] = static_cast<std::uint8_t>(saturate<Out>(function(level)));
    }
    table.flipped_bits = table.results[0];
    for (int byte = 0; byte < 256; ++byte) {
      if (table.results[byte] != (byte ^ table.results[0])) table.flipped_bits = -1;
    }
    return table;
  }

  template <Backend B, Quantized In, Quantized Out>
  void run(const B& backend, const Pixels<const In>& input, const Pixels<Out>& output, Range pixels,
           Index channels) const {
    backend.run(Lookup{longest_runs(as_bytes(input), as_bytes(output), pixels, channels), results, flipped_bits});
  }
};

/// The typed layer around a table.
template <class Derived, Backend B, Quantized In, Quantized Out>
class TableLayer : public BackendLayer<Derived, B> {
 public:
  constexpr TableLayer(const HeldBackend<B>& backend, const ByteTable& table, const Requantization& requantization)
      : BackendLayer<Derived, B>(backend), table_(table), requantization_(requantization) {}

  template <Element T>
  static constexpr bool accepts = std::same_as<T, In>;
  template <Element T>
  using OutputOf = Out;

  template <Element T>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return requantization_.output;
  }

  Result<> apply(const InputView<In>& x, const OutputView<Out>& y, Scratch /*scratch*/) const {
    if (const Result<> checked = check_input(x, requantization_.input); !checked) return checked;
    share_out(this->backend(), pixel_workload(x.shape(), 16), {}, [&](const Slice& slice) {
      table_.run(this->backend(), pixels_of(x), pixels_of(y), slice.units, x.shape().channels());
    });
    return {};
  }

 private:
  ByteTable table_;
  Requantization requantization_;
};

}  // namespace lapwing::detail
