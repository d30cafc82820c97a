#pragma once
// Reads an ONNX model, binary or text, into a graph: it is parsed into plain structs, those are rewritten, and then
// translated.

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "lapwing/formats/onnx/constants.hpp"
#include "lapwing/formats/onnx/external_data.hpp"
#include "lapwing/formats/onnx/functions.hpp"
#include "lapwing/formats/onnx/parse.hpp"
#include "lapwing/formats/onnx/sequences.hpp"
#include "lapwing/formats/onnx/text_form.hpp"
#include "lapwing/formats/onnx/translate.hpp"
#include "lapwing/formats/read_options.hpp"

namespace lapwing {

/// The graph's constants point into `bytes`, and keep `owner` alive. With no owner, `bytes` must outlive the graph and
/// its sessions. External data is read from `options.folder`.
inline HostResult<Graph> read_onnx(std::span<const std::byte> bytes, const ReadOptions& options = {},
                                   std::shared_ptr<const void> owner = {}) {
  using namespace detail::onnx;
  return detail::guarded([&] {
    const detail::MessageFile file{bytes, text_form::model, std::move(owner)};
    detail::Budget budget{options.limits};
    ExternalData files{options, budget};
    ModelProto model = Parser{options.limits, [&](TensorProto& tensor) { files.complete(tensor); }}.model(file.bytes());
    inline_functions(model, options.limits);
    for_each_graph(model.graph, hoist_constants);
    pair_sequences(model.graph);
    return Translator{file.owner(), budget}.translate(model.graph);
  });
}

}  // namespace lapwing
