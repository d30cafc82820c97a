#pragma once
// A stage is what runs between two meetings of the threads: one step, or a chain of them.
//
// In a chain, each step after the first reads just the pixels that it writes. So a worker can take a band of pixels
// through all of the steps while they are in its cache, and a tensor that only the chain reads never exists whole.
// Every step still rounds and stores as it would alone.
//
// Steps that share out their columns form a chain of another kind, in which a worker takes its part of each in turn.

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/plan/link.hpp"
#include "lapwing/plan/probes.hpp"

namespace lapwing::detail {

class Stage {
 public:
  /// The links lie in one array, in the order in which they run.
  explicit Stage(Link& first) : links_(&first, 1) {}

  std::span<Link> links() { return links_; }
  std::span<const Link> links() const { return links_; }
  /// Of a chain: whether its workers take bands, and not parts of the columns.
  bool has_bands() const { return links_.front().step.pixels_per_unit != 0; }
  bool is_steady() const { return links_.front().is_steady; }
  const Workload& work() const { return work_; }

  bool writes(ValueId id) const {
    for (const Link& link : links_) {
      if (link.node->outputs[0] == id) return true;
    }
    return false;
  }

  /// Whether `next` can join the chain: it reads something that the chain writes, and all such things pixel by pixel.
  bool can_chain(const Link& next, Index threads) const {
    if (std::ssize(links_) >= longest_chain || next.is_steady != is_steady()) return false;
    if (threads > 1 && runs_in_parts(links_.front())) return can_share_parts(next);
    const auto runs_in_bands = [&](const Link& link) {
      return link.node->outputs.size() == 1 && link.step.has_run() && !link.step.has_begin() && !link.step.is_view &&
             (threads == 1 || link.step.work.column_parts == 1);
    };
    if (!runs_in_bands(links_.front()) || !runs_in_bands(next) || links_.back().step.pixels_per_unit == 0) return false;
    const Step& first = links_.front().step;
    const Index unit = larger<Index>(1, next.step.pixels_per_unit);
    if (first.pixels_per_unit % unit != 0 || next.step.work.units * unit != first.work.units * first.pixels_per_unit)
      return false;
    if (unit > 1 && next.step.work.granule > 1) return false;
    bool reads_chain = false;
    for (std::size_t index = 0; index < next.node->inputs.size(); ++index) {
      if (!writes(next.node->inputs[index])) continue;
      if (index >= 32 || !next.is_pixelwise(static_cast<Index>(index))) return false;
      reads_chain = true;
    }
    return reads_chain;
  }

  void chain_next() { links_ = {links_.data(), links_.size() + 1}; }

  /// Settles the workload and the height of a band. Afterwards `add_band` gives the bands their room.
  void size_bands() {
    const Step& first = links_.front().step;
    work_ = first.work;
    if (links_.size() == 1) return;
    Index weights = 0;
    Index widest = 1;
    work_.cost = 0;
    work_.column_parts = 1;
    for (const Link& link : links_) {
      work_.cost += link.step.work.cost;
      work_.scratch_bytes = larger(work_.scratch_bytes, link.step.work.scratch_bytes);
      if (!has_bands()) work_.column_parts = larger(work_.column_parts, link.step.work.column_parts);
      weights += link.step.packed_bytes;
      if (link.step.pixels_per_unit != 0) widest = larger(widest, link.bindings.back().pixel_bytes);
    }
    if (!has_bands()) return;
    // A band should stay near the core, but be long enough to repay one pass over the chain's weights.
    const Index pixels = larger(least_band_pixels, larger(band_bytes, weights) / widest);
    const Index bands = larger<Index>(1, first.work.units * first.pixels_per_unit / pixels);
    band_units_ = round_up(ceil_div(first.work.units, bands), first.work.granule);
  }

  /// Returns the band's offset in a worker's scratch memory.
  Index add_band(Index pixel_bytes) {
    const Index offset = work_.scratch_bytes;
    work_.scratch_bytes += round_up(band_units_ * links_.front().step.pixels_per_unit * pixel_bytes, buffer_alignment);
    return offset;
  }

  void widen_scratch(Index bytes) { work_.scratch_bytes = bytes; }

  /// A chain or a region adds to `times`, unless that is null.
  void run(const AnyBackend& backend, std::span<std::byte> scratch, LayerTimes* times) const {
    const Link& first = links_.front();
    first.step.begin(first.call(backend));
    share_out(backend, work_, scratch, [&](const Slice& slice) {
      if (links_.size() > 1) return run_chain(backend, slice, times == nullptr ? nullptr : times->spent.data(), 1);
      Call call = first.call(backend);
      call.slice = slice;
      call.times = times;
      first.step.run(call);
    });
  }

  /// Adds about the time that each link takes to `times`, from `first_layer` on.
  void run_timed(const AnyBackend& backend, std::span<std::byte> scratch, LayerTimes& times, Index first_layer) const {
    std::atomic<std::int64_t>* spent = &times.spent[to_size(first_layer)];
    if (links_.size() == 1) {
      const Stopwatch watch;
      run(backend, scratch, nullptr);
      *spent += watch.nanoseconds();
      return;
    }
    const Index workers = workers_for(work_, backend.threads());
    share_out(backend, work_, scratch, [&](const Slice& slice) { run_chain(backend, slice, spent, workers); });
  }

 private:
  static constexpr Index longest_chain = 8;
  static constexpr Index band_bytes = 96 << 10;
  static constexpr Index least_band_pixels = 96;

  static bool runs_in_parts(const Link& link) {
    const Step& step = link.step;
    return step.columnwise_inputs != 0 && step.work.column_parts > 1 && step.has_run() && !step.has_begin();
  }

  bool can_share_parts(const Link& next) const {
    if (!runs_in_parts(next) || next.step.work.units != links_.front().step.work.units) return false;
    for (Index input = 0; const ValueId id : next.node->inputs) {
      if (!includes(next.step.columnwise_inputs, input++) && writes(id)) return false;
    }
    return true;
  }

  void run_link(std::size_t index, const Call& call, std::atomic<std::int64_t>* spent, Index workers) const {
    const Stopwatch watch{spent != nullptr};
    links_[index].step.run(call);
    if (spent != nullptr) spent[index] += watch.nanoseconds() / workers;
  }

  void run_chain(const AnyBackend& backend, const Slice& slice, std::atomic<std::int64_t>* spent, Index workers) const {
    if (has_bands()) return run_bands(backend, slice, spent, workers);
    for (std::size_t index = 0; index < links_.size(); ++index) {
      Call call = links_[index].call(backend);
      call.slice = slice;
      run_link(index, call, spent, workers);
    }
  }

  void run_bands(const AnyBackend& backend, const Slice& slice, std::atomic<std::int64_t>* spent, Index workers) const {
    const Index pixels_per_unit = links_.front().step.pixels_per_unit;
    const Index bands = ceil_div(slice.units.size(), band_units_);
    for (Index band = 0; band < bands; ++band) {
      const Range units = share_of(slice.units.size(), band, bands, work_.granule);
      const Range pixels{(slice.units.begin + units.begin) * pixels_per_unit,
                         (slice.units.begin + units.end) * pixels_per_unit};
      for (std::size_t index = 0; index < links_.size(); ++index) {
        const Link& link = links_[index];
        const Index unit = larger<Index>(1, link.step.pixels_per_unit);
        Call call = link.call(backend);
        call.slice = {{pixels.begin / unit, pixels.end / unit}, slice.scratch};
        call.bands = slice.scratch;
        call.first_band_pixel = pixels.begin;
        run_link(index, call, spent, workers);
      }
    }
  }

  std::span<Link> links_;
  Workload work_;
  Index band_units_ = 0;
};

}  // namespace lapwing::detail
