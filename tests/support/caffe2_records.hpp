#pragma once
// Small Caffe2 nets with what Caffe2 computed: see formats/record_caffe2.py.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace test::caffe2 {

struct Record {
  std::string name;
  std::string init;
  std::string predict;
  std::string inputs;
  std::string outputs;
};

inline std::vector<Record> records() {
  const char* wider = std::getenv("LAPWING_CAFFE2_RECORDS");
  const std::string file = read_text(wider != nullptr ? wider : LAPWING_SOURCE_DIR "/tests/formats/caffe2.bin");
  std::size_t at = 0;
  const auto blob = [&] {
    std::uint32_t size = 0;
    std::memcpy(&size, &file.at(at), sizeof size);
    at += sizeof size + size;
    return file.substr(at - size, size);
  };
  std::vector<Record> list;
  while (at < file.size()) list.push_back({blob(), blob(), blob(), blob(), blob()});
  return list;
}

}  // namespace test::caffe2
