#pragma once
// A node as source text.

#include <cstddef>
#include <string>
#include <vector>

#include "lapwing/kernels/product/cortex_m_format.hpp"
#include "lapwing/plan/link.hpp"

namespace lapwing::detail::codegen {

/// An array of constant words.
struct Blob {
  std::string name;
  std::vector<std::byte> bytes;
};

/// Padded to whole words, and at least one.
inline Blob make_blob(const std::string& name, const void* data, Index bytes) {
  Blob blob{name, {as<std::byte>(data), as<std::byte>(data) + bytes}};
  blob.bytes.resize(to_size(round_up(larger<Index>(1, bytes), 4)));
  return blob;
}

struct Translation {
  std::string definition = {};  ///< Constants at namespace scope.
  std::vector<Blob> weights = {};
  std::string packing = {};        ///< For the host: a statement that runs once, first.
  Index table_bytes = 0;           ///< Of large constants in the definition.
  std::string operator_type = {};  ///< The name of its struct in `ops::`.
  std::string scratch = {};        ///< For the host: an expression for the bytes that it needs, if any.
  std::string product = {};        ///< The name of the constant that has chosen product kernels, if any has.
  cortex_m::Needs needs = {false, false, false, false};
};

struct Task : Link {
  std::string name = {};  ///< Of its constant.
  Translation code = {};
};

}  // namespace lapwing::detail::codegen
