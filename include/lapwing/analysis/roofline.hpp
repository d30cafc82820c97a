#pragma once
// What one core can do at best, measured: its multiply-adds, and its memory at each size.

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <map>

#include "lapwing/backends/dispatch.hpp"
#include "lapwing/host/large_storage.hpp"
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
  double bandwidth(Index bytes) { return larger(rates_for(bytes).reading, rates_for(bytes).writing); }
  double read_bandwidth(Index bytes) { return rates_for(bytes).reading; }

  template <std::invocable Work>
  double least_seconds(Work work) const {
    return Runner{{.warmup = 1, .min_seconds = seconds_, .min_samples = 3}}.run(work)->timing.min_ns * 1e-9;
  }

 private:
  struct Rates {
    double reading = 0;
    double writing = 0;
  };

  /// Memory can serve a core several distant streams more quickly than one.
  static std::uint64_t read_in_streams(const std::byte* bytes, std::size_t size) {
    using Words [[gnu::vector_size(16), gnu::may_alias]] = std::uint64_t;
    constexpr std::size_t streams = 3;
    constexpr std::size_t line_words = 64 / sizeof(Words);
    const std::size_t length = size / 64 / streams * line_words;
    const auto* words = reinterpret_cast<const Words*>(bytes);
    Words any{};
    for (std::size_t at = 0; at < length; at += line_words) {
#pragma GCC unroll 3
      for (std::size_t stream = 0; stream < streams; ++stream) {
        const Words* line = words + stream * length + at;
        any |= (line[0] | line[1]) | (line[2] | line[3]);
      }
    }
    return any[0] | any[1];
  }

  const Rates& rates_for(Index bytes) {
    const std::size_t size = std::bit_floor(to_size(clamped<Index>(bytes, 4096, Index{1} << 28)));
    Rates& known = rates_[size];
    if (known.reading > 0) return known;
    HeapStorage buffer = large_storage(static_cast<Index>(size));
    const double writing = least_seconds([&] { return std::memset(buffer.data(), 0, size); });
    const double reading = smaller(least_seconds([&] { return std::memchr(buffer.data(), 1, size); }),
                                   least_seconds([&] { return read_in_streams(buffer.data(), size); }));
    return known = {static_cast<double>(size) / reading, static_cast<double>(size) / writing};
  }

  double measure_peak(const Dispatch& kernels, bool integers) const {
    Index products = 0;
    const double seconds = least_seconds([&] { kernels.run(SpinProducts{integers, 4096, &products}); });
    return 2 * static_cast<double>(products) / seconds;
  }

  double seconds_;
  double float_peak_;
  double integer_peak_;
  std::map<std::size_t, Rates> rates_;
};

}  // namespace lapwing::detail
