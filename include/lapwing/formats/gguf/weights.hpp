#pragma once
// A file's tensors as constants, each checked against the shape that the decoder needs.

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "lapwing/formats/gguf/file.hpp"
#include "lapwing/formats/gguf/tensor_types.hpp"
#include "lapwing/graph/constants.hpp"
#include "lapwing/graph/elements.hpp"

namespace lapwing::detail::gguf {

/// As it lies in the file, with a row for each output.
struct Matrix {
  ValueId weights = no_value;
  const TensorType* type = nullptr;
};

/// Requires a file with no unsupported type.
class Weights {
 public:
  Weights(const File& file, std::shared_ptr<const void> owner, Subgraph& graph, const Limits& limits)
      : file_(file), owner_(std::move(owner)), graph_(graph), budget_(limits) {}

  bool has(const std::string& name) const { return file_.tensor(name) != nullptr; }
  Index rows_of(const std::string& name) const { return entry_of(name).shape.extended_to(2)[0]; }

  Matrix matrix(const std::string& name, Index rows, Index columns) {
    const TensorEntry& entry = take(name, {rows, columns});
    const TensorType& type = *find_type(entry.type);
    TensorSpec spec{type.stored, {rows, columns}};
    if (type.is_quantized()) {
      require(columns % type.encoding.block == 0, "tensor '", name, "': rows of ", columns,
              " do not divide into the blocks of ", type_name(entry.type));
      spec.shape = {rows, columns / type.encoding.block, type.encoding.record.bytes};
    }
    guarded([&] { check_size(spec, budget_.limits()); }, join("tensor '", name, "'")).value();
    spec.shape = {rows, spec.shape.count({1, spec.shape.rank()})};
    return {graph_.add({name, spec, {owner_, file_.data_of(entry, spec.bytes())}}), &type};
  }

  /// A copy as float32, so that a run reads no page of the file.
  ValueId vector(const std::string& name, Index length) {
    const TensorEntry& entry = take(name, {length});
    const TensorType& type = *find_type(entry.type);
    require_support(!type.is_quantized(), "tensor '", name, "': a vector of ", type_name(entry.type),
                    " is unsupported");
    const TensorSpec spec{ElementType::float32, {length}};
    check_size(spec, budget_.limits());
    const Index bytes = bytes_for(type.stored, length);
    const std::shared_ptr<const std::byte> aligned = copy_as_constant(file_.data_of(entry, bytes), bytes);
    budget_.charge(spec.bytes());
    const std::shared_ptr<std::byte> reals = allocate_constant(spec.bytes());
    for (Index index = 0; index < length; ++index)
      as<float>(reals.get())[index] = static_cast<float>(wide_at<double>(type.stored, aligned.get(), index));
    return graph_.add({name, spec, reals});
  }

  /// Requires that each tensor was asked for at most once.
  void check_all_taken() const {
    require(taken_ == std::ssize(file_.tensors()), "the file has ", file_.tensors().size(),
            " tensors, and its settings account for ", taken_);
  }

 private:
  const TensorEntry& entry_of(const std::string& name) const {
    const TensorEntry* entry = file_.tensor(name);
    if (entry == nullptr) fail(ErrorKind::invalid, "tensor '", name, "' is missing");
    return *entry;
  }

  const TensorEntry& take(const std::string& name, const Shape& shape) {
    const TensorEntry& entry = entry_of(name);
    require(entry.shape.extended_to(4) == shape.extended_to(4), "tensor '", name, "' is ", entry.shape,
            ", and the model's settings need ", shape);
    ++taken_;
    return entry;
  }

  const File& file_;
  std::shared_ptr<const void> owner_;
  Subgraph& graph_;
  Budget budget_;
  Index taken_ = 0;
};

}  // namespace lapwing::detail::gguf
