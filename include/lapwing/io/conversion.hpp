#pragma once
// Data of one type for a tensor of another: exactly, or quantised.

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "lapwing/io/values.hpp"

namespace lapwing {

/// What the numbers given for a quantised tensor are: its levels, or real values that are to be quantised.
enum class Numbers : std::uint8_t { stored, real };

/// A tensor made from other data, and how many of its values were past the ends of its type.
struct Converted {
  AnyTensor tensor;
  Index saturated = 0;
};

/// Words of warning if over one in twenty values saturated, which suggests that the data is scaled for another model.
inline std::optional<std::string> saturation_warning(const TensorSpec& spec, Index saturated, Index count) {
  if (saturated * 20 <= count) return {};
  const auto [lowest, highest] = detail::range_of(spec.type);
  const Quantization levels = spec.quantization.view();
  const auto real = [&](auto level) {
    char text[32];
    const double value = double{levels.scale_of(0)} * (static_cast<double>(level) - levels.zero_point);
    return std::string{text, std::to_chars(text, text + sizeof text, value, std::chars_format::general, 4).ptr};
  };
  return detail::join(saturated, " of ", count, " values (", saturated * 100 / count, "%) saturate: the tensor holds ",
                      real(lowest), " to ", real(highest), "; is the data scaled as the model expects?");
}

namespace detail {

/// False if the value is not whole or out of range for an integer type, or overflows a float type.
inline bool set_exact_value(AnyView tensor, Index offset, double value) {
  if (!set_stored_value(tensor, offset, value)) return false;
  if (!is_real(tensor.spec().type)) return value == std::floor(value);
  return std::isfinite(stored_value(tensor, offset)) || !std::isfinite(value);
}

inline std::string does_not_fit(std::string_view number, const TensorSpec& spec) {
  if (is_real(spec.type) || !is_number(spec.type)) return join(number, " is too large for ", to_string(spec));
  const auto [lowest, highest] = range_of(spec.type);
  return join(number, " does not fit ", to_string(spec), ", which holds whole numbers from ", lowest, " to ", highest,
              is_quantized(spec) ? "; real values must be quantised" : "");
}

}  // namespace detail

/// The same numbers under `spec`, which has as many elements. Real values for a quantised tensor are quantised and may
/// saturate. Otherwise a float rounds to the nearest, and a number that the type cannot hold is an error.
inline HostResult<Converted> convert(AnyView source, const TensorSpec& spec, Numbers values = Numbers::stored) {
  return detail::guarded([&] {
    const Index count = spec.shape.count();
    detail::require(source.spec().shape.count() == count, to_string(source.spec()), " does not have the ", count,
                    " elements of ", to_string(spec));
    Converted result{AnyTensor{spec}};
    const AnyView target = result.tensor.view();
    for (Index offset = 0; offset < count; ++offset) {
      const double value = stored_value(source, offset);
      if (values == Numbers::real && is_quantized(spec)) {
        result.saturated += set_real_value(target, offset, value) ? 0 : 1;
      } else if (!detail::set_exact_value(target, offset, value)) {
        detail::fail(ErrorKind::invalid, "element ", offset, ": ",
                     detail::does_not_fit(detail::float_text(value), spec));
      }
    }
    return result;
  });
}

}  // namespace lapwing
