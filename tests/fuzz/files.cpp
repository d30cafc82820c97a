// The readers of everything but models. The environment variable LAPWING_READER names one.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <span>
#include <string_view>

#include "lapwing/analysis/saved_tensors.hpp"
#include "lapwing/analysis/suite.hpp"
#include "lapwing/formats/c_array.hpp"
#include "lapwing/io/blobs.hpp"
#include "lapwing/io/exif.hpp"
#include "lapwing/io/labels.hpp"
#include "lapwing/io/npy.hpp"
#include "lapwing/io/tensor_proto.hpp"
#include "lapwing/io/text.hpp"
#include "lapwing/reports/csv.hpp"
#include "lapwing/reports/html.hpp"
#include "lapwing/reports/markdown.hpp"
#include "lapwing/reports/serial_log.hpp"

using namespace lapwing;
using detail::as_text;
using detail::guarded;

namespace {

using Bytes = std::span<const std::byte>;

void text(Bytes bytes) {
  const auto type = static_cast<ElementType>(bytes.size() % (static_cast<std::size_t>(ElementType::string) + 1));
  (void)decode_text(bytes, {type, {2, 3}});
  (void)decode_text(bytes, {ElementType::int8, {6}, {{0.5F}, {3}}}, Numbers::real);
  (void)guarded([&] { detail::parse_labels(as_text(bytes)); });
  (void)guarded([&] { detail::parse_board_log(as_text(bytes)); });
  (void)parse_suite(as_text(bytes));
}

void tensors(Bytes bytes) {
  (void)decode_npy(bytes);
  (void)guarded([&] { detail::parse_tensor_proto(bytes); });
  (void)guarded([&] { detail::caffe2::parse_tensor_protos(bytes); });
  detail::exif_orientation(as_text(bytes));
}

void report(Bytes bytes) {
  const HostResult<OwnedReport> found = find_report(as_text(bytes));
  if (!found) return;
  for (const auto write : {to_csv, to_node_csv, to_markdown, to_html}) write({&*found, 1});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto reader = std::map<std::string_view, void (*)(Bytes)>{
      {"c_array", [](Bytes bytes) { (void)detail::read_c_array(bytes); }},
      {"report", report},
      {"tensors", tensors},
      {"text", text}}.at(std::getenv("LAPWING_READER"));
  reader(std::as_bytes(std::span{data, size}));
  return 0;
}
