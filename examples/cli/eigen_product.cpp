// Eigen's product for this unit's compiler flags, under the name LAPWING_PRODUCT. For AVX2 the build renames Eigen's
// namespace, so that no older processor is linked to that code.

#include "eigen_product.hpp"

#ifdef LAPWING_LEFT_OUT
const program::EigenProduct program::LAPWING_PRODUCT{};
#else
#include "lapwing/backends/eigen_product.hpp"

using Multiplier = lapwing::detail::EigenMultiplier<Eigen::MatrixXf>;
const program::EigenProduct program::LAPWING_PRODUCT{Multiplier::isa, Multiplier::multiply};
#endif
