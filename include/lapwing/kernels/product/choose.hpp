#pragma once
// Chooses from a target's list of kernels, by estimated cost. The format is chosen once, since weights are packed in
// it. With it comes a small table of the kernels that read it, in which each new shape looks its own up.

#include <cstdint>
#include <initializer_list>

#include "lapwing/kernels/product/formats.hpp"
#include "lapwing/kernels/product/list.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// For a plan that will run on outputs of any size.
inline constexpr Extent2d unknown_output{0, 0};

/// Stands for an image of unknown size.
inline constexpr Extent2d typical_output{24, 24};

constexpr bool takes(const ProductKernel& kernel, const FilterShape& shape) {
  return kernel.depthwise == shape.depthwise && kernel.types == shape.types && kernel.takes(shape);
}

/// Whether a kernel reads a layout's weights, in panels of its own width or of the layout's.
constexpr bool reads(const ProductKernel& kernel, const FilterLayout& layout) {
  const PackFormat& format = kernel.format;
  return format.kind == layout.kind && format.patch == layout.patch && format.group == layout.group &&
         format.weight_bytes == layout.weight_bytes &&
         (!format.pads_panels || (layout.pads_panels && format.panel == layout.panel)) && takes(kernel, layout.shape);
}

/// The columns that a kernel has to cover: whole vectors, unless its lanes run along the depth.
constexpr Index covered_columns(const FilterLayout& layout) {
  return smaller(layout.weight_columns, round_up(layout.shape.columns, layout.target.lanes));
}

/// Where the whole tiles of the main kernel end.
constexpr Index main_columns(const FilterLayout& layout) {
  const Index width = layout.target.products[layout.kernels.main].columns;
  return covered_columns(layout) / width * width;
}

/// The rows of an output that fill no tile of the main kernel, if they can be taken apart from the others.
constexpr Index leftover_rows(const FilterLayout& layout, Extent2d output) {
  const Index tile = layout.target.products[layout.kernels.main].rows;
  const bool is_one_run = output.height == 1 || output.width == 1;
  const Index rows = output.area() < tile ? output.area() : is_one_run ? output.area() % tile : 0;
  return rows < KernelChoice::few_rows ? rows : 0;
}

/// The place of the kernel that computes the first rows of an output of this size.
constexpr std::uint8_t place_for(const FilterLayout& layout, Extent2d output) {
  return layout.kernels.leftover[leftover_rows(layout, output) == output.area() ? output.area() : 0];
}

constexpr const ProductKernel& product_kernel(const FilterLayout& layout, Extent2d output) {
  return layout.target.products[place_for(layout, output)];
}

/// Gives all rows to one kernel, and its last columns to the narrowest like it that covers them.
constexpr void give_to(FilterLayout& layout, std::uint8_t place) {
  const ProductKernel* kernels = layout.target.products;
  KernelChoice& choice = layout.kernels;
  choice.main = choice.last = place;
  const Index whole = main_columns(layout);
  const Index rest = covered_columns(layout) - whole;
  const bool needs_another = rest > 0 && !kernels[place].format.pads_panels;
  for (std::uint8_t other = 0; needs_another && other < layout.target.product_count; ++other) {
    const ProductKernel& kernel = kernels[other];
    if (kernel.columns >= rest && kernel.columns < kernels[choice.last].columns && reads(kernel, layout))
      choice.last = other;
  }
  if (whole == 0) choice.main = choice.last;
  choice.usual = choice.main;
  for (std::uint8_t& leftover : choice.leftover) leftover = choice.main;
}

/// The layout in the format of the kernel at `place`, with that kernel for all rows.
constexpr FilterLayout layout_for(const Target& target, std::uint8_t place, const FilterShape& shape) {
  FilterLayout layout{target.products[place].format, shape, target};
  lay_out(layout, target.products[place]);
  give_to(layout, place);
  return layout;
}

/// Of the main and the last kernel alone.
constexpr double main_cost(const FilterLayout& layout, Extent2d output) {
  const ProductKernel* kernels = layout.target.products;
  const Index columns = layout.shape.columns;
  const Index whole = smaller(columns, main_columns(layout));
  return (whole > 0 ? kernels[layout.kernels.main].cost(layout, output, {0, whole}) : 0) +
         (whole < columns ? kernels[layout.kernels.last].cost(layout, output, {whole, columns}) : 0);
}

/// Estimated time for an output, in issue slots of a vector multiply-add. Only comparisons matter. The operator has
/// `filters` like this one.
constexpr double estimated_cost(const FilterLayout& layout, Extent2d output, Index filters) {
  const Index rows = leftover_rows(layout, output);
  const std::uint8_t short_kernel = layout.kernels.leftover[rows];
  const double products = short_kernel == layout.kernels.main ? main_cost(layout, output)
                                                              : main_cost(layout, {output.area() - rows, 1}) +
                                                                    layout.target.products[short_kernel].cost(
                                                                        layout, {rows, 1}, {0, layout.shape.columns});
  // Weights arrive from the last cache at about 8 bytes a slot, and from memory at 2.
  const auto bytes = static_cast<double>(layout.multiplied_bytes());
  return products + bytes / (bytes * static_cast<double>(filters) > 12e6 ? 2 : 8);
}

/// Where several heights of tile read a layout, makes the quickest for many rows its main kernel, and finds the
/// quickest for each count of rows that this leaves over.
constexpr FilterLayout with_all_heights(const FilterLayout& given) {
  if (!given.pads_panels) return given;
  const ProductKernel* kernels = given.target.products;
  FilterLayout layout = given;
  for (std::uint8_t place = 0; place < given.target.product_count; ++place) {
    if (given.panel % kernels[place].columns != 0 || !reads(kernels[place], given)) continue;
    FilterLayout other = given;
    give_to(other, place);
    if (main_cost(other, typical_output) < main_cost(layout, typical_output)) layout = other;
  }
  for (Index rows = 1; rows < smaller(kernels[layout.kernels.main].rows, KernelChoice::few_rows); ++rows) {
    double least = main_cost(layout, {rows, 1});
    for (std::uint8_t place = 0; place < given.target.product_count; ++place) {
      if (!kernels[place].format.pads_panels || !reads(kernels[place], given)) continue;
      if (const double cost = kernels[place].cost(layout, {rows, 1}, {0, given.shape.columns}); cost < least) {
        layout.kernels.leftover[rows] = place;
        least = cost;
      }
    }
  }
  return layout;
}

/// For a matrix that may meet any number of rows: the product of its costs, in which each counts by its ratio.
constexpr double cost_for_any_rows(const FilterLayout& layout, Index filters) {
  double product = 1;
  for (const Index rows : {1, 2, 7, 512}) product *= estimated_cost(layout, {rows, 1}, filters);
  return product;
}

/// `target` itself if a kernel of its takes the filter, and otherwise with the scalar kernels.
constexpr Target target_taking(const Target& target, const FilterShape& shape) {
  for (std::uint8_t place = 0; place < target.product_count; ++place) {
    if (takes(target.products[place], shape)) return target;
  }
  return with_products<scalar::ProductKernels>(target);
}

/// The quickest layout for outputs of about the given size, or for `unknown_output`. It is correct for any size.
constexpr FilterLayout choose_layout(const Target& backend, const FilterShape& shape, Extent2d output,
                                     Index filters = 1, bool may_use_patches = true) {
  const Target target = target_taking(backend, shape);
  const bool for_any_rows = output == unknown_output && shape.window.taps.area() == 1;
  if (output == unknown_output) output = typical_output;
  FilterLayout best = {};
  double least = -1;
  for (std::uint8_t place = 0; place < target.product_count; ++place) {
    const ProductKernel& kernel = target.products[place];
    // A tile that is narrower than its panels only serves a format that another kernel has won.
    if (kernel.columns < kernel.format.panel || (kernel.format.patch > 1 && !may_use_patches)) continue;
    if (!takes(kernel, shape)) continue;
    const FilterLayout own = layout_for(target, place, shape);
    if (!for_any_rows && least >= 0 && estimated_cost(own, output, filters) >= least) continue;
    // A short tile may lose its rows to a taller one, so what counts is the cost of the kernels that will run.
    const FilterLayout layout = with_all_heights(own);
    const double cost = for_any_rows ? cost_for_any_rows(layout, filters) : estimated_cost(layout, output, filters);
    if (least < 0 || cost < least) {
      best = layout;
      least = cost;
    }
  }
  best.kernels.usual = place_for(best, output);
  return best;
}

}  // namespace lapwing::detail::inline LAPWING_ISA
