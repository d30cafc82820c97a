#pragma once
// The outputs that a session feeds back into its inputs after each run.
//
// An input of a fixed size is copied into. One that grows is either a cache, which the program has appended to, or is
// kept here, and is then copied whole.

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "lapwing/session/entry_point.hpp"
#include "lapwing/session/input_shapes.hpp"
#include "lapwing/session/routine.hpp"
#include "lapwing/session/state.hpp"

namespace lapwing::detail {

class FeedbackLinks {
 public:
  FeedbackLinks(const Subgraph& graph, const EntryPoint& entry, std::span<const Feedback> links) {
    for (const Feedback& link : links) {
      const ValueId output = graph.outputs[to_size(find_port(entry.outputs, link.output, "output"))];
      const ValueId input = graph.inputs[to_size(find_port(entry.inputs, link.input, "input"))];
      if (!graph.is_growing(input)) fixed_.push_back({output, input});
    }
    for (const GrowingInput& pair : graph.growing) {
      const TensorSpec& start = graph.value(pair.input).spec;
      const auto port = std::find(graph.inputs.begin(), graph.inputs.end(), pair.input) - graph.inputs.begin();
      growing_.push_back({pair, to_size(port), start.shape[pair.axis], start});
    }
  }

  bool grows() const { return !growing_.empty(); }
  /// Requires that it grows.
  Index length() const { return growing_[0].extent(); }

  bool feeds_fixed(ValueId input) const {
    return std::any_of(fixed_.begin(), fixed_.end(), [&](const Fixed& link) { return link.input == input; });
  }

  /// Of a port whose memory is not the program's: an input that grows, or either side of a cache, which shows as empty.
  std::optional<AnyView> view(ValueId id, bool is_input) {
    for (Growing& link : growing_) {
      if (link.is_cached && id == (is_input ? link.input : link.output)) return AnyView{link.empty, link.kept.data()};
      if (is_input && id == link.input) return AnyView{link.spec, link.kept.data()};
    }
    return {};
  }

  /// Gives the inputs that grow their present extents, or their first ones if another of their extents has changed.
  void set_extents(InputShapes& shapes) const {
    const bool restarts = must_restart(shapes);
    for (const Growing& link : growing_) shapes.set_extent(link.port, link.axis, restarts ? link.start : link.extent());
  }

  /// Requires that a program which is newly bound fits the links, as far as its shapes are known.
  void check(const Program& program) const {
    for (const Fixed& link : fixed_) {
      if (!program.is_deferred(link.output)) check_fixed(program.graph(), link);
    }
    for (const Growing& link : growing_) {
      const Value& input = program.graph().value(link.input);
      require_support(!link.is_cached || input.is_state(), "'", input.name,
                      "' is a cache, which the model cannot use at these shapes; name its output in `keep`");
    }
  }

  /// Takes the shapes that a program has been bound to. The first program decides which links are caches.
  void adopt(const Program& program, const InputShapes& shapes, State& state) {
    if (has_started_ && !must_restart(shapes)) return;
    for (Growing& link : growing_) {
      link.spec = link.empty = shapes[link.port];
      link.empty.shape[link.axis] = 0;
      link.is_cached = program.graph().value(link.input).is_state();
      const Index place_bytes = bytes_for(link.spec.type, link.spec.shape.with(link.axis, 1).count());
      if (link.cache >= 0) state.size_cache(link.cache, link.is_cached ? place_bytes : 0);
    }
    has_started_ = true;
    restart(state);
  }

  void point_inputs(Program& program) {
    for (Growing& link : growing_) {
      if (!link.is_cached) program.point(link.input, link.kept.data());
    }
  }

  /// Before a run, which may write to a cache only if all of them have room.
  void require_room(const Program& program, const State& state) const {
    for (const Growing& link : growing_) {
      if (link.is_cached) return state.require_room(next_extent(program.graph(), link));
    }
  }

  /// After a run. It changes nothing unless all the outputs fit.
  void carry(Program& program, State& state) {
    const Subgraph& graph = program.graph();
    for (const Fixed& link : fixed_) check_fixed(graph, link);
    for (const Growing& link : growing_) {
      if (!link.is_cached) check_growing(graph, link, state);
    }
    for (const Fixed& link : fixed_)
      std::ranges::copy(program.view(link.output).bytes(), program.view(link.input).bytes().data());
    for (Growing& link : growing_) {
      link.spec.shape[link.axis] = next_extent(graph, link);
      if (link.is_cached) continue;
      link.make_room();
      std::ranges::copy(program.view(link.output).bytes(), link.kept.data());
    }
  }

  void clear_fixed(Program& program) const {
    for (const Fixed& link : fixed_)
      fill_with_zero(program.view(link.input).spec(), program.view(link.input).bytes().data());
  }

  /// Returns the inputs that grow to their first extents, and to zeros.
  void restart(State& state) {
    for (Growing& link : growing_) {
      link.spec.shape[link.axis] = link.start;
      link.make_room();
      fill_with_zero(link.spec, link.kept.data());
    }
    if (grows()) state.set_length(length());
  }

  /// Keeps at most so many first places of each input that grows.
  void shorten(Index length) {
    for (Growing& link : growing_) {
      if (link.extent() <= length) continue;
      Shape& shape = link.spec.shape;
      const Index place_bytes = bytes_for(link.spec.type, shape.count({link.axis + 1, shape.rank()}));
      for (Index line = 1; line < shape.count({0, link.axis}) && !link.is_cached; ++line) {
        std::memmove(link.kept.data() + line * length * place_bytes,
                     link.kept.data() + line * link.extent() * place_bytes, to_size(length * place_bytes));
      }
      shape[link.axis] = length;
    }
  }

  Index bytes() const {
    Index total = 0;
    for (const Growing& link : growing_) total += link.is_cached ? 0 : link.kept.size();
    return total;
  }

 private:
  struct Fixed {
    ValueId output;
    ValueId input;
  };

  struct Growing : GrowingInput {
    std::size_t port;
    Index start;      ///< Its first extent.
    TensorSpec spec;  ///< For the next run.
    TensorSpec empty = {};
    bool is_cached = false;
    HeapStorage kept{1};

    Index extent() const { return spec.shape[axis]; }
    void make_room() {
      if (kept.size() < spec.bytes()) kept = HeapStorage::uninitialized(grown_size(kept, spec.bytes()));
    }
  };

  bool must_restart(const InputShapes& shapes) const {
    for (const Growing& link : growing_) {
      const Shape& shape = shapes[link.port].shape;
      require(link.axis < shape.rank(), "an input that grows along axis ", link.axis, " cannot have the shape ", shape);
      if (shape.with(link.axis, link.extent()) != link.spec.shape) return true;
    }
    return false;
  }

  /// No node writes the output of a cache, so only its formula follows the shapes.
  static Index next_extent(const Subgraph& graph, const Growing& link) {
    const Value& output = graph.value(link.output);
    if (link.is_cached && output.dims) return graph.symbols.value_of((*output.dims)[link.axis]);
    return output.spec.shape[link.axis];
  }

  [[noreturn]] static void refuse(const Value& output, const Value& input) {
    fail(ErrorKind::invalid, "output '", output.name, "' is ", to_string(output.spec),
         ", and cannot be fed back into input '", input.name, "', which is ", to_string(input.spec));
  }

  static void check_fixed(const Subgraph& graph, const Fixed& link) {
    const Value& from = graph.value(link.output);
    const Value& to = graph.value(link.input);
    if (from.spec.type != to.spec.type || from.spec.shape.count() != to.spec.shape.count()) refuse(from, to);
  }

  static void check_growing(const Subgraph& graph, const Growing& link, const State& state) {
    const TensorSpec& from = graph.value(link.output).spec;
    if (from.type != link.spec.type || from.shape.rank() != link.spec.shape.rank() ||
        from.shape.with(link.axis, link.extent()) != link.spec.shape)
      refuse(graph.value(link.output), graph.value(link.input));
    state.require_room(from.shape[link.axis]);
  }

  std::vector<Fixed> fixed_;
  std::vector<Growing> growing_;
  bool has_started_ = false;
};

}  // namespace lapwing::detail
