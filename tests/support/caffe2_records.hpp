#pragma once
// Small Caffe2 nets with what Caffe2 computed: see formats/record_caffe2.py.

#include <cstdlib>
#include <string>
#include <vector>

#include "support/blob_reader.hpp"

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
  BlobReader file{wider != nullptr ? wider : LAPWING_SOURCE_DIR "/tests/formats/caffe2.bin"};
  std::vector<Record> list;
  while (file.has_more()) list.push_back({file.blob(), file.blob(), file.blob(), file.blob(), file.blob()});
  return list;
}

}  // namespace test::caffe2
