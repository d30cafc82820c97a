#pragma once
// The result of a measurement: one plain struct, the same on a board and on a host.

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing {

inline constexpr std::string_view report_schema = "lapwing.report/1";

struct ModelInfo {
  std::string_view name = {};
  std::string_view format = {};
  std::int64_t macs = 0;  ///< Multiply-accumulates in one run.
};

struct BackendInfo {
  std::string_view name = {};
  std::string_view isa = {};
  Index threads = 1;
  std::string_view rounding = {};
  std::string_view arithmetic = {};  ///< Of a loaded model.
};

struct MachineInfo {
  std::string_view cpu = {};
  std::string_view compiler = {};
  std::string_view build = {};  ///< "optimised" or "unoptimised".
};

/// Everything from `iterations` on describes the steady state, per call.
struct Timing {
  double load_ns = 0;     ///< Reading the model. The caller fills this in, with `Runner::time`.
  double prepare_ns = 0;  ///< Planning and packing, likewise.
  double first_ns = 0;
  std::int64_t warmup = 0;      ///< Calls between the first and the steady state.
  std::int64_t iterations = 0;  ///< Timed calls.
  std::int64_t batch = 1;       ///< Calls in one sample; above 1, the spread is that of batches' means.
  std::int64_t samples = 0;     ///< Samples behind the quantiles.
  double min_ns = 0;
  double median_ns = 0;
  double mean_ns = 0;
  double p90_ns = 0;
  double p99_ns = 0;
  double max_ns = 0;
  double stddev_ns = 0;
  double median_ci95_ns[2] = {};
  bool stable = false;
  double preprocess_ns = 0;  ///< From decoded pixels to the inputs of one call, timed apart by the caller; or 0.
};

struct MemoryInfo {
  std::int64_t weights_bytes = 0;
  std::int64_t packed_bytes = 0;  ///< Copies of the weights in the kernels' layouts.
  std::int64_t arena_bytes = 0;
};

struct NodeTiming {
  std::string_view name = {};
  std::string_view op = {};
  std::string_view kernel = {};
  std::int64_t macs = 0;
  double median_ns = 0;
};

/// Up to `capacity` borrowed messages. Past that, the last one says that there were more.
class Warnings {
 public:
  static constexpr Index capacity = 12;

  constexpr void add(std::string_view message) {
    if (size_ < capacity) {
      messages_[size_++] = message;
    } else {
      messages_[capacity - 1] = "more warnings were left out";
    }
  }

  constexpr Index size() const { return size_; }
  constexpr const std::string_view* begin() const { return messages_; }
  constexpr const std::string_view* end() const { return messages_ + size_; }

 private:
  std::string_view messages_[capacity] = {};
  Index size_ = 0;
};

/// It borrows its text and its nodes, so it needs no heap. `OwnedReport` in reports/ keeps them alive.
struct Report {
  ModelInfo model = {};
  BackendInfo backend = {};
  MachineInfo machine = {};
  Timing timing = {};
  MemoryInfo memory = {};
  std::span<const NodeTiming> nodes = {};
  Warnings warnings = {};
};

namespace detail {

template <class B>
concept NamedBackend = requires(const B& backend) {
  { backend.name() } -> std::convertible_to<const char*>;
  { backend.isa() } -> std::convertible_to<const char*>;
  { backend.threads() } -> std::convertible_to<Index>;
};

}  // namespace detail

/// For `report.backend = describe(backend, name_of(rounding))`.
template <detail::NamedBackend Backend>
constexpr BackendInfo describe(const Backend& backend, std::string_view rounding = {}) {
  return {backend.name(), backend.isa(), backend.threads(), rounding};
}

}  // namespace lapwing
