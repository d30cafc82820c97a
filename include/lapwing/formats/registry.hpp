#pragma once
// Every model format. Detection, loading and the lists in messages follow from this one list.
//
// With LAPWING_WITHOUT_TFLITE, _TENSORFLOW, _ONNX, _TOSA, _ARMNN, _CAFFE, _CAFFE2 or _GGUF defined, that importer is
// not compiled, and its files are refused by name.

#include "lapwing/formats/armnn/format.hpp"
#include "lapwing/formats/caffe/format.hpp"
#include "lapwing/formats/caffe2/format.hpp"
#include "lapwing/formats/gguf/format.hpp"
#include "lapwing/formats/onnx/format.hpp"
#include "lapwing/formats/tensorflow/format.hpp"
#include "lapwing/formats/tflite/format.hpp"
#include "lapwing/formats/tosa/format.hpp"

namespace lapwing::detail {

/// Of two guesses the first counts: a SavedModel starts as an ONNX model does.
inline constexpr ModelFormat formats[] = {
    tflite::format, tensorflow::format, onnx::format,   tosa::format,
    armnn::format,  caffe::format,      caffe2::format, gguf::format,
};

}  // namespace lapwing::detail
