// The importers.

#include "lapwing/cli/definitions/formats.hpp"
