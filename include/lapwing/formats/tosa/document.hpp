#pragma once
// A TOSA graph as its file states it, before anything is checked.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/schema.hpp"
#include "lapwing/graph/compose/shapes.hpp"

namespace lapwing::detail::tosa {

using compose::Integers;

/// Or a shape, which is a vector of type SHAPE.
struct Tensor {
  std::string name = {};
  std::string_view type = {};  ///< As the schema of 1.0 names it.
  ElementType stored = ElementType::uint8;
  Shape shape = {};                                ///< An extent of -1 is left to the user.
  std::shared_ptr<const std::byte> elements = {};  ///< As `stored`, if the file has them all.
  bool is_variable = false;
  bool is_constant = false;   ///< CONST or CONST_SHAPE writes it.
  std::string obstacle = {};  ///< Why Lapwing cannot use it, whatever its type.

  Index rank() const { return shape.rank(); }
  bool is_static() const { return std::ranges::count(shape, -1) == 0; }
  std::string described() const { return join("'", name, "' (", type, " ", shape, ")"); }

  /// These two require `elements`.
  double real(Index index = 0) const { return wide_at<double>(stored, elements.get(), index); }
  /// Those beyond 32 bits, which no rule allows, stop there, so that products of two cannot overflow.
  Integers integers() const {
    Integers list;
    for (Index index = 0; index < shape.count(); ++index)
      list.push_back(static_cast<Index>(clamped<double>(real(index), INT32_MIN, INT32_MAX)));
    return list;
  }
};

/// By their names in the schema. One that is absent is empty, or 0.
struct Attributes {
  std::map<std::string_view, Integers> numbers = {};
  std::map<std::string_view, std::string> texts = {};  ///< Strings, bytes and the names of choices.

  Integers list(std::string_view name) const { return numbers.contains(name) ? numbers.at(name) : Integers{}; }
  Index number(std::string_view name) const { return list(name).empty() ? 0 : list(name)[0]; }
  bool flag(std::string_view name) const { return number(name) != 0; }
  std::string text(std::string_view name) const { return texts.contains(name) ? texts.at(name) : ""; }
};

struct Operator {
  std::string name = {};
  Attributes attributes = {};
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
};

struct Block {
  std::string name = {};
  std::string region = {};
  std::vector<Operator> operators = {};
  std::vector<Tensor> tensors = {};
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
};

enum class Version : std::uint8_t { v0_80, v1_0, v1_1_draft };

struct Document {
  Version version = Version::v1_0;
  std::vector<Block> blocks = {};  ///< The first is the one that runs.
};

/// Requires a number for each element.
inline std::shared_ptr<const std::byte> elements_from(const std::vector<double>& numbers, ElementType type) {
  const std::shared_ptr<std::byte> elements = allocate_constant(std::ssize(numbers) * element_bytes(type));
  store_wide(numbers.data(), std::ssize(numbers), type, elements.get());
  return elements;
}

/// The number at the start of an attribute's bytes. Those that are missing count as zeros.
inline double number_in(std::string_view bytes, ElementType type) {
  alignas(8) char aligned[8] = {};
  bytes.copy(aligned, sizeof aligned);
  return wide_at<double>(type, aligned, 0);
}

}  // namespace lapwing::detail::tosa
