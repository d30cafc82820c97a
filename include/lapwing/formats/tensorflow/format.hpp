#pragma once
// TensorFlow's entry in formats/registry.hpp.

#include <cstddef>
#include <span>
#include <string_view>

#include "lapwing/formats/format.hpp"
#include "lapwing/formats/tensorflow/signs.hpp"
#include "lapwing/host/input_file.hpp"

#ifndef LAPWING_WITHOUT_TENSORFLOW
#include "lapwing/formats/tensorflow/import.hpp"
#endif

namespace lapwing::detail::tensorflow {

/// It takes the files that it can only refuse too, so as to say how they are converted.
inline bool is_model(std::span<const std::byte> bytes) {
  const std::string_view file = as_text(bytes);
  return is_binary_graph(file) || ProtoText::starts_like(file, text_form::graph) || is_saved_model(file) ||
         is_meta_graph(file);
}

inline bool is_surely_model(std::span<const std::byte> bytes) {
  const std::string_view file = as_text(bytes);
  return is_model(bytes) && (!ProtoText::starts_like(file, text_form::graph) || has_text_field(file, "op"));
}

inline constexpr ModelFormat format{
    .name = "TensorFlow",
    .has_identifier = false,
    .is_model = is_model,
    .is_surely_model = is_surely_model,
#ifndef LAPWING_WITHOUT_TENSORFLOW
    .read = read_tensorflow,
#endif
};

}  // namespace lapwing::detail::tensorflow
