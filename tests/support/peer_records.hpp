#pragma once
// Small TFLite models with what TFLite Micro and LiteRT computed: see formats/record_peers.py.

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/blob_reader.hpp"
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
  BlobReader file{wider != nullptr ? wider : LAPWING_SOURCE_DIR "/tests/formats/peers.bin"};
  std::vector<Record> list;
  while (file.has_more())
    list.push_back({file.blob(), file.blob(), file.blob(), file.blob(), file.blob(), file.blob()});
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
