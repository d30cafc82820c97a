// The importers and the engine, compiled once for every backend.

#include "../../cmake/engine_unit.cpp"  // For the examples, which link this unit too.
#include "lapwing/formats/model_signs.hpp"
#include "lapwing/load.hpp"
#include "lapwing/session/make_session.hpp"
#include "parts.hpp"

void program::add_engine(lapwing::detail::cli::Environment& environment) {
  environment.read_model = lapwing::read_model;
  environment.decode_model = [](std::span<const std::byte> bytes, const std::string& name,
                                const lapwing::ReadOptions& options) {
    return lapwing::read_model(bytes, name, options);
  };
  environment.looks_like_model = lapwing::detail::looks_like_model;
  environment.make_session = lapwing::make_session;
}
