#pragma once
// From a graph to source code that runs it with no parser and no heap.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "lapwing/codegen/c_api.hpp"
#include "lapwing/codegen/header.hpp"
#include "lapwing/codegen/options.hpp"

namespace lapwing::detail {
namespace codegen {

inline bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

inline bool is_usable_name(const std::string& name) {
  constexpr std::string_view taken =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
      "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
      "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline "
      "int lapwing long main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected "
      "public register reinterpret_cast requires return short signed sizeof static static_assert static_cast std "
      "struct switch template this thread_local throw true try typedef typeid typename union unsigned using virtual "
      "void volatile wchar_t while xor xor_eq ";
  return !name.empty() && is_made_of(name, "_") && name[0] > '9' && taken.find(" " + name + " ") == taken.npos;
}

/// These reach the source text as they are.
inline void check_options(const ExportOptions& options) {
  const std::string parts = options.name_space + "::";
  for (std::size_t at = 0; at < parts.size(); at = parts.find("::", at) + 2) {
    require(parts.find("::", at) != parts.npos && is_usable_name(parts.substr(at, parts.find("::", at) - at)), "'",
            options.name_space, "' cannot name a namespace: use letters, digits and underscores, and no keyword");
  }
  require(is_made_of(options.section, "._$,-"), "'", options.section, "' cannot name a linker section");
  require(is_made_of(options.c_header, "._-+ "), "'", options.c_header, "' cannot name a header");
  require(is_made_of(options.mlperf_tiny, "._-"), "'", options.mlperf_tiny, "' cannot name a benchmark");
  require(options.mlperf_tiny.empty() || !options.overwrite_input,
          "MLPerf Tiny repeats runs on one input, so leave out --overwrite-input");
  require(!find_target(options.target).is_host() || options.c_header.empty(),
          "code for the host needs the C++ runtime; for a C interface, use the generic target");
}

/// A message starts with the labels of nodes. This gives those the names that the model's file has for their operators.
inline Diagnostics in_terms_of(const Graph& model, const Diagnostics& problems) {
  std::map<std::string, std::string> operators;
  for (const Subgraph& graph : model.subgraphs) {
    for (const Node& node : graph.nodes) {
      const std::string own = node.file_operator.empty() ? node.operation.name() : node.file_operator;
      // A name that nodes of several kinds have tells nothing.
      if (const auto [entry, is_new] = operators.emplace(node.name, own); entry->second != own) entry->second.clear();
    }
  }
  Diagnostics renamed;
  std::set<std::string> said;
  for (const Diagnostic& problem : problems.items()) {
    std::string text;
    std::string_view rest = problem.message;
    while (!rest.starts_with("tensor '")) {
      const std::size_t start = rest.find(" '");
      const std::size_t end = rest.find("': ", start);
      if (end == rest.npos || end < start + 2 || rest.substr(0, start).find(':') != rest.npos) break;
      const auto found = operators.find(std::string{rest.substr(start + 2, end - start - 2)});
      if (found == operators.end() || found->second.empty()) break;
      text += join(found->second, rest.substr(start, end + 3 - start));
      rest.remove_prefix(end + 3);
    }
    // One operator of the file may be several nodes.
    if (said.insert(text += rest).second) renamed.add(problem.kind, text);
  }
  return renamed;
}

inline ExportedCode write_code(const Graph& graph, const ExportOptions& options) {
  const Lowering model{graph, options};
  const HeaderWriter header{graph, model, options};
  ExportedCode code = header.write();
  if (options.c_header.empty()) return code;
  const CApiWriter api{model, options, header.custom_functions()};
  code.source = code.header + api.implementation();
  code.header = api.header();
  return code;
}

}  // namespace codegen

/// Lists all the nodes that cannot be exported, each with a remedy.
inline HostResult<ExportedCode> export_model(const Graph& graph, const ExportOptions& options) {
  using namespace codegen;
  if (const HostResult<> checked = guarded([&] { check_options(options); }); !checked) return checked.error();
  HostResult<ExportedCode> code = guarded([&] { return write_code(graph, options); });
  if (code) return code;
  Diagnostics problems;
  problems.add(in_terms_of(graph, code.error()), graph.name);
  return problems;
}

}  // namespace lapwing::detail
