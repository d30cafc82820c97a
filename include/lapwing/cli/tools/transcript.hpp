#pragma once
// What a replaced tool prints, and numbers as its streams spell them.

#include <string>
#include <string_view>
#include <utility>

#include "lapwing/cli/console.hpp"

namespace lapwing::detail {

/// Six significant digits, as `std::cout << value` gives.
inline std::string streamed(double value) { return significant(value, 6); }

/// The old tool's stdout.
class Transcript {
 public:
  /// Keeps the text until `take`, so that threads do not mix their lines.
  void hold() { is_held_ = true; }
  std::string take() { return std::exchange(held_, {}); }

  void write(std::string_view text) {
    if (is_held_) {
      held_ += text;
    } else {
      print_result(text);
    }
  }

  /// One line, whatever names it holds.
  template <MessagePart... Parts>
  void line(const Parts&... parts) {
    write(printable(join(parts...)) + "\n");
  }

 private:
  bool is_held_ = false;
  std::string held_;
};

}  // namespace lapwing::detail
