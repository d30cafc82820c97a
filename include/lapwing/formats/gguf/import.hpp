#pragma once
// Reads a .gguf file. It holds no graph, only settings and weights for an architecture that it names.

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "lapwing/formats/gguf/blockers.hpp"
#include "lapwing/formats/gguf/decoder.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/host/mapped_file.hpp"

namespace lapwing {

/// The graph's constants point into `bytes`, and keep `owner` alive. With no owner, `bytes` must outlive the graph and
/// its sessions.
inline HostResult<Graph> read_gguf(std::span<const std::byte> bytes, const ReadOptions& options = {},
                                   std::shared_ptr<const void> owner = {}) {
  using namespace detail::gguf;
  return detail::guarded([&] {
    const File file{bytes, options.limits};
    Graph graph = DecoderBuilder{file, Blockers{file}.check(), owner, options.limits}.build();
    // The header has a tokenizer's tables, of several megabytes.
    detail::release_pages({std::move(owner), bytes.data()}, file.header_bytes());
    return graph;
  });
}

}  // namespace lapwing
