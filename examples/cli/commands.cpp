// The commands, joined to the other units.

#include "commands.hpp"

#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/cli/execute.hpp"
#include "parts.hpp"

int program::main(int count, const char* const* arguments, const std::vector<lapwing::CustomOperator>& operators) {
  lapwing::detail::cli::Environment environment{};
  environment.simd = lapwing::runtime_simd;
  environment.operators = operators;
  add_engine(environment);
  add_eigen(environment);
  add_gpu(environment);
  add_images(environment);
  add_builtin(environment);
  add_exporter(environment);
  add_analysis(environment);

  lapwing::detail::ProgramParts parts{};
  parts.execute = lapwing::detail::cli::execute;
  add_parsers(parts, environment);
  add_tools(parts);
  return lapwing::detail::run_program(count, arguments, parts, environment);
}
