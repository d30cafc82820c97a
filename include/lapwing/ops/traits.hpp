#pragma once
// What passes, the planner and the exporter may assume of an operator without knowing which it is.

#include <concepts>
#include <cstdint>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

inline constexpr Index any_number = PTRDIFF_MAX;

/// How many operands an operator has. Inputs past the required ones may be absent.
struct Arity {
  Index required_inputs = 1;
  Index most_inputs = 1;
  Index outputs = 1;
};

/// Bit i stands for input i, and the last bit for all later inputs too.
using InputSet = std::uint32_t;

inline constexpr InputSet all_inputs = ~InputSet{0};

template <std::convertible_to<Index>... Inputs>
constexpr InputSet input_set(Inputs... inputs) {
  return (InputSet{0} | ... | (InputSet{1} << static_cast<Index>(inputs)));
}

constexpr bool includes(InputSet set, Index input) { return (set >> smaller<Index>(input, 31) & 1U) != 0; }

struct Traits {
  const char* name = "";  ///< In messages and profiles.
  Arity arity = {};

  // What its operands must be. The graph checks this before it asks the operator anything.

  /// So many first inputs, and the output, are floats, or else bytes of one type that have one valid scale each.
  Index activations = 0;
  /// Short vectors of int32 or int64, such as extents and axes, whose contents `infer` and `bind` read.
  InputSet lists = 0;
  InputSet constants = 0;  ///< Other inputs whose contents it reads before a run.
  /// Only `weights` reads them: once if all are constant, and otherwise at the start of each run.
  InputSet packed = 0;
  /// Packed constants that may be reals of 16 bits or integers of 4, if all that it packs is constant. It sees them as
  /// `widened_type` has them, which they become only while they are packed.
  InputSet widens = 0;
  InputSet state = 0;      ///< Variables, which a run updates where they lie.
  InputSet unaligned = 0;  ///< It only packs or copies them, so they may lie at any address.

  // What it does.

  /// Each output element comes from the inputs' elements at its place. The inputs are broadcast.
  bool is_elementwise = false;
  /// The output has the first input's shape, and each of its pixels comes from the same pixel of that input.
  bool is_pixelwise = false;
  bool keeps_shape = false;     ///< The output has the first input's shape, though it may be neither of those.
  bool pins_last_axis = false;  ///< It works along the last axis, and treats all others alike.
  bool reduces = false;         ///< It sums or chooses along some axes.
  /// The output's elements are copies of these inputs' elements, so the same operator works on their levels.
  InputSet moves = 0;
  bool is_view = false;           ///< The output has the first input's bytes, whatever the shapes are.
  bool works_in_place = false;    ///< The output may be any input of its shape and element size.
  bool multiplies = false;        ///< It is a sum of products of its first two inputs.
  bool slides_over_rows = false;  ///< Its units are the rows of a batch of images.
  /// It honours the pixel strides of all its operands, and not only of those that its plan's `Work` names.
  bool honours_strides = false;
  bool sums = false;   ///< Each result is some other sum of many of the first input's elements, which can cancel.
  bool jumps = false;  ///< The least change of a real input can change a result by much, as in rounding.

  // For the passes that rewrite a graph.

  /// It treats all axes alike, but for those that it names: in a member `axis` or `axes`, or in its `axis_lists`. Its
  /// other lists have as many entries for each axis. So its first input's axes may be stored in any order, as may those
  /// of an elementwise or pixelwise operator.
  bool takes_any_order = false;
  InputSet axis_lists = 0;
  // Of one that `moves`.
  bool picks = false;    ///< It takes only some of the elements.
  bool repeats = false;  ///< It takes each many times.
  bool pads = false;     ///< It adds elements of its own: real zeros, or the one that it has among its `constants`.
  bool ends_in_clamp = false;  ///< A float result goes through its member `clamp` last.
  /// It has the inputs of ops/filter_plan.hpp, and the members `geometry`, `clamp` and `stated_scaling`.
  bool is_filter = false;

  constexpr bool adds_up() const { return sums || multiplies; }
};

}  // namespace lapwing::detail
