#pragma once
// Transposed convolution, as one dense filter for each run of phases (see phases.hpp).

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "lapwing/kernels/product/redo.hpp"
#include "lapwing/ops/filter_layer.hpp"
#include "lapwing/ops/phases.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail::inline LAPWING_ISA {

template <Multiplicand T, ProductOutput<T> Out = T>
class DeconvolutionPlan {
 public:
  /// `crop` is cut from the top and left of the full output.
  constexpr DeconvolutionPlan(const Target& target, const FilterGeometry& geometry, Extent2d crop,
                              Extent2d expected_input)
      : geometry_(geometry),
        down_{geometry.window.taps.height, geometry.window.stride.height, geometry.window.dilation.height, crop.height},
        across_{geometry.window.taps.width, geometry.window.stride.width, geometry.window.dilation.width, crop.width} {
    if (expected_input == unknown_output) expected_input = typical_output;
    const bool folds = target.is_vector() && may_fold();
    const double direct = choose_layouts(target, folds ? Folding::equal_windows : Folding::none, expected_input);
    // With few output channels, only all the phases together fill the lanes.
    if (folds && geometry.output_channels < 2 * target.lanes) {
      DeconvolutionPlan folded = *this;
      const Index copies =
          expected_input.area() * down_.stride * (4 + across_.stride * geometry.output_channels * bytes_of<Out> / 16);
      if (folded.choose_layouts(target, Folding::all, expected_input) + static_cast<double>(copies) < direct)
        *this = folded;
    }
  }

  constexpr const FilterGeometry& geometry() const { return geometry_; }
  constexpr Extent2d crop() const { return {down_.crop, across_.crop}; }
  constexpr const char* kernel() const { return layouts_[0].target.products[layouts_[0].kernels.usual].name; }
  constexpr const char* kernel(const BatchPlacement& placement) const {
    return product_kernel(layouts_[0], placement.input).name;
  }
  constexpr Index packed_bytes() const { return packed_bytes_; }
  constexpr const Target& target() const { return layouts_[0].target; }

  /// For the label of packed bytes.
  constexpr void describe(Fingerprint& fingerprint) const {
    for (const TransposedAxis& axis : {down_, across_})
      fingerprint.add({axis.taps, axis.stride, axis.dilation, axis.crop});
    fingerprint.add({geometry_.groups, static_cast<int>(folding_)});
    for (Index index = 0; index < layout_count_; ++index) fingerprint.add(layouts_[index]);
  }

  constexpr void add_kernels(KernelPlaces& used) const {
    for (Index index = 0; index < layout_count_; ++index) used.add(layouts_[index].kernels);
  }

  constexpr std::int64_t macs(const BatchPlacement& placement) const {
    return std::int64_t{placement.images} * placement.input.area() * geometry_.window.taps.area() *
           geometry_.group_inputs() * geometry_.output_channels;
  }

  constexpr Workload workload(const BatchPlacement& placement) const {
    Index scratch = 0;
    for_each_part([&](const Part& part) {
      const auto for_cells = [&](const Placement& cells) { return scratch_bytes(*part.layout, cells); };
      scratch = larger(scratch, part_scratch(part, placement, for_cells));
    });
    return {.units = placement.output_rows(),
            .granule = down_.stride * patch_,
            .cost = static_cast<Index>(smaller<std::int64_t>(macs(placement), INT32_MAX)),
            .scratch_bytes = scratch};
  }

  /// On any target, and so with any folding.
  constexpr Index most_scratch_bytes(const BatchPlacement& placement) const {
    Index most = 0;
    DeconvolutionPlan other = *this;
    for (const Folding folding : {Folding::none, Folding::equal_windows, Folding::all}) {
      if (folding != Folding::none && !may_fold()) break;
      other.folding_ = folding;
      other.for_each_run([&](const PhaseRun& down, const PhaseRun& across) {
        const FilterLayout layout{{}, shape_of(down, across)};
        const auto for_cells = [&](const Placement& cells) {
          return WeightFormats::most_scratch_bytes(layout.shape, cells);
        };
        most = larger(most, other.part_scratch({down, across, 0, &layout, 0}, placement, for_cells));
      });
    }
    return most;
  }

  constexpr Range input_rows(const BatchPlacement& placement, Range rows) const {
    return placement.input_rows(rows, [&](Range own) {
      Range read = {};
      for_each_part([&](const Part& part) {
        const Range cells = down_.cells(part.down, own);
        if (!cells.empty()) read = hull(read, rows_read(*part.layout, place(part, placement), cells));
      });
      return read;
    });
  }

  void pack(const FilterValues<T>& values, std::byte* packed) const {
    const Index inputs = geometry_.group_inputs();
    const Index outputs = geometry_.group_outputs();
    FilterHeader header = values.header();
    if constexpr (!AnyQuantized<T>) {
      for (Index i = 0; i < geometry_.output_channels * geometry_.window.taps.area() * inputs; ++i)
        header.has_non_finite_weights |= !std::isfinite(unaligned(values.weights + i));
    }
    for_each_part([&](const Part& part) {
      const auto column_at = [&](Index column) {
        const Index channel = part.group * outputs + column % outputs;
        const auto [y, x] = phases_of(part.down, part.across, column);
        return values.completed(
            {.weights = values.weights + ((channel * down_.taps + y.first_tap) * across_.taps + x.first_tap) * inputs,
             .row_stride = -down_.tap_step() * across_.taps * inputs,
             .tap_stride = -across_.tap_step() * inputs,
             .rows = part.down.taps_of(y),
             .taps = part.across.taps_of(x)},
            channel);
      };
      pack_filter<T>({*part.layout, header, column_at, packed + part.offset});
    });
  }

  template <Backend B>
  void run(const B& backend, const std::byte* packed, const BatchPlacement& placement, const ImageRows<const T>& input,
           const ImageRows<Out>& output, const Slice& slice) const {
    // The phases take turns on a band of rows while it is in the cache, but each turn has to repay its weights.
    const Index row_bytes =
        (placement.input.width * geometry_.input_channels + placement.output.width * geometry_.output_channels) *
        bytes_of<Out>;
    const Index band = round_up(ceil_div(larger<Index>(96 << 10, packed_bytes_), row_bytes), patch_) * down_.stride;
    placement.for_each_image(slice.units, [&](Index image, Range rows) {
      for (Index top = rows.begin; top < rows.end; top += band) {
        for_each_part([&](const Part& part) {
          const Range own{top, smaller(rows.end, top + band)};
          Convolve<T, Out> job{
              .filter = {part.layout, packed + part.offset},
              .placement = place(part, placement),
              .input =
                  input.from_row(image * placement.input.height).from_channel(part.group * geometry_.group_inputs()),
              .output =
                  output.from_row(image * placement.output.height).from_channel(part.group * geometry_.group_outputs()),
              .rows = down_.cells(part.down, own),
              .columns = {0, part.layout->shape.columns},
              .scratch = slice.scratch};
          if (job.rows.empty() || job.placement.output.width <= 0) return;
          const bool adjacent = part.across.phases.size() == 1 || output.pixel_stride == geometry_.output_channels;
          if (folding_ != Folding::all && adjacent) return write_directly(backend, part, job, placement.output.width);
          write_through_buffer(backend, part, job, own, placement.output.width);
        });
      }
    });
  }

 private:
  /// One filter: a run of phases along each axis, for one group.
  struct Part {
    PhaseRun down;
    PhaseRun across;
    Index group;
    const FilterLayout* layout;
    Index offset;  ///< In the packed bytes.
  };

  template <std::invocable<const PhaseRun&, const PhaseRun&> Visit>
  constexpr void for_each_run(const Visit& visit) const {
    for (Index y = 0; y < down_.stride;) {
      const PhaseRun down = down_.run_from(y, folding_ == Folding::all ? Folding::all : Folding::none);
      for (Index x = 0; x < across_.stride;) {
        const PhaseRun across = across_.run_from(x, folding_);
        visit(down, across);
        x = across.phases.end;
      }
      y = down.phases.end;
    }
  }

  template <std::invocable<const Part&> Visit>
  constexpr void for_each_part(const Visit& visit) const {
    Index offset = 0;
    for_each_run([&](const PhaseRun& down, const PhaseRun& across) {
      const FilterLayout& layout = layouts_[find_layout(down, across)];
      for (Index group = 0; group < geometry_.groups; ++group, offset += layout.packed_bytes_of<T>())
        visit(Part{down, across, group, &layout, offset});
    });
  }

  constexpr Index columns_of(const PhaseRun& down, const PhaseRun& across) const {
    return down.phases.size() * across.phases.size() * geometry_.group_outputs();
  }

  constexpr bool may_fold() const { return geometry_.groups == 1 && geometry_.window.dilation == Extent2d{}; }

  constexpr FilterShape shape_of(const PhaseRun& down, const PhaseRun& across) const {
    return {.window = {.taps = {down.taps, across.taps}, .dilation = {down_.input_step(), across_.input_step()}},
            .channels = geometry_.group_inputs(),
            .columns = columns_of(down, across),
            .types = product_types<T>,
            .has_slopes = geometry_.has_slopes,
            .output = stored_type<T, Out>};
  }

  /// `for_cells` gives what the part's kernel needs.
  template <std::invocable<const Placement&> ForCells>
  constexpr Index part_scratch(const Part& part, const Placement& whole, const ForCells& for_cells) const {
    const Placement cells = place(part, whole);
    Index needed = 0;
    // `write_directly` leaves a last, incomplete cell to a call of its own.
    for (const Index width : {cells.output.width, cells.output.width - 1, Index{1}})
      needed = larger(needed, for_cells({cells.input, {cells.output.height, width}, cells.top, cells.left}));
    return needed + buffer_bytes(part, cells);
  }

  struct PhasePair {
    StridePhase y;
    StridePhase x;
  };

  constexpr PhasePair phases_of(const PhaseRun& down, const PhaseRun& across, Index column) const {
    const Index phase = column / geometry_.group_outputs();
    return {down_.phase(down.phases.begin + phase / across.phases.size(), down.crop),
            across_.phase(across.phases.begin + phase % across.phases.size(), across.crop)};
  }

  /// Whether a filter's window has taps that some of its columns lack. The last column then lacks all of those.
  constexpr bool lacks_taps(const PhaseRun& down, const PhaseRun& across) const {
    const auto [y, x] = phases_of(down, across, columns_of(down, across) - 1);
    return y.taps < down.taps || x.taps < across.taps;
  }

  /// `layout_count_` if there is none yet.
  constexpr Index find_layout(const PhaseRun& down, const PhaseRun& across) const {
    Index index = 0;
    while (index < layout_count_ && (layouts_[index].shape.window.taps != Extent2d{down.taps, across.taps} ||
                                     layouts_[index].shape.columns != columns_of(down, across)))
      ++index;
    return index;
  }

  /// Returns the estimated cost.
  constexpr double choose_layouts(const Target& target, Folding folding, Extent2d cells) {
    folding_ = folding;
    layout_count_ = 0;
    packed_bytes_ = 0;
    patch_ = 1;
    lacks_taps_ = false;
    double costs[most_layouts] = {};
    double total = 0;
    for_each_run([&](const PhaseRun& down, const PhaseRun& across) {
      const Index index = find_layout(down, across);
      if (index == layout_count_) {
        const FilterShape shape = shape_of(down, across);
        const Index filters = geometry_.window.stride.area() * geometry_.output_channels / shape.columns;
        layouts_[layout_count_++] =
            choose_layout(target, shape, cells, filters, /*may_use_patches=*/folding != Folding::all);
        patch_ = std::lcm(patch_, layouts_[index].patch);
        // Each filter stages the input again.
        costs[index] = estimated_cost(layouts_[index], cells, filters) +
                       static_cast<double>(cells.area() * shape.channels * 2) / static_cast<double>(target.lanes);
      }
      packed_bytes_ += geometry_.groups * layouts_[index].packed_bytes();
      lacks_taps_ = lacks_taps_ || (!AnyQuantized<T> && lacks_taps(down, across));
      total += costs[index];
    });
    return total;
  }

  /// The part's filter on the input. Its output pixels are cells, from the first that shows in the output.
  constexpr Placement place(const Part& part, const Placement& whole) const {
    const Range columns = across_.cells(part.across, {0, whole.output.width});
    return {whole.input,
            {down_.cells(part.down, {0, whole.output.height}).end, columns.size()},
            -part.down.first_input,
            -part.across.first_input - columns.begin};
  }

  constexpr Index buffer_rows(const Part& part, const Placement& cells) const {
    return clamped<Index>(
        (16 << 10) / larger<Index>(1, cells.output.width * part.layout->shape.columns * bytes_of<Out>), 1,
        larger<Index>(1, cells.output.height));
  }

  constexpr Index buffer_bytes(const Part& part, const Placement& cells) const {
    if (folding_ != Folding::all && part.across.phases.size() == 1) return 0;
    return round_up(buffer_rows(part, cells) * cells.output.width * part.layout->shape.columns * bytes_of<Out>,
                    buffer_alignment);
  }

  template <Backend B>
  void convolve(const B& backend, [[maybe_unused]] const Part& part, const Convolve<T, Out>& job) const {
    backend.run(job);
    if constexpr (!AnyQuantized<T>) {
      if (job.filter.header().has_non_finite_weights || (lacks_taps_ && lacks_taps(part.down, part.across)))
        redo_nans(part, job);
    }
  }

  /// Takes back the NaNs that come of the zeros which stand for missing taps and inputs. With finite weights, a cell
  /// that has any such has one in its last column.
  void redo_nans(const Part& part, const Convolve<float>& job) const {
    const bool searches_all = job.filter.header().has_non_finite_weights;
    const Index width = job.placement.output.width;
    const Index stride = job.output.pixel_stride;
    for (Index y = job.rows.begin; y < job.rows.end; ++y) {
      // The sum of the last columns is NaN if any is.
      const float* last_columns = job.output.at(y) + job.columns.end - 1;
      float sums[2] = {last_columns[(width - 1) * stride], 0};
      for (Index x = 0; x + 1 < width; x += 2) {
        sums[0] += last_columns[x * stride];
        sums[1] += last_columns[(x + 1) * stride];
      }
      if (searches_all || std::isnan(sums[0] + sums[1])) redo_row(part, job, y);
    }
  }

  [[gnu::noinline]] void redo_row(const Part& part, const Convolve<float>& job, Index y) const {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = 0; column < job.columns.end; ++column) {
        if (!std::isnan(job.output.at(y, x)[column])) continue;
        const PhasePair own = phases_of(part.down, part.across, column);
        scalar::redo_output(job, y, x, column, part.down.taps_of(own.y), part.across.taps_of(own.x));
      }
    }
  }

  /// The filter's columns are adjacent pixels of one output row.
  template <Backend B>
  void write_directly(const B& backend, const Part& part, Convolve<T, Out> job, Index output_width) const {
    const ImageRows<Out> output = job.output;
    const Range phases = part.across.phases;
    job.output = {output.at(job.rows.begin * down_.stride + part.down.phases.begin, phases.begin),
                  output.row_stride * down_.stride, output.pixel_stride * across_.stride, job.rows.begin};
    const Index last = job.placement.output.width - 1;
    const Index last_phases = output_width - last * across_.stride - phases.begin;
    if (last_phases >= phases.size()) return convolve(backend, part, job);
    job.placement.output.width = last;
    if (last > 0) convolve(backend, part, job);
    job.placement.output.width = 1;
    job.placement.left -= last;
    job.output.data += last * job.output.pixel_stride;
    job.columns.end = last_phases * geometry_.group_outputs();
    convolve(backend, part, job);
  }

  /// Computes whole cells into scratch, then copies their pixels to their places among `rows`.
  template <Backend B>
  void write_through_buffer(const B& backend, const Part& part, Convolve<T, Out> job, Range rows,
                            Index output_width) const {
    const ImageRows<Out> output = job.output;
    const Range cells = job.rows;
    const Index band = buffer_rows(part, job.placement);
    job.output = {as<Out>(job.scratch), job.placement.output.width * job.columns.end, job.columns.end};
    job.scratch += buffer_bytes(part, job.placement);
    for (Index top = cells.begin; top < cells.end; top += band) {
      job.rows = {top, smaller(cells.end, top + band)};
      job.output.first_row = top;
      convolve(backend, part, job);
      for (Index cell = top; cell < job.rows.end; ++cell) {
        for (Index phase = 0; phase < part.down.phases.size(); ++phase) {
          const Index y = cell * down_.stride + part.down.phases.begin + phase - part.down.crop;
          const Out* from = job.output.at(cell) + phase * part.across.phases.size() * geometry_.output_channels;
          if (y >= rows.begin && y < rows.end)
            spread_row(part.across, from, job.columns.end, output.at(y), output.pixel_stride, output_width);
        }
      }
    }
  }

  /// Copies one row of phases from each cell to its pixels in `row`.
  void spread_row(const PhaseRun& run, const Out* cells, Index cell_stride, Out* row, Index pixel_stride,
                  Index width) const {
    const Index channels = geometry_.output_channels;
    const Range all = across_.cells(run, {0, width});
    const auto copy = [&](Range phases, Range some) {
      if (some.empty()) return;
      const Pixels<const Out> from{
          cells + (some.begin - all.begin) * cell_stride + (phases.begin - run.phases.begin) * channels, cell_stride};
      const Pixels<Out> to{row + (some.begin * across_.stride + phases.begin - run.crop) * pixel_stride,
                           across_.stride * pixel_stride};
      copy_pixels(as_bytes(from), as_bytes(to), {0, some.size()}, phases.size() * channels * bytes_of<Out>);
    };
    const auto showing = [&](Index phase) {
      return across_.cells({.phases = {phase, phase + 1}, .crop = run.crop}, {0, width});
    };
    // Where pixels touch, the cells that are not cropped go in one piece each.
    const Range whole = pixel_stride == channels ? intersection(showing(run.phases.begin), showing(run.phases.end - 1))
                                                 : Range{all.end, all.end};
    copy(run.phases, whole);
    for (Index phase = run.phases.begin; phase < run.phases.end && whole != all; ++phase) {
      copy({phase, phase + 1}, intersection(showing(phase), {all.begin, whole.begin}));
      copy({phase, phase + 1}, intersection(showing(phase), {whole.end, all.end}));
    }
  }

  /// An axis has at most three kinds of run.
  static constexpr Index most_layouts = 9;

  FilterGeometry geometry_;
  TransposedAxis down_;
  TransposedAxis across_;
  Folding folding_ = Folding::none;
  bool lacks_taps_ = false;  ///< Float only: in any of its filters.
  FilterLayout layouts_[most_layouts] = {};
  Index layout_count_ = 0;
  Index packed_bytes_ = 0;
  Index patch_ = 1;  ///< Rows of cells that are best computed together.
};

/// What `padding` crops from a transposed convolution's full output. `same` makes the output `stride` times the input.
constexpr Padding resolved_crop(const Padding& padding, const SlidingWindow& window) {
  if (!padding.same) return padding;
  const Extent2d total{window.span().height - window.stride.height, window.span().width - window.stride.width};
  const Index top = larger<Index>(0, total.height / 2);
  const Index left = larger<Index>(0, total.width / 2);
  return {top, left, total.height - top, total.width - left};
}

constexpr Result<BatchPlacement> place_deconvolution(const Shape& input, const FilterGeometry& geometry,
                                                     const WindowOptions& options) {
  const SlidingWindow& window = geometry.window;
  if (const Result<> checked = check_window(input, window, options.padding); !checked) return checked.error();
  if (input[3] != geometry.input_channels) return wrong_shape("the input's channels do not match the weights");
  const Padding crop = resolved_crop(options.padding, window);
  const Extent2d output{
      (input[1] - 1) * window.stride.height + window.span().height + options.adjustment.height - crop.top - crop.bottom,
      (input[2] - 1) * window.stride.width + window.span().width + options.adjustment.width - crop.left - crop.right};
  if (output.height < 1 || output.width < 1) return wrong_shape("the padding crops the whole output away");
  return BatchPlacement{{{input[1], input[2]}, output, crop.top, crop.left}, input[0]};
}

template <Numeric T, FilterSpec Spec>
struct DeconvolutionRule {
  static constexpr WindowOptions options = Spec.options;
  static constexpr Result<FilterGeometry> rule() { return filter_geometry(Spec.weights(), options); }
  static constexpr FilterGeometry geometry = static_geometry<Spec, rule>();
  static constexpr Padding crop = resolved_crop(options.padding, geometry.window);

  static constexpr DeconvolutionPlan<T> plan_for(const Target& target) {
    return {
        target, geometry, {crop.top, crop.left}, options.tuned_for.area() == 0 ? typical_output : options.tuned_for};
  }

  static constexpr Result<BatchPlacement> place(const Shape& input) {
    return place_deconvolution(input, geometry, options);
  }
};

}  // namespace detail::inline LAPWING_ISA

/// `Deconv2d up{backend, stride<2>, weights, bias, [requantization,] relu}`, with weights of shape
/// [output channels][height][width][input channels / groups]. Along each axis the output has
/// `(input - 1) * stride + (taps - 1) * dilation + 1 + adjustment - padding` pixels.
template <Numeric T, Backend B, detail::FilterSpec Spec>
struct Deconv2d : detail::FilterLayer<Deconv2d<T, B, Spec>, T, B, Spec, detail::DeconvolutionRule<T, Spec>> {
  using Deconv2d::FilterLayer::FilterLayer;
};

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
Deconv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> Deconv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
