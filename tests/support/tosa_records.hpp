#pragma once
// Small TOSA graphs with what Arm's reference model gave: see formats/tosa_conformance.py.

#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "support/files.hpp"

namespace test::tosa {

/// The parts are its name, its graph, its inputs and the reference model's outputs.
struct Record {
  std::uint32_t verdict = 0;
  std::vector<std::string> parts = {};
};

inline std::vector<Record> records() {
  const std::string bytes = read_text(LAPWING_SOURCE_DIR "/tests/formats/tosa.bin");
  std::size_t at = 0;
  const auto word = [&] {
    std::uint32_t value = 0;
    std::memcpy(&value, &bytes.at(std::exchange(at, at + sizeof value)), sizeof value);
    return value;
  };
  std::vector<Record> list;
  while (at < bytes.size()) {
    Record& record = list.emplace_back(Record{word()});
    for (std::uint32_t count = word(); count > 0; --count) {
      const std::uint32_t size = word();
      record.parts.push_back(bytes.substr(std::exchange(at, at + size), size));
    }
  }
  return list;
}

}  // namespace test::tosa
