#pragma once
// Elements that are only moved, and so are known by their size alone.

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

template <std::semiregular T>
using Type = std::type_identity<T>;

/// Any element of this size, at any alignment.
template <Index Bytes>
struct [[gnu::may_alias]] Word {
  std::byte bytes[to_size(Bytes)];
};

/// Calls `visit(Type<Word<bytes>>{})`: operators that only move data are compiled once for each size.
template <std::invocable<Type<Word<1>>> Visit>
void with_word(Index bytes, const Visit& visit) {
  if (bytes <= 2) return bytes == 1 ? visit(Type<Word<1>>{}) : visit(Type<Word<2>>{});
  if (bytes == 4) return visit(Type<Word<4>>{});
  return bytes == 8 ? visit(Type<Word<8>>{}) : visit(Type<Word<16>>{});
}

}  // namespace lapwing::detail
