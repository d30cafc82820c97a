#pragma once
// From a graph to source code that runs it with no parser and no heap.

#include <algorithm>
#include <string>
#include <string_view>

#include "lapwing/codegen/c_api.hpp"
#include "lapwing/codegen/header.hpp"
#include "lapwing/codegen/options.hpp"
#include "lapwing/graph/initializers.hpp"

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
  require(!find_target(options.target).is_host() || options.c_header.empty(),
          "code for the host needs the C++ runtime; for a C interface, use the generic target");
}

/// Each variable's constant is then what the model's initialisers give it.
inline Graph with_initial_state(Graph graph, const Limits& limits) {
  ModelContext context{.limits = limits, .variables = graph.variables};
  Budget budget{limits};
  run_initializers(graph, context, budget);
  graph.variables = std::move(context.variables);
  return graph;
}

}  // namespace codegen

/// Lists all the nodes that cannot be exported, each with a remedy.
inline HostResult<ExportedCode> export_model(const Graph& graph, const ExportOptions& options) {
  using namespace codegen;
  if (const HostResult<> checked = guarded([&] { check_options(options); }); !checked) return checked.error();
  return guarded(
      [&] {
        const Graph started = with_initial_state(graph, options.session.limits);
        const Lowering model{started, options};
        ExportedCode code = HeaderWriter{graph, model, options}.write();
        if (options.c_header.empty()) return code;
        const CApiWriter api{model, options};
        code.source = code.header + api.implementation();
        code.header = api.header();
        return code;
      },
      graph.name);
}

}  // namespace lapwing::detail
