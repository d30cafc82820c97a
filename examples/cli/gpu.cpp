// The GPU, where Vulkan's headers are installed.

#include "lapwing/cli/gpu_support.hpp"
#include "parts.hpp"

void program::add_gpu(lapwing::detail::cli::Environment& environment) {
  environment.list_gpus = lapwing::detail::list_program_gpus;
  environment.open_gpu = lapwing::detail::open_program_gpu;
}
