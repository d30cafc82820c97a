#pragma once
// Checks the number, the types and the ranks of an operator's operands.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "lapwing/formats/tosa/use.hpp"

namespace lapwing::detail::tosa {

/// `operands` has a word for each input and then one for the output. A word is a type, or a letter that stands for one,
/// and perhaps a colon and a form: a rank, `+` for any rank but 0, `list` for a constant vector, or `one` for a
/// constant of shape [1]. `modes` has a word for each choice of types for the letters, with `acc_type` last if there is
/// one. With no modes, the operator's rule checks the types.
class OperandCheck {
 public:
  OperandCheck(const Use& use, std::string_view operands, std::string_view modes)
      : use_(use), words_(words_of(operands)), modes_(modes) {}

  void check() {
    if (use_.name == "CONCAT") words_.resize(larger<std::size_t>(use_.inputs.size(), 1) + 1, words_[0]);
    expect(use_.inputs.size() + 1 == words_.size(), "it takes ", words_.size() - 1, " inputs, not ",
           use_.inputs.size());
    expect(use_.outputs.size() == 1, "it has 1 output, not ", use_.outputs.size());
    // The drafts keep adding modes for the narrow floats.
    for (std::size_t index = 0; index < words_.size() && use_.version == Version::v1_1_draft; ++index) {
      if (!is_among(operand(index).type, "BF16 INT4")) check_support(operand(index));
    }
    for (std::size_t index = 0; index < words_.size(); ++index) check_operand(index);
    check_mode();
    for (std::size_t index = 0; index < words_.size(); ++index) check_support(operand(index));
    for (std::size_t index = 0; index < use_.inputs.size(); ++index) {
      require_support(!is_among(form(index), "list one") || operand(index).is_constant, operand(index).described(),
                      " is not a constant, and the dynamic extension is unsupported");
    }
  }

  static void check_support(const Tensor& tensor) {
    const std::string_view extension = tensor.type == "UNKNOWN" ? "" : data_type(tensor.type).extension;
    require_support(extension.empty(), tensor.type, " needs the ", extension, " extension, which is unsupported");
    require_support(tensor.obstacle.empty(), tensor.obstacle);
  }

 private:
  const Tensor& operand(std::size_t index) const {
    return index < use_.inputs.size() ? use_.inputs[index] : use_.out();
  }
  std::string_view type(std::size_t index) const { return words_of(words_[index], ':')[0]; }
  std::string_view form(std::size_t index) const {
    return words_[index].substr(smaller(type(index).size() + 1, words_[index].size()));
  }

  void check_operand(std::size_t index) {
    const Tensor& tensor = operand(index);
    require_support(tensor.obstacle.empty(), tensor.obstacle);
    std::string_view wanted = type(index);
    if (wanted.size() == 1) {
      const auto letter = to_size(wanted[0] - 'a');
      letters_.resize(larger(letters_.size(), letter + 1));
      if (letters_[letter].empty()) letters_[letter] = tensor.type;
      wanted = letters_[letter];
    }
    const std::string which = tensor.described();
    expect(tensor.type == wanted, which, " must be ", wanted);
    expect(tensor.stored == data_type(tensor.type).stored || is_real(tensor.stored) ||
               is_among(use_.name, "RESCALE IDENTITY CONST"),
           which, " is unsigned, which only RESCALE takes");
    const std::string_view rank = form(index);
    expect(rank != "+" || tensor.rank() > 0, which, " needs an axis");
    expect(rank != "list" || tensor.rank() == 1, which, " must have rank 1");
    expect(rank != "one" || tensor.shape == Shape{1}, which, " must have the shape 1");
    expect(rank.size() != 1 || rank == "+" || tensor.rank() == rank[0] - '0', which, " must have rank ", rank);
  }

  void check_mode() const {
    std::string mode;
    for (const std::string_view bound : letters_) mode += join(mode.empty() ? "" : ",", bound);
    const bool accumulates = use_.texts.contains("acc_type") && use_.name != "MAX_POOL2D";
    if (accumulates) mode += "," + use_.text("acc_type");
    expect(modes_.empty() || is_among(mode, modes_), "it does not exist for the types ", mode,
           accumulates ? " (the last is acc_type)" : "");
  }

  const Use& use_;
  Words words_;
  std::string_view modes_;
  Words letters_;
};

}  // namespace lapwing::detail::tosa
