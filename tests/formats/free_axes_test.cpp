// Any axis of any recorded model may be free. Resized along it, the model must do what it does with that shape fixed.

#include <doctest/doctest.h>

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "lapwing/ops/wide.hpp"
#include "support/allocations.hpp"
#include "support/engine.hpp"
#include "support/onnx_records.hpp"
#include "support/peer_records.hpp"
#include "support/random.hpp"

namespace free_axes {
namespace {

using namespace lapwing;

/// Small integers, which are valid as indices. The shapes are those that the inputs have now.
void fill(Session& session) {
  test::Random random{1};
  for (Index port = 0; port < std::ssize(session.inputs()); ++port) {
    const AnyView input = session.input(port);
    const ElementType type = input.spec().type;
    for (Index i = 0; i < input.spec().shape.count() && detail::is_number(type); ++i) {
      const double value = detail::is_real(type) ? static_cast<double>(random.real(-1, 1))
                                                 : static_cast<double>(random.between(0, bits_of(type) == 8 ? 100 : 1));
      const double stored = type == ElementType::boolean ? std::fmod(value, 2) : value;
      detail::store_wide(&stored, 1, type, input.bytes().data(), i);
    }
  }
}

bool are_near(const AnyView& actual, const AnyView& expected) {
  if (actual.spec() != expected.spec()) return false;
  const ElementType type = expected.spec().type;
  for (Index i = 0; i < expected.spec().shape.count() && detail::is_number(type); ++i) {
    const auto got = detail::wide_at<double>(type, actual.bytes().data(), i);
    const auto wanted = detail::wide_at<double>(type, expected.bytes().data(), i);
    const double room = detail::is_short_real(type) ? 2e-3 : detail::is_real(type) ? 1e-4 : 0;
    const bool is_near = got == wanted || std::fabs(got - wanted) <= room * (1 + std::fabs(wanted));
    if (!is_near && !(std::isnan(got) && std::isnan(wanted))) return false;
  }
  return true;
}

class Trial {
 public:
  explicit Trial(Graph graph) : graph_(std::move(graph)) {}

  /// Returns how many resizes compiled nothing.
  Index run() {
    std::set<Index> extents;
    for (const detail::ValueId id : graph_.subgraphs[0].inputs) {
      const Shape& shape = graph_.subgraphs[0].value(id).spec.shape;
      extents.insert(shape.begin(), shape.end());
    }
    Index bindings = 0;
    for (const Index extent : extents) {
      HostResult<Session> session = test::session_of(with(extent, extent, true));
      if (!session) continue;
      for (const Index other : {extent + 2, extent == 1 ? 2 : Index{1}}) bindings += compare(*session, extent, other);
    }
    return bindings;
  }

 private:
  /// All axes of one extent get another.
  Graph with(Index extent, Index other, bool is_free) const {
    Graph graph = graph_;
    detail::Subgraph& main = graph.subgraphs[0];
    main.shared_axes.assign(is_free ? 1 : 0, {});
    for (const detail::ValueId id : main.inputs) {
      detail::Value& input = main.value(id);
      input.free_axes = 0;
      for (Index axis = 0; axis < input.spec.shape.rank(); ++axis) {
        if (input.spec.shape[axis] != extent) continue;
        input.spec.shape[axis] = other;
        if (is_free) input.free_axes |= 1U << axis;
        if (is_free) main.shared_axes[0].push_back({id, axis});
      }
    }
    return graph;
  }

  Index compare(Session& session, Index extent, Index other) const {
    CAPTURE(extent);
    CAPTURE(other);
    const Graph fixed = with(extent, other, false);
    std::vector<InputShape> shapes;
    for (const detail::ValueId id : fixed.subgraphs[0].inputs)
      shapes.push_back({fixed.subgraphs[0].value(id).name, fixed.subgraphs[0].value(id).spec.shape});
    HostResult<Session> expected = test::session_of(fixed);
    const long before = test::allocations();
    const bool is_resized = static_cast<bool>(session.resize(shapes));
    const bool compiled_nothing = test::allocations() - before < 8;
    CHECK(is_resized == static_cast<bool>(expected));
    if (!is_resized || !expected) return 0;

    session.reset();
    fill(session);
    fill(*expected);
    const bool has_run = static_cast<bool>(expected->run());
    CHECK(static_cast<bool>(session.run()) == has_run);
    for (Index port = 0; has_run && port < std::ssize(session.outputs()); ++port)
      CHECK(are_near(session.output(port), expected->output(port)));
    return compiled_nothing ? 1 : 0;
  }

  Graph graph_;
};

TEST_CASE("recorded ONNX models give the same when resized as with the shape fixed") {
  Index bindings = 0;
  for (const test::onnx::Record& record : test::onnx::records()) {
    CAPTURE(record.name);
    if (const HostResult<Graph> graph = test::decode_graph(record.model)) bindings += Trial{*graph}.run();
  }
  CHECK(bindings > 100);
}

TEST_CASE("recorded TFLite models give the same when resized as with the shape fixed") {
  Index bindings = 0;
  for (const test::Record& record : test::records()) {
    CAPTURE(record.name);
    if (const HostResult<Graph> graph = test::decode_graph(test::bytes_of(record.model)))
      bindings += Trial{*graph}.run();
  }
  CHECK(bindings > 100);
}

}  // namespace
}  // namespace free_axes
