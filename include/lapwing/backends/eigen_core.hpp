#pragma once
// Eigen, also where Xlib.h has made a macro of one of its names.

#pragma push_macro("Success")
#undef Success
#include <Eigen/Core>
#pragma pop_macro("Success")
