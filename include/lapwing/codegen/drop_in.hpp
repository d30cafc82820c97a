#pragma once
// Takes the sections that a model needs out of the drop-in. cmake/single_header.cmake sets their format.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail::codegen {

class DropIn {
 public:
  explicit DropIn(std::string_view text) {
    constexpr std::string_view mark = "\n// ==== lapwing";
    std::size_t at = text.find(mark);
    require(at != std::string_view::npos, "the text of lapwing_single.hpp is missing");
    includes_ = text.substr(0, at).substr(text.find("#include"));
    for (std::size_t next = 0; (next = text.find(mark, at + 1)) != std::string_view::npos; at = next)
      sections_.push_back(text.substr(at, next - at));
    name_space_ = between(text.substr(at), "using namespace ::", ";");
  }

  /// The full name of this release's `lapwing`.
  std::string name_space() const { return std::string{name_space_}; }

  /// The header under lapwing/ that defines a struct of `ops::`.
  std::string header_of_operator(const std::string& type) const {
    for (const std::string_view section : sections_) {
      const std::size_t operators = smaller(section.find("ops {\n"), section.find("ops::inline "));
      if (section.find("\nstruct " + type + " {", operators) != std::string_view::npos)
        return std::string{between(section, "// ==== lapwing/", " ====")};
    }
    fail(ErrorKind::invalid, "the text of lapwing_single.hpp lacks the operator ", type);
  }

  /// The standard includes, then some headers under lapwing/ with all that they use.
  std::string extract(std::set<std::string> headers) const {
    std::vector<std::string_view> taken;
    // A section comes after those that it uses.
    for (auto section = sections_.rbegin(); section != sections_.rend(); ++section) {
      if (headers.erase(std::string{between(*section, "// ==== lapwing/", " ====")}) == 0) continue;
      taken.push_back(*section);
      const std::string uses = join(between(*section, "// Uses:", "\n"), " ");
      for (std::size_t at = 0; at + 1 < uses.size(); at = uses.find(' ', at + 1))
        headers.emplace(between(std::string_view{uses}.substr(at), " lapwing/", " "));
    }
    if (!headers.empty()) fail(ErrorKind::invalid, "the text of lapwing_single.hpp lacks ", *headers.begin());
    std::string text{includes_};
    for (auto section = taken.rbegin(); section != taken.rend(); ++section) text += *section;
    return text;
  }

 private:
  static std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
    const std::size_t at = text.find(before);
    require(at != std::string_view::npos, "the text of lapwing_single.hpp is not of this release");
    text.remove_prefix(at + before.size());
    return text.substr(0, text.find(after));
  }

  std::string_view includes_;
  std::string_view name_space_;
  std::vector<std::string_view> sections_;
};

}  // namespace lapwing::detail::codegen
