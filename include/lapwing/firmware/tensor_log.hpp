#pragma once
// Tensors as lines of a serial log, which `lapwing verify --log` reads.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "lapwing/firmware/digest.hpp"
#include "lapwing/runner/json_writer.hpp"

namespace lapwing {

/// Prints one line of JSON. `input` is the tensor's place among the model's inputs, if it is one; log those first.
template <TextSink Sink>
void log_tensor(Sink&& print, std::string_view name, std::span<const std::byte> bytes, Index input = -1) {
  detail::JsonWriter<std::remove_reference_t<Sink>> json{print};
  json.open("{");
  json.key("tensor").text(name);
  if (input >= 0) json.key("input").integer(input);
  json.key("checksum").integer(detail::checksum_of(bytes.data(), static_cast<Index>(bytes.size())));
  json.key("hex").open("\"");
  for (const std::byte each : bytes) {
    const auto value = static_cast<std::uint8_t>(each);
    const char digits[] = {"0123456789abcdef"[value >> 4], "0123456789abcdef"[value & 15]};
    print(std::string_view{digits, sizeof digits});
  }
  json.close("\"}\n");
}

}  // namespace lapwing
