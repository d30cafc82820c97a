#pragma once
// Reads a frozen GraphDef, binary or text, into a graph.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lapwing/formats/read_options.hpp"
#include "lapwing/formats/tensorflow/signs.hpp"
#include "lapwing/formats/tensorflow/translate.hpp"

namespace lapwing {
namespace detail::tensorflow {

class Importer {
 public:
  Importer(const MessageFile& file, const ReadOptions& options)
      : all_{file.owner(), Budget{options.limits}},
        net_{file.bytes(), options.feeds, options.limits},
        flow_{net_, options.limits},
        main_{all_, net_, flow_} {
    all_.subgraphs.emplace_back();
    for (ProtoReader field{message_of(text_field(file.bytes(), GraphField::versions))}; field.next();) {
      if (field.number() == first_field) all_.producer = static_cast<Index>(field.integer());
    }
    for (ProtoReader field{message_of(text_field(file.bytes(), GraphField::library))}; field.next();) {
      if (field.number() != first_field) continue;
      const Message signature = message_of(text_field(field.bytes(), FunctionField::signature));
      all_.library[text_field(signature, first_field)] = field.text();
    }
  }

  Graph read(std::span<const std::string> fetches) {
    for (auto name = fetches.begin(); name != fetches.end(); ++name) {
      if (std::find(fetches.begin(), name, *name) == name) add_output(net_.named(*name), *name);
    }
    for (const Outlet end : fetches.empty() ? flow_.loose_ends() : Outlets{}) add_output(end, net_.name_of(end));
    require(!main_.graph.outputs.empty(), "no output was found; name one (--fetch)");
    for (Index index = 0; index < std::ssize(net_.nodes); ++index) {
      if (net_[index].is_fed) main_.value({index});
    }
    main_.complete();
    for (const auto& [node, id] : main_.inputs) main_.graph.inputs.push_back(id);
    name_passing_nodes();
    all_.subgraphs[0] = std::move(main_.graph);
    return {.format = "tensorflow",
            .rounding = Rounding::fp32,
            .subgraphs = std::move(all_.subgraphs),
            .variables = std::move(all_.variables)};
  }

 private:
  /// A copy is dropped unless somebody asks for it.
  ValueId add_copy(ValueId id, const std::string& name) {
    const ValueId copy = main_.graph.add({.name = name, .is_typed = false});
    main_.graph.nodes.push_back({name, ops::Copy{}, {id}, {copy}});
    return copy;
  }

  /// An output is often an Identity. Its source then takes its name, so that nothing is copied.
  void add_output(Outlet outlet, const std::string& name) {
    require(!flow_.is_dead(outlet), "'", name, "' lies in a branch that is never taken");
    require_support(flow_.depth(outlet.node) == 0, "'", name, "' lies inside a branch or a loop");
    ValueId id = main_.value(outlet);
    Value& source = main_.graph.value(id);
    if (!taken_.insert(id).second || (source.is_typed && source.name != name)) {
      id = add_copy(id, name);
    } else if (source.name != name) {
      add_copy(id, std::exchange(source.name, name));
    }
    main_.graph.outputs.push_back(id);
    output_nodes_.insert(outlet.node);
  }

  /// So that a session can keep their tensors too.
  void name_passing_nodes() {
    for (Index index = 0; index < std::ssize(net_.nodes); ++index) {
      if (flow_.role(index) != Role::passes || flow_.depth(index) > 0 || flow_.is_dead({index}) ||
          output_nodes_.contains(index) || std::ssize(main_.graph.nodes) >= all_.budget.limits().nodes)
        continue;
      const ValueId id = main_.existing(flow_.source({index}));
      if (id != no_value) add_copy(id, std::string{net_[index].name});
    }
  }

  Translation all_;
  Net net_;
  Flow flow_;
  Translator main_;
  std::set<ValueId> taken_;  ///< By an output.
  std::set<Index> output_nodes_;
};

}  // namespace detail::tensorflow

/// The graph points into `bytes`, and keeps `owner` alive. With no owner, `bytes` must outlive the graph and its
/// sessions. `options` may name its inputs and outputs.
inline HostResult<Graph> read_tensorflow(std::span<const std::byte> bytes, const ReadOptions& options = {},
                                         std::shared_ptr<const void> owner = {}) {
  using namespace detail;
  return guarded([&] {
    require_support(!tensorflow::is_saved_model(as_text(bytes)),
                    "this is a TensorFlow SavedModel, whose variables lie in other files; convert it with "
                    "tf.lite.TFLiteConverter.from_saved_model(FOLDER), or freeze one of its signatures with "
                    "convert_variables_to_constants_v2");
    require_support(!tensorflow::is_meta_graph(as_text(bytes)),
                    "this is a TensorFlow MetaGraphDef, whose variables lie in a checkpoint; ",
                    tensorflow::how_to_freeze);
    const MessageFile file{bytes, tensorflow::text_form::graph, std::move(owner)};
    return tensorflow::Importer{file, options}.read(options.fetches);
  });
}

}  // namespace lapwing
