#pragma once
// Bilinear and nearest-neighbour resizing.

#include <cstdint>
#include <cstring>

#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/window.hpp"

namespace lapwing {

enum class Interpolation : std::uint8_t { bilinear, nearest };

/// How output pixels are laid over input pixels.
enum class Alignment : std::uint8_t {
  origin,      ///< The first pixels coincide.
  corners,     ///< The first pixels coincide, and so do the last.
  half_pixel,  ///< The images' outer edges coincide.
};

namespace detail {
inline namespace LAPWING_ISA {

/// One axis of a resize. The order of these operations is part of the integer results.
struct ResizeAxis {
  Index input = 1;
  Index output = 1;
  Alignment alignment = Alignment::origin;

  constexpr Index ends() const { return alignment == Alignment::corners && output > 1 ? 1 : 0; }
  constexpr float scale() const { return static_cast<float>(input - ends()) / static_cast<float>(output - ends()); }
  constexpr std::int32_t inside(Index index) const {
    return static_cast<std::int32_t>(clamped<Index>(index, 0, input - 1));
  }

  float position(Index index) const {
    return unfused((static_cast<float>(index) + (alignment == Alignment::half_pixel ? 0.5F : 0.0F)) * scale());
  }

  Index nearest(Index index) const {
    return inside(alignment == Alignment::corners ? round_half_away(position(index))
                                                  : static_cast<Index>(position(index)));
  }

  template <Numeric T>
  Blend blend(Index index) const {
    const bool centred = alignment == Alignment::half_pixel;
    if constexpr (std::same_as<T, qi8>) {
      const std::int64_t step = (std::int64_t{1024} * (input - ends()) + (output - ends()) / 2) / (output - ends());
      const std::int64_t at = index * step + (centred ? step / 2 - 512 : 0);
      const auto first = static_cast<Index>(at / 1024);
      return {inside(first), inside(first + (at % 1024 > 0 ? 1 : 0)), static_cast<float>(at % 1024) / 1024};
    } else {
      const float at = position(index) - (centred ? 0.5F : 0.0F);
      const auto first = static_cast<Index>(at);
      const float weight = at - static_cast<float>(first);
      return {inside(first), inside(first + (weight > 0 ? 1 : 0)), weight};
    }
  }
};

template <Numeric T>
struct ResizePlan {
  Interpolation interpolation = Interpolation::bilinear;
  Alignment alignment = Alignment::origin;
  BatchPlacement placement = {};
  Index channels = 0;

  void fields(FieldVisitor auto& visit) const { visit(interpolation, alignment, placement, channels); }
  constexpr Work work() const { return {.load = workload(), .pixels_per_unit = placement.output.width}; }

  KernelName kernel(const Backend auto& backend) const {
    return interpolation == Interpolation::bilinear ? kernel_for<Interpolate<T>>(backend) : KernelName{"copy"};
  }

  constexpr Workload workload() const {
    return {.units = placement.output_rows(), .cost = 8 * placement.output_rows() * placement.output.width * channels};
  }

  Range input_rows(Range rows) const {
    return placement.input_rows(rows, [&](Range own) -> Range {
      if (interpolation == Interpolation::nearest) return {down().nearest(own.begin), down().nearest(own.end - 1) + 1};
      return {down().template blend<T>(own.begin).first, down().template blend<T>(own.end - 1).second + 1};
    });
  }

  Range reads(Range pixels) const {
    return pixels.empty() ? Range{} : placement.pixels_under(input_rows(placement.rows_among(pixels)));
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    run_on_images(*this, backend, tensors.in<T>(), tensors.out<T>(), slice.units);
  }

  template <Backend B>
  void run(const B& backend, const ImageRows<const T>& input, const ImageRows<T>& output, Range output_rows) const {
    placement.for_each_image(output_rows, [&](Index image, Range rows) {
      // A strip of columns at a time, so that their sources are worked out once for all rows and fit on the stack.
      for (Index left = 0; left < placement.output.width; left += strip) {
        run_strip(backend, input.from_row(image * placement.input.height),
                  output.from_row(image * placement.output.height), rows,
                  {left, smaller(placement.output.width, left + strip)});
      }
    });
  }

 private:
  static constexpr Index strip = 32;

  constexpr ResizeAxis down() const { return {placement.input.height, placement.output.height, alignment}; }
  constexpr ResizeAxis across() const { return {placement.input.width, placement.output.width, alignment}; }

  template <Backend B>
  void run_strip(const B& backend, const ImageRows<const T>& input, const ImageRows<T>& output, Range rows,
                 Range columns) const {
    const bool nearest = interpolation == Interpolation::nearest;
    Blend sources[strip];
    for (Index x = 0; x < columns.size(); ++x) {
      sources[x] = nearest ? Blend{across().inside(across().nearest(columns.begin + x)), 0, 0}
                           : across().template blend<T>(columns.begin + x);
    }
    for (Index y = rows.begin; y < rows.end; ++y) {
      if (nearest) {
        const Index row = down().nearest(y);
        for (Index x = 0; x < columns.size(); ++x) {
          std::memcpy(output.at(y, columns.begin + x), input.at(row, sources[x].first), to_size(channels) * sizeof(T));
        }
      } else {
        const Blend row = down().template blend<T>(y);
        backend.run(Interpolate<T>{input.at(row.first), input.at(row.second), row.weight, input.pixel_stride, sources,
                                   columns.size(), channels, output.at(y, columns.begin), output.pixel_stride});
      }
    }
  }
};

constexpr Result<BatchPlacement> place_resize(const Shape& input, Extent2d output) {
  if (const Result<> checked = check_window(input, {}, {}); !checked) return checked.error();
  if (output.height < 1 || output.width < 1) return wrong_shape("the new size must be positive");
  return BatchPlacement{{{input[1], input[2]}, output}, input[0]};
}

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The second input holds the new height and width. Levels stay on their scale.
struct Resize {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "resize",
                                 .arity = {2, 2},
                                 .activations = 1,
                                 .lists = input_set(1),
                                 .slides_over_rows = true,
                                 .honours_strides = true};

  Interpolation interpolation = Interpolation::bilinear;
  Alignment alignment = Alignment::origin;

  constexpr const char* name() const {
    return interpolation == Interpolation::bilinear ? "resize_bilinear" : "resize_nearest";
  }

  constexpr void adjust(Traits& own) const {
    if (interpolation == Interpolation::nearest) own.moves = input_set(0);
  }

  static constexpr Result<Shape> infer(const Specs& node) {
    const IntegerList size = node.integers(1);
    if (size.size() != 2) return wrong_shape("the new size needs 2 elements");
    const Result<BatchPlacement> placement = place_resize(node.in().shape, {size[0], size[1]});
    if (!placement) return placement.error();
    return placement->output_shape(node.in().shape.channels());
  }

  template <Numeric T>
  constexpr ResizePlan<T> bind(const Specs& node) const {
    const Shape& output = node.out().shape;
    return {interpolation, alignment, *place_resize(node.in().shape, {output[1], output[2]}), output.channels()};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

/// `Resize up{backend, size2d<64, 128>, Interpolation::bilinear, Alignment::half_pixel}`. The output is quantised as
/// the input is.
template <Backend B, Extent2d Size>
class Resize
    : public detail::OperatorLayer<Resize<B, Size>, detail::ops::Resize, B, detail::HeldList<Size.height, Size.width>> {
 public:
  constexpr Resize(const detail::HeldBackend<B>& backend, WithSize<Size> /*size*/,
                   Interpolation interpolation = Interpolation::bilinear, Alignment alignment = Alignment::half_pixel)
      : Resize::OperatorLayer(backend, {interpolation, alignment}, {}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  /// For elements of any type: int8 places its samples a little differently from the others.
  Range input_rows(const Shape& input, Range rows) const {
    return detail::hull(plan<float>(input).input_rows(rows), plan<qi8>(input).input_rows(rows));
  }

 private:
  template <Numeric T>
  constexpr detail::ResizePlan<T> plan(const Shape& input) const {
    return {this->attributes().interpolation, this->attributes().alignment, *detail::place_resize(input, Size),
            input[3]};
  }
};

template <Backend B, Extent2d Size>
Resize(const B&, WithSize<Size>, Interpolation = {}, Alignment = {}) -> Resize<B, Size>;

}  // namespace lapwing
