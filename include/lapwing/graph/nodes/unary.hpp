#pragma once
// Functions of one element: on plain numbers of any type, as a table of levels, and from one type to another.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lapwing/graph/function.hpp"
#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/graph/nodes/pairwise.hpp"
#include "lapwing/graph/nodes/pixelwise.hpp"
#include "lapwing/ops/exact.hpp"

namespace lapwing::detail::nodes {

struct Unary {
  static constexpr Arity arity{};

  Function function = Function::absolute;

  const char* name() const { return name_of(function); }

  void infer(Operands& node) const {
    const ElementType type = node.in().type;
    require_number(type);
    require(facts_of(function).domain != (is_real(type) ? Domain::integers : Domain::reals), "it cannot take ", type,
            " elements");
    node.give(type, node.in().shape);
  }

  bool has_kernel(const Operands& node) const {
    return node.in().type == ElementType::float32 && facts_of(function).kernel == FunctionKernel::map_reals;
  }

  Operator describe(const Preparation& node) const {
    if (!has_kernel(node)) return {};
    return op::Activate{{function}};
  }

  Step prepare(Preparation& node) const {
    if (has_kernel(node)) {
      return pixelwise_step<float, float>(node, 12, node.kernel<MapReals>(),
                                          [real = function](const AnyBackend& backend, Pixels<const float> x,
                                                            Pixels<float> y, Range pixels, Index channels) {
                                            backend.run(MapReals{longest_runs(x, y, pixels, channels), real});
                                          });
    }
    return {.work = element_workload(node.in().shape, 40),
            .run =
                [self = *this, type = node.in().type](const Call& call) {
                  with_wide(type, [&]<Wide T>(Type<T>) {
                    for_each_chunk(call.slice.units, [&](Index first, Index count) {
                      T values[wide_chunk];
                      load_wide({type, call.input(), first}, count, values);
                      for (T& value : std::span{values, to_size(count)}) {
                        if constexpr (std::integral<T>) {
                          value = function_of(self.function, value, type);
                        } else {
                          value = function_of(self.function, value);
                        }
                      }
                      store_wide(values, count, type, call.output(), first);
                    });
                  });
                },
            .kernel = "scalar"};
  }
};

/// The same stored numbers as the output's type, whatever scales there are. See `converted`.
struct Cast {
  static constexpr Arity arity{};

  bool is_implied = false;  ///< It rounds what was only computed in a wider type, so a reader may skip it.

  static const char* name() { return "cast"; }

  static void infer(Operands& node) {
    if (node.in().type != node.out().type) {
      require_number(node.in().type);
      require_number(node.out().type);
    }
    node.out().shape = node.in().shape;
  }

  static Operator describe(const Preparation& node) {
    if (node.in().type != node.out().type) return {};
    return op::Reshape{};
  }

  static Step prepare(Preparation& node) {
    if (node.in().type == node.out().type) return view_step(node);
    return {.work = element_workload(node.in().shape, 8),
            .run =
                [from = node.in().type, to = node.out().type](const Call& call) {
                  with_wide(from, [&]<Wide T>(Type<T>) {
                    for_each_chunk(call.slice.units, [&](Index first, Index count) {
                      T values[wide_chunk];
                      load_wide({from, call.input(), first}, count, values);
                      store_wide(values, count, to, call.output(), first);
                    });
                  });
                },
            .kernel = "copy"};
  }
};

/// Any function from an integer of 8 or 16 bits to one of at most 32, worked out once for each level.
struct Tabulate {
  static constexpr Arity arity{};

  std::string function_name;
  std::shared_ptr<const std::vector<std::int32_t>> results;  ///< From the lowest level up.

  /// The function's results are saturated.
  static Tabulate of(std::string name, ElementType from, ElementType to,
                     const std::function<std::int64_t(std::int32_t)>& function) {
    require_support(is_integer(from) && element_bytes(from) <= 2 && is_integer(to) && element_bytes(to) <= 4,
                    "it is unsupported from ", from, " to ", to);
    auto results = std::make_shared<std::vector<std::int32_t>>();
    for (std::int64_t level = LevelRange{from}.lowest; level <= LevelRange{from}.highest; ++level)
      results->push_back(
          static_cast<std::int32_t>(LevelRange{to}.saturate(function(static_cast<std::int32_t>(level)))));
    return {std::move(name), std::move(results)};
  }

  std::string name() const { return function_name; }

  void infer(Operands& node) const {
    require(is_integer(node.in().type) && is_integer(node.out().type) && element_bytes(node.in().type) <= 2 &&
                std::ssize(*results) == Index{1} << (8 * element_bytes(node.in().type)),
            "the table does not fit ", node.in().type, " elements");
    node.out().shape = node.in().shape;
  }

  static bool maps_bytes(const Operands& node) {
    return element_bytes(node.in().type) == 1 && element_bytes(node.out().type) == 1;
  }

  ByteTable byte_table(const Operands& node) const {
    const auto lowest = static_cast<std::int32_t>(LevelRange{node.in().type}.lowest);
    return ByteTable::of<qu8, qu8>([&](std::int32_t byte) { return (*results)[to_size((byte - lowest) & 255)] & 255; });
  }

  Operator describe(const Preparation& node) const {
    return maps_bytes(node) ? describe_table(byte_table(node)) : Operator{};
  }

  Step prepare(Preparation& node) const {
    if (maps_bytes(node)) return table_step(node, byte_table(node));
    return {.work = element_workload(node.in().shape, 12),
            .run =
                [table = results, from = node.in().type, to = node.out().type](const Call& call) {
                  const std::int32_t* at_zero = table->data() - LevelRange{from}.lowest;
                  for_each_chunk(call.slice.units, [&](Index first, Index count) {
                    std::int64_t levels[wide_chunk];
                    load_wide({from, call.input(), first}, count, levels);
                    for (Index i = 0; i < count; ++i) levels[i] = at_zero[levels[i]];
                    store_wide(levels, count, to, call.output(), first);
                  });
                },
            .kernel = "table"};
  }
};

}  // namespace lapwing::detail::nodes
