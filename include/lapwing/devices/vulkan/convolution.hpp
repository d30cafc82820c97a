#pragma once
// Packs a convolution's weights and tables for product.comp or depthwise.comp.

#include <bit>
#include <cstdint>
#include <utility>

#include "lapwing/devices/vulkan/tiling.hpp"

namespace lapwing::detail::vulkan {

inline bool can_run(const op::Convolution& conv, const NodeView& node) {
  for (const Index input : {op::Convolution::weights, op::Convolution::bias, op::Convolution::slopes}) {
    if (node.has(input) && node.input(input).constant == nullptr) return false;
  }
  const op::Window& window = conv.window;
  return !conv.is_transposed || (window.dilation == Extent2d{} && window.top >= 0 && window.left >= 0);
}

class ConvolutionPacker {
 public:
  /// `function` is a code of functions.glsl, to apply to float results.
  ConvolutionPacker(const op::Convolution& conv, const NodeView& node, Index function)
      : conv_(conv), node_(node), is_bytes_(!is_float(node.input())), function_(function) {}

  Kernel kernel(const Capabilities& gpu) && {
    const bool is_depthwise =
        !conv_.is_transposed && conv_.groups > 1 && conv_.group_inputs() == 1 && conv_.group_outputs() == 1;
    job_.at = placement_of(conv_.window);
    job_.input_channels = conv_.input_channels;
    job_.output_channels = conv_.output_channels;
    job_.addend_channels = addend_channels();
    job_.bounds = is_bytes_ ? bounds_of(conv_.output) : bounds_of(conv_.clamp);
    Launch launch = is_depthwise ? depthwise() : product(gpu);
    launch.source = node_.input();
    launch.second = Slot::Kind::constants;
    if (node_.has(op::Convolution::addend)) launch.third = node_.input(op::Convolution::addend);
    launch.result = node_.output;
    launch.set_arguments(job_);
    kernel_.launches.push_back(std::move(launch));
    return std::move(kernel_);
  }

 private:
  Index taps() const { return conv_.window.taps.area(); }
  Extent2d phases() const { return conv_.is_transposed ? conv_.window.stride : Extent2d{}; }
  bool is_unsigned() const { return node_.input().spec->type == ElementType::uint8; }

  Index addend_channels() const {
    return node_.has(op::Convolution::addend) ? shape_of(node_.input(op::Convolution::addend)).channels() : 0;
  }

  std::uint32_t float_weight(Index channel, Index tap, Index input) const {
    const auto weight = node_.input(op::Convolution::weights).element<float>(conv_.weight_index(channel, tap, input));
    return std::bit_cast<std::uint32_t>(conv_.factors.empty() ? weight : weight * conv_.factors[to_size(channel)]);
  }

  std::int32_t weight_level(Index channel, Index tap, Index input) const {
    const Operand& weights = node_.input(op::Convolution::weights);
    const Index index = conv_.weight_index(channel, tap, input);
    return is_unsigned() ? weights.element<std::uint8_t>(index) : weights.element<std::int8_t>(index);
  }

  Shader shader(Code on_floats, Code on_bytes, Index group_inputs, Index group_outputs) const {
    Shader shader = shader_for(node_.input(), on_floats, on_bytes);
    shader.source_is_aligned = group_inputs % 4 == 0;
    shader.result_is_aligned = group_outputs % 4 == 0 && addend_channels() % 4 == 0;
    shader.own_constants = {is_bytes_ ? static_cast<Index>(conv_.scaling) : 0, addend_channels() > 0,
                            node_.has(op::Convolution::slopes), function_};
    return shader;
  }

  Launch depthwise() {
    const Index channels = conv_.output_channels;
    const Index quads = ceil_div(channels, 4);
    kernel_.name = "depthwise";
    kernel_.constants.resize(to_size(taps() * quads * 4));
    for (Index tap = 0; tap < taps(); ++tap) {
      for (Index channel = 0; channel < channels; ++channel) {
        kernel_.constants[to_size(tap * quads * 4 + channel)] =
            is_bytes_ ? static_cast<std::uint32_t>(weight_level(channel, tap, 0) - conv_.weight_zero_point)
                      : float_weight(channel, tap, 0);
      }
    }
    job_.pixels = shape_of(node_.output).pixels();
    job_.input_zero_point = conv_.input_zero_point;
    add_tables(1, quads, std::vector<std::uint32_t>(to_size(channels)));

    constexpr Index most_unrolled_taps = 25;
    const Extent2d unrolled = taps() <= most_unrolled_taps ? conv_.window.taps : Extent2d{0, 0};
    Launch launch{.shader = shader(spirv::depthwise, spirv::depthwise_bytes, channels, channels),
                  .groups = groups_for_quads(shape_of(node_.output))};
    launch.shader.own_constants.insert(launch.shader.own_constants.end(), {unrolled.height, unrolled.width});
    return launch;
  }

  Launch product(const Capabilities& gpu) {
    const op::Window& window = conv_.window;
    const Extent2d grid{ceil_div(window.output.height, phases().height), ceil_div(window.output.width, phases().width)};
    const ProductSize size{.matrices = conv_.groups * phases().area(),
                           .pixels = window.images * grid.area(),
                           .quads = ceil_div(conv_.group_outputs(), 4),
                           .taps = ceil_div(taps(), phases().area()),
                           .steps = ceil_div(conv_.group_inputs(), 4),
                           .is_bytes = is_bytes_,
                           .is_aligned = conv_.group_inputs() % 4 == 0};
    const Tiling tiling = choose_tiling(size, gpu);
    kernel_.name = join(is_bytes_ && gpu.has_integer_dot ? "dots " : "tiles ", tiling.pixels, "x", 4 * tiling.quads,
                        tiling.splits > 1 ? join("/", tiling.splits) : "");

    // The dot product takes signed bytes, so unsigned levels and their zero points all move down by 128.
    const std::int32_t shift = is_unsigned() ? 128 : 0;
    job_.pixels = size.pixels;
    job_.group_inputs = conv_.group_inputs();
    job_.group_outputs = conv_.group_outputs();
    job_.input_zero_point = conv_.input_zero_point - shift;
    job_.weight_zero_point = conv_.weight_zero_point - shift;
    add_tables(conv_.groups, tiling.padded_quads(size), pack_product(size, tiling, shift));

    const bool is_pointwise = !conv_.is_transposed && window.taps == Extent2d{} && window.stride == Extent2d{} &&
                              window.input == window.output;
    const Code on_bytes = gpu.has_integer_dot ? Code{spirv::product_bytes_dot} : Code{spirv::product_bytes};
    Launch launch{.shader = shader(spirv::product, on_bytes, conv_.group_inputs(), conv_.group_outputs()),
                  .groups = tiling.groups(size)};
    launch.shader.own_constants.insert(
        launch.shader.own_constants.end(),
        {tiling.pixels, tiling.quads, tiling.column_lanes, tiling.splits, is_pointwise, conv_.is_transposed,
         is_bytes_ && conv_.weight_zero_point != shift, tiling.shared_quads()});
    return launch;
  }

  /// The phase of the output whose pixels meet a tap.
  Index phase_of(Index tap) const {
    const op::Window& window = conv_.window;
    const auto modulo = [](Index value, Index divisor) { return value - floor_div(value, divisor) * divisor; };
    return modulo(tap / window.taps.width - window.top, phases().height) * phases().width +
           modulo(tap % window.taps.width - window.left, phases().width);
  }

  /// Returns, for each phase and channel, what the input's zero point adds to the sum.
  std::vector<std::uint32_t> pack_product(const ProductSize& size, const Tiling& tiling, std::int32_t shift) {
    const Index row = 4 * tiling.panel_quads();
    const Index panels = ceil_div(size.quads, tiling.panel_quads());
    const Index tap_words = size.steps * (is_bytes_ ? 1 : 4) * row;
    kernel_.constants.resize(to_size(conv_.groups * panels * taps() * tap_words));
    std::vector<std::uint32_t> offsets(to_size(phases().area() * conv_.output_channels));
    for (Index channel = 0; channel < conv_.output_channels; ++channel) {
      const Index within_group = channel % conv_.group_outputs();
      const Index panel = channel / conv_.group_outputs() * panels + within_group / row;
      for (Index tap = 0; tap < taps(); ++tap) {
        std::uint32_t* column = &kernel_.constants[to_size((panel * taps() + tap) * tap_words + within_group % row)];
        std::uint32_t& offset = offsets[to_size(phase_of(tap) * conv_.output_channels + channel)];
        for (Index input = 0; input < conv_.group_inputs(); ++input) {
          if (is_bytes_) {
            const std::int32_t level = weight_level(channel, tap, input);
            column[input / 4 * row] |= static_cast<std::uint32_t>((level - shift) & 255) << 8 * (input % 4);
            offset += static_cast<std::uint32_t>((level - conv_.weight_zero_point) * (conv_.input_zero_point - shift));
          } else {
            column[input * row] = float_weight(channel, tap, input);
          }
        }
      }
    }
    return offsets;
  }

  /// A channel's two words for `scaled` of rounding.glsl, or its slope.
  std::pair<std::uint32_t, std::uint32_t> scale_words(Index channel) const {
    if (node_.has(op::Convolution::slopes))
      return {node_.input(op::Convolution::slopes).element<std::uint32_t>(channel), 0};
    if (!is_bytes_ || conv_.scaling == op::Scaling::none) return {};
    const double scale = conv_.scales[to_size(channel)];
    if (conv_.scaling == op::Scaling::float32) return {std::bit_cast<std::uint32_t>(static_cast<float>(scale)), 0};
    const auto bits = std::bit_cast<std::uint64_t>(scale);
    if (conv_.scaling == op::Scaling::float64)
      return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)};
    const auto multiplier = op::FixedMultiplier::from(scale);
    return {static_cast<std::uint32_t>(multiplier.mantissa), static_cast<std::uint32_t>(multiplier.exponent)};
  }

  /// A bias for each phase, less `offsets`, and then the two words of each scale.
  void add_tables(Index groups, Index group_quads, const std::vector<std::uint32_t>& offsets) {
    Words& words = kernel_.constants;
    const Index table = 4 * groups * group_quads;
    const Index bias_start = std::ssize(words);
    const Index scales_start = bias_start + phases().area() * table;
    words.resize(to_size(scales_start + 2 * table));
    const Index group_channels = conv_.output_channels / groups;
    for (Index channel = 0; channel < conv_.output_channels; ++channel) {
      const Index place = channel / group_channels * 4 * group_quads + channel % group_channels;
      const std::uint32_t bias =
          node_.has(op::Convolution::bias) ? node_.input(op::Convolution::bias).element<std::uint32_t>(channel) : 0;
      for (Index phase = 0; phase < phases().area(); ++phase)
        words[to_size(bias_start + phase * table + place)] =
            bias - offsets[to_size(phase * conv_.output_channels + channel)];
      const auto [first, second] = scale_words(channel);
      words[to_size(scales_start + place)] = first;
      words[to_size(scales_start + table + place)] = second;
    }
    job_.groups = groups;
    job_.group_quads = group_quads;
    job_.bias_start = bias_start / 4;
    job_.scales_start = scales_start / 4;
  }

  const op::Convolution& conv_;
  const NodeView& node_;
  bool is_bytes_;
  Index function_;
  FilterArguments job_;
  Kernel kernel_;
};

inline Kernel lower(const op::Convolution& conv, const NodeView& node, const Capabilities& gpu) {
  return ConvolutionPacker{conv, node, function_code(Function::identity)}.kernel(gpu);
}

}  // namespace lapwing::detail::vulkan
