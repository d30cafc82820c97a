#pragma once
// TFLite Micro's Signal library: the custom operators of audio front ends. Their state becomes variables of the model.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/tflite/flexbuffer.hpp"
#include "lapwing/formats/tflite/source.hpp"
#include "lapwing/formats/type_rule.hpp"
#include "lapwing/graph/compose/shapes.hpp"
#include "lapwing/ops/audio/framing.hpp"
#include "lapwing/ops/audio/loudness.hpp"
#include "lapwing/ops/audio/real_fft.hpp"
#include "lapwing/ops/audio/spectrum.hpp"

namespace lapwing::detail::tflite {

class SignalOptions {
 public:
  explicit SignalOptions(std::span<const std::byte> stored) {
    if (!stored.empty()) numbers_ = flexbuffer_numbers(stored);
  }

  std::int32_t integer(const char* name, std::int32_t least = 0) const {
    const auto found = numbers_.find(name);
    require(found != numbers_.end(), "the option ", name, " is missing");
    require(found->second >= least && found->second <= INT32_MAX, "the option ", name, " must be from ", least, " to ",
            INT32_MAX, ", not ", found->second);
    return static_cast<std::int32_t>(found->second);
  }

  std::uint32_t natural(const char* name) const { return static_cast<std::uint32_t>(integer(name)); }
  bool flag(const char* name) const { return integer(name) != 0; }

 private:
  std::map<std::string, double> numbers_;
};

/// A new variable, which starts as zeros. A session checks its size.
inline Index add_variable(Source& op, ElementType type, const Shape& shape) {
  op.resources.variables.push_back({op.node.name + "/state", {type, shape}});
  return std::ssize(op.resources.variables) - 1;
}

/// With `is_flat`, the one frame of each row takes the row's place.
inline Values framed(Builder& b, ops::Framer framer, Index history, Index counter, bool is_flat) {
  Values results = b.add_with_outputs(2, framer, {b.input(), b.state(history), b.state(counter)});
  const Shape samples = b.shape(b.input());
  if (is_flat) results[0] = compose::reshape(b, results[0], samples.with(samples.rank() - 1, framer.size));
  return results;
}

inline Operation framing(Source& op, const ops::Framer& framer, bool is_flat) {
  const Index history = add_variable(op, ElementType::int16, {op.input().spec.shape.pixels(), framer.history});
  return op.as(framed, framer, history, add_variable(op, ElementType::int32, {1}), is_flat);
}

inline Operation signal_delay(Source& op, const SignalOptions& options) {
  const Index length = op.input().spec.shape.channels();
  return framing(op, {.size = length, .step = length, .history = options.integer("delay_length")}, true);
}

/// Without `prefill`, no frame is due until samples fill one.
inline Operation signal_framer(Source& op, const SignalOptions& options) {
  const Index size = options.integer("frame_size", 1);
  const Index step = options.integer("frame_step", 1);
  if (options.flag("prefill")) {
    require(size >= step, "with prefill, frame_size must be at least frame_step");
    return framing(op, {.size = size, .step = step, .history = size - step}, false);
  }
  const Index earlier_steps = (size - 1) / step;
  return framing(op, {.size = size, .step = step, .history = earlier_steps * step, .first_due = earlier_steps}, false);
}

inline Operation signal_stacker(Source& op, const SignalOptions& options) {
  const Index channels = options.integer("num_channels", 1);
  const Index later = options.integer("stacker_right_context");
  const std::int64_t others = std::int64_t{options.integer("stacker_left_context")} + later;
  require(op.input().spec.shape == Shape{channels}, "the input must be a vector of num_channels");
  require(others < INT32_MAX / channels, "the stack is too long");
  const Index history = static_cast<Index>(others) * channels;
  return framing(op,
                 {.size = history + channels,
                  .step = channels,
                  .history = history,
                  .first_due = later,
                  .period = options.integer("stacker_step", 1),
                  .repeats_first = true},
                 true);
}

inline Operation signal_overlap_add(Source& op, const SignalOptions& options) {
  const TensorSpec frames = op.input().spec;
  const Index rows = frames.shape.count({0, frames.shape.rank() - 2});
  const auto expand = [](Builder& b, ops::OverlapAdd sum, Index kept) {
    return b.add(sum, {b.input(), b.state(kept)});
  };
  return op.as(+expand, {options.integer("frame_step", 1)},
               add_variable(op, frames.type, {rows, frames.shape.channels()}));
}

inline Operation signal_spectral_subtraction(Source& op, const SignalOptions& options) {
  const ops::SubtractNoise::Rule rule{
      .new_shares = {options.natural("smoothing"), options.natural("alternate_smoothing")},
      .old_shares = {options.natural("one_minus_smoothing"), options.natural("alternate_one_minus_smoothing")},
      .least_share = options.natural("min_signal_remaining"),
      .share_bits = options.integer("spectral_subtraction_bits"),
      .noise_bits = options.integer("smoothing_bits"),
      .caps_noise = options.flag("clamping")};
  const auto expand = [](Builder& b, ops::SubtractNoise subtraction, Index noise) {
    return b.add_with_outputs(2, subtraction, {b.input(), b.state(noise)});
  };
  return op.as(+expand, {rule}, add_variable(op, ElementType::uint32, {options.integer("num_channels", 1)}));
}

inline ValueId scaled_log(Builder& b, ops::ScaledLog log) {
  std::vector<double> corrections;
  for (Index i = 0; i < ops::ScaledLog::correction_count; ++i) {
    const double fraction = static_cast<double>(i) / 128;
    corrections.push_back(std::round(65536 * (std::log2(1 + fraction) - fraction)));
  }
  return b.add(log, {b.input(), b.constant(ElementType::uint16, {std::ssize(corrections)}, corrections)});
}

struct SignalOperator {
  std::string_view name;
  TypeRule types;
  Operation (*translate)(Source& op, const SignalOptions& options);
};

/// Null if there is none of that name.
inline const SignalOperator* find_signal_operator(std::string_view name) {
  using Options = const SignalOptions&;
  // clang-format off
  static constexpr SignalOperator list[] = {
      {"SignalDelay", "i16 > i16", signal_delay},
      {"SignalEnergy", "i16 > u32", [](Source& op, Options options) -> Operation {
         return ops::Energy{{options.integer("start_index"), options.integer("end_index")}, op.output().spec.shape.count()};
       }},
      {"SignalFftAutoScale", "i16 > i16 i32", [](Source& /*op*/, Options /*none*/) -> Operation { return ops::FillRange{}; }},
      {"SignalFilterBank", "u32 i16 > u64", [](Source& /*op*/, Options options) -> Operation {
         return ops::FilterBank{options.integer("num_channels", 1)};
       }},
      {"SignalFilterBankLog", "u32 > i16", [](Source& op, Options options) {
         return op.as(scaled_log, {options.integer("input_correction_bits"), options.natural("output_scale")});
       }},
      {"SignalFilterBankSpectralSubtraction", "u32 > u32", signal_spectral_subtraction},
      {"SignalFilterBankSquareRoot", "u64 i32 > u32", [](Source& /*op*/, Options /*none*/) -> Operation {
         return ops::ShiftedRoot{};
       }},
      {"SignalFramer", "i16 > i16 bool", signal_framer},
      {"SignalIrfft", "T:f32|i16|i32 > T", [](Source& /*op*/, Options options) -> Operation {
         return ops::RealFft{options.integer("fft_length", 2), true};
       }},
      {"SignalOverlapAdd", "T:f32|i16 > T", signal_overlap_add},
      {"SignalPCAN", "u32 u32 i16 > u32", [](Source& /*op*/, Options options) -> Operation {
         return ops::NormalizeGain{options.integer("snr_shift")};
       }},
      {"SignalRfft", "T:f32|i16|i32 > T", [](Source& /*op*/, Options options) -> Operation {
         return ops::RealFft{options.integer("fft_length", 2)};
       }},
      {"SignalStacker", "i16 > i16 bool", signal_stacker},
      {"SignalWindow", "i16 > i16", [](Source& /*op*/, Options options) -> Operation {
         return ops::Taper{options.integer("shift")};
       }},
  };
  // clang-format on
  const auto* found = std::ranges::find(list, name, &SignalOperator::name);
  return found == std::end(list) ? nullptr : found;
}

}  // namespace lapwing::detail::tflite
