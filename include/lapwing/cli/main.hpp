#pragma once
// `lapwing::cli::main`: the whole command line in one call, for a `main` of your own that adds operators. It includes
// all of Lapwing.

#include "lapwing/cli/analyze.hpp"
#include "lapwing/cli/command_line.hpp"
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

namespace lapwing::detail::cli {

inline std::string_view drop_in() {
  static const auto file = read_file(FilePath{__FILE__}.parent_path() / "../../lapwing_single.hpp");
  return file ? as_text((*file)->bytes()) : std::string_view{};
}

inline std::string_view host_drop_in() { return drop_in(); }

}  // namespace lapwing::detail::cli
