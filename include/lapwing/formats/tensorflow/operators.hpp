#pragma once
// All the operators that become nodes. To add one, give it a function and a line in a file of operators/.

#include <span>
#include <string_view>

#include "lapwing/formats/tensorflow/operators/audio.hpp"
#include "lapwing/formats/tensorflow/operators/elementwise.hpp"
#include "lapwing/formats/tensorflow/operators/images.hpp"
#include "lapwing/formats/tensorflow/operators/indexing.hpp"
#include "lapwing/formats/tensorflow/operators/layers.hpp"
#include "lapwing/formats/tensorflow/operators/shapes.hpp"
#include "lapwing/formats/tensorflow/operators/windows.hpp"

namespace lapwing::detail::tensorflow {

inline constexpr std::span<const Operator> operator_tables[] = {
    window_operators,   layer_operators, elementwise_operators, shape_operators,
    indexing_operators, image_operators, audio_operators};

/// Or null.
inline const Operator* find_operator(std::string_view name) {
  for (const std::span<const Operator> table : operator_tables) {
    for (const Operator& member : table) {
      if (member.name == name) return &member;
    }
  }
  return nullptr;
}

}  // namespace lapwing::detail::tensorflow
