#pragma once
// Makes, copies and aligns the elements of constants.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/budget.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/host/mapped_file.hpp"

namespace lapwing::detail {

inline bool is_aligned(const void* address, Index alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % to_size(alignment) == 0;
}

inline std::shared_ptr<const std::byte> copy_as_constant(const void* elements, Index bytes) {
  const std::shared_ptr<std::byte> copy = allocate_constant(bytes);
  std::copy_n(as<std::byte>(elements), bytes, copy.get());
  return copy;
}

/// The elements of a string tensor are views. This makes them keep the owner of their characters alive.
inline std::shared_ptr<const std::byte> keeping_alive(const std::shared_ptr<const std::byte>& elements,
                                                      std::shared_ptr<const void> characters) {
  return {elements.get(), [elements, kept = std::move(characters)](const std::byte* /*owned by the capture*/) {}};
}

/// Gives a constant that lies at an odd address in its file a copy that can be read as elements.
inline void align_constant(Value& value, Budget& budget) {
  if (value.spec.type != ElementType::float32 || is_aligned(value.constant.get(), bytes_of<float>)) return;
  budget.charge(value.spec.bytes());
  const std::shared_ptr<const std::byte> copy = copy_as_constant(value.constant.get(), value.spec.bytes());
  release_pages(value.constant, value.spec.bytes());
  value.constant = copy;
}

/// A vector, as long as a list of axes or of channels.
template <Element T>
ValueId add_vector(Subgraph& graph, std::string name, const std::vector<T>& elements) {
  const TensorSpec spec{element_type_of<T>, {std::ssize(elements)}};
  return graph.add({std::move(name), spec, copy_as_constant(elements.data(), spec.bytes())});
}

/// Extents, axes or amounts.
inline ValueId add_list(Subgraph& graph, std::span<const Index> integers) {
  return add_vector(graph, "list", std::vector<std::int64_t>(integers.begin(), integers.end()));
}

/// Gives a tensor of int32 or int64 its elements. It becomes a constant, unless one of them depends on a symbol.
inline void set_extents(Value& value, std::vector<Dim> elements, const Symbols& symbols) {
  const auto list = std::make_shared<ExtentList>(std::move(elements), value.spec.type, symbols.values());
  if (list->symbols() != 0) {
    value.extents = list;
  } else {
    value.constant = copy_as_constant(list->data(), value.spec.bytes());
  }
}

inline ValueId add_extents(Subgraph& graph, const Dims& dims) {
  Value list{"list", {ElementType::int64, {dims.rank()}}};
  set_extents(list, {dims.begin(), dims.end()}, graph.symbols);
  return graph.add(std::move(list));
}

}  // namespace lapwing::detail
