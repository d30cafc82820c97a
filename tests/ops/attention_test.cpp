// Attention and its cache against a plain loop in doubles, on every instruction set.

#include "lapwing/ops/attention.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "support/backends.hpp"
#include "support/random.hpp"

namespace attending {
namespace {

using namespace lapwing;
using namespace lapwing::detail;
using Floats = std::vector<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();

double wide(float value) { return static_cast<double>(value); }

struct Operand {
  Spec spec = {.is_present = false};
  const void* data = nullptr;
};

/// Runs an operator as a session does, and returns the rule that its values break, if any.
template <OperatorType Op>
const char* apply(const Op& op, const AnyBackend& backend, const std::vector<Operand>& inputs, void* output,
                  void* second_output = nullptr) {
  std::vector<Spec> specs;
  std::vector<std::byte*> slots;
  for (const Operand& input : inputs) {
    specs.push_back(input.spec);
    slots.push_back(as<std::byte>(const_cast<void*>(input.data)));
  }
  slots.insert(slots.end(), {as<std::byte>(output), as<std::byte>(second_output)});
  std::vector<Binding> bindings;
  for (std::byte* const& slot : slots) bindings.push_back({slot == nullptr ? nullptr : &slot});
  const Spec result{.shape = op.infer({specs}).value()};
  const Specs node{specs, {&result, 1}};
  op.check(node).value();
  const auto plan = op.bind(node);
  const Tensors tensors{bindings.data(), bindings.data() + inputs.size()};
  if constexpr (requires { plan.check(tensors); }) {
    if (const Violation broken = plan.check(tensors)) return broken.rule;
  }
  const Workload load = plan.work().load;
  HeapStorage scratch{load.scratch_bytes * backend.threads()};
  share_out(backend, load, {scratch.data(), to_size(scratch.size())},
            [&](const Slice& slice) { plan.run(backend, tensors, slice); });
  return nullptr;
}

/// One item. Queries, keys and values are [place][head][feature], and the mask is [query][key].
struct Problem {
  Index queries = 1;
  Index places = 1;
  Index heads = 1;  ///< Of the keys.
  Index depth = 1;
  Index width = 1;
  AttentionRule rule = {};
  Floats q = drawn(1, queries* heads* rule.group* depth);
  Floats k = drawn(2, places* heads* depth);
  Floats v = drawn(3, places* heads* width);
  Floats mask = {};

  static Floats drawn(Index seed, Index count) {
    test::Random random{seed};
    Floats values(to_size(count));
    for (float& value : values) value = random.real(-2, 2);
    return values;
  }

  Index query_heads() const { return heads * rule.group; }
  Floats blank_output() const { return Floats(to_size(queries * query_heads() * width), 7); }

  bool sees(Index query, Index key) const {
    const Index ahead = key - query - (rule.window.aligns_ends ? places - queries : 0);
    return (rule.window.ahead < 0 || ahead <= rule.window.ahead) &&
           (rule.window.back < 0 || -ahead <= rule.window.back);
  }

  double score(Index row, Index key) const {
    const Index shared = key * heads + row % query_heads() / rule.group;
    double sum = 0;
    for (Index i = 0; i < depth; ++i) sum += wide(q[to_size(row * depth + i)]) * wide(k[to_size(shared * depth + i)]);
    sum *= wide(rule.factor);
    if (rule.cap > 0) sum = wide(rule.cap) * std::tanh(sum / wide(rule.cap));
    return mask.empty() ? sum : sum + wide(mask[to_size(row / query_heads() * places + key)]);
  }

  std::vector<double> expected() const {
    std::vector<double> output(blank_output().size());
    for (Index row = 0; row < queries * query_heads(); ++row) {
      std::vector<std::pair<Index, double>> seen;
      double largest = -HUGE_VAL;
      for (Index key = 0; key < places; ++key) {
        if (sees(row / query_heads(), key)) largest = std::max(largest, seen.emplace_back(key, score(row, key)).second);
      }
      double sum = 0;
      for (auto& each : seen) sum += each.second = std::exp(each.second - largest);
      for (const auto& each : seen) {
        const Index shared = each.first * heads + row % query_heads() / rule.group;
        for (Index i = 0; i < width; ++i)
          output[to_size(row * width + i)] += each.second / sum * wide(v[to_size(shared * width + i)]);
      }
    }
    return output;
  }

  /// With `transposes`, from keys and values that are stored as [head][feature][place].
  Floats computed(const AnyBackend& backend, bool transposes = false, float* shares = nullptr) const {
    const auto transposed = [&](const Floats& x) {
      Floats moved(x.size());
      const std::size_t line = x.size() / to_size(places);
      for (std::size_t at = 0; at < x.size(); ++at) moved[at % line * to_size(places) + at / line] = x[at];
      return moved;
    };
    const auto operand = [&](const Floats& x, Index features) {
      return Operand{{.shape = transposes ? Shape{1, heads, features, places} : Shape{1, places, heads, features}},
                     x.data()};
    };
    const Floats keys = transposes ? transposed(k) : k;
    const Floats values = transposes ? transposed(v) : v;
    ops::Attention op{{Shape{0, 2, 1, 3}, Shape{0, 2, 3, 1}, Shape{0, 2, 1, 3}}, rule, shares != nullptr};
    if (transposes) op.orders = {op.orders[0], Shape{0, 1, 2, 3}, Shape{0, 1, 3, 2}};
    Floats output = blank_output();
    apply(op, backend,
          {{{.shape = {1, queries, query_heads(), depth}}, q.data()},
           operand(keys, depth),
           operand(values, width),
           mask.empty() ? Operand{} : Operand{{.shape = {queries, places}}, mask.data()}},
          output.data(), shares);
    return output;
  }

  /// Requires as many queries as keys, which it takes in batches of these sizes, in turn.
  Floats cached(const AnyBackend& backend, ElementType type, const std::vector<Index>& batches) const {
    const CacheLayout layout{1, heads, depth, width, type, ceil_div(places, tile_places)};
    // What an earlier sequence has left there must not matter. These bytes are NaN in both types.
    const std::vector<std::uint32_t> keys(to_size(layout.keys_shape().count()), ~0U);
    const std::vector<std::uint32_t> values(to_size(layout.values_shape().count()), ~0U);
    const Operand all_keys{{type, layout.keys_shape()}, keys.data()};
    const Operand all_values{{type, layout.values_shape()}, values.data()};
    Floats output = blank_output();
    std::size_t turn = 0;
    for (std::int64_t length = 0, filled = 0; length < places; length = filled) {
      const auto first = static_cast<Index>(length);
      const Index rows = smaller(places - first, batches[turn++ % batches.size()]);
      const auto part = [&](const Floats& x, Index count, Index features) {
        return Operand{{.shape = {1, rows, count, features}}, x.data() + first * count * features};
      };
      const Spec one_length{ElementType::int64, {1}};
      REQUIRE(apply(ops::AppendToCache{}, backend,
                    {part(k, heads, depth), part(v, heads, width), all_keys, all_values, {one_length, &length}},
                    &filled) == nullptr);
      ops::Attention op{.rule = rule};
      op.orders[0] = {0, 2, 1, 3};
      apply(op, backend, {part(q, query_heads(), depth), all_keys, all_values, {}, {}, {one_length, &filled}},
            output.data() + first * query_heads() * width);
    }
    return output;
  }
};

/// Elements that are too far off, or are not finite in just one of the two.
Index count_wrong(const Floats& actual, const std::vector<double>& expected) {
  Index wrong = 0;
  for (std::size_t at = 0; at < actual.size(); ++at) {
    const bool is_near = std::fabs(wide(actual[at]) - expected[at]) < 1e-5;
    wrong += (std::isfinite(expected[at]) ? !is_near : std::isfinite(actual[at])) ? 1 : 0;
  }
  return wrong;
}

bool has_same_bits(const Floats& a, const Floats& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0;
}

void check_everywhere(const Problem& problem) {
  const std::vector<double> expected = problem.expected();
  for (const Dispatch& kernels : test::all_kernels()) {
    INFO(std::string{kernels.isa()}, ": ", problem.queries, " x ", problem.places, ", width ", problem.width);
    const Floats actual = problem.computed(kernels);
    CHECK(count_wrong(actual, expected) == 0);
    CHECK(count_wrong(problem.computed(kernels, true), expected) == 0);
  }
}

}  // namespace

TEST_CASE("attention is right for every height of a strip, and across tiles and chunks") {
  for (Index queries = 1; queries <= 7; ++queries) check_everywhere({queries, 70, 1, 5, 117, {0.4F}});
  check_everywhere({1, 1, 1, 1, 1});
  check_everywhere({2, 600, 2, 16, 32, {.factor = 0.3F, .group = 3}});
  check_everywhere({400, 20, 1, 3, 2, {0.5F}});
  check_everywhere({14, 290, 2, 19, 7, {.factor = 0.3F, .group = 2, .window = causal, .cap = 2}});
  check_everywhere({30, 540, 1, 4, 16, {.factor = 0.5F, .window = {270, 0, true}}});
  check_everywhere({270, 265, 1, 4, 3, {.factor = 0.5F, .window = {1, 1}}});
}

TEST_CASE("a mask may hide whole chunks, and gives NaN where it hides every key") {
  Problem problem{8, 530, 1, 6, 9, {0.5F}};
  problem.mask = Problem::drawn(4, 8 * 530);
  std::fill_n(problem.mask.begin(), 300, -infinity);
  std::fill_n(problem.mask.begin() + 530 + 250, 280, -infinity);
  std::fill_n(problem.mask.begin() + 2 * 530, 530, -infinity);
  std::fill_n(problem.mask.begin() + 3 * 530, 520, std::numeric_limits<float>::lowest());
  REQUIRE(std::isnan(problem.expected()[2 * 9]));
  check_everywhere(problem);
}

TEST_CASE("the shares that attention gives out are those that it mixes the values with") {
  // Where the values are the identity matrix, the output is the shares.
  constexpr Index places = 530;
  Problem problem{5, places, 1, 4, places, {.factor = 2, .window = {400, 0, true}}};
  for (std::size_t at = 0; at < problem.v.size(); ++at) problem.v[at] = at % (places + 1) == 0 ? 1 : 0;
  problem.mask = Floats(5 * places);
  std::fill_n(problem.mask.begin(), 300, -infinity);
  const std::vector<double> expected = problem.expected();
  for (const Dispatch& kernels : test::all_kernels()) {
    Floats shares = problem.blank_output();
    problem.computed(kernels, false, shares.data());
    CHECK(count_wrong(shares, expected) == 0);
  }
}

TEST_CASE("an infinity or a NaN reaches only the queries that see it") {
  for (const float poison : {infinity, std::numeric_limits<float>::quiet_NaN()}) {
    Problem problem{30, 30, 1, 4, 20, {.factor = 0.5F, .window = {7, 0, true}}};
    problem.v[3 * 20 + 18] = poison;
    problem.k[20 * 4] = poison;
    check_everywhere(problem);
  }
}

TEST_CASE("a cache gives the same bits however a sequence is split, on any number of threads") {
  for (const Index back : {-1, 40}) {
    Problem problem{275, 275, 2, 5, back < 0 ? 18 : 32, {.factor = 0.4F, .group = back < 0 ? 2 : 1}};
    problem.rule.window = {back, 0, true};
    // So that float16 loses nothing, and both types must agree.
    for (Floats* stored : {&problem.k, &problem.v}) {
      for (float& element : *stored) element = Half{wide(element)}.value();
    }
    const std::vector<double> expected = problem.expected();
    for (const Dispatch& kernels : test::all_kernels()) {
      INFO(std::string{kernels.isa()}, ", back ", back);
      const Floats whole = problem.computed(kernels);
      CHECK(count_wrong(whole, expected) == 0);
      CHECK(has_same_bits(problem.cached(kernels, ElementType::float32, {1, 100, 2, 7}), whole));
      CHECK(has_same_bits(problem.cached(ThreadPool{3, kernels}, ElementType::float16, {250, 1, 3, 1, 1}), whole));
    }
  }
}

TEST_CASE("a cache rounds to the nearest float16, and refuses what does not fit") {
  const CacheLayout layout{1, 1, 70, 21, ElementType::float16};
  const Floats key = Problem::drawn(1, 70);
  const Floats value = Problem::drawn(2, 21);
  for (const Dispatch& kernels : test::all_kernels()) {
    std::vector<Half> keys(70 * tile_places);
    std::vector<Half> values(21 * tile_places);
    const auto append = [&](std::int64_t length, std::int64_t start) {
      const Spec one{ElementType::int64, {1}};
      return apply(ops::AppendToCache{}, kernels,
                   {{{.shape = {1, 1, 1, 70}}, key.data()},
                    {{.shape = {1, 1, 1, 21}}, value.data()},
                    {{layout.type, layout.keys_shape()}, keys.data()},
                    {{layout.type, layout.values_shape()}, values.data()},
                    {one, &length},
                    {one, &start}},
                   &length);
    };
    CHECK(append(64, 64) != nullptr);
    CHECK(append(9, 10) != nullptr);
    CHECK(append(9, -1) != nullptr);
    CHECK(append(63, 63) == nullptr);
    for (std::size_t i = 0; i < key.size(); ++i) CHECK(keys[i * 64 + 63].bits == Half{wide(key[i])}.bits);
    for (std::size_t i = 0; i < value.size(); ++i) CHECK(values[63 * 21 + i].bits == Half{wide(value[i])}.bits);
  }
}

}  // namespace attending
