#pragma once
// The Fourier transform of real samples and its inverse, in place and in fixed point, as audio front ends compute them.
// Each stage divides by its radix first, so nothing overflows, and the order of the roundings is part of the result.

#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

template <class T>
concept FftSample = std::same_as<T, float> || std::same_as<T, std::int16_t> || std::same_as<T, std::int32_t>;

/// A complex number. Integer parts are fractions of their type's range, whose sums wrap and whose products round.
template <FftSample T>
struct Phasor {
  using Product = std::conditional_t<std::same_as<T, std::int32_t>, std::int64_t,
                                     std::conditional_t<std::integral<T>, std::int32_t, float>>;

  T real;
  T imaginary;

  static Phasor at_angle(double angle) {
    if constexpr (std::integral<T>) {
      constexpr double one = (std::numeric_limits<T>::max)();
      return {static_cast<T>(std::floor(0.5 + unfused(one * std::cos(angle)))),
              static_cast<T>(std::floor(0.5 + unfused(one * std::sin(angle))))};
    } else {
      return {static_cast<T>(std::cos(angle)), static_cast<T>(std::sin(angle))};
    }
  }

  static constexpr T rounded(Product product) {
    if constexpr (std::integral<T>) {
      constexpr int bits = std::numeric_limits<T>::digits;
      return static_cast<T>((product + (Product{1} << (bits - 1))) >> bits);
    } else {
      return product;
    }
  }

  static constexpr T halved(Product sum) {
    if constexpr (std::integral<T>) {
      return static_cast<T>(static_cast<std::int32_t>(sum) >> 1);
    } else {
      return sum * 0.5F;
    }
  }

  constexpr Phasor operator+(Phasor other) const {
    return {static_cast<T>(Product{real} + other.real), static_cast<T>(Product{imaginary} + other.imaginary)};
  }
  constexpr Phasor operator-(Phasor other) const {
    return {static_cast<T>(Product{real} - other.real), static_cast<T>(Product{imaginary} - other.imaginary)};
  }
  constexpr Phasor operator*(T factor) const {
    return {rounded(Product{real} * factor), rounded(Product{imaginary} * factor)};
  }
  constexpr Phasor operator*(Phasor turn) const {
    return {rounded(Product{real} * turn.real - Product{imaginary} * turn.imaginary),
            rounded(Product{real} * turn.imaginary + Product{imaginary} * turn.real)};
  }

  constexpr Phasor conjugate() const { return {real, static_cast<T>(-Product{imaginary})}; }
  constexpr Phasor times_i() const { return {static_cast<T>(-Product{imaginary}), real}; }

  /// Floats need no room, and stay as they are.
  template <int Terms>
  constexpr Phasor with_room_for() const {
    if constexpr (std::integral<T>) {
      return *this * static_cast<T>((std::numeric_limits<T>::max)() / Terms);
    } else {
      return *this;
    }
  }
};

/// The radices of a transform's stages, from its last stage to its first.
struct FftStages {
  std::uint8_t radices[16] = {};
  Index count = 0;
  Index rest = 1;  ///< The factor that none of them takes.

  /// Requires 1 to 65,536 points.
  explicit constexpr FftStages(Index points) : rest(points) {
    for (const int radix : {4, 2, 3, 5}) {
      for (; rest % radix == 0; rest /= radix) radices[count++] = static_cast<std::uint8_t>(radix);
    }
  }
};

/// Two samples make one point of a complex transform. Packed are its roots of unity, then those that part the spectra
/// of even and odd samples, and then the place from which each point enters the first stage.
template <FftSample T>
struct RealFftTable {
  /// It is made from nothing but these.
  struct Source {
    void fields(FieldVisitor auto& /*visit*/) const {}
  };

  Index points;
  bool is_inverse;

  void fields(FieldVisitor auto& visit) const { visit(points, is_inverse); }
  constexpr Index places_offset() const { return (points + points / 2) * bytes_of<Phasor<T>>; }
  constexpr Index packed_bytes() const { return places_offset() + points * bytes_of<std::uint16_t>; }

  void pack(Source /*source*/, std::byte* packed) const {
    const double half_turn = is_inverse ? 3.141592653589793 : -3.141592653589793;
    const auto count = static_cast<double>(points);
    const FftStages stages{points};
    auto* roots = as<Phasor<T>>(packed);
    for (Index i = 0; i < points; ++i) {
      roots[i] = Phasor<T>::at_angle(2 * half_turn * static_cast<double>(i) / count);
      if (i < points / 2)
        roots[points + i] = Phasor<T>::at_angle(half_turn * (static_cast<double>(i + 1) / count + 0.5));
      Index place = 0;
      for (Index stage = 0, rest = i; stage < stages.count; rest /= stages.radices[stage++])
        place = place * stages.radices[stage] + rest % stages.radices[stage];
      as<std::uint16_t>(packed + places_offset())[i] = static_cast<std::uint16_t>(place);
    }
  }
};

/// The units are rows.
template <FftSample T>
class RealFftPlan {
 public:
  constexpr RealFftPlan(Index rows, Index input_length, RealFftTable<T> table, const void* packed)
      : rows_(rows), input_length_(input_length), table_(table), packed_(packed), stages_(table.points) {}

  void fields(FieldVisitor auto& visit) const {
    visit(rows_, input_length_, table_, Stored{packed_, table_.packed_bytes()});
  }

  constexpr Work work() const {
    return {.load = {.units = rows_, .cost = cost_of(std::int64_t{100} * rows_ * table_.points * stages_.count)}};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const Index output_points = table_.points + (table_.is_inverse ? 0 : 1);
    for (Index row = slice.units.begin; row < slice.units.end; ++row) {
      const T* input = tensors.input<T>() + row * input_length_;
      Point* points = tensors.output<Point>() + row * output_points;
      if (table_.is_inverse) {
        from_spectrum(as<Point>(input), points);
      } else {
        from_samples(input, points);
      }
    }
  }

 private:
  using Point = Phasor<T>;
  using Product = typename Point::Product;

  const Point* roots() const { return as<Point>(packed_); }
  Point parting_root(Index bin) const { return roots()[table_.points + bin - 1]; }
  const std::uint16_t* places() const { return as<std::uint16_t>(as<std::byte>(packed_) + table_.places_offset()); }

  void from_samples(const T* samples, Point* points) const {
    const Index count = table_.points;
    const auto sample = [&](Index index) { return index < input_length_ ? samples[index] : T{0}; };
    for (Index i = 0; i < count; ++i) points[places()[i]] = {sample(2 * i), sample(2 * i + 1)};
    transform(points);

    const Point ends = points[0].template with_room_for<2>();
    points[0] = {static_cast<T>(Product{ends.real} + ends.imaginary), 0};
    points[count] = {static_cast<T>(Product{ends.real} - ends.imaginary), 0};
    for (Index bin = 1; bin <= count / 2; ++bin) {
      const auto [even, odd] = parts_at(points, bin);
      points[bin] = {Point::halved(Product{even.real} + odd.real),
                     Point::halved(Product{even.imaginary} + odd.imaginary)};
      points[count - bin] = {Point::halved(Product{even.real} - odd.real),
                             Point::halved(Product{odd.imaginary} - even.imaginary)};
    }
  }

  void from_spectrum(const Point* bins, Point* points) const {
    const Index count = table_.points;
    const Point ends{static_cast<T>(Product{bins[0].real} + bins[count].real),
                     static_cast<T>(Product{bins[0].real} - bins[count].real)};
    points[0] = ends.template with_room_for<2>();
    for (Index bin = 1; bin <= count / 2; ++bin) {
      const auto [even, odd] = parts_at(bins, bin);
      points[places()[bin]] = even + odd;
      points[places()[count - bin]] = (even - odd).conjugate();
    }
    transform(points);
    if constexpr (std::floating_point<T>) {
      const auto length = static_cast<float>(2 * count);
      for (Index i = 0; i < count; ++i) points[i] = {points[i].real / length, points[i].imaginary / length};
    }
  }

  /// The shares of the even and of the odd samples in a bin.
  std::array<Point, 2> parts_at(const Point* bins, Index bin) const {
    const Point own = bins[bin].template with_room_for<2>();
    const Point mirror = bins[table_.points - bin].conjugate().template with_room_for<2>();
    return {own + mirror, (own - mirror) * parting_root(bin)};
  }

  void transform(Point* points) const {
    for (Index stage = stages_.count - 1, span = 1; stage >= 0; span *= stages_.radices[stage--]) {
      switch (stages_.radices[stage]) {
        case 2: run_stage<2>(points, span); break;
        case 3: run_stage<3>(points, span); break;
        case 4: run_stage<4>(points, span); break;
        default: run_stage<5>(points, span); break;
      }
    }
  }

  /// Joins each `Radix` transforms of `span` points into one.
  template <int Radix>
  void run_stage(Point* points, Index span) const {
    const Index count = table_.points;
    const Index stride = count / (Radix * span);
    for (Index bin = 0; bin < span; ++bin) {
      for (Index first = bin; first < count; first += Radix * span) {
        Point x[to_size(Radix)];
        x[0] = points[first].template with_room_for<Radix>();
#pragma GCC unroll 4
        for (Index i = 1; i < Radix; ++i)
          x[i] = points[first + i * span].template with_room_for<Radix>() * roots()[i * bin * stride];
        const std::array y = butterfly(x);
#pragma GCC unroll 5
        for (Index i = 0; i < Radix; ++i) points[first + i * span] = y[to_size(i)];
      }
    }
  }

  static std::array<Point, 2> butterfly(const Point (&x)[2]) { return {x[0] + x[1], x[0] - x[1]}; }

  std::array<Point, 3> butterfly(const Point (&x)[3]) const {
    const Point sum = x[1] + x[2];
    const Point centre = x[0] - Point{Point::halved(sum.real), Point::halved(sum.imaginary)};
    const Point side = ((x[1] - x[2]) * roots()[table_.points / 3].imaginary).times_i();
    return {x[0] + sum, centre + side, centre - side};
  }

  std::array<Point, 4> butterfly(const Point (&x)[4]) const {
    const Point even = x[0] + x[2];
    const Point odd = x[1] + x[3];
    const Point centre = x[0] - x[2];
    const Point side = (table_.is_inverse ? x[1] - x[3] : x[3] - x[1]).times_i();
    return {even + odd, centre + side, even - odd, centre - side};
  }

  std::array<Point, 5> butterfly(const Point (&x)[5]) const {
    const Point fifth = roots()[table_.points / 5];
    const Point two_fifths = roots()[table_.points / 5 * 2];
    const Point sums[] = {x[1] + x[4], x[2] + x[3]};
    const Point gaps[] = {x[1] - x[4], x[2] - x[3]};
    const Point outer = x[0] + sums[0] * fifth.real + sums[1] * two_fifths.real;
    const Point inner = x[0] + sums[0] * two_fifths.real + sums[1] * fifth.real;
    const Point outer_side = (gaps[0] * fifth.imaginary + gaps[1] * two_fifths.imaginary).times_i();
    const Point inner_side = (gaps[0] * two_fifths.imaginary - gaps[1] * fifth.imaginary).times_i();
    return {x[0] + (sums[0] + sums[1]), outer + outer_side, inner + inner_side, inner - inner_side, outer - outer_side};
  }

  Index rows_;
  Index input_length_;
  RealFftTable<T> table_;
  const void* packed_;
  FftStages stages_;
};

namespace ops {

/// Along the last axis: from at most `length` samples, which zeros fill up, to the real and imaginary parts of
/// `length / 2 + 1` bins, or back. Integer results are divided by the length both ways, and floats on the way back.
struct RealFft {
  using Types = TypeList<float, std::int16_t, std::int32_t>;
  static constexpr Traits traits{.name = "real_fft", .sums = true};

  Index length = 4;
  bool is_inverse = false;

  constexpr Result<Shape> infer(const Specs& node) const {
    if (length < 2 || length % 2 != 0) return wrong_operand("the length must be even and positive");
    if (length > 1 << 17 || FftStages{length / 2}.rest != 1)
      return unsupported_operand("lengths over 131072, or with other prime factors than 2, 3 and 5, are unsupported");
    const Shape& input = node.in().shape;
    if (input.rank() == 0 || (is_inverse ? input.channels() != length + 2 : input.channels() > length))
      return wrong_shape("the last axis does not fit the length of the transform");
    return input.with(input.rank() - 1, is_inverse ? length : length + 2);
  }

  template <FftSample T>
  constexpr RealFftTable<T> prepare(const Specs& /*node*/) const {
    return {length / 2, is_inverse};
  }

  template <FftSample T>
  static constexpr typename RealFftTable<T>::Source weights(const Specs& /*node*/, const RealFftTable<T>& /*table*/) {
    return {};
  }

  template <FftSample T>
  static constexpr RealFftPlan<T> bind(const Specs& node, const RealFftTable<T>& table) {
    return {node.in().shape.pixels(), node.in().shape.channels(), table, node.packed};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
