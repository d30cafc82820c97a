#pragma once
// The jobs that a backend of your own can take, by overloading `run`. kernels/jobs.hpp describes their fields. The
// others, such as convolutions, read weights in layouts that are not public.

#include "lapwing/kernels/jobs.hpp"

namespace lapwing::jobs {

using detail::Accumulate;
using detail::ApplyActivation;
using detail::Combine;
using detail::FindLargest;
using detail::Lookup;
using detail::Normalize;
using detail::Pool;

}  // namespace lapwing::jobs
