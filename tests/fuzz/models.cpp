// Reads a model of any format, prepares it and runs it twice. The seeds decide which importer is explored.

#include <cstddef>
#include <cstdint>
#include <span>

#include "fuzz/target.hpp"
#include "lapwing/backends/simd.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/load.hpp"

using namespace lapwing;  // NOLINT(google-global-names-in-headers): only the linter includes this file

void test::fuzz(std::span<const std::byte> bytes) {
  // Low enough that whatever passes is quick to run.
  const Limits limits{.nodes = 2000, .tensor_bytes = 1 << 18, .loop_trips = 8};
  const std::size_t size = bytes.size();
  const std::size_t mark = detail::as_text(bytes).find(second_file_mark);
  ReadOptions files{limits};
  files.folder = "examples/digits/data";  // For tensors in other files.
  if (mark < size) files.init_net_bytes = files.weights_bytes = bytes.subspan(mark + second_file_mark.size());
  const HostResult<Graph> graph = read_model(bytes.first(detail::smaller(mark, size)), "model", files);
  if (!graph) return;

  // The size picks the kernels and whether to fuse, so that a seed is a plain model.
  const AnyBackend backend = size % 2 == 0 ? AnyBackend{} : AnyBackend{Simd{}};
  SessionOptions options{.limits = limits};
  options.fuse = size % 5 != 0;
  HostResult<Session> session = make_session(*graph, backend, options);
  if (const detail::Subgraph& first = graph->subgraphs[0];
      !session && (graph->format.starts_with("caffe") || graph->format == "tensorflow")) {
    for (const detail::ValueId id : first.inputs) options.shapes.push_back({first.value(id).name, {1, 4, 4, 4}});
    session = make_session(*graph, backend, options);
  }
  for (std::uint64_t seed = 0; session && seed < 2; ++seed) {
    for (Index index = 0; index < std::ssize(session->inputs()); ++index) fill_random(session->input(index), seed);
    (void)session->run();
  }
}
