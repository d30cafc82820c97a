#pragma once
// TFLite's entry in formats/registry.hpp.

#include <cstddef>
#include <span>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/formats/format.hpp"

#ifndef LAPWING_WITHOUT_TFLITE
#include "lapwing/formats/tflite/import.hpp"
#endif

namespace lapwing::detail::tflite {

inline bool is_model(std::span<const std::byte> bytes) { return has_identifier(bytes, "TFL3"); }

inline constexpr ModelFormat format{
    .name = "TFLite",
    .has_identifier = true,
    .is_model = is_model,
    .is_surely_model = is_model,
#ifndef LAPWING_WITHOUT_TFLITE
    .read = read_tflite,
#endif
};

}  // namespace lapwing::detail::tflite
