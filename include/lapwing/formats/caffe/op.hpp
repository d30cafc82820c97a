#pragma once
// What a layer's function sees of its node, and how the table of layers describes it. Every tensor is float32.

#include <cstdint>
#include <string>
#include <string_view>

#include "lapwing/formats/caffe/message.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/checks.hpp"

namespace lapwing::detail::caffe {

inline constexpr const char* no_weights = "it has no weights; give the net's .caffemodel (--weights)";

// Layers are written almost wholly in these functions.
using namespace compose;  // NOLINT(*-using-namespace)

/// The layer's settings, with its operands: the bottoms, and then the blobs.
struct Op : Message {
  std::string_view type = {};
  Index bottoms = 0;
  bool was_training = false;  ///< It is from a snapshot of training.
  bool has_weights_file = false;
  Index first_variable = -1;  ///< Of a recurrent layer that keeps its state from run to run.

  Values all_bottoms(const Builder& b) const { return {b.inputs().begin(), b.inputs().begin() + bottoms}; }
  Index blobs(const Builder& b) const { return std::ssize(b.inputs()) - bottoms; }

  void require_blobs(const Builder& b, Index count) const {
    require(blobs(b) > 0 || count == 0,
            has_weights_file ? "the file of weights has no layer of this name" : no_weights);
    require(blobs(b) == count, "it needs ", count, count == 1 ? " blob" : " blobs", ", and its weights have ",
            blobs(b));
  }

  /// In the shape that the layer needs, since old files give every blob four axes.
  ValueId blob(Builder& b, Index index, const Integers& extents) const {
    const Shape wanted = stated_shape(b, extents);
    const ValueId stored = b.input(bottoms + index);
    require(b.shape(stored).count() == wanted.count(), "blob ", index, " has the shape ", b.shape(stored),
            ", and the layer needs ", wanted);
    return reshape(b, stored, wanted);
  }

  Index positive(std::string_view name, Index fallback = 0) const {
    const Index number = integer(name, fallback);
    require(number > 0, name, " must be positive, not ", number);
    return number;
  }

  /// The setting `axis`, among those of the first bottom.
  Index axis(const Builder& b, Index fallback = 1) const { return b.axis(b.input(), integer("axis", fallback)); }
};

/// Returns the tops. Those that the layer lacks are dropped.
using Expansion = Values (*)(Builder&, const Op&);

enum class LayerKind : std::uint8_t {
  plain,
  weighted,  ///< It has blobs.
  forked,    ///< Each fork gives the message of its settings a number of its own. It may have blobs.
};

struct Layer {
  std::string_view name;
  std::string_view settings;  ///< The field that holds them.
  Index least_bottoms;
  Index most_bottoms;
  Expansion expand;
  LayerKind kind = LayerKind::plain;
};

inline Index channels_of(const Builder& b, ValueId x) { return b.dims(x)[b.axis(x, 1)].fixed(); }

/// Adds axes of extent 1 at the end, so that `y` broadcasts over `x` from an axis on.
inline ValueId placed_from(Builder& b, ValueId y, ValueId x, Index axis) {
  Dims dims = b.dims(y);
  if (dims.rank() == 0) return y;
  bool fits = axis + dims.rank() <= b.rank(x);
  for (Index own = 0; fits && own < dims.rank(); ++own) fits = b.symbols().is_equal(dims[own], b.dims(x)[axis + own]);
  if (!fits) fail(ErrorKind::invalid, "the shape ", b.shape(y), " does not fit ", b.shape(x), " from axis ", axis);
  while (axis + dims.rank() < b.rank(x)) dims.push_back(1);
  return reshape(b, y, dims);
}

/// A blob with one number, or with one for each channel.
inline ValueId channel_blob(Builder& b, const Op& op, bool is_shared) {
  op.require_blobs(b, 1);
  if (is_shared) return op.blob(b, 0, {});
  return placed_from(b, op.blob(b, 0, {channels_of(b, b.input())}), b.input(), 1);
}

}  // namespace lapwing::detail::caffe
