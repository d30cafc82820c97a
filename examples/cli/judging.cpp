// The commands that judge results: verify and eval.

#include "lapwing/cli/eval.hpp"
#include "lapwing/cli/verify.hpp"
