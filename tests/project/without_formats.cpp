// A build that leaves formats out still tells their files, and refuses them by name.

#define LAPWING_WITHOUT_TFLITE
#define LAPWING_WITHOUT_ONNX
#define LAPWING_WITHOUT_TENSORFLOW
#define LAPWING_WITHOUT_TOSA
#define LAPWING_WITHOUT_ARMNN
#define LAPWING_WITHOUT_CAFFE
#define LAPWING_WITHOUT_CAFFE2

#include <cstdio>

#include "lapwing/cli/embedded/builtin.hpp"
#include "lapwing/formats/read_model.hpp"

int main() {
  const auto graph = lapwing::read_model(lapwing::detail::builtin::int8_model(), "digits");
  if (!graph && graph.error().kind() == lapwing::ErrorKind::unsupported) std::puts(graph.error().message());
}
