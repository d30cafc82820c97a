#pragma once
// The backends for Arm's microcontrollers.

#include <concepts>
#include <type_traits>

#include "lapwing/backends/microcontroller.hpp"
#include "lapwing/kernels/mcu/dsp.hpp"
#include "lapwing/kernels/mcu/helium.hpp"

namespace lapwing {
namespace detail::mcu {

/// Whether the compiler's flags allow a core's instructions.
template <Core C>
inline constexpr bool is_native = !std::same_as<C, Portable<C::target>>;

}  // namespace detail::mcu

/// For the Cortex-M4, M7 and M33. Like `CortexMHelium`, it compiles anywhere and gives the same bytes there.
using CortexMDsp = detail::mcu::Kernels<detail::mcu::Dsp>;
/// For the Cortex-M55 and M85.
using CortexMHelium = detail::mcu::Kernels<detail::mcu::Helium>;

/// The quickest of the two that the compiler's flags allow, or else `Microcontroller`.
using CortexM =
    std::conditional_t<detail::mcu::is_native<detail::mcu::Helium>, CortexMHelium,
                       std::conditional_t<detail::mcu::is_native<detail::mcu::Dsp>, CortexMDsp, Microcontroller>>;

}  // namespace lapwing
