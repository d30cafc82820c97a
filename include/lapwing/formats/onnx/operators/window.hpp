#pragma once
// The attributes that place a window on the axes after the batch and the channels.

#include <string>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::onnx {

/// The extents after the first two.
inline Integers spatial_extents(const Builder& b, ValueId x) {
  const Shape shape = b.shape(x);
  require(shape.rank() >= 3, "a tensor of shape ", shape, " has no axis after the batch and the channels");
  return {shape.begin() + 2, shape.end()};
}

/// A list of `count` sizes of a window, which is all `least` if it is absent.
inline Integers window_list(const Op& op, const char* name, std::size_t count, Index least) {
  const Integers list = op.integers(name);
  require(list.empty() || list.size() == count, name, " needs ", count, " entries, not ", list.size());
  for (const Index entry : list) {
    require(entry >= least && entry <= most_window_pixels, name, " must be from ", least, " to ", most_window_pixels,
            ", not ", entry);
  }
  return list.empty() ? Integers(count, least) : list;
}

inline bool pads_same(const Op& op) { return op.text("auto_pad").starts_with("SAME"); }

/// With the padding that is listed.
inline std::vector<AxisWindow> stated_window(const Op& op, std::size_t axes) {
  const Integers strides = window_list(op, "strides", axes, 1);
  const Integers dilations = window_list(op, "dilations", axes, 1);
  const Integers pads = op.text("auto_pad") == "VALID" ? Integers(2 * axes) : window_list(op, "pads", 2 * axes, 0);
  std::vector<AxisWindow> window;
  for (std::size_t axis = 0; axis < axes; ++axis)
    window.push_back({strides[axis], dilations[axis], pads[axis], pads[axes + axis]});
  return window;
}

/// With automatic padding worked out.
inline std::vector<AxisWindow> placed_window(const Op& op, const Integers& extents, const Integers& taps) {
  require(taps.size() == extents.size(), "a window of ", taps.size(), " axes does not fit an image of ",
          extents.size());
  std::vector<AxisWindow> window = stated_window(op, taps.size());
  for (std::size_t axis = 0; axis < taps.size() && pads_same(op); ++axis)
    window[axis].pad_same(extents[axis], taps[axis], op.text("auto_pad") == "SAME_LOWER");
  return window;
}

}  // namespace lapwing::detail::onnx
