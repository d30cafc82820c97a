#pragma once
// A progress bar on a terminal, and Ctrl-C that ends a measurement without losing it.

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <string>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include "lapwing/analysis/measure.hpp"

namespace lapwing::detail {

/// While it exists, the first Ctrl-C is only noted. Another, a second or more later, ends the program.
class Interruption {
 public:
  Interruption() : previous_(std::signal(SIGINT, note)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() {
    std::signal(SIGINT, previous_);
    asked_at = 0;
  }

  static bool is_asked() { return asked_at != 0; }

 private:
  /// One request can arrive twice, as from `timeout`, which signals its child and then the whole group.
  static void note(int signal) {
    const std::uint64_t now = SteadyClock::now();
    std::uint64_t first = 0;
    if (asked_at.compare_exchange_strong(first, now) || now < first + 1'000'000'000) return;
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline std::atomic<std::uint64_t> asked_at = 0;

  void (*previous_)(int);
};

/// Draws on stderr if that is a terminal, a few times a second, and wipes its line at the end.
class ProgressBar {
 public:
  ProgressBar(std::string label, bool quiet) : label_(std::move(label)), is_shown_(!quiet && is_terminal()) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (is_drawn_) std::fputs("\r\x1B[K", stderr);
  }

  Progress callback() {
    return [this](double done) {
      if (is_shown_ && SteadyClock::now() > next_) draw(clamped(done, 0.0, 1.0));
      return !Interruption::is_asked();
    };
  }

 private:
  static constexpr std::uint64_t interval_ns = 200'000'000;

  static bool is_terminal() {
#if __has_include(<unistd.h>)
    return isatty(STDERR_FILENO) != 0;
#else
    return false;
#endif
  }

  void draw(double done) {
    constexpr std::size_t width = 30;
    std::string bar(static_cast<std::size_t>(done * width), '#');
    bar.resize(width, '.');
    std::fputs(join("\r", label_, " [", bar, "] ", static_cast<int>(100 * done), "%\x1B[K").c_str(), stderr);
    is_drawn_ = true;
    next_ = SteadyClock::now() + interval_ns;
  }

  std::string label_;
  bool is_shown_;
  bool is_drawn_ = false;
  std::uint64_t next_ = SteadyClock::now() + interval_ns;
};

}  // namespace lapwing::detail
