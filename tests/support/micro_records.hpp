#pragma once
// Small models with what TFLite Micro computed from streams of inputs: see formats/record_micro.py.

#include <stdexcept>
#include <string>
#include <vector>

#include "support/blob_reader.hpp"

namespace test {

struct StreamRecord {
  std::string name;
  std::string model;
  std::string inputs;   ///< All of each run in turn.
  std::string outputs;  ///< The same.
};

inline std::vector<StreamRecord> stream_records() {
  BlobReader file{LAPWING_SOURCE_DIR "/tests/formats/micro.bin"};
  std::vector<StreamRecord> list;
  while (file.has_more()) list.push_back({file.blob(), file.blob(), file.blob(), file.blob()});
  return list;
}

/// The first whose name has this text.
inline StreamRecord stream_record(const std::string& text) {
  for (const StreamRecord& record : stream_records()) {
    if (contains(record.name, text)) return record;
  }
  throw std::out_of_range{text};
}

}  // namespace test
