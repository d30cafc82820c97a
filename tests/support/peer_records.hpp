#pragma once
// Small TFLite models with what TFLite Micro and LiteRT computed: see formats/record_peers.py.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace test {

struct Record {
  std::string name;
  std::string model;
  std::string input;
  std::string tflm;
  std::string litert;
  std::string shapes;
};

inline std::vector<Record> records() {
  const char* wider = std::getenv("LAPWING_PEER_RECORDS");
  const std::string file = read_text(wider != nullptr ? wider : LAPWING_SOURCE_DIR "/tests/formats/peers.bin");
  std::size_t at = 0;
  const auto blob = [&] {
    std::uint32_t size = 0;
    std::memcpy(&size, &file.at(at), sizeof size);
    at += sizeof size + size;
    return file.substr(at - size, size);
  };
  std::vector<Record> list;
  while (at < file.size()) list.push_back({blob(), blob(), blob(), blob(), blob(), blob()});
  return list;
}

/// The first whose name has this text.
inline Record record_of(const std::string& text) {
  for (const Record& record : records()) {
    if (contains(record.name, text)) return record;
  }
  throw std::out_of_range{text};
}

}  // namespace test
