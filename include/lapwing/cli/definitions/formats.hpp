#pragma once
// The importers, for the commands.

#include <cstddef>
#include <span>

#include "lapwing/cli/declarations.hpp"
#include "lapwing/formats/model_signs.hpp"
#include "lapwing/linked/importers.hpp"

namespace lapwing::detail::cli {

[[gnu::used]] inline bool looks_like_model(std::span<const std::byte> file) { return detail::looks_like_model(file); }

}  // namespace lapwing::detail::cli
