#pragma once
// Errors of the host layers. Inside them a problem is thrown; every public function returns it instead.

#include <algorithm>
#include <concepts>
#include <exception>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lapwing/core/element.hpp"
#include "lapwing/core/result.hpp"
#include "lapwing/core/shape.hpp"

namespace lapwing {

struct Diagnostic {
  ErrorKind kind = ErrorKind::invalid;
  std::string message;
};

/// Every problem that one call found, so that a model's blockers are all reported at once.
class Diagnostics {
 public:
  Diagnostics() = default;
  Diagnostics(ErrorKind kind, std::string message) { add(kind, std::move(message)); }

  void add(ErrorKind kind, std::string message) {
    // A null character in a name from a file would end the text there.
    std::ranges::replace(message, '\0', '?');
    text_ += (items_.empty() ? "" : "\n") + message;
    items_.push_back({kind, std::move(message)});
  }

  /// Adds other problems, each after `context` (a file or a node) where one is given.
  void add(const Diagnostics& others, const std::string& context = {}) {
    for (const Diagnostic& item : others.items_) {
      add(item.kind, context.empty() ? item.message : context + ": " + item.message);
    }
  }

  bool empty() const { return items_.empty(); }
  const std::vector<Diagnostic>& items() const { return items_; }

  /// `unsupported` only if nothing else is wrong: support would not make a damaged model run.
  ErrorKind kind() const {
    const auto worse =
        std::ranges::find_if(items_, [](const Diagnostic& item) { return item.kind != ErrorKind::unsupported; });
    return worse == items_.end() ? ErrorKind::unsupported : worse->kind;
  }

  /// All the messages, one a line.
  const char* message() const { return text_.c_str(); }

 private:
  std::vector<Diagnostic> items_;
  std::string text_;
};

/// A value, or the reasons why there is none.
template <class T = void>
using HostResult = Result<T, Diagnostics>;

/// As in "1x224x224x3".
inline std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index extent : shape) text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text.empty() ? "scalar" : text;
}

namespace detail {

inline void append(std::string& text, std::string_view part) { text += part; }
inline void append(std::string& text, const Shape& shape) { text += to_string(shape); }
inline void append(std::string& text, ElementType type) { text += name_of(type); }

template <class T>
requires std::is_arithmetic_v<T>
void append(std::string& text, T number) { text += std::to_string(number); }

template <class T>
concept MessagePart = requires(std::string& text, const T& part) {
  append(text, part);
};

/// Joins strings, numbers, shapes and element types.
template <MessagePart... Parts>
std::string join(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

using Failure = BadResult<Diagnostics>;

template <MessagePart... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Failure({kind, join(parts...)});
}

/// Refuses bad input.
template <MessagePart... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(ErrorKind::invalid, parts...);
}

/// Refuses valid input that Lapwing cannot run.
template <MessagePart... Parts>
void require_support(bool condition, const Parts&... parts) {
  if (!condition) fail(ErrorKind::unsupported, parts...);
}

/// The exception being handled, as diagnostics after `context`.
inline Diagnostics current_problems(const std::string& context) {
  Diagnostics problems;
  try {
    throw;
  } catch (const Failure& failure) {
    problems.add(failure.error(), context);
  } catch (const BadResult<Error>& failure) {
    problems.add({failure.error().kind, failure.what()}, context);
  } catch (const std::bad_alloc&) {
    problems.add({ErrorKind::limit, "out of memory"}, context);
  } catch (const std::exception& exception) {
    problems.add({ErrorKind::invalid, exception.what()}, context);
  }
  return problems;
}

/// The boundary of a public function: returns what `body` returns, or what it throws.
template <std::invocable Body>
HostResult<std::invoke_result_t<Body>> guarded(Body&& body, const std::string& context = {}) {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Body>>) {
      body();
      return {};
    } else {
      return body();
    }
  } catch (const std::exception&) {
    return current_problems(context);
  }
}

}  // namespace detail
}  // namespace lapwing
