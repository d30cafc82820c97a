#pragma once
// Caffe's entry in formats/registry.hpp.

#include "lapwing/formats/caffe/signs.hpp"
#include "lapwing/formats/format.hpp"

#ifndef LAPWING_WITHOUT_CAFFE
#include "lapwing/formats/caffe/import.hpp"
#endif

namespace lapwing::detail::caffe {

inline constexpr ModelFormat format{
    .name = "Caffe",
    .has_identifier = false,
    .is_model = is_model,
    .is_surely_model = is_model,
#ifndef LAPWING_WITHOUT_CAFFE
    .read = read_caffe,
#endif
};

}  // namespace lapwing::detail::caffe
