#pragma once
// What reading a model may need besides its own file.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lapwing/graph/graph.hpp"

namespace lapwing {

struct ReadOptions {
  Limits limits = {};
  /// Where the files that the model names lie. For a model read from a path it is that one's folder by default; for
  /// one read from memory it is empty by default, and then no file is read.
  std::filesystem::path folder = {};
  /// Caffe2: the file that holds the weights.
  std::filesystem::path init_net = {};
  /// The same from memory, in place of the file.
  std::span<const std::byte> init_net_bytes = {};
  /// Maps large files where they lie, which saves copying them. They must then not be overwritten while the graph or
  /// one of its sessions lives.
  bool map_files = false;
  /// Caffe: the .caffemodel, for a net that does not hold its own weights.
  std::filesystem::path weights = {};
  /// The same from memory, in place of the file. These bytes must outlive the graph and its sessions.
  std::span<const std::byte> weights_bytes = {};
  /// TensorFlow: tensors that become inputs, by name. Whatever computes them is left out.
  std::vector<std::string> feeds = {};
  /// TensorFlow: the outputs. By default they are the results that nothing reads.
  std::vector<std::string> fetches = {};

  /// Not public. Where the model's file itself lies, if its path is a link.
  std::filesystem::path real_folder = {};
};

}  // namespace lapwing
