#pragma once
// Small ONNX models with what ONNX Runtime computed: see formats/onnx/record.py.

#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

#include "lapwing/io/tensor_proto.hpp"
#include "support/files.hpp"

namespace test::onnx {

struct Record {
  std::string name;
  std::vector<std::byte> model;
  std::vector<lapwing::AnyTensor> inputs;
  std::vector<lapwing::AnyTensor> outputs;
};

inline std::vector<Record> records_in(const char* path) {
  const std::string file = read_text(path);
  std::vector<Record> list;
  for (lapwing::detail::ProtoReader entry{bytes_of(file)}; entry.next();) {
    Record& record = list.emplace_back();
    for (lapwing::detail::ProtoReader part{entry.bytes()}; part.next();) {
      if (part.number() == 1) record.name = part.text();
      if (part.number() == 2) record.model.assign(part.bytes().begin(), part.bytes().end());
      if (part.number() > 2)
        (part.number() == 3 ? record.inputs : record.outputs)
            .push_back(lapwing::detail::parse_tensor_proto(part.bytes()));
    }
  }
  return list;
}

inline std::vector<Record> records() {
  const char* wider = std::getenv("LAPWING_ONNX_RECORDS");
  return records_in(wider != nullptr ? wider : LAPWING_SOURCE_DIR "/tests/formats/onnx/records.bin");
}

/// A few of them, with their models as protobuf text: see formats/onnx/record_text.py.
inline std::vector<Record> text_records() { return records_in(LAPWING_SOURCE_DIR "/tests/formats/onnx/text.bin"); }

}  // namespace test::onnx
