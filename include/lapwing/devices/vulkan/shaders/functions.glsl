// Functions of one float. GLSL leaves most of its own undefined at the ends of their ranges, so those are spelled out.

// As `function_code` numbers them.
const int IDENTITY = 0, LEAKY_RELU = 1, LOGISTIC = 2, TANH = 3, HARD_SWISH = 4;
const int ABSOLUTE = 5, SQRT = 6, RSQRT = 7, EXP = 8, LOG = 9, ERF = 10, GELU = 11, GELU_TANH = 12, SWISH = 13, ELU = 14;

#define INFINITY uintBitsToFloat(0x7F800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7FC00000u)

float logistic(float x) {
  const float small = exp(-abs(x));
  return (x < 0.0 ? small : 1.0) / (1.0 + small);
}

float exp_minus_one(float x) {
  if (abs(x) < 0.125) return x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x / 120.0))));
  return exp(x) - 1.0;
}

// Formula 7.1.26 of Abramowitz and Stegun, for x >= 0.
float erfc(float x) {
  const float t = 1.0 / (1.0 + 0.3275911 * x);
  return t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))) * exp(-x * x);
}

float erf(float x) {
  const float square = x * x;
  if (square < 0.25) {
    const float tail = -1.0 / 42.0 + square * (1.0 / 216.0 - square / 1320.0);
    return 1.128379167 * x * (1.0 + square * (-1.0 / 3.0 + square * (0.1 + square * tail)));
  }
  return (x < 0.0 ? -1.0 : 1.0) * (1.0 - erfc(abs(x)));
}

float evaluate(int function, float x, float slope) {
  if (function == LEAKY_RELU) return x < 0.0 ? x * slope : x;
  if (function == LOGISTIC) return logistic(x);
  if (function == TANH) {
    const float below_one = exp_minus_one(-2.0 * abs(x));
    return (x < 0.0 ? below_one : -below_one) / (2.0 + below_one);
  }
  if (function == HARD_SWISH) return x * clamp(x + 3.0, 0.0, 6.0) / 6.0;
  if (function == ABSOLUTE) return abs(x);
  if (function == SQRT) return x < 0.0 ? NOT_A_NUMBER : x == 0.0 || isinf(x) ? x : sqrt(x);
  if (function == RSQRT) return x < 0.0 ? NOT_A_NUMBER : x == 0.0 ? INFINITY : inversesqrt(x);
  if (function == EXP) return exp(x);
  if (function == LOG) return x < 0.0 ? NOT_A_NUMBER : x == 0.0 ? -INFINITY : isinf(x) || isnan(x) ? x : log(x);
  if (function == ERF) return erf(x);
  if (function == GELU) {
    const float tail = 0.5 * erfc(abs(x) * 0.70710678);
    return x * (x < 0.0 ? tail : 1.0 - tail);
  }
  if (function == GELU_TANH) return x * logistic(1.59576912 * (x + 0.044715 * x * x * x));
  if (function == SWISH) return x * logistic(x);
  return function == ELU && x < 0.0 ? exp_minus_one(x) : x;
}

vec4 evaluate(int function, vec4 values, float slope) {
  [[unroll]] for (int i = 0; i < 4; ++i) values[i] = evaluate(function, values[i], slope);
  return values;
}
