#pragma once
// Each of these is defined by a unit of its own, and fills in its part of the program.

#include "lapwing/cli/environment.hpp"
#include "lapwing/cli/program.hpp"

namespace program {

void add_engine(lapwing::detail::cli::Environment& environment);
void add_eigen(lapwing::detail::cli::Environment& environment);
void add_gpu(lapwing::detail::cli::Environment& environment);
void add_images(lapwing::detail::cli::Environment& environment);
void add_builtin(lapwing::detail::cli::Environment& environment);
void add_exporter(lapwing::detail::cli::Environment& environment);
void add_analysis(lapwing::detail::cli::Environment& environment);
void add_parsers(lapwing::detail::ProgramParts& parts, lapwing::detail::cli::Environment& environment);
void add_tools(lapwing::detail::ProgramParts& parts);

/// The text of lapwing_single.hpp, and the same with the vector backend, in a unit that the build writes.
std::string_view drop_in();
std::string_view host_drop_in();

}  // namespace program
