#pragma once
// What one core can do at best, measured: its multiply-adds, and its memory at each size.

#include <bit>
#include <concepts>
#include <cstring>
#include <map>

#include "lapwing/backends/dispatch.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/runner/host.hpp"

namespace lapwing::detail {

class Roofline {
 public:
  /// With the multiply-add instructions of these kernels. Each figure is the best of `seconds` of trying.
  explicit Roofline(const Dispatch& kernels, double seconds = 0.005)
      : seconds_(seconds), float_peak_(measure_peak(kernels, false)), integer_peak_(measure_peak(kernels, true)) {}

  /// Operations a second, at two for each multiply-add.
  double peak(bool integers) const { return integers ? integer_peak_ : float_peak_; }

  /// Bytes a second, for sweeps over about so many bytes: the better of reading them and writing them.
  double bandwidth(Index bytes) {
    const std::size_t size = std::bit_floor(to_size(clamped<Index>(bytes, 4096, Index{1} << 28)));
    double& known = bandwidths_[size];
    if (known > 0) return known;
    HeapStorage buffer{static_cast<Index>(size)};
    const double reading = least_seconds([&] { return std::memchr(buffer.data(), 1, size); });
    const double writing = least_seconds([&] { return std::memset(buffer.data(), 0, size); });
    return known = static_cast<double>(size) / smaller(reading, writing);
  }

  template <std::invocable Work>
  double least_seconds(Work work) const {
    return Runner{{.warmup = 1, .min_seconds = seconds_, .min_samples = 3}}.run(work)->timing.min_ns * 1e-9;
  }

 private:
  double measure_peak(const Dispatch& kernels, bool integers) const {
    Index products = 0;
    const double seconds = least_seconds([&] { kernels.run(SpinProducts{integers, 4096, &products}); });
    return 2 * static_cast<double>(products) / seconds;
  }

  double seconds_;
  double float_peak_;
  double integer_peak_;
  std::map<std::size_t, double> bandwidths_;
};

}  // namespace lapwing::detail
