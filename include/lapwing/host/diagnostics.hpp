#pragma once
// Errors of the host layers. Inside them a problem is thrown; every public function returns it instead.

#include <algorithm>
#include <concepts>
#include <exception>
#include <initializer_list>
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

/// A string, number, shape or element type within a message. It only points to it, so that the templates below, which
/// are instantiated for nearly every call, stay one line of code each.
class MessagePiece {
 public:
  // NOLINTBEGIN(*-explicit-*)
  MessagePiece(const char* text) : part_(text), append_(append_text<char>) {}
  MessagePiece(const std::string& text) : part_(&text), append_(append_text<std::string>) {}
  MessagePiece(const std::string_view& text) : part_(&text), append_(append_text<std::string_view>) {}
  MessagePiece(const Shape& shape) : part_(&shape), append_(append_value<Shape>) {}
  MessagePiece(const ElementType& type) : part_(&type), append_(append_value<ElementType>) {}
  template <class T>
  requires std::is_arithmetic_v<T> MessagePiece(const T& number) : part_(&number), append_(append_value<T>) {}
  // NOLINTEND(*-explicit-*)

  void append_to(std::string& text) const { append_(text, part_); }

 private:
  template <class T>
  static void append_text(std::string& text, const void* part) {
    if constexpr (std::is_same_v<T, char>) {
      text += static_cast<const char*>(part);
    } else {
      text += *static_cast<const T*>(part);
    }
  }

  template <class T>
  static void append_value(std::string& text, const void* part) {
    using std::to_string;
    if constexpr (std::is_same_v<T, ElementType>) {
      text += name_of(*static_cast<const T*>(part));
    } else {
      text += to_string(*static_cast<const T*>(part));
    }
  }

  const void* part_;
  void (*append_)(std::string& text, const void* part);
};

template <class T>
concept MessagePart = requires(const T& part) {
  MessagePiece{part};
};

inline std::string join_pieces(std::initializer_list<MessagePiece> pieces) {
  std::string text;
  for (const MessagePiece& piece : pieces) piece.append_to(text);
  return text;
}

/// Joins strings, numbers, shapes and element types.
template <MessagePart... Parts>
std::string join(const Parts&... parts) {
  return join_pieces({parts...});
}

using Failure = BadResult<Diagnostics>;

[[noreturn, gnu::cold]] inline void fail_with(ErrorKind kind, std::initializer_list<MessagePiece> pieces) {
  throw Failure({kind, join_pieces(pieces)});
}

template <MessagePart... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  fail_with(kind, {parts...});
}

/// Refuses bad input.
template <MessagePart... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail_with(ErrorKind::invalid, {parts...});
}

/// Refuses valid input that Lapwing cannot run.
template <MessagePart... Parts>
void require_support(bool condition, const Parts&... parts) {
  if (!condition) fail_with(ErrorKind::unsupported, {parts...});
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
