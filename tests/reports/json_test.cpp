// The streamed report, read by an independent parser, and reports read back.

#include "lapwing/reports/json.hpp"

#include <doctest/doctest.h>

#include <limits>
#include <random>
#include <string>

using namespace lapwing;
using nlohmann::json;

namespace {

std::string streamed(const Report& report) {
  std::string text;
  write_json([&](std::string_view piece) { text += piece; }, report);
  return text;
}

constexpr NodeTiming nodes[] = {{"a\"b\\", "conv2d", "k", 6'000'000'000, 12.5}, {"\xFF\n", "add", "k", 0, 1}};

Report sample_report() {
  Report report{.model = {"m", "tflite", 42},
                .backend = {"simd", "avx2", 2, "tflm"},
                .machine = {"cpu", "cc"},
                .timing = {1, 2, 3, 4, 5, 6, 7, 8.25, 9.0004, 10.9996, 11, 12, 13e12, 0.0626, {8.5, 9.5}, true},
                .memory = {100, 200, 300},
                .nodes = nodes};
  report.warnings.add("careful");
  return report;
}

}  // namespace

TEST_CASE("the document has the published keys, and both forms are equal") {
  const json expected = json::parse(R"({"schema": "lapwing.report/1",
    "model": {"name": "m", "format": "tflite", "macs": 42},
    "backend": {"name": "simd", "isa": "avx2", "threads": 2, "rounding": "tflm"},
    "machine": {"cpu": "cpu", "compiler": "cc"},
    "timing": {"load_ns": 1, "prepare_ns": 2, "first_ns": 3, "warmup": 4, "iterations": 5, "batch": 6, "samples": 7,
               "min_ns": 8.25, "median_ns": 9, "mean_ns": 11, "p90_ns": 11, "p99_ns": 12, "max_ns": 13000000000000,
               "stddev_ns": 0.063, "median_ci95_ns": [8.5, 9.5], "stable": true},
    "memory": {"weights_bytes": 100, "packed_bytes": 200, "arena_bytes": 300},
    "nodes": [{"name": "a\"b\\", "op": "conv2d", "kernel": "k", "macs": 6000000000, "median_ns": 12.5},
              {"name": "\ufffd\n", "op": "add", "kernel": "k", "macs": 0, "median_ns": 1}],
    "warnings": ["careful"]})");
  const json converted = sample_report();
  CHECK(converted == expected);
  CHECK(json::parse(streamed(sample_report())) == expected);
  CHECK(streamed(sample_report()).find('\n') == std::string::npos);
  CHECK_FALSE(json(Report{}).contains("nodes"));
}

TEST_CASE("any bytes in a name give strict JSON, and valid UTF-8 is kept") {
  constexpr std::string_view alphabet{"\0\x1F\"\\a\x7F\x80\x8F\x90\x9F\xA0\xBF\xC0\xC2\xDF\xE0\xED\xEF\xF0\xF4\xF5\xFF",
                                      22};
  std::mt19937 random{1};
  int valid = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string name;
    for (auto length = 1 + random() % 4; length > 0; --length) name += alphabet[random() % alphabet.size()];
    std::string text;
    auto sink = [&](std::string_view piece) { text += piece; };
    detail::JsonWriter{sink}.text(name);
    const json read = json::parse(text);
    const auto dumped = [&](json::error_handler_t handler) { return json(name).dump(-1, ' ', false, handler); };
    const bool is_utf8 = dumped(json::error_handler_t::ignore) == dumped(json::error_handler_t::replace);
    CHECK((read == name) == is_utf8);
    valid += is_utf8 ? 1 : 0;
  }
  CHECK(valid > 100);
}

TEST_CASE("numbers that JSON lacks become null") {
  Report report;
  report.timing.mean_ns = std::numeric_limits<double>::quiet_NaN();
  report.timing.max_ns = std::numeric_limits<double>::infinity();
  report.model.macs = std::numeric_limits<std::int64_t>::lowest();
  const json document = report;
  CHECK(document["timing"]["mean_ns"].is_null());
  CHECK(document["timing"]["max_ns"].is_null());
  CHECK(document["model"]["macs"] == report.model.macs);
}

TEST_CASE("a report reads back whole, and outlives its source") {
  OwnedReport copy;
  {
    json document = sample_report();
    document["added_later"] = 1;
    const OwnedReport first = *report_from_json(document);
    copy = first;
  }
  CHECK(json(copy) == json(sample_report()));
}

TEST_CASE("what is not a report is refused with the cause") {
  const auto problem = [](std::string_view text) { return std::string{parse_report(text).error().message()}; };
  CHECK(problem("{").find("parse error") != std::string::npos);
  CHECK(problem(R"({"schema": "other/2"})").find("other/2") != std::string::npos);
  CHECK(problem(R"({"schema": "lapwing.report/1"})").find("'model'") != std::string::npos);
}

TEST_CASE("a count that no machine could have reached is refused") {
  for (const char* place :
       {"/model/macs", "/backend/threads", "/timing/warmup", "/timing/iterations", "/timing/batch", "/timing/samples",
        "/memory/weights_bytes", "/memory/packed_bytes", "/memory/arena_bytes", "/nodes/0/macs"}) {
    for (const double count : {-1.0, 9e18, 1e30}) {
      json document = sample_report();
      document[json::json_pointer{place}] = count;
      const HostResult<OwnedReport> read = report_from_json(document);
      CHECK_MESSAGE((!read && std::string_view{read.error().message()}.ends_with("is out of range")), place);
    }
  }
}

TEST_CASE("warnings past the capacity are owned up to") {
  Warnings warnings;
  for (int count = 0; count < 20; ++count) warnings.add("w");
  CHECK(warnings.size() == Warnings::capacity);
  CHECK(*(warnings.end() - 1) == "more warnings were left out");
}
