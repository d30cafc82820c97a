#pragma once
// Files of tensors, and a model to feed them to.

#include <string>
#include <vector>

#include "lapwing/io/npy.hpp"
#include "lapwing/io/values.hpp"
#include "support/files.hpp"
#include "support/tflite_writer.hpp"

namespace test {

inline std::vector<double> values_in(const std::string& path) {
  lapwing::AnyTensor tensor = *lapwing::read_npy(path);
  std::vector<double> values(lapwing::detail::to_size(tensor.spec().shape.count()));
  lapwing::Index offset = 0;
  for (double& value : values) value = stored_value(tensor.view(), offset++);
  return values;
}

inline std::string floats(const Folder& folder, const char* name, const lapwing::Shape& shape,
                          const std::vector<float>& values) {
  const std::string data{lapwing::detail::as_text(std::as_bytes(std::span{values}))};
  return folder.write(name, lapwing::detail::npy_header({lapwing::ElementType::float32, shape}) + data);
}

/// sum = a + b and positive = relu(a), for any number of rows of two.
inline std::string two_way_model() {
  tflite::Model model{{}, {{tflite::add, {0, 1}, {2}}, {tflite::relu, {0}, {3}}}, {0, 1}, {2, 3}};
  for (const char* name : {"a:0", "b", "sum", "positive"}) {
    model.tensors.push_back({.name = name, .shape = {1, 2}, .shape_signature = {-1, 2}});
  }
  return tflite::file(model);
}

}  // namespace test
