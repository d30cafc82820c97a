// The command lines of the tools that Lapwing replaces.

#include "lapwing/cli/tools/table.hpp"
#include "parts.hpp"

void program::add_tools(lapwing::detail::ProgramParts& parts) { parts.tools = lapwing::detail::replaced_tools; }
