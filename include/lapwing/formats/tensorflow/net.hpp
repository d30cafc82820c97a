#pragma once
// The nodes of a graph or of a function, with the names of their inputs looked up. They point into the file.

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/tensorflow/attributes.hpp"
#include "lapwing/graph/validate.hpp"
#include "lapwing/host/suggestion.hpp"

namespace lapwing::detail::tensorflow {

/// One output of a node: `name:port` in the file.
struct Outlet {
  Index node = no_node;
  Index port = 0;

  friend bool operator==(const Outlet&, const Outlet&) = default;
};

using Outlets = std::vector<Outlet>;

/// Whether a list with a space on both sides of each word has this one.
inline bool is_among(std::string_view word, std::string_view words) {
  for (std::size_t at = words.find(word); !word.empty() && at != std::string_view::npos;
       at = words.find(word, at + 1)) {
    if (at > 0 && words[at - 1] == ' ' && words.substr(at + word.size()).starts_with(' ')) return true;
  }
  return false;
}

struct NodeDef : Attributes {
  std::string_view name = {};
  std::string_view op = {};
  Outlets inputs = {};
  Outlets controls = {};  ///< The nodes that must run first.
  bool is_fed = false;    ///< It is an input that the user has named.
  Outlet replaces = {};   ///< If it stands for a tensor that the graph would compute.

  /// An image's decoder is an input too, since Lapwing decodes images as it reads them.
  bool decodes_image() const { return is_among(op, " DecodeBmp DecodeImage DecodeJpeg DecodePng "); }
  bool is_input() const { return op == "Placeholder" || op == "PlaceholderV2" || decodes_image(); }
  std::string label() const { return join(op, " '", name, "'"); }
};

class Net {
 public:
  /// Of a GraphDef. The tensors that `feeds` names become inputs, and those names must outlive it.
  Net(Message graph, std::span<const std::string> feeds, const Limits& limits) {
    add_nodes(graph, GraphField::node, limits);
    require(!nodes.empty(), "the graph has no nodes");
    in_file_ = std::ssize(nodes);
    for (const std::string& name : feeds) feed(name);
    connect();
  }

  /// Of a FunctionDef. Its first nodes are its arguments.
  Net(Message function, const Limits& limits) : is_function_(true) {
    const Message signature = message_of(text_field(function, FunctionField::signature));
    std::map<std::string_view, std::string_view> returned;
    for (ProtoReader field{function}; field.next();) {
      if (field.number() == FunctionField::ret)
        returned[text_field(field.bytes(), EntryField::key)] = text_field(field.bytes(), EntryField::value);
    }
    for (ProtoReader field{signature}; field.next();) {
      if (field.number() == SignatureField::input_arg)
        add({{}, text_field(field.bytes(), first_field), "Placeholder"}, limits);
    }
    arguments = std::ssize(nodes);
    add_nodes(function, FunctionField::node, limits);
    in_file_ = std::ssize(nodes);
    connect();
    for (ProtoReader field{signature}; field.next();) {
      if (field.number() == SignatureField::output_arg)
        results.push_back(named(returned[text_field(field.bytes(), first_field)]));
    }
  }

  NodeDef& operator[](Index node) { return nodes[to_size(node)]; }
  const NodeDef& operator[](Index node) const { return nodes[to_size(node)]; }

  Outlet named(std::string_view name) const {
    const Outlet outlet = find(name);
    if (outlet.node != no_node) return outlet;
    std::vector<std::string> names;
    for (const NodeDef& node : nodes) names.emplace_back(node.name);
    fail(ErrorKind::invalid, "no tensor is named '", name, "'", did_you_mean(name, names));
  }

  /// A first output has its node's name alone.
  std::string name_of(Outlet outlet) const {
    const std::string_view name = (*this)[outlet.node].name;
    return outlet.port == 0 ? std::string{name} : join(name, ":", outlet.port);
  }

  std::vector<NodeDef> nodes;
  Index arguments = 0;  ///< Of a function.
  Outlets results;      ///< The same.

 private:
  void add(const NodeDef& node, const Limits& limits) {
    if (std::ssize(nodes) >= limits.nodes)
      fail(ErrorKind::limit, "the graph has more than the limit of ", limits.nodes, " nodes");
    require(!node.name.empty(), "a node has no name");
    require(!node.op.empty(), "node '", node.name, "' has no operator");
    require(places_.emplace(node.name, std::ssize(nodes)).second, "two nodes are named '", node.name, "'");
    nodes.push_back(node);
  }

  void add_nodes(Message parent, std::uint32_t number, const Limits& limits) {
    for (ProtoReader field{parent}; field.next();) {
      if (field.number() != number) continue;
      const Message node = field.bytes();
      add({{node}, text_field(node, NodeField::name), text_field(node, NodeField::op)}, limits);
    }
  }

  void feed(std::string_view name) {
    Outlet outlet = named(name);
    if (!(*this)[outlet.node].is_input() || outlet.port != 0) {
      nodes.push_back({{}, name, "Placeholder"});
      nodes.back().replaces = outlet;
      outlet = {std::ssize(nodes) - 1};
    }
    (*this)[outlet.node].name = name;
    (*this)[outlet.node].is_fed = true;
  }

  /// Tools that strip a graph leave control inputs dangling, so those may be missing.
  void connect() {
    for (NodeDef& node : nodes) {
      for (ProtoReader field{node.node}; field.next();) {
        if (field.number() != NodeField::input) continue;
        const bool is_control = field.text().starts_with('^');
        const Outlet source = find(field.text().substr(is_control ? 1 : 0));
        if (source.node != no_node) {
          (is_control ? node.controls : node.inputs).push_back(source);
        } else if (!is_control) {
          fail(ErrorKind::invalid, node.label(), ": its input '", field.text(),
               "' does not exist; the file must be whole, and hold the weights too");
        }
      }
    }
  }

  /// In a function an output is `node:kind:place`. Most operators have one kind.
  static Index first_port(std::string_view op, std::string_view kind) {
    if (op == "NonMaxSuppressionV5" && kind == "valid_outputs") return 2;
    if (kind == "batch_variance") return 2;
    if (kind.starts_with("reserve_space_")) return 3;
    if (kind == "indices") return op.starts_with("TopK") ? 1 : 0;
    return is_among(kind, " batch_mean flow output_true sample_rate selected_scores valid_outputs value_index ") ? 1
                                                                                                                 : 0;
  }

  /// Its node is `no_node` if there is none.
  Outlet find(std::string_view name) const {
    const std::size_t colon = name.find(':');
    const auto place = places_.find(name.substr(0, colon));
    if (place == places_.end()) return {};
    Outlet outlet{place->second};
    if (colon != std::string_view::npos) {
      std::string_view rest = name.substr(colon + 1);
      if (const std::size_t second = rest.find(':'); is_function_ && second != std::string_view::npos) {
        outlet.port = first_port((*this)[outlet.node].op, rest.substr(0, second));
        rest.remove_prefix(second + 1);
      }
      const auto number = parse_whole<std::uint16_t>(rest);
      if (!number) return {};
      outlet.port += *number;
    }
    for (Index fed = in_file_; fed < std::ssize(nodes); ++fed) {
      if ((*this)[fed].replaces == outlet) return {fed};
    }
    return outlet;
  }

  std::map<std::string_view, Index> places_;
  Index in_file_ = 0;  ///< The nodes after these stand for tensors that are fed.
  bool is_function_ = false;
};

}  // namespace lapwing::detail::tensorflow
