// The roundings of core/rounding.hpp, bit for bit, with no 64-bit type.

// As `Scaling`.
const int FIXED_POINT = 0;
const int FLOAT32 = 1;
const int FLOAT64 = 2;
const int NO_SCALING = 3;
const int ROUNDED_ONCE = 4;

const int ROUNDING_LIMIT = 1 << 22;

int multiply_q31(int a, int b) {
  int high, low;
  imulExtended(a, b, high, low);
  uint carry;
  const uint rounded = uaddCarry(uint(low), 1u << 30, carry);
  return 2 * (high + int(carry)) + int(rounded >> 31);
}

int shift_right_rounding(int value, int shift) {
  if (shift == 0) return value;
  const int halves = (value < 0 && value != int(0x80000000u) ? value - 1 : value) >> shift - 1;
  return (halves >> 1) + (halves & 1);
}

int scale_rounding_twice(int value, Multiplier scale) {
  return shift_right_rounding(multiply_q31(value << max(scale.exponent, 0), scale.mantissa), max(-scale.exponent, 0));
}

int scale_rounding_once(int value, Multiplier scale) {
  if (scale.exponent >= 0) return multiply_q31(value << scale.exponent, scale.mantissa);
  int high, low;
  imulExtended(value, scale.mantissa, high, low);
  const int halves = scale.exponent == -1 ? 2 * high + int(uint(low) >> 31) : high >> -scale.exponent - 2;
  return (halves >> 1) + (halves & 1);
}

// NaN gives the lower limit.
float limited(float value) { return value > -float(ROUNDING_LIMIT) ? min(value, float(ROUNDING_LIMIT)) : -float(ROUNDING_LIMIT); }

int round_half_even(float value) { return int(roundEven(limited(value))); }

int round_half_away(float value) {
  value = limited(value);
  const int whole = int(value);
  return whole + int(value >= float(whole) + 0.5) - int(value <= float(whole) - 0.5);
}

int scale_in_float32(int value, int factor_bits) {
  precise float product = float(value) * intBitsToFloat(factor_bits);
  return round_half_even(product);
}

// The scale holds a double's low and high words. The product is made exactly, in 96 bits.
int scale_in_float64(int value, Multiplier scale) {
  const uint magnitude = uint(abs(value));
  uvec4 product = uvec4(0);
  uint upper, carry;
  umulExtended(magnitude, uint(scale.mantissa), product.y, product.x);
  umulExtended(magnitude, uint(scale.exponent) & 0xFFFFFu | 0x100000u, product.z, upper);
  product.y = uaddCarry(product.y, upper, carry);
  product.z += carry;

  // Rounding to 53 bits matters only where it carries a product up to a half, so it is enough to add half a last place.
  const int top_bit = product.z != 0 ? 64 + findMSB(product.z) : 32 + findMSB(product.y);
  if (top_bit >= 53) {
    product.x = uaddCarry(product.x, 1u << top_bit - 53, carry);
    product.y = uaddCarry(product.y, carry, carry);
    product.z += carry;
  }

  const int half_bit = 1074 - (scale.exponent >> 20);
  if (value == 0 || half_bit > 95) return 0;
  if (top_bit - half_bit > 23) return sign(value) * ROUNDING_LIMIT;
  const int word = half_bit >> 5;
  const int shift = half_bit & 31;
  const uint halves = product[word] >> shift | (shift == 0 ? 0u : product[word + 1] << 32 - shift);
  return sign(value) * min(int(halves + 1u >> 1), ROUNDING_LIMIT);
}

int scaled(int value, int scaling, Multiplier scale) {
  if (scaling == FIXED_POINT) return scale_rounding_twice(value, scale);
  if (scaling == ROUNDED_ONCE) return scale_rounding_once(value, scale);
  return scaling == FLOAT32 ? scale_in_float32(value, scale.mantissa) : scale_in_float64(value, scale);
}

// Vulkan's own division may be some last places off. This one rounds correctly wherever the quotient is within 2^-30 and
// 2^30, which is all that quantising can tell apart. The divisor is positive, and at least 2^-90.
float divide_exactly(float dividend, float divisor) {
  const uint a = floatBitsToUint(dividend);
  const uint b = floatBitsToUint(divisor);
  int exponent = int(a >> 23 & 255u) - int(b >> 23);
  if (isnan(dividend) || isinf(dividend)) return dividend;
  if (exponent < -30) return 0.0;
  if (exponent > 30) return sign(dividend) * 1073741824.0;

  uint rest = a & 0x7FFFFFu | 0x800000u;
  const uint by = b & 0x7FFFFFu | 0x800000u;
  if (rest < by) {
    rest *= 2u;
    --exponent;
  }
  rest -= by;
  uint quotient = 1u;
  [[unroll]] for (int i = 0; i < 3; ++i) {
    rest <<= 8;
    quotient = quotient << 8 | rest / by;
    rest %= by;
  }
  // A quotient of two floats is never half way between two, so the 25th bit decides.
  return uintBitsToFloat((a & 0x80000000u) + (uint(exponent + 126) << 23) + (quotient + 1u >> 1));
}
