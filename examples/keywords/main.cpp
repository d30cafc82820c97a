// Keyword spotting on a board. Each window of sound goes through the front end, and the last second of its features
// through the keyword model. The windows come from windows.raw, where a product would have a microphone.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>

#include "board.hpp"
#include "front_end.hpp"
#include "keywords.hpp"

namespace {

// The front end tracks the noise, so it has an arena to itself.
front_end::Network<> listener;
keywords::Network<> spotter;

std::span<std::byte> bytes_of(const auto& tensor) {
  return std::as_writable_bytes(std::span{tensor.data(), static_cast<std::size_t>(tensor.size())});
}

/// A run leaves its input as it is, so that can hold the history.
void append(std::span<const std::byte> features, std::span<std::byte> history) {
  std::memmove(history.data(), history.data() + features.size(), history.size() - features.size());
  std::ranges::copy(features, history.last(features.size()).begin());
}

std::uint32_t ticks_of_a_run(auto& network) {
  const std::uint32_t start = board::ticks();
  network.run();
  return board::ticks() - start;
}

void say(std::initializer_list<std::uint32_t> numbers) {
  for (const std::uint32_t number : numbers) {
    board::print(" ");
    board::print(number);
  }
  board::print("\n");
}

}  // namespace

int firmware_main() {
  const board::File windows{"windows.raw", board::File::Mode::read};
  const board::File all_scores{"scores.raw", board::File::Mode::append};
  const std::span<std::byte> features = bytes_of(listener.output());
  const std::span<std::byte> history = bytes_of(spotter.input());
  const auto scores = spotter.output();
  std::uint32_t listening = 0;
  std::uint32_t spotting = 0;
  for (std::uint32_t window = 1; windows.read(bytes_of(listener.input())); ++window) {
    listening = ticks_of_a_run(listener);
    append(features, history);
    if (window * features.size() < history.size()) continue;
    spotting = ticks_of_a_run(spotter);
    all_scores.write(bytes_of(scores));
    const auto* best = std::max_element(scores.data(), scores.data() + scores.size());
    const float percent = 100 * dequantize(*best, scores.quantization());
    board::print("heard");
    say({window, static_cast<std::uint32_t>(best - scores.data()), static_cast<std::uint32_t>(percent)});
  }
  board::print("ticks");
  say({listening, spotting, board::ticks_per_second});
  return 0;
}
