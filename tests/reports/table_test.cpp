// Reports as text.

#include "lapwing/reports/table.hpp"

#include <doctest/doctest.h>

using namespace lapwing;

TEST_CASE("quantities have three digits and a fitting unit") {
  CHECK(detail::duration_text(0.26) == "0.26 ns");
  CHECK(detail::duration_text(999) == "999 ns");
  CHECK(detail::duration_text(999.7) == "1.00 us");
  CHECK(detail::duration_text(9996) == "10.0 us");
  CHECK(detail::duration_text(123'456'789) == "123 ms");
  CHECK(detail::duration_text(4e12) == "4000 s");
  CHECK(detail::bytes_text(12) == "12 B");
  CHECK(detail::count_text(12'501'632) == "12.5M");
}

TEST_CASE("a table shows nodes and summary, and no control character of a name") {
  const NodeTiming nodes[] = {{"caf\xC3\xA9", "conv2d", "gemm", 6000, 3000}, {"\x1B[2J\xFF", "add", "add", 0, 1000}};
  Report report{.model = {"net", "tflite", 6000}, .backend = {"simd", "avx2", 1, "tflm"}, .nodes = nodes};
  report.timing = {.first_ns = 9000, .warmup = 5, .iterations = 20, .median_ns = 4000, .median_ci95_ns = {3900, 4100}};
  report.warnings.add("careful");
  CHECK(to_table(report) ==
        "#  op      kernel   median  share   MACs  GMAC/s  name\n"
        "0  conv2d  gemm    3.00 us  75.0%  6.00k     2.0  caf\xC3\xA9\n"
        "1  add     add     1.00 us  25.0%                 \\x1b[2J\\xff\n"
        "   total           4.00 us\n"
        "\n"
        "model    net, tflite, 6.00k MACs\n"
        "backend  simd, avx2, 1 thread, tflm rounding\n"
        "start    first run 9.00 us\n"
        "timed    20 runs, after 5 to warm up\n"
        "median   4.00 us (95% interval 3.90 us to 4.10 us), unstable\n"
        "warning  careful\n");
}

TEST_CASE("a chain of operators grows the table downwards") {
  const NodeTiming nodes[] = {{"x", "conv2d+add+pool", "tiles+sum+max", 0, 3000}};
  const std::string table = to_table(Report{.nodes = nodes});
  CHECK(table.substr(0, table.find("\n\n") + 1) ==
        "#  op      kernel   median   share  MACs  GMAC/s  name\n"
        "0  conv2d  tiles   3.00 us  100.0%                x\n"
        "   +add    +sum\n"
        "   +pool   +max\n"
        "   total           3.00 us\n");
}
