#pragma once
// The element types that a format allows an operator's operands, as a column of its table of operators.

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail {

/// An operand that is absent has none.
using OperandTypes = std::vector<std::optional<ElementType>>;

/// A rule has a word for each input, and the last word stands for all further ones. After `>` come the outputs, in
/// formats that state their types. A `;` starts another form of the operator.
///
///     f32|byte   one of these types, or groups of types
///     T:real     any real type, but the same one for every operand that is written `T`
///     f16        either real type of 16 bits
///     f8         any real type of 8 bits, which `real` leaves out
///     f32*4      four operands
///     * i8 f32   at the end: these words in turn, for all further operands
///
/// Elements of 4 bits are in no group but `nibble`: an operator that does not name them lacks support for them.
///
/// So "T:any index > T" is a gather. There is no default rule, so that no table can leave one out.
class TypeRule {
 public:
  constexpr TypeRule(const char* forms) : forms_(forms) {}  // NOLINT(*-explicit-*): tables spell it as text

  /// Refuses operands that fit no form, and names the first misfit of the form that they follow furthest.
  void check(const OperandTypes& inputs, const OperandTypes& outputs = {}) const {
    std::optional<Misfit> furthest;
    std::string_view forms = forms_;
    do {
      const std::optional<Misfit> misfit = first_misfit(take(forms, ';'), inputs, outputs);
      if (!misfit) return;
      if (!furthest || misfit->place > furthest->place) furthest = misfit;
      if (misfit->place == furthest->place) furthest->allowed |= misfit->allowed;
    } while (!forms.empty());
    require_support(!is_sub_byte(furthest->type), furthest->type, " tensors are unsupported in this operator");
    const Index output = furthest->place - std::ssize(inputs);
    fail(ErrorKind::invalid, output < 0 ? join("input ", furthest->place) : join("output ", output), " must be ",
         listed(furthest->allowed), ", not ", furthest->type);
  }

  /// Whether any operand may have elements of 4 bits.
  bool takes_nibbles() const { return forms_.find("nibble") != std::string_view::npos; }

 private:
  /// Bit n stands for the nth `ElementType`.
  using TypeSet = std::uint32_t;
  /// What each letter can still stand for.
  using Letters = std::array<TypeSet, 26>;

  struct Misfit {
    Index place;  ///< Among the inputs and then the outputs.
    ElementType type;
    TypeSet allowed;
  };

  static constexpr TypeSet any_type = (TypeSet{1} << std::size(element_types)) - 1;

  static constexpr TypeSet bit(ElementType type) { return TypeSet{1} << static_cast<int>(type); }

  /// Removes the text up to a separator, and returns it.
  static std::string_view take(std::string_view& text, char separator) {
    text.remove_prefix(smaller(text.find_first_not_of(' '), text.size()));
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(smaller(part.size() + 1, text.size()));
    return part;
  }

  static TypeSet named(std::string_view name) {
    using enum ElementType;
    constexpr TypeSet half = bit(float16) | bit(bfloat16);
    constexpr TypeSet real = bit(float32) | half | bit(float64);
    constexpr TypeSet quarter = bit(float8e4m3fn) | bit(float8e4m3fnuz) | bit(float8e5m2) | bit(float8e5m2fnuz);
    constexpr TypeSet nibble = bit(int4) | bit(uint4);
    constexpr TypeSet byte = bit(int8) | bit(uint8);
    constexpr TypeSet index = bit(int32) | bit(int64);
    constexpr TypeSet wide = index | bit(uint32) | bit(uint64);
    constexpr TypeSet integer = byte | bit(int16) | bit(uint16) | wide;
    // clang-format off
    static constexpr std::pair<std::string_view, TypeSet> sets[] = {
        {"real", real}, {"any", any_type & ~nibble}, {"number", real | integer}, {"integer", integer}, {"byte", byte},
        {"index", index}, {"wide", wide}, {"signed", bit(int8) | bit(int16) | index},
        {"f32", bit(float32)}, {"f16", half}, {"f64", bit(float64)}, {"f8", quarter}, {"nibble", nibble},
        {"i8", bit(int8)}, {"i16", bit(int16)}, {"i32", bit(int32)}, {"i64", bit(int64)},
        {"u8", bit(uint8)}, {"u16", bit(uint16)}, {"u32", bit(uint32)}, {"u64", bit(uint64)},
        {"bool", bit(boolean)}, {"c64", bit(complex64)}, {"string", bit(string)}};
    // clang-format on
    for (const auto& [known, types] : sets) {
      if (known == name) return types;
    }
    fail(ErrorKind::unsupported, "the table of operators has an unknown type, '", name, "'");
  }

  static std::string listed(TypeSet types) {
    std::string text = types == 0 ? "absent" : "";
    while (types != 0) {
      const auto type = static_cast<ElementType>(std::countr_zero(types));
      types &= ~bit(type);
      text += join(text.empty() ? "" : types == 0 ? " or " : ", ", type);
    }
    return text;
  }

  /// The types that a word allows next. `type` is that of its operand, which settles its letter.
  static TypeSet allowed_by(std::string_view word, std::optional<ElementType> type, Letters& letters) {
    const bool has_letter = !word.empty() && word[0] >= 'A' && word[0] <= 'Z';
    TypeSet* letter = has_letter ? &letters[to_size(take(word, ':')[0] - 'A')] : nullptr;
    TypeSet allowed = has_letter && word.empty() ? any_type : 0;
    while (!word.empty()) allowed |= named(take(word, '|'));
    if (!has_letter) return allowed;
    allowed &= *letter;
    *letter = type ? bit(*type) : allowed;
    return allowed;
  }

  static std::optional<Misfit> first_misfit(std::string_view form, const OperandTypes& inputs,
                                            const OperandTypes& outputs) {
    Letters letters;
    letters.fill(any_type);
    Index place = 0;
    for (const OperandTypes* operands : {&inputs, &outputs}) {
      std::string_view words = take(form, '>');
      std::string_view cycle;
      std::string_view word;
      Index repeats = 0;
      for (const std::optional<ElementType> type : *operands) {
        if (words.starts_with("* ")) cycle = words = words.substr(2);
        if (words.empty()) words = cycle;
        if (--repeats <= 0 && !words.empty()) {
          std::string_view count = take(words, ' ');
          word = take(count, '*');
          repeats = count.empty() ? 1 : std::stoi(std::string{count});
        }
        const TypeSet allowed = allowed_by(word, type, letters);
        if (type && (allowed & bit(*type)) == 0) return Misfit{place, *type, allowed};
        ++place;
      }
    }
    return {};
  }

  std::string_view forms_;
};

}  // namespace lapwing::detail
