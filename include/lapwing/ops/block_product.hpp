#pragma once
// A matrix product whose weights stay in their own width, and a gather of rows from the same packed copy.

#include "lapwing/kernels/blocks/scalar.hpp"
#include "lapwing/ops/block_weights.hpp"
#include "lapwing/ops/indices.hpp"

namespace lapwing::detail::ops {

/// `clamp(function(input * weights + bias + addend) * multiplier)` along the last axis, on floats.
struct BlockProduct {
  static constexpr Index bias_input = 5;
  static constexpr Index addend_input = 6;      ///< Of the output's shape.
  static constexpr Index multiplier_input = 7;  ///< The same.
  /// What `RoundBlocks` makes of the input, for these weights. Without it, a product rounds for itself.
  static constexpr Index rounded_input = 8;

  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "block_product",
                                 .arity = {2, 9},
                                 .packed = block_input::all,
                                 .unaligned = block_input::all,
                                 .multiplies = true};

  BlockEncoding encoding = {};
  /// With levels, it may round each 32 inputs to 8 bits, and sum their products as integers.
  bool rounds_input = false;
  Clamp clamp = {};
  Function function = Function::identity;  ///< Or one whose kernel is `map_reals`.

  constexpr void adjust(Traits& own) const { own.jumps = rounds_input; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<Index> columns = block_columns(encoding, node);
    if (!columns) return columns.error();
    const Shape& input = node.in().shape;
    if (input.rank() == 0) return wrong_shape("the input needs an axis");
    return input.with(input.rank() - 1, *columns);
  }

  constexpr Result<> check(const Specs& node) const {
    const Shape& output = node.out().shape;
    for (const Index input : {bias_input, addend_input, multiplier_input}) {
      if (!node.has(input)) continue;
      if (node.in(input).type != ElementType::float32) return wrong_operand("a bias or a residual must be float32");
      if (node.in(input).shape.count() != (input == bias_input ? output.channels() : output.count()))
        return wrong_shape("a bias or a residual does not fit the output");
    }
    const Shape& input = node.in().shape;
    if (node.has(rounded_input) &&
        node.in(rounded_input).bytes() != input.pixels() * rounded_row_bytes(input.channels()))
      return wrong_shape("the rounded input does not fit the input");
    return check_block_matrix(block_matrix(encoding, node, input.channels()));
  }

  constexpr PreparedBlocks prepare(const Specs& node) const {
    return {node.target, block_matrix(encoding, node, node.in().shape.channels())};
  }

  static BlockWeights weights(const Specs& node, const PreparedBlocks& prepared) {
    return BlockWeights::of(node, prepared.matrix);
  }

  /// The units are rows.
  struct Plan {
    const PreparedBlocks* prepared;
    const void* packed;
    Index rows;
    bool rounds_input;
    Function function;
    Clamp clamp;
    bool is_rounded = false;  ///< By another step.

    void fields(FieldVisitor auto& visit) const {
      visit(prepared, Stored{packed, prepared->packed_bytes()}, rows, rounds_input, function, clamp, is_rounded);
    }

    /// So many rows pass each widened panel: enough to repay the widening, and few enough to stay in a cache.
    constexpr Index band() const {
      if (prepared->format.panel == 1) return 1;
      return block_row_granule * clamped<Index>((Index{1} << 16) / prepared->format.depth, 4, 24);
    }

    /// Scratch starts with the rows of a band, if it rounds them.
    constexpr Index own_rounded_bytes() const {
      if (!rounds_input || is_rounded) return 0;
      return round_up(smaller(rows, band()) * rounded_row_bytes(prepared->format.depth), buffer_alignment);
    }

    constexpr Work work() const {
      const BlockFormat& format = prepared->format;
      const std::int64_t weights = std::int64_t{format.columns} * format.depth;
      // A thread that takes rows widens all the weights, and one that takes columns reads all the rows.
      const bool shares_columns = 8 * rows < format.columns || rows < 8 * block_row_granule;
      return {
          .load = {.units = rows,
                   .granule = block_row_granule,
                   // Reading a weight takes as long as several products.
                   .cost = cost_of(weights * (rows + 3)),
                   .scratch_bytes = own_rounded_bytes() + scratch_bytes(format, smaller(rows, band()), rounds_input),
                   .column_parts = shares_columns ? ceil_div(format.columns, format.strip) : 1},
          .columnwise_inputs = input_set(addend_input, multiplier_input),
          .macs = weights * rows};
    }

    KernelName kernel(const Backend auto& backend) const {
      return kernel_for<MultiplyBlocks>(backend, block_kernel_name(prepared->format, rounds_input));
    }

    const RoundedBlock* rounded_rows(const Backend auto& backend, const Tensors& tensors, Index first, Index count,
                                     std::byte* scratch) const {
      const BlockFormat& format = prepared->format;
      if (!rounds_input) return nullptr;
      if (is_rounded) return tensors.input<RoundedBlock>(rounded_input) + first * format.blocks;
      backend.run(RoundRows{{tensors.input<float>() + first * format.depth, as<std::uint8_t>(scratch), count,
                             format.depth, format.depth, rounded_row_bytes(format.depth)},
                            rounding_for(format)});
      return as<RoundedBlock>(scratch);
    }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const BlockFormat& format = prepared->format;
      const Range columns = share_of(format.columns, slice.part, slice.parts, format.strip);
      const Index bands = ceil_div(slice.units.size(), band());
      for (Index index = 0; index < bands; ++index) {
        const Range own = share_of(slice.units.size(), index, bands, smaller(band(), block_row_granule));
        const Index first = slice.units.begin + own.begin;
        const auto rows_of = [&](Index input) {
          const auto* all = tensors.input<float>(input);
          return all == nullptr ? nullptr : all + first * format.columns;
        };
        backend.run(MultiplyBlocks{.format = &format,
                                   .packed = as<std::byte>(packed),
                                   .input = tensors.input<float>() + first * format.depth,
                                   .rows = own.size(),
                                   .columns = columns,
                                   .rounded = rounded_rows(backend, tensors, first, own.size(), slice.scratch),
                                   .bias = tensors.input<float>(bias_input),
                                   .addend = rows_of(addend_input),
                                   .multiplier = rows_of(multiplier_input),
                                   .function = function,
                                   .clamp = clamp,
                                   .output = tensors.output<float>() + first * format.columns,
                                   .scratch = slice.scratch + own_rounded_bytes()});
      }
    }
  };

  constexpr Plan bind(const Specs& node, const PreparedBlocks& prepared) const {
    return {.prepared = &prepared,
            .packed = node.packed,
            .rows = node.out().shape.pixels(),
            .rounds_input = rounds_input && takes_rounded_input(prepared.format),
            .function = function,
            .clamp = clamp,
            .is_rounded = node.has(rounded_input)};
  }
};

/// Gives the row of weights, as floats, that each element of its first input names.
struct BlockGather {
  static constexpr Traits traits{
      .name = "block_gather", .arity = {2, 5}, .packed = block_input::all, .unaligned = block_input::all};

  BlockEncoding encoding = {};
  Index depth = 0;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::float32; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<Index> rows = block_columns(encoding, node);
    if (!rows) return rows.error();
    Shape output = node.in().shape;
    if (output.rank() == max_rank) return Error{ErrorKind::limit, "the rank exceeds the limit of 8"};
    if (*rows == 0 || depth < 1) return wrong_shape("the weights are empty");
    output.push_back(depth);
    return output;
  }

  constexpr Result<> check(const Specs& node) const {
    if (const Result<> checked = check_index_type(node.in()); !checked) return checked;
    return check_block_matrix(block_matrix(encoding, node, depth));
  }

  constexpr PreparedBlocks prepare(const Specs& node) const {
    return {node.target, block_matrix(encoding, node, depth)};
  }

  static BlockWeights weights(const Specs& node, const PreparedBlocks& prepared) {
    return BlockWeights::of(node, prepared.matrix);
  }

  /// The units are indices.
  struct Plan {
    const PreparedBlocks* prepared;
    const void* packed;
    Index count;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const {
      visit(prepared, Stored{packed, prepared->packed_bytes()}, count, index_type);
    }

    constexpr Work work() const {
      return {.load = {.units = count, .cost = cost_of(std::int64_t{count} * prepared->format.depth * 32)}};
    }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(), index_type}.check(prepared->format.columns, 0, count);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const BlockFormat& format = prepared->format;
      const Indices indices{tensors.input(), index_type};
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const scalar::PackedColumn row{format, as<std::byte>(packed), indices.place(unit, format.columns)};
        float* output = tensors.output<float>() + unit * format.depth;
        for (Index block = 0; block < format.blocks; ++block) output += row.read_weights(block, output);
      }
    }
  };

  static constexpr Plan bind(const Specs& node, const PreparedBlocks& prepared) {
    return {&prepared, node.packed, node.in().shape.count(), node.in().type};
  }
};

}  // namespace lapwing::detail::ops
