// The operators, and the Eigen backend, which shares their scalar kernels.

#include "lapwing/linked/operators.hpp"

#include "eigen_choice.hpp"
