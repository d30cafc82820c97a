// The Eigen backend, for the instruction set that every processor of the architecture has.

#include "lapwing/backends/eigen.hpp"

#include "parts.hpp"

void program::add_eigen(lapwing::detail::cli::Environment& environment) {
  environment.eigen = lapwing::Dispatch::of<lapwing::EigenBackend>;
}
