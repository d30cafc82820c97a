#pragma once
// The programs that have been compiled from one subgraph. One is enough where its symbols cover the shapes that come;
// otherwise the last few are kept.

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/session/program.hpp"

namespace lapwing::detail {

class ProgramCache {
 public:
  static constexpr std::size_t most_programs = 4;

  /// Requires a sorted subgraph. The free axes of its inputs become symbols.
  ProgramCache(Subgraph source, Environment& environment, Program::Role role)
      : source_(std::move(source)), environment_(environment), role_(role), seen_(source_.inputs.size()) {}

  const Subgraph& source() const { return source_; }

  /// The last one used comes first.
  std::span<const std::unique_ptr<Program>> programs() const { return programs_; }

  /// A program that is bound to these arguments, and now the first. Arguments that one of the programs has had before
  /// allocate nothing.
  Program& bind(std::span<const Argument> arguments, const Budget& budget) {
    require(arguments.size() == source_.inputs.size(), "a subgraph takes ", source_.inputs.size(), " inputs, not ",
            arguments.size());
    // A program that saw all inputs has the results folded into it. To use it again would be to skip the work.
    if (sees_all_) programs_.clear();
    for (const std::unique_ptr<Program>& program : programs_) {
      if (try_binding(*program, arguments)) return prefer(*program);
    }
    programs_.push_back(compile_for(arguments, budget));
    return prefer(*programs_.back());
  }

  Program& prefer(Program& program) {
    for (std::size_t index = programs_.size() - 1; index > 0; --index) {
      if (programs_[index].get() == &program) std::swap(programs_[index], programs_[index - 1]);
    }
    return program;
  }

  /// Forgets those that have been unused for longest.
  void keep_at_most(std::size_t count = most_programs) {
    if (programs_.size() > count) programs_.resize(count);
  }

 private:
  static constexpr Index most_attribute_elements = 64;

  /// Compiling for these very shapes shows whether a failure is the model's.
  static bool try_binding(Program& program, std::span<const Argument> arguments) {
    try {
      return program.bind(arguments);
    } catch (const std::exception&) {
      return false;
    }
  }

  std::unique_ptr<Program> compile_for(std::span<const Argument> arguments, const Budget& budget) {
    for (;;) {
      try {
        for (std::size_t index = 0; index < arguments.size(); ++index) specialise(index, arguments[index]);
        return std::make_unique<Program>(source_, environment_, budget, role_);
      } catch (const NeedsRunTimeValue& needed) {
        see_more(needed.value, arguments);
      }
    }
  }

  void specialise(std::size_t index, const Argument& given) {
    Value& input = source_.value(source_.inputs[index]);
    const Shape before = std::exchange(input.spec, *given.spec).shape;
    if (role_ == Program::Role::entry) return;
    // What has changed once will change again, as a growing tensor of a loop does.
    for (Index axis = 0; axis < before.rank() && !programs_.empty() && before.rank() == input.spec.shape.rank(); ++axis)
      input.free_axes |= before[axis] != input.spec.shape[axis] ? 1U << axis : 0;
    // One plain node is compiled as quickly as it is bound.
    const bool is_plain = role_ == Program::Role::node && callees_of(source_.nodes[0]).empty();
    input = {.name = input.name,
             .spec = input.spec,
             .constant = given.constant,
             .free_axes = is_plain ? 0 : input.free_axes};
    if (!given.constant && (seen_[index] != 0 || sees_all_))
      input.constant = copy_as_constant(given.data, given.spec->bytes());
  }

  /// The input that was asked for; for a value made from the inputs, the small ones; failing that, all.
  void see_more(ValueId needed, std::span<const Argument> arguments) {
    const bool is_input = std::count(source_.inputs.begin(), source_.inputs.end(), needed) > 0;
    bool more = false;
    for (std::size_t index = 0; index < arguments.size() && needed != no_value; ++index) {
      const bool wanted =
          is_input ? source_.inputs[index] == needed : arguments[index].spec->shape.count() <= most_attribute_elements;
      if (!wanted || seen_[index] != 0) continue;
      seen_[index] = 1;
      more = true;
    }
    require_support(more || !sees_all_, "shapes that depend on a variable or a custom operator are unsupported here");
    sees_all_ = sees_all_ || !more;
  }

  Subgraph source_;  ///< With the inputs that it was last compiled for.
  Environment& environment_;
  Program::Role role_;
  std::vector<Index> seen_;  ///< Not 0 for the inputs whose elements a program depends on.
  bool sees_all_ = false;
  std::vector<std::unique_ptr<Program>> programs_;
};

}  // namespace lapwing::detail
