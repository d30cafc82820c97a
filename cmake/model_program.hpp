#pragma once
// What a program of `lapwing_add_model` hands to the code that all of them share.

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/core/shape.hpp"

namespace lapwing::detail {

struct HeldModel {
  struct Input {
    const char* name;
    Shape shape;
  };

  const char* name;
  const char* folder;  ///< Where its file lay, and any others that it names still do.
  std::span<const std::byte> bytes;
  std::span<const std::byte> weights;  ///< A .caffemodel, or a Caffe2 init net.
  std::vector<Input> shapes;
};

/// Prints the report, and returns an exit code of the `lapwing` program's.
int time_held_model(const HeldModel& model, const std::vector<std::string_view>& arguments);

}  // namespace lapwing::detail
