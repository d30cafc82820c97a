#pragma once
// The jobs that have a vector kernel. The others, integer softmax and float arg-max, run as `Scalar` runs them.

#include "lapwing/kernels/attention/simd.hpp"
#include "lapwing/kernels/blocks/simd/levels.hpp"
#include "lapwing/kernels/elementwise/simd.hpp"
#include "lapwing/kernels/product/simd/list.hpp"
#include "lapwing/kernels/reals/simd.hpp"
#include "lapwing/kernels/reals/simd_sequences.hpp"
#include "lapwing/kernels/reduce/simd.hpp"
#include "lapwing/kernels/simd/peak.hpp"
#include "lapwing/kernels/spatial/simd.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Of the product kernels, only the `Wanted` ones.
template <KernelPlaces Wanted = KernelPlaces::all()>
struct Kernels {
  using Products = CompiledKernels<ProductKernels, Wanted>;

  template <class Job>
  requires(Products::template takes<Job>) static void run(const Job& job) { Products::run(job); }

  static void run(const Combine<float>& job) { combine_floats(job); }

  template <Quantized T>
  static void run(const Combine<T>& job) {
    const auto operand = [](const auto& typed) {
      return Combine<qu8>::Operand{reinterpret_cast<const qu8*>(typed.data), typed.stride, typed.step};
    };
    combine_bytes({job.arithmetic, operand(job.a), operand(job.b), reinterpret_cast<qu8*>(job.output),
                   job.output_stride, job.count, job.length, job.clamp, job.scales},
                  flip_of<T>);
  }

  template <Quantized T>
  static void run(const FindLargest<T>& job) {
    const auto& runs = job.runs;
    find_largest_bytes({reinterpret_cast<const qu8*>(runs.input), runs.output, runs.count, runs.length,
                        runs.input_stride, runs.output_stride},
                       flip_of<T>);
  }

  template <Numeric T>
  static void run(const Pool<T>& job) {
    pool(job);
  }

  template <Numeric T>
  static void run(const Interpolate<T>& job) {
    interpolate(job);
  }

  template <Numeric T>
  static void run(const Accumulate<T>& job) {
    accumulate(job);
  }

  template <Quantized T>
  static void run(const QuantizeReals<T>& job) {
    quantize_reals(job);
  }

  template <Quantized T>
  static void run(const DequantizeLevels<T>& job) {
    dequantize_levels(job);
  }

  static void run(const ApplyActivation& job) { activate(job); }
  static void run(const MapReals& job) { map_reals(job); }
  static void run(const Standardize& job) { standardize(job); }
  static void run(const FindRange& job) { find_range(job); }
  static void run(const MultiplyVector& job) { multiply_vector(job); }
  static void run(const RoundRows& job) { round_rows(job); }
  static void run(const MultiplyBlocks& job) { multiply_blocks(job); }
  static void run(const ScaleSums& job) { scale_sums(job); }
  static void run(const UpdateLstm& job) { update_lstm(job); }
  static void run(const UpdateGru& job) { update_gru(job); }
  static void run(const RotatePairs& job) { rotate_pairs(job); }
  static void run(const AttendToChunk& job) { attend_to_chunk(job); }
  static void run(const NarrowToHalves& job) { narrow_to_halves(job); }
  static void run(const SpinProducts& job) { spin_products(job); }
  static void run(const Lookup& job) { look_up(job); }
  static void run(const Normalize<float>& job) { normalize(job); }
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
