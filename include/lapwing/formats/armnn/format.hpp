#pragma once
// Arm NN's entry in formats/registry.hpp.

#include "lapwing/formats/armnn/signs.hpp"
#include "lapwing/formats/format.hpp"

#ifndef LAPWING_WITHOUT_ARMNN
#include "lapwing/formats/armnn/import.hpp"
#endif

namespace lapwing::detail::armnn {

inline constexpr ModelFormat format{
    .name = "Arm NN",
    .has_identifier = false,
    .is_model = is_model,
    .is_surely_model = is_surely_model,
#ifndef LAPWING_WITHOUT_ARMNN
    .read = read_armnn,
#endif
};

}  // namespace lapwing::detail::armnn
