#pragma once
// What the recurrent operators share: their operands, the products with their weights, and the walk along a sequence.
//
// The sequence is [item][step][feature], or with fewer axes the steps, or one step, of one item. The output has the
// hidden state after each step. Weights are [gates * units][features], and a state is [item][unit].

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lapwing/kernels/product/mcu_format.hpp"
#include "lapwing/ops/fully_connected.hpp"
#include "lapwing/ops/operator.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

namespace recurrent {

/// All but the first two may be absent. Without input weights, the sequence holds its products with them already, and
/// its bias. An absent state starts as zeros.
enum Input : Index { sequence, hidden_weights, input_weights, input_bias, hidden_bias, hidden, cells };

/// The last two are absent where the state is kept.
enum Output : Index { steps, last_hidden, last_cells };

inline constexpr InputSet packed_inputs = input_set(hidden_weights, input_weights, input_bias, hidden_bias);

}  // namespace recurrent

struct SequenceOptions {
  bool time_major = false;  ///< With 3 axes, the steps come before the items.
  bool backwards = false;
  /// The state's inputs are variables, which a run updates. Otherwise they are where it starts, and its end is output.
  bool keeps_state = false;

  void fields(FieldVisitor auto& visit) const { visit(time_major, backwards, keeps_state); }

  constexpr Index items_of(const Shape& sequence) const {
    return sequence.rank() < 3 ? 1 : sequence[time_major ? 1 : 0];
  }

  constexpr Index steps_of(const Shape& sequence) const {
    return sequence.rank() < 3 ? sequence.pixels() : sequence[time_major ? 0 : 1];
  }

  /// For a cell with so many tensors of state.
  constexpr void adjust(Traits& traits, Index states) const {
    if (!keeps_state) return;
    traits.arity.outputs = 1;
    for (Index part = 0; part < states; ++part) traits.state |= input_set(recurrent::hidden + part);
  }

  constexpr Result<Shape> infer(const Specs& node, Index output, Index gates, Index states) const {
    using namespace recurrent;
    const Shape& input = node.in(sequence).shape;
    const Index units = node.in(hidden_weights).shape.channels();
    const Index width = gates * units;
    const auto lacks_or_has = [&](Input index, const Shape& shape) {
      return !node.has(index) || node.in(index).shape == shape;
    };
    if (input.rank() < 1 || input.rank() > 3 || input.channels() == 0)
      return wrong_shape("the sequence needs 1 to 3 axes, and some features");
    if (units == 0 || node.in(hidden_weights).shape != Shape{width, units})
      return wrong_shape("the recurrent weights need a column for each unit, and a row for each unit of each gate");
    if (node.has(input_weights) ? !lacks_or_has(input_weights, {width, input.channels()}) : input.channels() != width)
      return wrong_shape("the input weights need a column for each feature, and a row for each unit of each gate");
    if (!lacks_or_has(input_bias, {width}) || !lacks_or_has(hidden_bias, {width}) ||
        (node.has(input_bias) && !node.has(input_weights)))
      return wrong_shape("a bias needs its weights, and an element for each unit of each gate");
    const Shape state{items_of(input), units};
    for (Index part = hidden; part < hidden + states; ++part) {
      if (node.has(part) ? node.in(part).shape.count() != state.count() : keeps_state)
        return wrong_shape("a state needs an element for each unit of each item");
    }
    return output == steps ? input.with(input.rank() - 1, units) : state;
  }
};

template <Numeric T>
struct RecurrentWeights {
  const T* input;
  const T* hidden;
  const Accumulator<T>* input_bias;
  const Accumulator<T>* hidden_bias;
  Index inputs;
  Index units;
  Index width;
  std::int32_t input_zero_point;
  std::int32_t hidden_zero_point;

  static RecurrentWeights of(const Specs& node) {
    const Shape& matrix = node.in(recurrent::hidden_weights).shape;
    return {.input = node.constant<T>(recurrent::input_weights),
            .hidden = node.constant<T>(recurrent::hidden_weights),
            .input_bias = node.constant<Accumulator<T>>(recurrent::input_bias),
            .hidden_bias = node.constant<Accumulator<T>>(recurrent::hidden_bias),
            .inputs = node.in().shape.channels(),
            .units = matrix[1],
            .width = matrix[0],
            .input_zero_point = node.in().quantization.zero_point,
            .hidden_zero_point = Quantized<T> ? node.in(recurrent::hidden).quantization.zero_point : 0};
  }

  void fields(FieldVisitor auto& visit) const {
    const Index bias_bytes = width * bytes_of<Accumulator<T>>;
    visit(Stored{input, width * inputs * bytes_of<T>}, Stored{hidden, width * units * bytes_of<T>},
          Stored{input_bias, bias_bytes}, Stored{hidden_bias, bias_bytes}, inputs, units, width, input_zero_point,
          hidden_zero_point);
  }
};

/// The products that give the gates' sums, for some items at a time.
template <Numeric T>
class RecurrentProducts {
 public:
  /// A GRU that resets its state before its candidate's product leaves that gate to `late`.
  enum Product : Index { from_input, from_hidden, late };

  /// With no `inputs`, the first product is absent, and with no `late_columns` the last.
  constexpr RecurrentProducts(const Target& target, Index inputs, Index units, Index width, Index late_columns,
                              TunedFor items)
      : tuned_(items),
        inputs_(inputs),
        late_columns_(late_columns),
        products_{product(target, inputs, width, items), product(target, units, width - late_columns, items),
                  product(target, units, late_columns, items)} {}

  static constexpr RecurrentProducts of(const Specs& node, const SequenceOptions& options, Index late_gates = 0) {
    const Shape& matrix = node.in(recurrent::hidden_weights).shape;
    const Index inputs = node.has(recurrent::input_weights) ? node.in().shape.channels() : 0;
    const Extent2d items{items_at_once(options.items_of(node.in().shape)), 1};
    const bool is_known = Quantized<T> || !node.in().may_vary;
    return {node.target, inputs, matrix[1], matrix[0], late_gates * matrix[1], {is_known ? items : unknown_output}};
  }

  /// Integers go one item at a time, which needs the least memory on a board.
  static constexpr Index items_at_once(Index items) { return Quantized<T> ? 1 : clamped<Index>(items, 1, 48); }

  void fields(FieldVisitor auto& visit) const {
    visit(products_[from_hidden].target(), inputs_, units(), width(), late_columns_, tuned_);
  }

  constexpr bool has(Product which) const {
    return which == from_hidden || (which == late ? late_columns_ : inputs_) > 0;
  }
  constexpr const ConvolutionPlan<T, Accumulator<T>>& operator[](Product which) const { return products_[which]; }
  constexpr Index units() const { return products_[from_hidden].geometry().input_channels; }
  constexpr Index width() const { return products_[from_hidden].geometry().output_channels + late_columns_; }
  constexpr Index features() const { return has(from_input) ? inputs_ : width(); }
  constexpr Index macs_per_step() const { return (inputs_ + units()) * width(); }
  constexpr Index packed_bytes() const { return offset_of(late) + bytes_of_product(late); }

  constexpr Index scratch_bytes(Index items) const {
    Index most = 0;
    for (const Product which : {from_input, from_hidden, late}) {
      if (has(which)) most = larger(most, products_[which].workload(place_vectors(items)).scratch_bytes);
    }
    return most;
  }

  constexpr void add_kernels(KernelPlaces& used) const {
    for (const Product which : {from_input, from_hidden, late}) {
      if (has(which)) products_[which].add_kernels(used);
    }
  }

  static constexpr mcu::Needs needs(const RecurrentWeights<T>& /*weights*/) {
    return {.depthwise = false,
            .spare_channels = false,
            .any_scaling = false,
            .weight_zero_points = false,
            .tiles = !Quantized<T>};
  }

  void pack(const RecurrentWeights<T>& weights, std::byte* packed) const {
    const auto pack_one = [&](Product which, const T* matrix, const Accumulator<T>* bias, std::int32_t zero_point) {
      const FilterValues<T> values{
          .weights = matrix, .bias = bias, .requantization = {{1, zero_point}}, .fully_connected = !Quantized<T>};
      products_[which].pack(values, packed + offset_of(which));
    };
    if (has(from_input)) pack_one(from_input, weights.input, weights.input_bias, weights.input_zero_point);
    pack_one(from_hidden, weights.hidden, weights.hidden_bias, weights.hidden_zero_point);
    if (!has(late)) return;
    const Index early = width() - late_columns_;
    pack_one(late, weights.hidden + early * units(),
             weights.hidden_bias == nullptr ? nullptr : weights.hidden_bias + early, weights.hidden_zero_point);
  }

  /// Some of `items` vectors, to rows of `width()` sums.
  void multiply(const Backend auto& backend, Product which, const void* packed, Index items,
                const Pixels<const T>& vectors, Accumulator<T>* sums, const Slice& some) const {
    const Pixels<Accumulator<T>> rows{sums, width()};
    products_[which].run(backend, as<std::byte>(packed) + offset_of(which), place_vectors(items), vectors.rows_of(1),
                         rows.rows_of(1), some);
  }

 private:
  static constexpr ConvolutionPlan<T, Accumulator<T>> product(const Target& target, Index depth, Index columns,
                                                              TunedFor items) {
    const FilterGeometry geometry{.input_channels = larger<Index>(1, depth),
                                  .output_channels = larger<Index>(1, columns)};
    return {target, geometry, items.size};
  }

  constexpr Index bytes_of_product(Product which) const {
    return has(which) ? round_up(products_[which].packed_bytes(), buffer_alignment) : 0;
  }

  constexpr Index offset_of(Product which) const { return offsets_[which]; }

  TunedFor tuned_;
  Index inputs_;
  Index late_columns_;
  ConvolutionPlan<T, Accumulator<T>> products_[3];
  Index offsets_[3] = {0, bytes_of_product(from_input), bytes_of_product(from_input) + bytes_of_product(from_hidden)};
};

/// One step of one item, once its gates' sums are known.
template <Numeric T>
struct CellStep {
  Index units;
  const Accumulator<T>* from_input;
  Accumulator<T>* from_hidden;
  T* hidden;
  void* cells;
};

/// A cell has `update(backend, step)`, and says how many bytes of `cells` it keeps for each unit.
template <class C>
concept RecurrentCell = Numeric<typename C::Value> && std::convertible_to<decltype(C::cell_bytes), Index>;

/// Such as `RecurrentProducts`.
template <class P>
concept RecurrentProductSet = requires(const P& products) {
  { products.has(P::from_input) } -> std::same_as<bool>;
};

/// The units are the items, each through all its steps.
template <RecurrentCell Cell, RecurrentProductSet Products = RecurrentProducts<typename Cell::Value>>
struct RecurrentPlan {
  using T = typename Cell::Value;
  using Sum = Accumulator<T>;

  const Products* products;
  const void* packed;
  Index items;
  Index steps;
  SequenceOptions options;
  Cell cell;

  static constexpr RecurrentPlan of(const Specs& node, const Products& products, const SequenceOptions& options,
                                    const Cell& cell) {
    const Shape& sequence = node.in().shape;
    return {&products, node.packed, options.items_of(sequence), options.steps_of(sequence), options, cell};
  }

  void fields(FieldVisitor auto& visit) const {
    visit(products, Stored{packed, products->packed_bytes()}, items, steps, options, cell);
  }

  constexpr Work work() const {
    const std::int64_t macs = std::int64_t{items} * steps * products->macs_per_step();
    return {.load = {.units = items,
                     .granule = Quantized<T> ? 1 : 4,
                     .cost = cost_of(macs),
                     .scratch_bytes = spare_offset() + products->scratch_bytes(band())},
            .macs = macs};
  }

  KernelName kernel(const Backend auto& backend) const {
    return kernel_for<Convolve<T>>(backend, (*products)[Products::from_hidden].kernel(place_vectors(band())));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    for (Index first = slice.units.begin; first < slice.units.end; first += band()) {
      const Range some{first, smaller(slice.units.end, first + band())};
      auto* hidden = as<T>(state_of(tensors, 0, some, bytes_of<T>));
      std::byte* cells = Cell::cell_bytes > 0 ? state_of(tensors, 1, some, Cell::cell_bytes) : nullptr;
      for (Index done = 0; done < steps; ++done)
        advance(backend, tensors, options.backwards ? steps - 1 - done : done, some, hidden, cells, slice.scratch);
    }
  }

 private:
  constexpr Index band() const { return Products::items_at_once(items); }

  // Scratch has the sums from the hidden state, those from the input, the reset state, and what the products need.
  constexpr Index rows_bytes(Index length) const { return round_up(band() * length * bytes_of<Sum>, buffer_alignment); }
  constexpr Index given_offset() const { return rows_bytes(products->width()); }
  constexpr Index reset_offset() const { return given_offset() * (products->has(Products::from_input) ? 2 : 1); }
  constexpr Index spare_offset() const {
    return reset_offset() + (products->has(Products::late) ? rows_bytes(products->units()) : 0);
  }

  /// Where the hidden state or the cells of some items are updated. It holds what they start as.
  std::byte* state_of(const Tensors& tensors, Index part, Range some, Index element_size) const {
    const Index offset = some.begin * products->units() * element_size;
    std::byte* given = tensors.state(recurrent::hidden + part);
    if (options.keeps_state) return given + offset;
    std::byte* own = tensors.output(recurrent::last_hidden + part) + offset;
    const Index bytes = some.size() * products->units() * element_size;
    if (given == nullptr) {
      std::fill_n(own, bytes, std::byte{0});
    } else {
      std::copy_n(given + offset, bytes, own);
    }
    return own;
  }

  void advance(const Backend auto& backend, const Tensors& tensors, Index step, Range some, T* hidden, std::byte* cells,
               std::byte* scratch) const {
    const Index units = products->units();
    const Index width = products->width();
    const Index row = options.time_major ? step * items + some.begin : some.begin * steps + step;
    const Index row_step = options.time_major ? 1 : steps;
    const Slice all{{0, some.size()}, scratch + spare_offset()};
    const auto multiply = [&](typename Products::Product which, const Pixels<const T>& vectors, Sum* results) {
      products->multiply(backend, which, packed, band(), vectors, results, all);
    };

    const Pixels<const T> inputs{tensors.input<T>() + row * products->features(), row_step * products->features()};
    Pixels<const Sum> given{as<Sum>(inputs.data), inputs.stride};
    if (products->has(Products::from_input)) {
      multiply(Products::from_input, inputs, as<Sum>(scratch + given_offset()));
      given = {as<Sum>(scratch + given_offset()), width};
    }
    Sum* sums = as<Sum>(scratch);
    multiply(Products::from_hidden, {hidden, units}, sums);
    const auto step_of = [&](Index item) -> CellStep<T> {
      return {units, given.at(item), sums + item * width, hidden + item * units,
              cells + item * units * Cell::cell_bytes};
    };
    if constexpr (requires { cell.reset(backend, step_of(0), hidden); }) {
      if (products->has(Products::late)) {
        T* reset = as<T>(scratch + reset_offset());
        for (Index item = 0; item < some.size(); ++item) cell.reset(backend, step_of(item), reset + item * units);
        multiply(Products::late, {reset, units}, sums + width - units);
      }
    }
    for (Index item = 0; item < some.size(); ++item) {
      cell.update(backend, step_of(item));
      std::copy_n(hidden + item * units, units, tensors.output<T>() + (row + item * row_step) * units);
    }
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
