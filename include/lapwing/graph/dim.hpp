#pragma once
// Extents that are known only as formulas in symbols, such as `12 * batch * length`.
//
// Two formulas compare equal only if they are equal for all values of their symbols. Code that cannot go on without a
// number asks for it, and the graph is then compiled again with those symbols fixed.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail {

/// Bit n stands for symbol n.
using SymbolSet = std::uint32_t;

inline constexpr Index most_symbols = 16;

/// Thrown where a plan depends on the values of some symbols. It is no error, and so no `std::exception`.
struct NeedsFixedExtent {
  SymbolSet symbols = 0;
};

/// A constant plus a few products of symbols. Every symbol is at least 1.
class Dim {
 public:
  Dim() = default;
  Dim(Index constant) : constant_(constant) {}  // NOLINT(*-explicit-*): a number is a formula

  static Dim symbol(Index number) {
    Dim dim;
    dim.terms_[0] = {1, std::uint64_t{1} << (power_bits * number)};
    return dim;
  }

  bool is_fixed() const { return terms_[0].factor == 0; }

  /// The number, for code that depends on it.
  Index fixed() const {
    if (!is_fixed()) throw NeedsFixedExtent{symbols()};
    return constant_;
  }

  SymbolSet symbols() const {
    SymbolSet set = 0;
    for (const Term& term : terms_) {
      for (Index symbol = 0; term.factor != 0 && symbol < most_symbols; ++symbol)
        set |= term.power_of(symbol) > 0 ? 1U << symbol : 0;
    }
    return set;
  }

  /// Requires a value for each of its symbols.
  Index at(std::span<const Index> values) const {
    Index sum = constant_;
    for (const Term& term : terms_) {
      if (term.factor == 0) break;
      Index product = term.factor;
      for (Index symbol = 0; symbol < std::ssize(values); ++symbol) {
        for (Index power = term.power_of(symbol); power > 0; --power)
          product = checked_product(product, values[to_size(symbol)]);
      }
      sum = checked_sum(sum, product);
    }
    return sum;
  }

  /// For estimates of cost, which must not depend on the shapes that happen to come first.
  double typical() const {
    constexpr double typical_symbol = 64;
    auto sum = static_cast<double>(constant_);
    for (const Term& term : terms_) {
      auto product = static_cast<double>(term.factor);
      for (Index symbol = 0; term.factor != 0 && symbol < most_symbols; ++symbol) {
        for (Index power = term.power_of(symbol); power > 0; --power) product *= typical_symbol;
      }
      sum += product;
    }
    return sum;
  }

  bool is_never_negative() const {
    Index least = constant_;
    for (const Term& term : terms_) {
      if (term.factor < 0) return false;
      least = checked_sum(least, term.factor);
    }
    return least >= 0;
  }

  /// Nothing unless it divides whatever the symbols are.
  std::optional<Dim> divided_by(const Dim& divisor) const {
    if (divisor == 0) return {};
    const Term by = divisor.is_fixed() ? Term{divisor.constant_} : divisor.terms_[0];
    Dim quotient;
    for (const Term& term : {Term{constant_}, terms_[0], terms_[1], terms_[2]}) {
      const bool has_powers = (((term.powers | power_tops) - by.powers) & power_tops) == power_tops;
      if (has_powers && term.factor != PTRDIFF_MIN) quotient.add({term.factor / by.factor, term.powers - by.powers}, 0);
    }
    if (quotient * divisor != *this) return {};
    return quotient;
  }

  friend bool operator==(const Dim& a, const Dim& b) {
    if (a.constant_ != b.constant_) return false;
    for (Index index = 0; index < most_terms; ++index) {
      if (a.terms_[index].factor != b.terms_[index].factor || a.terms_[index].powers != b.terms_[index].powers)
        return false;
    }
    return true;
  }

  friend Dim operator+(Dim a, const Dim& b) {
    a.constant_ = checked_sum(a.constant_, b.constant_);
    if (b.is_fixed()) return a;
    const SymbolSet all = a.symbols() | b.symbols();
    for (const Term& term : b.terms_) a.add(term, all);
    return a;
  }

  friend Dim operator*(const Dim& a, const Dim& b) {
    if (a.is_fixed() && b.is_fixed()) return checked_product(a.constant_, b.constant_);
    const SymbolSet all = a.symbols() | b.symbols();
    Dim product;
    for (const Term& left : {Term{a.constant_}, a.terms_[0], a.terms_[1], a.terms_[2]}) {
      for (const Term& right : {Term{b.constant_}, b.terms_[0], b.terms_[1], b.terms_[2]})
        product.add({checked_product(left.factor, right.factor), left.powers + right.powers}, all);
    }
    return product;
  }

  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

 private:
  static constexpr Index most_terms = 3;
  static constexpr Index power_bits = 4;
  /// The top bit of each power stays clear, so that adding and subtracting them never carries.
  static constexpr std::uint64_t power_tops = 0x8888'8888'8888'8888;

  struct Term {
    Index factor = 0;
    std::uint64_t powers = 0;

    Index power_of(Index symbol) const { return static_cast<Index>(powers >> (power_bits * symbol) & 0xF); }
  };

  static Index checked_sum(Index a, Index b) {
    Index sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) fail(ErrorKind::limit, "an extent is out of range");
    return sum;
  }

  static Index checked_product(Index a, Index b) {
    Index product = 0;
    if (__builtin_mul_overflow(a, b, &product)) fail(ErrorKind::limit, "an extent is out of range");
    return product;
  }

  /// If the formula grows too long, `involved` have to be fixed.
  void add(const Term& added, SymbolSet involved) {
    if (added.factor == 0) return;
    if (added.powers == 0) {
      constant_ = checked_sum(constant_, added.factor);
      return;
    }
    if ((added.powers & power_tops) != 0) throw NeedsFixedExtent{involved};
    Index place = 0;
    while (place < most_terms && terms_[place].powers > added.powers) ++place;
    if (place < most_terms && terms_[place].powers == added.powers) {
      terms_[place].factor = checked_sum(terms_[place].factor, added.factor);
      if (terms_[place].factor != 0) return;
      for (; place + 1 < most_terms; ++place) terms_[place] = terms_[place + 1];
      terms_[place] = {};
      return;
    }
    if (terms_[most_terms - 1].factor != 0) throw NeedsFixedExtent{involved};
    for (Index index = most_terms - 1; index > place; --index) terms_[index] = terms_[index - 1];
    terms_[place] = added;
  }

  Index constant_ = 0;
  Term terms_[most_terms] = {};  ///< By falling `powers`, so that each formula has one form. The unused are zero.
};

/// As `Shape`, with formulas for extents.
class Dims {
 public:
  Dims() = default;
  Dims(const Shape& shape) {  // NOLINT(*-explicit-*): a shape is a list of formulas
    for (const Index extent : shape) extents_[rank_++] = extent;
  }
  Dims(std::initializer_list<Dim> extents) : Dims(std::span{extents.begin(), extents.size()}) {}
  explicit Dims(std::span<const Dim> extents) {
    if (std::ssize(extents) > max_rank)
      fail(ErrorKind::limit, "a rank of ", extents.size(), " exceeds the limit of ", max_rank);
    for (const Dim& extent : extents) extents_[rank_++] = extent;
  }

  Index rank() const { return rank_; }
  const Dim& operator[](Index axis) const { return extents_[checked(axis)]; }
  Dim& operator[](Index axis) { return extents_[checked(axis)]; }
  const Dim* begin() const { return extents_; }
  const Dim* end() const { return extents_ + rank_; }

  void push_back(const Dim& extent) {
    if (rank_ == max_rank) fail(ErrorKind::limit, "a rank of ", rank_ + 1, " exceeds the limit of ", max_rank);
    extents_[rank_++] = extent;
  }

  Dims part(Range axes) const {
    Dims some;
    for (Index axis = axes.begin; axis < axes.end; ++axis) some.push_back((*this)[axis]);
    return some;
  }

  Dim count(Range axes) const {
    Dim product = 1;
    for (Index axis = axes.begin; axis < axes.end; ++axis) product = product * (*this)[axis];
    return product;
  }
  Dim count() const { return count({0, rank_}); }
  Dim channels() const { return rank_ == 0 ? Dim{1} : extents_[rank_ - 1]; }
  Dim pixels() const { return count({0, rank_ - 1}); }

  Dims with(Index axis, const Dim& extent) const {
    Dims changed = *this;
    changed[axis] = extent;
    return changed;
  }

  Dims extended_to(Index rank) const {
    Dims extended;
    while (extended.rank_ + rank_ < rank) extended.push_back(1);
    for (const Dim& extent : *this) extended.push_back(extent);
    return extended;
  }

  bool is_fixed() const {
    for (const Dim& extent : *this) {
      if (!extent.is_fixed()) return false;
    }
    return true;
  }

  SymbolSet symbols() const {
    SymbolSet set = 0;
    for (const Dim& extent : *this) set |= extent.symbols();
    return set;
  }

  /// The numbers, for code that depends on them all.
  Shape fixed() const {
    if (!is_fixed()) throw NeedsFixedExtent{symbols()};
    return at({});
  }

  Shape at(std::span<const Index> values) const {
    Shape shape;
    for (const Dim& extent : *this) shape.push_back(extent.at(values));
    return shape;
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    if (a.rank_ != b.rank_) return false;
    for (Index axis = 0; axis < a.rank_; ++axis) {
      if (a.extents_[axis] != b.extents_[axis]) return false;
    }
    return true;
  }

 private:
  Index checked(Index axis) const {
    expect(is_below(axis, rank_), "the shape has no such axis");
    return axis;
  }

  Dim extents_[max_rank] = {};
  Index rank_ = 0;
};

/// The axes before a matrix's two.
inline Dims batch_of(const Dims& matrices) { return matrices.part({0, matrices.rank() - 2}); }

}  // namespace lapwing::detail
