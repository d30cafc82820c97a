#pragma once
// The usual float LSTM and GRU over a whole sequence, as one node. Other forms are unrolled: see compose/recurrent.hpp.

#include <algorithm>
#include <cstdint>
#include <memory>

#include "lapwing/graph/nodes/convolution.hpp"
#include "lapwing/ops/activation.hpp"

namespace lapwing::detail::nodes {

/// The first input is each step's share of the gates' sums, as [step][item][gates * units]. The weights and the bias
/// are those of the last output. It gives the output of each step, and an LSTM's last cells.
struct Recurrence {
  static constexpr Arity arity{2, 5, any_number};
  static constexpr Index first_output_input = 3;
  static constexpr Index first_cells_input = 4;

  enum class Cell : std::uint8_t {
    lstm,  ///< The gates are input, output, forget and update.
    gru,   ///< The gates are update, reset and candidate. The reset gate scales the candidate's finished sum.
  };

  Cell cell = Cell::lstm;
  bool backwards = false;

  const char* name() const { return cell == Cell::lstm ? "lstm" : "gru"; }
  Index gates() const { return cell == Cell::lstm ? 4 : 3; }

  void infer(Operands& node) const {
    const Shape sums = node.in().shape;
    require(sums.rank() == 3 && sums.count() > 0 && sums[2] % gates() == 0, "it cannot take sums of shape ", sums);
    const Shape state{sums[1], sums[2] / gates()};
    const Index states = cell == Cell::lstm ? 2 : 1;
    require(node.output_count() == states, "it needs ", states, " outputs");
    const Shape shapes[] = {sums, {sums[2], state[1]}, {sums[2]}, state, state};
    for (Index index = 0; index < first_output_input + states; ++index) {
      require(index == bias_input || node.has(index), "input ", index, " is missing");
      require(!node.has(index) || node.in(index) == TensorSpec{.shape = shapes[index]}, "input ", index,
              " must be floats of shape ", shapes[index]);
    }
    node.give(ElementType::float32, sums.with(2, state[1]));
    if (cell == Cell::lstm) node.give(ElementType::float32, state, 1);
  }

  /// The units of work are the items, each through all its steps.
  Step prepare(Preparation& node) const {
    const Shape output = node.out().shape;
    const FilterGeometry geometry{.input_channels = output[2], .output_channels = gates() * output[2]};
    const BatchPlacement placement = place_vectors(output[1]);
    const Target target = node.target();
    Step step;
    const auto filter = prepare_filter<float>(
        node, geometry, {.fully_connected = true},
        [&] {
          return ConvolutionPlan<float>{target, geometry, placement.output};
        },
        [](const ConvolutionPlan<float>& /*plan*/) { return true; }, step);
    const Workload product = filter->plan.workload(placement);
    const Index sums_bytes = round_up(output[1] * geometry.output_channels * bytes_of<float>, buffer_alignment);
    step.work = {.units = output[1],
                 .granule = 4,
                 .cost = product.cost * output[0],
                 .scratch_bytes = product.scratch_bytes + sums_bytes};
    step.macs = filter->plan.macs(placement) * output[0];
    step.kernel = node.kernel<Convolve<float>>(filter->plan.kernel());
    step.run = [self = *this, filter, output, sums_bytes](const Call& call) {
      self.run(call, *filter, output, sums_bytes);
    };
    return step;
  }

 private:
  /// One step of some items. Each pointer is to the first of them.
  struct Turn {
    const AnyBackend& backend;
    Index items;
    Index units;
    float* sums;         ///< From the last output.
    const float* given;  ///< From the input.
    const float* last;
    float* next;

    void activate(const Activation& function, const float* from, Index from_stride, float* to, Index to_stride,
                  Index length) const {
      backend.run(ApplyActivation{longest_runs<float, float>({from, from_stride}, {to, to_stride}, {0, items}, length),
                                  function});
    }

    void lstm(float* cells) const {
      const Index width = 4 * units;
      for (Index i = 0; i < items * width; ++i) sums[i] += given[i];
      activate(logistic, sums, width, sums, width, 3 * units);
      activate(hyperbolic_tangent, sums + 3 * units, width, sums + 3 * units, width, units);
      for (Index item = 0; item < items; ++item) {
        const float* own = sums + item * width;
        float* kept = cells + item * units;
        for (Index i = 0; i < units; ++i) kept[i] = own[2 * units + i] * kept[i] + own[i] * own[3 * units + i];
      }
      activate(hyperbolic_tangent, cells, units, next, units, units);
      for (Index item = 0; item < items; ++item) {
        for (Index i = 0; i < units; ++i) next[item * units + i] *= sums[item * width + units + i];
      }
    }

    void gru() const {
      const Index width = 3 * units;
      for (Index first = 0; first < items * width; first += width) {
        for (Index i = first; i < first + 2 * units; ++i) sums[i] += given[i];
      }
      activate(logistic, sums, width, sums, width, 2 * units);
      for (Index item = 0; item < items; ++item) {
        const Index reset = item * width + units;
        for (Index i = 0; i < units; ++i)
          next[item * units + i] = sums[reset + i] * sums[reset + units + i] + given[reset + units + i];
      }
      activate(hyperbolic_tangent, next, units, next, units, units);
      for (Index item = 0; item < items; ++item) {
        float* own = next + item * units;
        for (Index i = 0; i < units; ++i) own[i] += sums[item * width + i] * (last[item * units + i] - own[i]);
      }
    }
  };

  void run(const Call& call, const PreparedFilter<ConvolutionPlan<float>>& filter, const Shape& output,
           Index sums_bytes) const {
    const Range items = call.slice.units;
    const Index units = output[2];
    const Index width = gates() * units;
    float* sums = as<float>(call.slice.scratch);
    const float* last = call.input<float>(first_output_input) + items.begin * units;
    float* cells = cell == Cell::lstm ? call.output<float>(1) + items.begin * units : nullptr;
    if (cells != nullptr)
      std::copy_n(call.input<float>(first_cells_input) + items.begin * units, items.size() * units, cells);
    const AnyBackend& kernels = call.backend;
    const BatchPlacement placement = place_vectors(output[1]);
    for (Index count = 0; count < output[0]; ++count) {
      const Index row = (backwards ? output[0] - 1 - count : count) * output[1] + items.begin;
      filter.plan.run(kernels, filter.packed.data(), placement, {last, units, units}, {sums, width, width},
                      {{0, items.size()}, call.slice.scratch + sums_bytes});
      const Turn turn{call.backend,
                      items.size(),
                      units,
                      sums,
                      call.input<float>() + row * width,
                      last,
                      call.output<float>() + row * units};
      cell == Cell::lstm ? turn.lstm(cells) : turn.gru();
      last = turn.next;
    }
  }
};

}  // namespace lapwing::detail::nodes
