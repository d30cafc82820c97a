#pragma once
// From a stream of samples to overlapping frames, and back.

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail::ops {

/// Gives a frame for each `step` samples along the last axis. A frame starts `history` samples before those. The
/// second output tells whether all of this run's frames are due.
struct Framer {
  enum Input : Index {
    samples_input,
    history_input,  ///< int16, for each row.
    counter_input,  ///< One int32, of frames.
  };

  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{
      .name = "framer", .arity = {3, 3, 2}, .state = input_set(history_input, counter_input)};

  Index size = 1;
  Index step = 1;
  Index history = 0;
  Index first_due = 0;         ///< The number of the first frame that is due.
  Index period = 1;            ///< From one that is due to the next.
  bool repeats_first = false;  ///< The first step stands for those before it. Otherwise they are zeros.

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == 0 ? ElementType::int16 : ElementType::boolean;
  }

  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    if (output == 1) return Shape{};
    const Shape& samples = node.in().shape;
    if (step < 1 || size < 1 || size > history + step) return wrong_operand("the frames do not fit their step");
    if (samples.rank() == 0 || samples.rank() == max_rank || samples.count() == 0 || samples.channels() % step != 0)
      return wrong_shape("the last axis must hold whole steps");
    Shape frames = samples.with(samples.rank() - 1, samples.channels() / step);
    frames.push_back(size);
    return frames;
  }

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(history_input).holds(ElementType::int16, node.in().shape.pixels() * history) ||
        !node.in(counter_input).holds(ElementType::int32, 1))
      return wrong_shape("the input does not fit the samples that are kept");
    if (first_due < 0 || period < 1 || first_due >= INT32_MAX - period) return wrong_operand("no frame is ever due");
    return {};
  }

  struct Plan {
    Index rows;
    Index length;
    Index size;
    Index step;
    Index history;
    Index first_due;
    Index period;
    bool repeats_first;

    void fields(FieldVisitor auto& visit) const {
      visit(rows, length, size, step, history, first_due, period, repeats_first);
    }
    constexpr Work work() const { return {.load = {.cost = rows * (length / step * size + history)}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      std::int32_t& counter = *tensors.state<std::int32_t>(counter_input);
      auto* frame = tensors.output<std::int16_t>();
      for (Index row = 0; row < rows; ++row) {
        const std::int16_t* fresh = tensors.input<std::int16_t>() + row * length;
        std::int16_t* kept = tensors.state<std::int16_t>(history_input) + row * history;
        if (repeats_first && counter == 0) {
          for (Index i = 0; i < history; ++i) kept[i] = fresh[i % step];
        }
        for (Index start = 0; start < length; start += step, frame += size) copy(kept, fresh, start, size, frame);
        copy(kept, fresh, length, history, kept);
      }
      *tensors.output<bool>(1) = count_frames(counter);
    }

   private:
    /// Out of the kept samples and the fresh ones, as if they were one row.
    void copy(const std::int16_t* kept, const std::int16_t* fresh, Index start, Index count, std::int16_t* to) const {
      const Index old = clamped<Index>(history - start, 0, count);
      if (old > 0) std::copy(kept + start, kept + start + old, to);
      if (old < count) std::copy_n(fresh + (start + old - history), count - old, to + old);
    }

    /// The counter never returns to 0, and never overflows.
    bool count_frames(std::int32_t& counter) const {
      bool are_due = true;
      for (Index start = 0; start < length; start += step) {
        are_due = are_due && (counter == first_due || counter == first_due + period);
        counter = static_cast<std::int32_t>(counter == first_due + period ? first_due + 1 : counter + 1);
      }
      return are_due;
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {.rows = node.in().shape.pixels(),
            .length = node.in().shape.channels(),
            .size = size,
            .step = step,
            .history = history,
            .first_due = first_due,
            .period = period,
            .repeats_first = repeats_first};
  }
};

/// Multiplies each frame by a window in fixed point, and saturates.
struct Taper {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "taper", .arity = {2, 2}, .keeps_shape = true};

  std::int32_t shift = 15;  ///< The window's fractional bits.

  constexpr Result<> check(const Specs& node) const {
    const Index size = node.in(1).shape.count();
    if (node.in(1).type != ElementType::int16) return wrong_operand("the window must be int16");
    if (size == 0 || node.in().shape.count() % size != 0) return wrong_shape("the input must hold whole windows");
    if (!is_below(shift, 32)) return wrong_operand("the shift must be from 0 to 31");
    return {};
  }

  /// The units are frames.
  struct Plan {
    Index frames;
    Index size;
    std::int32_t shift;

    void fields(FieldVisitor auto& visit) const { visit(frames, size, shift); }
    constexpr Work work() const { return {.load = {.units = frames, .cost = 8 * frames * size}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const auto* window = tensors.input<std::int16_t>(1);
      for (Index first = slice.units.begin * size; first < slice.units.end * size; first += size) {
        const std::int16_t* x = tensors.input<std::int16_t>() + first;
        std::int16_t* y = tensors.output<std::int16_t>() + first;
        for (Index i = 0; i < size; ++i)
          y[i] = static_cast<std::int16_t>(saturate<qi16>(std::int32_t{x[i]} * window[i] >> shift));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Index size = node.in(1).shape.count();
    return {node.in().shape.count() / size, size, shift};
  }
};

/// Adds up frames that start `step` samples apart, and gives the samples that no later frame reaches. The last two axes
/// are the frames and their samples. The second input is state: one frame for each row. Integers saturate.
struct OverlapAdd {
  using Types = TypeList<float, std::int16_t>;
  static constexpr Traits traits{.name = "overlap_add", .arity = {2, 2}, .state = input_set(1)};

  Index step = 1;

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& frames = node.in().shape;
    if (frames.rank() < 2) return wrong_shape("the input needs an axis of frames and one of samples");
    if (step < 1 || step > frames.channels()) return wrong_shape("the step must be from 1 to the size of a frame");
    Shape samples;
    for (Index axis = 0; axis + 2 < frames.rank(); ++axis) samples.push_back(frames[axis]);
    samples.push_back(frames[frames.rank() - 2] * step);
    return samples;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(1).holds(node.in().type, node.out().shape.pixels() * node.in().shape.channels())) return {};
    return wrong_shape("the input does not fit the samples that are kept");
  }

  /// The units are rows.
  template <Element T>
  struct Plan {
    Index rows;
    Index frames;
    Index size;
    Index step;

    void fields(FieldVisitor auto& visit) const { visit(rows, frames, size, step); }
    constexpr Work work() const { return {.load = {.units = rows, .cost = 8 * rows * frames * size}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index frame = slice.units.begin * frames; frame < slice.units.end * frames; ++frame) {
        const T* x = tensors.input<T>() + frame * size;
        T* y = tensors.output<T>() + frame * step;
        T* sums = tensors.state<T>(1) + frame / frames * size;
        for (Index i = 0; i < step; ++i) y[i] = added(sums[i], x[i]);
        for (Index i = step; i < size; ++i) sums[i - step] = added(sums[i], x[i]);
        std::fill_n(sums + (size - step), step, T{0});
      }
    }

    static T added(T a, T b) {
      if constexpr (std::integral<T>) {
        return static_cast<T>(saturate<qi16>(a + b));
      } else {
        return a + b;
      }
    }
  };

  template <Element T>
  constexpr Plan<T> bind(const Specs& node) const {
    return {node.out().shape.pixels(), node.out().shape.channels() / step, node.in().shape.channels(), step};
  }
};

}  // namespace lapwing::detail::ops
