#pragma once
// A model in no particular format. Importers make one, passes rewrite it, and a session runs it.

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lapwing/core/rounding.hpp"
#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/graph/extent_list.hpp"
#include "lapwing/graph/operation.hpp"
#include "lapwing/graph/symbols.hpp"
#include "lapwing/graph/weight_store.hpp"

namespace lapwing {

/// What a model may ask for before it is refused. The rank is also limited, to `max_rank`.
struct Limits {
  Index nodes = 200'000;
  /// Of the arena, packed weights and folded constants.
  Index tensor_bytes = Index{1} << (sizeof(Index) >= 8 ? 32 : 30);
  Index nesting = 32;            ///< Of subgraphs and composite operators.
  Index loop_trips = 1'000'000;  ///< Of one loop in one run.
};

namespace detail {

/// An index into a subgraph's values.
using ValueId = Index;
/// An optional input that is absent.
inline constexpr ValueId no_value = -1;

/// As `Value::free_axes`: the model leaves even the rank to the user.
inline constexpr unsigned any_axes = ~0U;

/// A tensor of the model's file, as a value holds it after the passes.
struct HeldTensor {
  std::size_t number = 0;  ///< As whoever marked the tensor counts them.
  /// Where its axes lie in another order: its own shape, and each axis's place among the stored ones.
  Shape shape = {};
  Shape places = {};
};

struct Value {
  std::string name = {};
  /// For a node's output, the shape is only what the file claims; inference replaces it.
  TensorSpec spec = {};
  /// Not null for a constant: its elements, which keep their owner alive. Large float weights lie at any address that
  /// their file has them at; inference aligns them for every reader but those that pack or copy them.
  std::shared_ptr<const std::byte> constant = {};
  /// Not negative for state, which keeps its contents from one run to the next: an index into `Graph::variables`.
  Index variable = -1;
  unsigned free_axes = 0;  ///< Bit n: the model leaves the extent of axis n to the user.
  bool is_typed = true;    ///< False leaves the type and quantisation of a node's output to inference.
  /// For an input or output of a format without unsigned types: its signed elements hold the bits of unsigned ones.
  bool holds_unsigned = false;
  /// Empty, unless tensors were marked to be verified. A pass that moves one into another value passes its mark on.
  std::vector<HeldTensor> holds = {};
  /// Not null if its shape depends on the graph's symbols. `spec` has the shape for their present values.
  std::shared_ptr<const Dims> dims = {};
  /// Not null if its elements do, as those of another tensor's shape may.
  std::shared_ptr<ExtentList> extents = {};

  bool is_state() const { return variable >= 0; }
  /// Whether its elements are known before a run, at least for the present shapes.
  bool has_contents() const { return constant || extents; }
  const std::byte* contents() const { return extents ? extents->data() : constant.get(); }
};

struct Node {
  std::string name = {};
  Operation operation = {};
  std::vector<ValueId> inputs = {};
  std::vector<ValueId> outputs = {};
  /// The names of the other nodes of the file that passes have fused into this one.
  std::vector<std::string> absorbed = {};
  bool is_deferred = false;  ///< Set by inference where only a run can tell the shapes.
  /// The file's name for the operator, if an importer gives the operation another. Passes do not keep it.
  std::string file_operator = {};
};

struct InputAxis {
  ValueId input = no_value;
  Index axis = 0;
};

/// An input that an output is fed back into, a little longer after each run.
struct GrowingInput {
  ValueId input = no_value;
  ValueId output = no_value;
  Index axis = 0;
  Index cache = -1;  ///< The variable that may stand for both.
};

/// The tokens that a model has read so far. Its caches hold one place for each.
struct Context {
  Index length = -1;      ///< The variable that counts them, an int64. Negative if the model has no context.
  InputAxis tokens = {};  ///< A run adds this extent. Without it, the length is that of the first growing input.
  Index longest = 0;      ///< That the model is made for; 0 if it does not say.
  Index capacity = 0;     ///< Set by a session.
  std::vector<Index> caches = {};  ///< Variables of ops/cache.hpp.
};

struct Subgraph {
  std::string name = {};
  std::vector<Value> values = {};
  std::vector<Node> nodes = {};  ///< In any order.
  std::vector<ValueId> inputs = {};
  std::vector<ValueId> outputs = {};
  /// Each lists free axes that the model gives one name, and so means to have one extent.
  std::vector<std::vector<InputAxis>> shared_axes = {};
  /// Inputs that have a default. Each is a constant, and not among `inputs`, until a user asks to set it.
  std::set<ValueId> optional_inputs = {};
  std::vector<GrowingInput> growing = {};  ///< Set by a session.
  Symbols symbols = {};                    ///< Of a compiled graph.

  Value& value(ValueId id) { return values[to_size(id)]; }
  const Value& value(ValueId id) const { return values[to_size(id)]; }

  /// The axis along which an input grows, or -1.
  Index growing_axis(ValueId id) const {
    for (const GrowingInput& pair : growing) {
      if (pair.input == id) return pair.axis;
    }
    return -1;
  }
  bool is_growing(ValueId id) const { return growing_axis(id) >= 0; }

  Dims dims(ValueId id) const { return value(id).dims ? *value(id).dims : Dims{value(id).spec.shape}; }

  /// Sets the present shape too.
  void set_dims(ValueId id, const Dims& dims) {
    value(id).spec.shape = dims.at(symbols.values());
    value(id).dims = dims.is_fixed() ? nullptr : std::make_shared<const Dims>(dims);
  }

  ValueId add(Value added) {
    values.push_back(std::move(added));
    return std::ssize(values) - 1;
  }
};

/// A named entry point, which gives a subgraph's inputs and outputs names of its own.
struct Signature {
  struct Name {
    std::string name;
    ValueId value = no_value;
  };

  std::string key = {};
  Index subgraph = 0;
  std::vector<Name> inputs = {};
  std::vector<Name> outputs = {};
};

/// A constant's elements in memory of their own, for the caller to fill.
inline std::shared_ptr<std::byte> allocate_constant(Index bytes) {
  const auto storage = std::make_shared<HeapStorage>(HeapStorage::uninitialized(larger<Index>(1, bytes)));
  return {storage, storage->data()};
}

template <Definition... Ds>
bool is_one_of(const Node& node) {
  return (... || (node.operation.as<Ds>() != nullptr));
}

/// How messages name a node.
inline std::string label_of(const Node& node) { return node.operation.name() + " '" + node.name + "'"; }

}  // namespace detail

/// A model that has been read. Copies share their weights, and the sessions made from them their packed weights.
struct Graph {
  std::string name = {};               ///< What messages and reports call the model.
  std::string format = {};             ///< The name of its importer's folder, such as "tflite".
  Rounding rounding = Rounding::tflm;  ///< That the format's own runtime uses.

  // The other members have types of `detail`, and so are not public.

  std::vector<detail::Subgraph> subgraphs = {};  ///< The first is the one that runs by default.
  std::vector<detail::Signature> signatures = {};
  /// Each starts as its constant, or else as real zeros.
  std::vector<detail::Value> variables = {};
  std::set<Index> initializers = {};  ///< Subgraphs that set variables and fill tables, before any other runs.
  detail::Context context = {};
  std::shared_ptr<detail::WeightStore> weight_store = std::make_shared<detail::WeightStore>();
};

}  // namespace lapwing
