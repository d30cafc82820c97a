#pragma once
// Small TOSA graphs with what Arm's reference model gave: see formats/tosa_conformance.py.

#include <cstdint>
#include <string>
#include <vector>

#include "support/blob_reader.hpp"

namespace test::tosa {

/// The parts are its name, its graph, its inputs and the reference model's outputs.
struct Record {
  std::uint32_t verdict = 0;
  std::vector<std::string> parts = {};
};

inline std::vector<Record> records() {
  BlobReader file{LAPWING_SOURCE_DIR "/tests/formats/tosa.bin"};
  std::vector<Record> list;
  while (file.has_more()) {
    Record& record = list.emplace_back(Record{file.word()});
    for (std::uint32_t count = file.word(); count > 0; --count) record.parts.push_back(file.blob());
  }
  return list;
}

}  // namespace test::tosa
