// The lapwing program.

#include "commands.hpp"

int main(int count, char** arguments) { return program::main(count, arguments); }
