#pragma once
// Caffe2's entry in formats/registry.hpp.

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "lapwing/formats/caffe2/net.hpp"
#include "lapwing/formats/format.hpp"
#include "lapwing/host/input_file.hpp"

#ifndef LAPWING_WITHOUT_CAFFE2
#include "lapwing/formats/caffe2/import.hpp"
#endif

namespace lapwing::detail::caffe2 {

inline bool is_surely_model(std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  return is_model(bytes) && (!ProtoText::starts_like(text, text_form::net) || has_text_field(text, "op"));
}

inline constexpr ModelFormat format{
    .name = "Caffe2",
    .has_identifier = false,
    .is_model = is_model,
    .is_surely_model = is_surely_model,
#ifndef LAPWING_WITHOUT_CAFFE2
    .read = [](std::span<const std::byte> bytes, const ReadOptions& options,
               std::shared_ptr<const void> /*owner*/) { return read_caffe2(bytes, options); },
#endif
};

}  // namespace lapwing::detail::caffe2
