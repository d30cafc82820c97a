#pragma once
// A value or the reason that there is none, without heap or exceptions.

#include <concepts>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/core/isa.hpp"

namespace lapwing {

enum class ErrorKind : std::uint8_t {
  invalid,      ///< A damaged, inconsistent or mismatched input.
  unsupported,  ///< Valid, but it needs an operator, attribute or type that Lapwing lacks.
  limit,        ///< A stated limit, a buffer, the memory or the disk is too small.
};

/// The error of the bare-metal layers. Host layers return `Diagnostics` instead.
struct Error {
  ErrorKind kind = ErrorKind::invalid;
  const char* reason = "";
  Index required_bytes = 0;  ///< For a buffer that is too small: the size that would do.

  constexpr const char* message() const { return reason; }
};

template <class E>
concept ErrorType = std::semiregular<E> && requires(const E& error) {
  { error.message() } -> std::convertible_to<const char*>;
};

/// Thrown by `value()` on a result that holds an error. Without exceptions, `value()` traps.
template <ErrorType E>
class BadResult : public std::exception {
 public:
  explicit BadResult(E error) : error_(std::move(error)) {}
  const char* what() const noexcept override { return error_.message(); }
  const E& error() const { return error_; }

 private:
  E error_;
};

namespace detail {

template <ErrorType E>
LAPWING_ISA_TAG [[noreturn]] void raise([[maybe_unused]] const E& error) {
#if defined(__cpp_exceptions)
  throw BadResult<E>(error);
#else
  __builtin_trap();
#endif
}

/// False in the drop-in and in exported files, where a `throw` would bring the heap into firmware that has exceptions
/// on.
inline constexpr bool throws_on_misuse = true;

LAPWING_ISA_TAG [[noreturn, gnu::cold]] inline void refuse(const char* reason) {
  raise(Error{ErrorKind::invalid, reason});
}

/// For the arguments of functions that have no `Result` to return.
[[gnu::always_inline]] constexpr void expect(bool condition, const char* reason) {
  if (condition) return;
  if constexpr (throws_on_misuse) refuse(reason);
  __builtin_trap();
}

/// Whether `index` is one of 0 to `count - 1`, for a count that is not negative.
[[gnu::always_inline]] constexpr bool is_below(Index index, Index count) { return to_size(index) < to_size(count); }

/// Deliberately not `constexpr`: for static shapes, reaching this call is a compile error that quotes its reason.
inline Error wrong_shape(const char* reason) { return {ErrorKind::invalid, reason}; }

}  // namespace detail

template <class T = void, ErrorType E = Error>
class [[nodiscard]] Result {
 public:
  constexpr Result(T value) : value_(std::move(value)) {}  // NOLINT(*-explicit-*): `return value;` should work
  constexpr Result(E error) : error_(std::move(error)) {}  // NOLINT(*-explicit-*)

  constexpr explicit operator bool() const { return value_.has_value(); }
  /// Requires a failure.
  constexpr const E& error() const { return error_; }

  constexpr T& value() & { return check(), *value_; }
  constexpr const T& value() const& { return check(), *value_; }
  constexpr T value() && { return check(), std::move(*value_); }
  constexpr T& operator*() & { return value(); }
  constexpr const T& operator*() const& { return value(); }
  constexpr T operator*() && { return std::move(*this).value(); }
  constexpr T* operator->() { return &value(); }
  constexpr const T* operator->() const { return &value(); }

 private:
  constexpr void check() const {
    if (!value_) detail::raise(error_);
  }

  std::optional<T> value_;
  E error_;
};

template <ErrorType E>
class [[nodiscard]] Result<void, E> {
 public:
  constexpr Result() = default;
  constexpr Result(E error) : error_(std::move(error)) {}  // NOLINT(*-explicit-*)

  constexpr explicit operator bool() const { return !error_.has_value(); }
  /// Requires a failure.
  constexpr const E& error() const { return *error_; }
  constexpr void value() const {
    if (error_) detail::raise(*error_);
  }

 private:
  std::optional<E> error_;
};

}  // namespace lapwing
