// Layers and sessions keep their backends alive, or refuse those that they cannot keep.

#include <doctest/doctest.h>

#include <algorithm>
#include <concepts>
#include <memory>
#include <optional>
#include <utility>

#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/ops.hpp"
#include "support/engine.hpp"

using namespace lapwing;

namespace {

/// Runs tasks in order. Its token tells how many such executors exist.
struct WatchedThreads {
  std::shared_ptr<int> calls;

  static Index threads() { return 2; }
  void parallel_for(Index tasks, Index /*workers*/, TaskFunction task) const {
    ++*calls;
    for (Index index = 0; index < tasks; ++index) task(index, 0);
  }
};

struct Counting : Scalar {
  int jobs = 0;
};

template <class Holder, class... Rest>
constexpr bool takes_only_named_state =
    std::constructible_from<Holder, Counting&, Rest...> && !std::constructible_from<Holder, Counting, Rest...>;

static_assert(takes_only_named_state<AnyBackend>);
static_assert(takes_only_named_state<Add<Counting>>);
static_assert(takes_only_named_state<Softmax<float, Counting>>);
static_assert(takes_only_named_state<Activate<float, Counting>, Clamp>);
static_assert(takes_only_named_state<Mean<Counting, 1>, WithAxes<1>>);
static_assert(takes_only_named_state<decltype(FullyConnected{std::declval<Counting&>(), Tensor<float, 2, 2>{},
                                                             Tensor<float, 2>{}}),
                                     Tensor<float, 2, 2>, Tensor<float, 2>>);
static_assert(!std::constructible_from<AnyBackend, ThreadPool<Counting>>);

TEST_CASE("a layer can be made from a temporary backend") {
  const Softmax chosen{*runtime_simd()};
  const Softmax pooled{ThreadPool<Scalar>{2}};
  const Softmax erased{AnyBackend{ThreadPool<Dispatch>{2, *runtime_simd()}}};
  const Tensor<float, 4096, 4> zeros;
  for (const auto& y : {chosen(zeros), pooled(zeros), erased(zeros)}) CHECK(std::ranges::count(y, 0.25F) == y.size());
}

TEST_CASE("a pool's threads end with the last layer that uses them") {
  const auto calls = std::make_shared<int>(0);
  const auto make_layer = [&] {
    const ThreadPool<Scalar, WatchedThreads> pool{WatchedThreads{calls}};
    return Softmax{pool};
  };
  std::optional layer{make_layer()};
  REQUIRE(calls.use_count() == 2);
  CHECK((*layer)(Tensor<float, 4096, 4>{})(4095, 3) == 0.25F);
  CHECK(*calls == 1);
  layer.reset();
  CHECK(calls.use_count() == 1);
}

Session digits_on(const AnyBackend& backend) {
  return *test::session_of(*test::read_graph(LAPWING_SOURCE_DIR "/examples/digits/data/digits_f32.tflite"), backend);
}

TEST_CASE("a pool's threads end with the last session that uses them") {
  const auto calls = std::make_shared<int>(0);
  std::optional session{digits_on(ThreadPool<Scalar, WatchedThreads>{WatchedThreads{calls}})};
  REQUIRE(calls.use_count() == 2);
  CHECK(session->backend().threads() == 2);
  CHECK(session->run());
  session.reset();
  CHECK(calls.use_count() == 1);
}

TEST_CASE("a session refuses an input or output that it lacks") {
  Session session = digits_on(Scalar{});
  CHECK_THROWS_WITH_AS(session.input(1000), "there is no input 1000 (the model has 1)", BadResult<Diagnostics>);
  CHECK_THROWS_WITH_AS(session.output(-1), "there is no output -1 (the model has 1)", BadResult<Diagnostics>);
  CHECK_THROWS_AS(session.output(1), BadResult<Diagnostics>);
}

}  // namespace
