#pragma once
// From grey levels to a tensor's elements.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/io/image.hpp"
#include "lapwing/io/preprocessing.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing::detail {

/// The element that each grey level of each channel becomes, so that normalising and quantising cost one look-up.
class LevelTable {
 public:
  /// Levels are from 0 to `maximum`.
  LevelTable(const TensorSpec& target, Index channels, Index maximum, const std::optional<Normalization>& wanted)
      : levels_(maximum + 1), elements_({target.type, {channels, levels_}, target.quantization}) {
    const bool is_plain = !is_real(target.type) && !is_quantized(target);
    const bool as_levels = !wanted && (is_byte(target.type) || is_plain);
    const bool as_stored = as_levels && maximum > 255 && target.type == ElementType::uint16;
    const Normalization values = wanted.value_or(Normalization{});
    if (as_levels) {
      description_ = as_stored ? "as stored" : target.type == ElementType::int8 ? "as bytes less 128" : "as bytes";
    } else {
      check(values, channels);
      description_ = describe(values) + (is_quantized(target) ? ", quantised" : "");
    }
    const auto brightest = static_cast<float>(maximum);
    for (Index entry = 0; entry < channels * levels_; ++entry) {
      const auto of_channel = [&](const std::vector<float>& all) { return all[to_size(entry / levels_) % all.size()]; };
      const Index level = entry % levels_;
      const Index byte = rescaled_sample(level, maximum, 255) - (target.type == ElementType::int8 ? 128 : 0);
      const float real = (static_cast<float>(level) / (brightest / values.white) - of_channel(values.mean)) /
                         of_channel(values.deviation);
      const bool fits = as_levels
                            ? set_stored_value(elements_.view(), entry, static_cast<double>(as_stored ? level : byte))
                            : set_real_value(elements_.view(), entry, real);
      saturates_.push_back(fits ? 0 : 1);
      can_saturate_ = can_saturate_ || !fits;
    }
  }

  const std::string& description() const { return description_; }

  /// Stores `count` levels of one channel. Steps count elements. Returns how many saturate.
  template <PixelSample Sample>
  Index store(Index channel, PixelRow<Sample> row, Index count, std::byte* out, Index out_step) const {
    switch (element_bytes(elements_.spec().type)) {
      case 1: look_up<1>(channel, row, count, out, out_step); break;
      case 2: look_up<2>(channel, row, count, out, out_step); break;
      case 4: look_up<4>(channel, row, count, out, out_step); break;
      default: look_up<8>(channel, row, count, out, out_step);
    }
    Index saturated = 0;
    const std::uint8_t* saturates = saturates_.data() + channel * levels_;
    for (Index at = 0; can_saturate_ && at < count; ++at) saturated += saturates[row.data[at * row.step]];
    return saturated;
  }

 private:
  template <Index Size, PixelSample Sample>
  void look_up(Index channel, PixelRow<Sample> row, Index count, std::byte* out, Index out_step) const {
    const std::byte* table = elements_.bytes().data() + channel * levels_ * Size;
#pragma GCC unroll 4
    for (Index at = 0; at < count; ++at)
      std::memcpy(out + at * out_step * Size, table + row.data[at * row.step] * Size, Size);
  }

  static void check(const Normalization& values, Index channels) {
    require(values.white > 0 && std::isfinite(values.white), "white must be a positive number");
    for (const auto& [name, all] : {std::pair{"mean", &values.mean}, std::pair{"deviation", &values.deviation}}) {
      require(all->size() == 1 || std::ssize(*all) == channels, "the ", name, " has ", all->size(),
              " values, but the tensor has ", channels, channels == 1 ? " channel" : " channels");
      for (const float value : *all) require(std::isfinite(value), "the ", name, " must be finite");
    }
    require(std::ranges::count(values.deviation, 0.0F) == 0, "the deviation cannot be 0");
  }

  static std::string describe(const Normalization& values) {
    const auto step = [](const char* name, const std::vector<float>& all, float neutral) {
      std::string text;
      for (const float value : all) text += " " + float_text(value);
      return std::ranges::count(all, neutral) == std::ssize(all) ? "" : name + text;
    };
    return join("scaled to 0..", float_text(values.white), step(", less", values.mean, 0),
                step(", divided by", values.deviation, 1));
  }

  Index levels_;
  AnyTensor elements_;
  std::vector<std::uint8_t> saturates_;
  bool can_saturate_ = false;
  std::string description_;
};

}  // namespace lapwing::detail
