#pragma once
// A sequence LSTM on int8 with an int16 cell, in the arithmetic of TFLite Micro.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lapwing/kernels/sigmoid16.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/fully_connected.hpp"

namespace lapwing::detail {

/// The gates are input, forget, update and output.
struct LstmScales {
  FixedMultiplier from_input[4] = {};  ///< From each gate's sums to Q12.
  FixedMultiplier from_hidden[4] = {};
  FixedMultiplier to_cell = {};  ///< From Q30.
  FixedMultiplier to_hidden = {};
  std::int32_t cell_exponent = -12;  ///< The cell's scale is 2 to this power, from -30 to 0.
  std::int32_t cell_low = INT16_MIN;
  std::int32_t cell_high = INT16_MAX;
  std::int32_t input_zero_point = 0;
  std::int32_t hidden_zero_point = 0;
};

struct LstmSizes {
  Index steps = 1;
  Index batch = 1;
  Index inputs = 1;
  Index units = 1;
  bool time_major = false;  ///< Input and output are [step][item], not [item][step].
};

class LstmPlan {
 public:
  constexpr LstmPlan(const Target& target, const LstmSizes& sizes, const LstmScales& scales)
      : sizes_(sizes),
        scales_(scales),
        input_product_(target, gates_of(sizes.inputs, sizes.units), one_vector.output),
        hidden_product_(target, gates_of(sizes.units, sizes.units), one_vector.output) {}

  constexpr const char* kernel() const { return input_product_.kernel(); }
  constexpr Index packed_bytes() const { return hidden_offset() + hidden_product_.packed_bytes(); }

  /// Each has the rows of all gates.
  void pack(const qi8* input_weights, const qi8* hidden_weights, const std::int32_t* bias, std::byte* packed) const {
    const auto values = [](const qi8* weights, const std::int32_t* shifts, std::int32_t zero_point) {
      return FilterValues<qi8>{
          .weights = weights, .bias = shifts, .requantization = {{1, zero_point}}, .gives_sums = true};
    };
    input_product_.pack(values(input_weights, bias, scales_.input_zero_point), packed);
    hidden_product_.pack(values(hidden_weights, nullptr, scales_.hidden_zero_point), packed + hidden_offset());
  }

  constexpr Index scratch_bytes() const {
    return 2 * sum_bytes() + larger(input_product_.workload(one_vector).scratch_bytes,
                                    hidden_product_.workload(one_vector).scratch_bytes);
  }

  template <Backend B>
  void run(const B& backend, const std::byte* packed, const qi8* input, qi8* hidden, std::int16_t* cells, qi8* output,
           std::byte* scratch) const {
    const Index units = sizes_.units;
    const Slice rest{{0, 1}, scratch + 2 * sum_bytes()};
    for (Index item = 0; item < sizes_.batch; ++item, hidden += units, cells += units) {
      for (Index step = 0; step < sizes_.steps; ++step) {
        const Index row = sizes_.time_major ? step * sizes_.batch + item : item * sizes_.steps + step;
        input_product_.run(backend, packed, one_vector, {input + row * sizes_.inputs, sizes_.inputs, 0},
                           {as<qi8>(scratch), 16 * units, 0}, rest);
        hidden_product_.run(backend, packed + hidden_offset(), one_vector, {hidden, units, 0},
                            {as<qi8>(scratch + sum_bytes()), 16 * units, 0}, rest);
        update(as<std::int32_t>(scratch), as<std::int32_t>(scratch + sum_bytes()), cells, hidden);
        std::memcpy(output + row * units, hidden, to_size(units));
      }
    }
  }

 private:
  static constexpr BatchPlacement one_vector = place_vectors(1);

  static constexpr FilterGeometry gates_of(Index inputs, Index units) {
    return {.input_channels = inputs, .output_channels = 4 * units, .gives_sums = true};
  }

  static constexpr std::int32_t within_int16(std::int32_t value) {
    return clamped<std::int32_t>(value, INT16_MIN, INT16_MAX);
  }

  constexpr Index hidden_offset() const { return round_up(input_product_.packed_bytes(), buffer_alignment); }
  constexpr Index sum_bytes() const { return round_up(16 * sizes_.units, buffer_alignment); }

  void update(const std::int32_t* from_input, const std::int32_t* from_hidden, std::int16_t* cells, qi8* hidden) const {
    const LstmScales scales = scales_;
    const std::int32_t up = larger<std::int32_t>(0, scales.cell_exponent + 12);
    const std::int32_t down = larger<std::int32_t>(0, -12 - scales.cell_exponent);
    for (Index unit = 0; unit < sizes_.units; ++unit) {
      const auto gate = [&](Index which) {
        const Index at = which * sizes_.units + unit;
        return 3 * within_int16(within_int16(scales.from_input[which](from_input[at])) +
                                within_int16(scales.from_hidden[which](from_hidden[at])));
      };
      const std::int32_t kept = within_int16(FixedMultiplier{1 << 30, -14}(logistic16(gate(1)) * cells[unit]));
      const std::int32_t fresh = within_int16(scales.to_cell(logistic16(gate(0)) * tanh16(gate(2))));
      const std::int32_t cell = clamped(kept + fresh, scales.cell_low, scales.cell_high);
      cells[unit] = static_cast<std::int16_t>(cell);
      const std::int32_t squashed = tanh16((cell * (3 << up) + (1 << down) / 2) >> down);
      hidden[unit] =
          saturate<qi8>(within_int16(scales.to_hidden(squashed * logistic16(gate(3)))) + scales.hidden_zero_point);
    }
  }

  LstmSizes sizes_;
  LstmScales scales_;
  ConvolutionPlan<qi8> input_product_;
  ConvolutionPlan<qi8> hidden_product_;
};

}  // namespace lapwing::detail
