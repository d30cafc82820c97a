// The lapwing program.

#include "lapwing/cli/declarations.hpp"

int main(int count, char** arguments) { return lapwing::cli::main(count, arguments); }
