#pragma once
// Tensors to verify against: those of a folder that `run --dump` wrote, and those in a board's log.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/analysis/references.hpp"
#include "lapwing/firmware/digest.hpp"
#include "lapwing/io/npy.hpp"
#include "lapwing/reports/serial_log.hpp"

namespace lapwing {

struct BoardLog {
  /// What the last self-test said, if the log has one: "passed", or what differs and where.
  std::optional<std::string> self_test = {};
  std::vector<ExpectedTensor> inputs = {};  ///< In the model's order.
  std::vector<ExpectedTensor> tensors = {};
};

namespace detail {

inline ExpectedTensor raw_tensor(std::string name, std::span<const std::byte> bytes) {
  AnyTensor tensor{{ElementType::uint8, {std::ssize(bytes)}}};
  std::ranges::copy(bytes, tensor.bytes().begin());
  return {std::move(name), std::move(tensor), true};
}

inline ExpectedTensor logged_tensor(std::string_view record) {
  const auto json = nlohmann::json::parse(record, nullptr, false);
  require(json.is_object(), "a tensor is cut off or garbled, after ",
          record.substr(0, smaller<std::size_t>(record.find(",\"hex\""), 80)));
  const std::string name = json.at("tensor");
  const std::string_view hex = text_at(json, "hex");
  std::vector<std::byte> bytes;
  for (std::size_t at = 0; at + 1 < hex.size(); at += 2)
    bytes.push_back(std::byte{parse_whole<std::uint8_t>(hex.substr(at, 2), 16).value_or(0)});
  require(json.at("checksum") == checksum_of(bytes.data(), std::ssize(bytes)), "tensor '", name,
          "' was damaged on its way: its checksum does not hold");
  return raw_tensor(name, bytes);
}

/// The records of each trace. One starts with its inputs.
inline std::vector<std::vector<std::string_view>> split_traces(std::string_view text, std::string_view input_mark) {
  constexpr std::string_view mark = "{\"tensor\":";
  std::vector<std::vector<std::string_view>> traces;
  for (std::size_t at = text.find(mark); at != std::string_view::npos;) {
    const std::size_t next = text.find(mark, at + 1);
    const std::string_view record = leading_object(text.substr(at, next - at));
    if (traces.empty() || record.find(input_mark) != std::string_view::npos) traces.emplace_back();
    traces.back().push_back(record);
    at = next;
  }
  return traces;
}

inline BoardLog parse_board_log(std::string_view bytes) {
  const std::string whole = log_text(bytes);
  BoardLog log;
  constexpr std::string_view verdict = "self-test: ";
  for (const std::string_view line : split_lines(whole)) {
    if (const std::size_t at = line.find(verdict); at != std::string_view::npos && line.find("{\"") > at)
      log.self_test = trimmed(without_controls(line.substr(at + verdict.size())));
  }
  const std::string text = without_controls(whole);
  const auto traces = split_traces(text, ",\"input\":0,");
  require(log.self_test || !traces.empty(),
          "it holds neither a self-test nor a trace; call check() or trace() on the board");
  if (traces.empty()) return log;
  // A reset, or the end of the capture, cuts a trace short.
  const auto whole_records = [](const std::vector<std::string_view>& trace) {
    return trace.size() - (trace.back().ends_with('}') ? 0 : 1);
  };
  for (const std::string_view record : *std::ranges::max_element(traces.rbegin(), traces.rend(), {}, whole_records))
    (record.find(",\"input\":") != std::string_view::npos ? log.inputs : log.tensors).push_back(logged_tensor(record));
  return log;
}

}  // namespace detail

/// The self-test's verdict, and the last of the longest traces. Other output around their lines does not matter.
inline HostResult<BoardLog> read_board_log(const std::filesystem::path& path) {
  return detail::decode_file(
      path, [](std::span<const std::byte> bytes) { return detail::parse_board_log(detail::as_text(bytes)); });
}

/// The files that the folder's index.json lists.
inline HostResult<std::vector<ExpectedTensor>> read_dump(const std::filesystem::path& folder) {
  return detail::decode_file(folder / "index.json", [&](std::span<const std::byte> bytes) {
    const auto index = nlohmann::json::parse(detail::utf8_text(detail::as_text(bytes)));
    std::vector<ExpectedTensor> tensors;
    for (const nlohmann::json& entry : index.at("tensors")) {
      const detail::FilePath file = entry.at("file").get<std::string>();
      detail::require(file == file.filename(), "'", file.string(), "' is not in its folder");
      tensors.push_back({entry.at("name"), read_npy(folder / file).value()});
    }
    return tensors;
  });
}

}  // namespace lapwing
