// Names what a photo shows, with any image classifier, and times the model.

#include <iostream>
#include <string_view>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/io/image_file.hpp"
#include "lapwing/io/labels.hpp"
#include "lapwing/io/preprocessor.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/reports/table.hpp"

using namespace lapwing;

/// A model needs the steps that it was trained with.
Preprocessing steps_named(std::string_view name) {
  if (name == "torchvision") return Preprocessing::torchvision();
  if (name == "inception") return Preprocessing::inception();
  if (name == "caffe") return Preprocessing::caffe();
  if (name == "plain") return {};
  throw std::invalid_argument{"the preprocessing is plain, torchvision, inception or caffe"};
}

int main(int count, char** arguments) try {
  if (count != 4 && count != 5) throw std::invalid_argument{"usage: classify_image MODEL PHOTO LABELS [PREPROCESSING]"};
  Session session = *linked::load(arguments[1], *runtime_simd());  // `*` throws if there is an error.
  const Image photo = *read_image(arguments[2]);

  const Preprocessing steps = steps_named(count == 5 ? arguments[4] : "plain");
  Preprocessor preprocessor = *Preprocessor::make(photo.frame(), session.input().spec(), steps);
  preprocessor.run(photo.frame(), session.input()).value();
  session.run().value();

  const AnyView scores = session.output();
  const auto labels = *labels_for(*read_labels(arguments[3]), scores.spec().shape.count());
  for (const ClassScore& best : top_classes(scores, 3))
    std::cout << labels[static_cast<std::size_t>(best.index)] << ": " << best.score << '\n';

  std::cout << '\n' << to_table(*measure(session));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
