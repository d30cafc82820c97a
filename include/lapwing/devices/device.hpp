#pragma once
// A device runs whole operators in memory of its own, as a GPU or an NPU does. A session offers each node to the
// devices of `SessionOptions::devices` in turn, joins the nodes that one takes into regions, and runs the rest on its
// backend.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lapwing/graph/view.hpp"
#include "lapwing/host/diagnostics.hpp"

namespace lapwing {

/// The host's copies of a region's inputs and outputs, in the order of its `RegionView`.
struct Border {
  std::span<const std::span<const std::byte>> inputs;
  std::span<const std::span<std::byte>> outputs;
};

/// Where the time of one run of a region went.
struct RegionTimes {
  double upload_ns = 0;
  std::vector<double> node_ns = {};  ///< One for each node.
  double download_ns = 0;
};

/// Some nodes, made ready for one set of shapes. One thread at a time uses it.
class Region {
 public:
  virtual ~Region() = default;

  /// Uploads the inputs, computes, and downloads the outputs. It should allocate nothing, and after a failure it should
  /// have left the outputs as they were.
  virtual HostResult<> run(const Border& border) = 0;

  /// Whether it has `run_timed`. Otherwise a profile shows the region as one row.
  virtual bool is_timed() const { return false; }

  /// As `run`, for a profile, and so it may be slower.
  virtual HostResult<RegionTimes> run_timed(const Border& /*border*/) {
    return Diagnostics{ErrorKind::unsupported, "the device cannot time its nodes"};
  }

  /// What a profile calls the kernel of a node, after the device's name.
  virtual std::string kernel(Index /*node*/) const { return {}; }

  /// The device's memory that it holds.
  virtual Index bytes() const { return 0; }
};

/// Sessions on several threads may share one.
class Device {
 public:
  virtual ~Device() = default;

  /// One word, for profiles and errors.
  virtual std::string name() const = 0;

  /// What a report says of the hardware and its driver.
  virtual std::string description() const { return name(); }

  /// Whether it computes this node; on bytes, with exactly the processor's results.
  virtual bool takes(const NodeView& node) const = 0;

  /// Called when a session is made or resized, with nodes that `takes` has accepted. The device outlives the region.
  virtual HostResult<std::unique_ptr<Region>> compile(const RegionView& region) = 0;
};

}  // namespace lapwing
