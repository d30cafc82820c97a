// An operator is known by its struct's own name, so that units for two instruction sets can share a graph.

#include <doctest/doctest.h>

#include <set>

#include "lapwing/graph/operation.hpp"
#include "lapwing/ops/list.hpp"

namespace another_instruction_set {

struct Pool2d : lapwing::detail::ops::Pool2d {};

}  // namespace another_instruction_set

namespace {

template <class... Ops>
bool have_distinct_kinds(lapwing::detail::TypeList<Ops...> /*list*/) {
  return std::set<const void*>{lapwing::detail::Operation::kind_of<Ops>()...}.size() == sizeof...(Ops);
}

TEST_CASE("operators are told apart by name, whatever their namespace") {
  CHECK(have_distinct_kinds(lapwing::detail::AllOperators{}));
  const lapwing::detail::Operation pooling{another_instruction_set::Pool2d{}};
  CHECK(pooling.as<lapwing::detail::ops::Pool2d>() != nullptr);
}

}  // namespace
