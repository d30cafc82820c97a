// Stands in for the instruction sets that LAPWING_ISA leaves out: LAPWING_KERNEL_SETS lists them, as sets with no name.

#include "lapwing/kernels/table.hpp"

namespace lapwing::detail {

extern constinit const KernelSet LAPWING_KERNEL_SETS;

}  // namespace lapwing::detail
