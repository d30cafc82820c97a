#pragma once
// A small transformer as ONNX, spelled as PyTorch's exporter spells one, with seeded weights.

#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/core/short_float.hpp"
#include "lapwing/ops/reshape.hpp"
#include "support/onnx_writer.hpp"
#include "support/random.hpp"

namespace test::onnx {

class Transformer {
 public:
  enum class Weights : std::uint8_t { float32, float16, qdq };

  struct Options {
    Weights weights = Weights::float32;
    std::int64_t batch = -1;  ///< These two are free if they are negative.
    std::int64_t length = -1;
    bool is_causal = false;
    bool has_cut = false;  ///< A second input, "cut", says how many of the tokens to use.
  };

  static constexpr std::int64_t vocabulary = 50;
  static constexpr std::int64_t most_tokens = 96;

  explicit Transformer(const Options& options) : options_(options) {
    graph_ = input("tokens", {options.batch, options.length < 0 ? -2 : options.length}, int64);
    std::string tokens = "tokens";
    if (options.has_cut) {
      graph_ += input("cut", {1}, int64);
      tokens = apply("Slice", {tokens, listed({0}), "cut", listed({1})});
    }
    const std::string places = apply("Range", {scalar(0), extent(tokens, 1), scalar(1)});
    std::string x = apply("Add", {apply("Gather", {reals({vocabulary, width}), tokens}),
                                  apply("Gather", {reals({most_tokens, width}), places})});
    const std::string mask = options.is_causal ? causal_mask(places) : "";
    for (int layer = 0; layer < 2; ++layer) {
      x = normalized(apply("Add", {x, attention(x, mask)}));
      x = normalized(apply("Add", {x, linear(gelu(linear(x, width, 2 * width)), 2 * width, width)}));
    }
    graph_ += node("Cast", {x}, {"y"}, with_integer("to", float32)) + output("y");
  }

  std::string file() const { return model(graph_, 17); }

 private:
  static constexpr std::int64_t heads = 4;
  static constexpr std::int64_t width = 48;

  std::string fresh() { return "t" + std::to_string(made_++); }

  std::string apply(const std::string& op, const Names& inputs, const std::string& attributes = {}) {
    std::string name = fresh();
    graph_ += node(op, inputs, {name}, attributes + field(3, name));
    return name;
  }

  std::string stored(Type type, const Integers& shape, const std::string& bytes) {
    std::string name = fresh();
    graph_ += constant(name, type, shape, field(9, bytes));
    return name;
  }

  std::string listed(const Integers& elements) { return stored(int64, {std::ssize(elements)}, raw(elements)); }
  std::string scalar(std::int64_t element) { return stored(int64, {}, raw(Integers{element})); }

  std::string reals(const Integers& shape, const std::vector<float>& elements) {
    if (options_.weights != Weights::float16) return stored(float32, shape, raw(elements));
    std::vector<lapwing::detail::Half> halves;
    for (const float element : elements) halves.emplace_back(static_cast<double>(element));
    return stored(float16, shape, raw(halves));
  }

  std::string reals(const Integers& shape) {
    std::vector<float> elements(static_cast<std::size_t>(shape.size() == 1 ? shape[0] : shape[0] * shape[1]));
    for (float& element : elements) element = static_cast<float>(random_.between(-100, 100)) / 400;
    return reals(shape, elements);
  }

  std::string number(float element) { return reals({}, {element}); }
  std::string extent(const std::string& x, std::int64_t axis) {
    return apply("Gather", {apply("Shape", {x}), scalar(axis)});
  }

  /// Its first two axes, and then these.
  std::string reshaped(const std::string& x, const Integers& rest) {
    const auto item = [&](std::int64_t axis) { return apply("Unsqueeze", {extent(x, axis), listed({0})}); };
    return apply("Reshape", {x, apply("Concat", {item(0), item(1), listed(rest)}, with_integer("axis", 0))});
  }

  std::string rounded(const std::string& x) {
    const Names levels{number(1.0F / 24), stored(int8, {}, std::string(1, 3))};
    return apply("DequantizeLinear", {apply("QuantizeLinear", {x, levels[0], levels[1]}), levels[0], levels[1]});
  }

  std::string linear(const std::string& x, std::int64_t inputs, std::int64_t outputs) {
    if (options_.weights != Weights::qdq)
      return apply("Add", {reals({outputs}), apply("MatMul", {x, reals({inputs, outputs})})});
    std::string bytes(static_cast<std::size_t>(inputs * outputs), 0);
    for (char& level : bytes) level = static_cast<char>(random_.between(-100, 100));
    const std::string weights = apply("DequantizeLinear", {stored(int8, {inputs, outputs}, bytes), number(1.0F / 400)});
    return rounded(apply("MatMul", {rounded(x), weights}));
  }

  std::string normalized(const std::string& x) {
    const std::string last = with_integers("axes", {-1});
    const std::string centred = apply("Sub", {x, apply("ReduceMean", {x}, last)});
    const std::string variance = apply("ReduceMean", {apply("Pow", {centred, number(2)})}, last);
    const std::string plain = apply("Div", {centred, apply("Sqrt", {apply("Add", {variance, number(1.0F / 1024)})})});
    return apply("Add", {apply("Mul", {plain, reals({width})}), reals({width})});
  }

  std::string gelu(const std::string& x) {
    const std::string gate = apply("Add", {apply("Erf", {apply("Div", {x, number(1.4142135F)})}), number(1)});
    return apply("Mul", {apply("Mul", {x, gate}), number(0.5F)});
  }

  std::string causal_mask(const std::string& places) {
    const std::string is_later = apply("Greater", {places, apply("Unsqueeze", {places, listed({1})})});
    return apply("Where", {is_later, number(-1000), number(0)});
  }

  std::string attention(const std::string& x, const std::string& mask) {
    const auto split = [&](const Integers& order) {
      return apply("Transpose", {reshaped(linear(x, width, width), {heads, -1})}, with_integers("perm", order));
    };
    std::string scores = apply("Div", {apply("MatMul", {split({0, 2, 1, 3}), split({0, 2, 3, 1})}), number(4)});
    if (!mask.empty()) scores = apply("Add", {scores, mask});
    const std::string mixed = apply("MatMul", {apply("Softmax", {scores}), split({0, 2, 1, 3})});
    return linear(reshaped(apply("Transpose", {mixed}, with_integers("perm", {0, 2, 1, 3})), {width}), width, width);
  }

  Options options_;
  Random random_{1};
  std::string graph_;
  int made_ = 0;
};

}  // namespace test::onnx
