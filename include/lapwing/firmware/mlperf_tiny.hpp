#pragma once
// The device's side of MLPerf Tiny's serial protocol, by which the benchmark's runner loads inputs and times runs.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "lapwing/firmware/network.hpp"

namespace lapwing {

/// What the runner sends for a benchmark, and so what it gets back.
enum class MlperfTinyData : std::uint8_t {
  input_bytes,      ///< The input's own. The results are the first output.
  unsigned_pixels,  ///< Bytes, which an int8 input takes less 128.
  spectrogram,      ///< Floats. The result is the mean squared distance of the output from them.
};

/// For energy measurements: a function that makes a falling edge on the timestamp pin.
template <class F>
concept TimestampPin = std::invocable<F&>;

/// Give `receive` each character that the serial port gets. `Timer` is a clock, or a `TimestampPin`.
template <MlperfTinyData Data, class Net, class Timer, TextSink Sink>
requires(TickClock<Timer> || TimestampPin<Timer>) class MlperfTiny {
 public:
  /// The texts must outlive it.
  MlperfTiny(Net& network, Timer timer, Sink print, std::string_view benchmark, std::string_view vendor)
      : network_(network), timer_(std::move(timer)), print_(std::move(print)), benchmark_(benchmark), vendor_(vendor) {}

  /// Tells the runner that the device has booted.
  void start() {
    say("m-timestamp-mode-", TickClock<Timer> ? "performance" : "energy");
    timestamp();
    say("m-init-done");
    say("m-ready");
  }

  /// Carries out a command at its last character, and so can take as long as the runs that it asks for.
  void receive(char letter) {
    if (letter != '%') {
      const bool is_gap = letter == '\r' || letter == '\n' || letter == '\t';
      if (length_ < line_.size()) line_[length_] = is_gap ? ' ' : letter;
      if (length_ <= line_.size()) ++length_;
      return;
    }
    const std::size_t length = std::exchange(length_, 0);
    if (length > line_.size()) {
      say("e-[A command has at most 80 characters]");
    } else {
      rest_ = {line_.data(), length};
      obey(next_word());
    }
    say("m-ready");
  }

 private:
  using Input = decltype(std::declval<Net&>().input());
  using Level = std::remove_pointer_t<decltype(std::declval<Input>().data())>;

  static constexpr bool takes_floats = Data == MlperfTinyData::spectrogram;
  static constexpr std::size_t input_count = detail::to_size(Input::shape().count());
  static constexpr std::size_t capacity = input_count * (takes_floats ? sizeof(float) : sizeof(Level));
  static constexpr std::byte flipped_bits{Data == MlperfTinyData::unsigned_pixels && std::same_as<Level, qi8> ? 128
                                                                                                              : 0};

  void obey(std::string_view command) {
    if (command == "name") {
      say("m-name-dut-[", vendor_, "]");
    } else if (command == "profile") {
      say("m-profile-[ULPMark for tinyML Firmware V0.0.1]");
      say("m-model-[", benchmark_, "]");
    } else if (command == "timestamp") {
      timestamp();
    } else if (command == "db") {
      obey_buffer(next_word());
    } else if (command == "infer") {
      infer();
    } else if (command == "results") {
      print_results();
    } else if (command == "help") {
      say("name, profile, timestamp, db load N, db HEX, db print, infer [RUNS [WARMUPS]], results; each ends in %");
    } else if (!command.empty()) {
      say("e-[Unknown command: ", command, "]");
    }
  }

  void obey_buffer(std::string_view word) {
    if (word.empty()) return say("e-[Command 'db' requires a subcommand]");
    if (word == "print") return print_buffer();
    if (word != "load") return store(word);
    expected_ = loaded_ = 0;
    const std::optional<std::uint32_t> bytes = number(next_word());
    if (!bytes || *bytes == 0 || *bytes > capacity)
      return say("e-[Command 'db load' takes from 1 to ", capacity, " bytes]");
    expected_ = *bytes;
    say("m-[Expecting ", expected_, " bytes]");
  }

  /// A command with any fault stores nothing.
  void store(std::string_view digits) {
    if (digits.size() % 2 != 0) return say("e-[Insufficient number of hex digits]");
    for (const char digit : digits) {
      if (hex_value(digit) < 0) return say("e-[Invalid hex digit]");
    }
    if (loaded_ == expected_) return say("e-[No bytes are expected: send 'db load N' first]");
    for (std::size_t at = 0; at < digits.size() && loaded_ < expected_; at += 2)
      buffer()[loaded_++] =
          static_cast<std::byte>(hex_value(digits[at]) * 16 + hex_value(digits[at + 1])) ^ flipped_bits;
    if (loaded_ == expected_) say("m-load-done");
  }

  void print_buffer() {
    constexpr std::size_t per_line = 8;
    for (std::size_t at = 0; at < loaded_; ++at) {
      const auto byte = static_cast<unsigned>(buffer()[at] ^ flipped_bits);
      const char digits[] = {'-', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
      if (at % per_line == 0) put("m-buffer");
      put({digits, sizeof digits});
      if (at % per_line == per_line - 1 || at + 1 == loaded_) say();
    }
  }

  void infer() {
    const std::optional<std::uint32_t> runs = number(next_word(), 1);
    const std::optional<std::uint32_t> warmups = number(next_word(), 10);
    if (!runs || *runs == 0) return say("e-[Inference iterations must be >0]");
    if (!warmups) return say("e-[Inference warmup must be >=0]");
    if (loaded_ != capacity) return say("e-[Input db has ", loaded_, " bytes, expected ", capacity, "]");
    if constexpr (takes_floats) {
      const Input input = network_.input();
      for (std::size_t i = 0; i < input_count; ++i) input.data()[i] = level_for(floats_[i], input.quantization());
    }
    has_results_ = false;
    say("m-warmup-start-", *warmups);
    if (!run(*warmups)) return;
    say("m-warmup-done");
    say("m-infer-start-", *runs);
    timestamp();
    if (!run(*runs)) return;
    timestamp();
    say("m-infer-done");
    has_results_ = true;
    print_results();
  }

  bool run(std::uint32_t times) {
    RunStatus status;
    // The counter may wrap many times in all, but not within one node.
    for (; times > 0 && status; --times) status = network_.run([&](Index /*node*/) { count_ticks(); });
    if (!status) say("e-[", status.message(), "]");
    return static_cast<bool>(status);
  }

  void print_results() {
    if (!has_results_) return say("e-[There are no results: send 'infer' first]");
    const auto output = network_.output();
    const auto result = [&](std::size_t i) { return real_for(output.data()[i], output.quantization()); };
    put("m-results-[");
    if constexpr (takes_floats) {
      float sum = 0;
      for (std::size_t i = 0; i < input_count; ++i) sum += (result(i) - floats_[i]) * (result(i) - floats_[i]);
      put_decimal(sum / static_cast<float>(input_count));
    } else {
      for (std::size_t i = 0; i < detail::to_size(output.size()); ++i) {
        if (i > 0) put(",");
        put_decimal(result(i));
      }
    }
    say("]");
  }

  void timestamp() {
    if constexpr (TickClock<Timer>) {
      count_ticks();
      const std::uint64_t rate = timer_.ticks_per_second();
      say("m-lap-us-", ticks_ / rate * 1'000'000 + ticks_ % rate * 1'000'000 / rate);
    } else {
      timer_();
    }
  }

  void count_ticks() {
    if constexpr (TickClock<Timer>) {
      const auto now = timer_.now();
      ticks_ += detail::ticks_between(timer_, static_cast<decltype(now)>(last_reading_), now);
      last_reading_ = now;
    }
  }

  /// Bytes go straight into the model's input, which a run leaves as it is.
  std::byte* buffer() {
    return detail::as<std::byte>(takes_floats ? static_cast<void*>(floats_.data()) : network_.input().data());
  }

  static Level level_for(float real, [[maybe_unused]] const Quantization& levels) {
    if constexpr (Quantized<Level>) {
      return quantize<Level>(real, levels);
    } else {
      return real;
    }
  }

  template <Element T>
  static float real_for(T element, const Quantization& levels) {
    return levels.scale * (static_cast<float>(element) - static_cast<float>(levels.zero_point));
  }

  std::string_view next_word() {
    while (!rest_.empty() && rest_.front() == ' ') rest_.remove_prefix(1);
    const std::string_view word{rest_.data(), detail::smaller(rest_.find(' '), rest_.size())};
    rest_.remove_prefix(word.size());
    return word;
  }

  static std::optional<std::uint32_t> number(std::string_view word, std::optional<std::uint32_t> if_absent = {}) {
    if (word.empty()) return if_absent;
    std::uint64_t value = 0;
    for (const char digit : word) {
      if (digit < '0' || digit > '9') return {};
      value = value * 10 + static_cast<std::uint64_t>(digit - '0');
      if (value > UINT32_MAX) return {};
    }
    return static_cast<std::uint32_t>(value);
  }

  static int hex_value(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    const int lower = digit | ' ';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
  }

  void put(std::string_view text) { print_(text); }

  template <std::unsigned_integral Number>
  void put(Number number) {
    detail::JsonWriter<Sink>{print_}.integer(static_cast<std::int64_t>(number));
  }

  /// As `printf` has it with "%.3f".
  void put_decimal(float value) {
    if (value < 0) put("-");
    const double scaled = 1000 * static_cast<double>(value < 0 ? -value : value);
    if (!(scaled < 1e18)) return put(scaled > 0 ? "inf" : "nan");
    auto thousandths = static_cast<std::uint64_t>(scaled);
    const double rest = scaled - static_cast<double>(thousandths);
    if (rest > 0.5 || (rest == 0.5 && thousandths % 2 != 0)) ++thousandths;
    put(thousandths / 1000);
    put(".");
    for (const unsigned unit : {100U, 10U, 1U}) put(thousandths / unit % 10);
  }

  /// One line.
  void say(const auto&... parts) {
    (put(parts), ...);
    put("\r\n");
  }

  Net& network_;
  Timer timer_;
  Sink print_;
  std::string_view benchmark_;
  std::string_view vendor_;
  std::array<char, 80> line_ = {};
  std::size_t length_ = 0;
  std::string_view rest_;  ///< Of the command that is being carried out.
  std::array<float, takes_floats ? input_count : 0> floats_ = {};
  std::size_t expected_ = 0;
  std::size_t loaded_ = 0;
  bool has_results_ = false;
  std::uint64_t ticks_ = 0;
  std::uint64_t last_reading_ = 0;
};

}  // namespace lapwing
