// The readers of everything but models. The environment variable LAPWING_READER names a group of them.

#include <cstddef>
#include <cstdlib>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/target.hpp"
#include "lapwing/analysis/ground_truth.hpp"
#include "lapwing/analysis/labelled_csv.hpp"
#include "lapwing/analysis/saved_tensors.hpp"
#include "lapwing/analysis/suite.hpp"
#include "lapwing/cli/arguments.hpp"
#include "lapwing/cli/audio_windows.hpp"
#include "lapwing/cli/tools/execute_network/tensor_text.hpp"
#include "lapwing/cli/tools/execute_network/test_cases.hpp"
#include "lapwing/formats/c_array.hpp"
#include "lapwing/io/blobs.hpp"
#include "lapwing/io/exif.hpp"
#include "lapwing/io/file_list.hpp"
#include "lapwing/io/image_file.hpp"
#include "lapwing/io/labels.hpp"
#include "lapwing/io/npy.hpp"
#include "lapwing/io/tensor_proto.hpp"
#include "lapwing/io/text.hpp"
#include "lapwing/io/wav.hpp"
#include "lapwing/reports/csv.hpp"
#include "lapwing/reports/gather.hpp"
#include "lapwing/reports/google_benchmark.hpp"
#include "lapwing/reports/html.hpp"
#include "lapwing/reports/markdown.hpp"
#include "lapwing/reports/overview_table.hpp"
#include "lapwing/reports/trace.hpp"

using namespace lapwing;  // NOLINT(google-global-names-in-headers): only the linter includes this file

namespace {

using Bytes = std::span<const std::byte>;
using detail::as_text;

/// A refusal is a good answer.
void attempt(const auto& read) {
  (void)detail::guarded([&] { (void)read(); });
}

void text_tensors(Bytes bytes) {
  namespace arm_nn = detail::execute_network;
  const auto type = element_types[bytes.size() % std::size(element_types)].type;
  const TensorSpec quantized{ElementType::int8, {6}, {{0.5F}, {3}}};
  (void)decode_text(bytes, {type, {2, 3}});
  const auto values = static_cast<Numbers>(bytes.size() % 2);
  (void)decode_text(bytes, quantized, values);
  attempt([&] {
    std::vector<std::string> notes;
    return arm_nn::read_as_arm_nn(arm_nn::without_heading(as_text(bytes)), quantized, values, notes);
  });
}

void cells(std::string_view text) {
  const detail::CellFormat format{.separators = text.size() % 2 == 0 ? "," : ";\t",
                                  .gaps = text.size() % 3 == 0 ? " " : "",
                                  .skips_empty = text.size() % 5 == 0,
                                  .has_escapes = text.size() % 7 == 0};
  detail::CellReader reader{text, format};
  for (Index line = 0; const detail::CellRow* row = reader.next(); line = row->line) {
    if (row->line <= line || row->filled() == 0) std::abort();
  }
}

void labelled_rows(std::string_view text) {
  const DataOptions options{.width = 3, .classes = 3, .truth = text.size() % 4 == 0 ? "truth" : ""};
  const detail::LabelledCsv table{text, options};
  if (!table.has_files()) (void)table.numbers();
  for (const detail::CellRow& row : table.rows()) {
    if (table.has_files()) (void)table.file(row);
    if (options.truth.empty()) (void)table.label(row);
  }
}

void right_answers(std::string_view text) {
  Dataset data{.samples = 3};
  detail::set_truth_text(data, text, {.classes = 3});
}

void text(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  text_tensors(bytes);
  attempt([&] { cells(text); });
  attempt([&] { labelled_rows(text); });
  attempt([&] { return labels_for(detail::parse_labels(text), text.size() % 2 == 0 ? 3 : 10); });
  attempt([&] { right_answers(text); });
  attempt([&] { return detail::is_file_list(text); });
  attempt([&] { return detail::counting_key(text); });
  attempt([&] { return parse_suite(text); });
  attempt([&] { return detail::execute_network::parse_test_cases(bytes); });
  attempt([&] { return detail::parse_shape({"x", std::string{text}}); });
  attempt([&] { return detail::parse_numbers("--mean", text); });
}

void image(Bytes bytes) {
  if (const auto decoded = decode_image(bytes, 1 << 14)) attempt([&] { return detail::mask_numbers(*decoded, 21); });
}

void sound(Bytes bytes) {
  const auto audio = decode_wav(bytes, 1 << 16);
  if (!audio) return;
  const detail::Value inputs[] = {{.spec = {ElementType::int16, {1, 48}}},
                                  {.spec = {ElementType::int8, {1, 16, 2}, {{0.01F}, {3}}}},
                                  {.spec = {.shape = {1, 1}}, .free_axes = 3}};
  const detail::cli::AudioRequest request{.hop = 1 + std::ssize(bytes) % 64};
  for (const detail::Value& input : inputs)
    attempt([&] { return detail::AudioWindows{*audio, input, request}.elements({.tensor_bytes = 1 << 20}); });
}

void tensors(Bytes bytes) {
  (void)decode_npy(bytes);
  attempt([&] { return detail::parse_tensor_proto(bytes); });
  attempt([&] { return detail::caffe2::parse_stacked(bytes); });
  detail::exif_orientation(as_text(bytes));
}

void report(Bytes bytes) {
  attempt([&] { return detail::parse_board_log(as_text(bytes)); });
  const auto results = detail::guarded([&] { return detail::results_in(as_text(bytes)); });
  if (!results) return;
  for (const auto write : {to_csv, to_markdown, to_html, to_google_benchmark, to_overview_table})
    write(results->reports, results->findings);
  for (const auto write : {to_node_csv, to_trace}) write(results->reports);
  for (const OwnedReport& one : results->reports) to_table(one);
}

}  // namespace

void test::fuzz(Bytes bytes) {
  static const auto reader = std::map<std::string_view, void (*)(Bytes)>{
      {"c_array", [](Bytes file) { (void)detail::read_c_array(file); }},
      {"images", image},
      {"report", report},
      {"sounds", sound},
      {"tensors", tensors},
      {"text", text}}.at(std::getenv("LAPWING_READER"));
  reader(bytes);
}
