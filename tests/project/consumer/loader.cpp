// The same network from its file: through the linked engine where CMake builds this, and else from the headers alone.

#include <algorithm>

#include "../../../examples/digits/weights.hpp"

#ifndef HEADERS_ALONE
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/linked.hpp"

lapwing::Session open_model(const char* path) { return *lapwing::linked::load(path, *lapwing::runtime_simd()); }
#else
#include "lapwing/backends/scalar.hpp"
#include "lapwing/load.hpp"

lapwing::Session open_model(const char* path) { return *lapwing::load(path, lapwing::Scalar{}); }
#endif

int main(int count, char** arguments) {
  if (count != 2) return 2;
  lapwing::Session session = open_model(arguments[1]);
  std::ranges::copy(digits::sample_data, session.input().elements<lapwing::qi8>()->begin());
  session.run().value();
  const auto scores = *session.output().elements<lapwing::qi8>();
  return std::ranges::max_element(scores) - scores.begin() == digits::sample_label ? 0 : 1;
}
