#pragma once
// `lapwing::cli::main`: the whole command line in one call, for a `main` of your own that adds operators. It includes
// all of Lapwing.

#include "lapwing/cli/analyze.hpp"
#include "lapwing/cli/command_line.hpp"
#include "lapwing/cli/definitions/audio.hpp"
#include "lapwing/cli/definitions/eigen.hpp"
#include "lapwing/cli/definitions/exporter.hpp"
#include "lapwing/cli/definitions/formats.hpp"
#include "lapwing/cli/definitions/gpu.hpp"
#include "lapwing/cli/definitions/images.hpp"
#include "lapwing/cli/definitions/input_source.hpp"
#include "lapwing/cli/definitions/inputs.hpp"
#include "lapwing/cli/definitions/open_model.hpp"
#include "lapwing/cli/definitions/simd.hpp"
#include "lapwing/cli/eval.hpp"
#include "lapwing/cli/program.hpp"
#include "lapwing/cli/tools/options.hpp"
#include "lapwing/cli/tools/table.hpp"
#include "lapwing/cli/verify.hpp"
#include "lapwing/linked/engine.hpp"
#include "lapwing/load.hpp"
