#pragma once
// The whole command line in one call, for a `main` of your own that adds operators. It includes all of Lapwing.

#include <vector>

#include "lapwing/backends/eigen.hpp"
#include "lapwing/cli/analyze.hpp"
#include "lapwing/cli/command_line.hpp"
#include "lapwing/cli/execute.hpp"
#include "lapwing/cli/gpu_support.hpp"
#include "lapwing/cli/program.hpp"
#include "lapwing/cli/tools/options.hpp"
#include "lapwing/cli/tools/table.hpp"
#include "lapwing/codegen/export.hpp"
#include "lapwing/formats/model_signs.hpp"
#include "lapwing/io/image_file.hpp"
#include "lapwing/io/png.hpp"
#include "lapwing/load.hpp"

#ifdef LAPWING_RUNTIME_ISA
#include "lapwing/backends/runtime_isa.hpp"
#else
#include "lapwing/backends/simd.hpp"
#endif

namespace lapwing {
namespace detail {

inline Result<Dispatch> program_simd(std::string_view isa) {
#ifdef LAPWING_RUNTIME_ISA
  return runtime_simd(isa);
#else
  if (isa.empty() || isa == Simd::isa()) return Dispatch::of<Simd>();
  return Error{ErrorKind::invalid, "this program has only the instruction set of its compiler flags"};
#endif
}

}  // namespace detail

namespace cli {

/// Does what the `lapwing` program does, with `operators` in every session, and returns the exit code. It has no
/// built-in model. Its `export` reads lapwing_single.hpp from where these headers were when it was compiled, and so has
/// every target but the host.
inline int main(int count, const char* const* arguments, const std::vector<CustomOperator>& operators = {}) {
  const auto drop_in = detail::read_file(detail::FilePath{__FILE__}.parent_path() / "../../lapwing_single.hpp");
// A part that is left out here would be a null pointer in some command.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"
  const detail::cli::Environment environment{
      .read_model = read_model,
      .decode_model = [](std::span<const std::byte> bytes, const std::string& name,
                         const ReadOptions& options) { return read_model(bytes, name, options); },
      .looks_like_model = detail::looks_like_model,
      .make_session = make_session,
      .simd = detail::program_simd,
      .eigen = Dispatch::of<EigenBackend>,
      .list_gpus = detail::list_program_gpus,
      .open_gpu = detail::open_program_gpu,
      .decode_image = decode_image,
      .preprocess = [](Preprocessor& steps, const Frame& frame, AnyView input) { return steps.run(frame, input); },
      .encode_png = encode_png,
      .export_model = detail::export_model,
      .drop_in = drop_in ? detail::as_text((*drop_in)->bytes()) : std::string_view{},
      .host_drop_in = {},
      .builtin = {},
      .operators = operators,
      .analyze = detail::cli::analyze,
      .parse_words = detail::cli::parse_words};
#pragma GCC diagnostic pop
  return detail::run_program(
      count, arguments,
      {detail::cli::parse_command_line, detail::cli::execute, detail::parse_options, detail::replaced_tools},
      environment);
}

}  // namespace cli
}  // namespace lapwing
