#pragma once
// Einsum, as one batched matrix product for each operand after the first.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::compose {

/// The axes of an ellipsis are labelled with digits, which end at the same one in every term.
class Einsum {
 public:
  Einsum(Builder& b, std::string equation, const Values& operands) : b_(b) {
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    std::string listed = equation.substr(0, arrow) + ",";
    require(std::ranges::count(listed, ',') == std::ssize(operands), "the equation '", equation, "' does not have ",
            operands.size(), " terms");
    std::string all;
    Index widest = 0;
    for (const ValueId id : operands) {
      const std::string term = listed.substr(0, listed.find(','));
      listed.erase(0, term.size() + 1);
      const Index unnamed = term.find("...") == std::string::npos ? 0 : b.rank(id) + 3 - std::ssize(term);
      all += terms_.emplace_back(Term{id, labels_of(term, unnamed)}).labels;
      widest = larger(widest, unnamed);
      note_extents(terms_.back());
    }
    if (arrow != std::string::npos) output_ = labels_of(equation.substr(arrow + 2), widest);
    for (const auto& [label, extent] : extents_) {
      if (arrow == std::string::npos && (label < 'A' || std::ranges::count(all, label) == 1)) output_ += label;
    }
    for (const char label : output_)
      require(has(all, label) && std::ranges::count(output_, label) == 1, "the output of '", equation,
              "' is not valid");
  }

  ValueId result() {
    Term product = plain(terms_[0]);
    for (std::size_t next = 1; next < terms_.size(); ++next) {
      std::string needed = output_;
      for (std::size_t later = next + 1; later < terms_.size(); ++later) needed += terms_[later].labels;
      product = contracted(product, plain(terms_[next]), needed);
    }
    return arranged(summed(product, output_), output_);
  }

 private:
  struct Term {
    ValueId value;
    std::string labels;
  };

  static bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

  static std::string chosen(std::string labels, const std::string& among, bool wanted = true) {
    std::erase_if(labels, [&](char label) { return has(among, label) != wanted; });
    return labels;
  }

  static std::string labels_of(std::string term, Index unnamed) {
    const std::size_t dots = term.find("...");
    if (dots != std::string::npos) term.erase(dots, 3);
    const auto is_letter = [](char label) { return (label | 32) >= 'a' && (label | 32) <= 'z'; };
    require(std::ranges::all_of(term, is_letter) && unnamed >= 0, "the term '", term, "' is not valid for its operand");
    if (dots != std::string::npos) term.insert(dots, std::string{"01234567"}.substr(to_size(max_rank - unnamed)));
    return term;
  }

  void note_extents(const Term& term) {
    const Shape shape = b_.shape(term.value);
    require(std::ssize(term.labels) == shape.rank(), "the term '", term.labels, "' does not fit the shape ", shape);
    for (Index axis = 0; const char label : term.labels) {
      const Index extent = shape[axis++];
      Index& known = extents_.emplace(label, extent).first->second;
      require(known == extent || known == 1 || extent == 1, "extents of ", known, " and ", extent, " have one label");
      if (known == 1) known = extent;
    }
  }

  Shape shape_for(const std::string& labels) const {
    Integers extents;
    for (const char label : labels) extents.push_back(extents_.at(label));
    return stated_shape(b_, extents);
  }

  /// At its full extents, and with the diagonal of any label that it repeats.
  Term plain(Term term) {
    term.value = broadcast_to(b_, term.value, shape_for(term.labels));
    for (const char label : std::string{term.labels}) {
      const Index repeats = std::ranges::count(term.labels, label);
      if (repeats < 2) continue;
      const std::string others = chosen(term.labels, {label}, false);
      Integers order = axes_between(0, std::ssize(term.labels));
      std::stable_partition(order.begin(), order.end(),
                            [&](Index axis) { return term.labels[to_size(axis)] != label; });
      const ValueId rows = flatten(b_, transpose(b_, term.value, order), std::ssize(others));
      const Index extent = extents_.at(label);
      const Index step = extent > 1 ? (b_.shape(rows)[1] - 1) / (extent - 1) : 1;
      term = {reshape(b_, slice(b_, rows, 1, 0, extent, step), shape_for(others + label)), others + label};
    }
    return term;
  }

  static Integers axes_of(const Term& term, const std::string& labels) {
    Integers axes;
    for (const char label : labels) axes.push_back(static_cast<Index>(term.labels.find(label)));
    return axes;
  }

  ValueId arranged(const Term& term, const std::string& labels) {
    return labels == term.labels ? term.value : transpose(b_, term.value, axes_of(term, labels));
  }

  Term summed(const Term& term, const std::string& needed) {
    const std::string dropped = chosen(term.labels, needed, false);
    if (dropped.empty()) return term;
    return {reduce(b_, Arithmetic::add, term.value, axes_of(term, dropped), false), chosen(term.labels, needed)};
  }

  Term contracted(Term x, Term y, const std::string& needed) {
    x = summed(x, needed + y.labels);
    y = summed(y, needed + x.labels);
    const std::string shared = chosen(x.labels, y.labels);
    const std::string batch = chosen(shared, needed);
    const std::string inner = chosen(shared, needed, false);
    const std::string rows = chosen(x.labels, shared, false);
    const std::string columns = chosen(y.labels, shared, false);
    const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
      return reshape(b_, arranged(term, batch + down + across),
                     {shape_for(batch).count(), shape_for(down).count(), shape_for(across).count()});
    };
    const bool transposed = y.labels.ends_with(inner);
    const ValueId left = matrices(x, rows, inner);
    const ValueId right = transposed ? matrices(y, columns, inner) : matrices(y, inner, columns);
    const ValueId product =
        inner.empty() ? multiply(b_, left, move_axis(b_, right, 1, 2)) : matrix_product(b_, left, right, transposed);
    const std::string labels = batch + rows + columns;
    return {reshape(b_, product, shape_for(labels)), labels};
  }

  Builder& b_;
  std::vector<Term> terms_;
  std::map<char, Index> extents_;
  std::string output_;
};

}  // namespace lapwing::detail::compose
