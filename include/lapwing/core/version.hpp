#pragma once
// The release that these headers belong to. CMake reads the three numbers from here.

#define LAPWING_VERSION_MAJOR 0
#define LAPWING_VERSION_MINOR 2
#define LAPWING_VERSION_PATCH 0

#define LAPWING_QUOTE_NUMBERS(major, minor, patch) #major "." #minor "." #patch
#define LAPWING_VERSION_TEXT(major, minor, patch) LAPWING_QUOTE_NUMBERS(major, minor, patch)

/// The three numbers as a string literal, joined by dots.
#define LAPWING_VERSION LAPWING_VERSION_TEXT(LAPWING_VERSION_MAJOR, LAPWING_VERSION_MINOR, LAPWING_VERSION_PATCH)
