// error: deleted.*temporary_with_state

#include "lapwing/backends/scalar.hpp"
#include "lapwing/ops.hpp"

using namespace lapwing;

struct Counting : Scalar {
  int jobs = 0;
};

int main() { const Softmax layer{Counting{}}; }
