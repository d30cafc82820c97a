#pragma once
// Writes TOSA graphs in their JSON form. It shares no code with the reader.

#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace test::tosa {

using Names = std::vector<std::string>;
using Extents = std::vector<std::int64_t>;
using Numbers = std::vector<double>;

inline std::string listed(const Names& items, const std::string& quote = "") {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : ",").append(quote).append(item).append(quote);
  return "[" + text + "]";
}

inline std::string listed(const Extents& numbers) {
  Names items;
  for (const std::int64_t number : numbers) items.push_back(std::to_string(number));
  return listed(items);
}

/// As a list of bytes. The only float type is FP32.
inline std::string data(const std::string& type, const Numbers& numbers) {
  const int width = type == "SHAPE" ? 8 : type == "BOOL" ? 1 : std::stoi(type.substr(type.find_first_of("1348"))) / 8;
  Extents bytes;
  for (const double number : numbers) {
    const std::int64_t bits =
        type == "FP32" ? std::bit_cast<std::int32_t>(static_cast<float>(number)) : static_cast<std::int64_t>(number);
    for (int byte = 0; byte < width; ++byte) bytes.push_back(bits >> 8 * byte & 255);
  }
  return listed(bytes);
}

/// Each function that adds a tensor returns its name. Inputs are x0, x1 and so on. As flatc does, it quotes no key.
class Block {
 public:
  explicit Block(std::string name = "main") : name_(std::move(name)) {}

  std::string tensor(std::string name, const std::string& type, const Extents& shape, const std::string& more = {}) {
    if (name.empty()) name = "t" + std::to_string(tensors_.size());
    tensors_.push_back("{name:\"" + name + "\",type:" + type + ",shape:" + listed(shape) + more + "}");
    return name;
  }

  std::string input(const std::string& type, const Extents& shape) {
    return inputs_.emplace_back(tensor("x" + std::to_string(inputs_.size()), type, shape));
  }

  std::string variable(const std::string& name, const std::string& type, const Extents& shape,
                       const Numbers& first = {}) {
    return tensor(name, type, shape, ",variable:true,data:" + data(type, first));
  }

  std::string constant(const std::string& type, const Extents& shape, const Numbers& numbers) {
    std::string name = tensor({}, type, shape, ",data:" + data(type, numbers));
    write("CONST", {}, {name});
    return name;
  }

  std::string vector(const std::string& type, const Numbers& numbers) {
    return constant(type, {std::ssize(numbers)}, numbers);
  }

  std::string shape(const Numbers& extents) {
    std::string name = "s" + std::to_string(shapes_.size());
    shapes_.push_back("{name:\"" + name + "\",rank:" + std::to_string(extents.size()) +
                      ",data:" + data("SHAPE", extents) + "}");
    write("CONST_SHAPE", {}, {name});
    return name;
  }

  void write(const std::string& op, const Names& inputs, const Names& outputs, const std::string& attributes = {}) {
    operators_.push_back("{op:" + op + ",attribute:{" + attributes + "},inputs:" + listed(inputs, "\"") +
                         ",outputs:" + listed(outputs, "\"") + "}");
  }

  std::string add(const std::string& op, const Names& inputs, const std::string& type, const Extents& shape,
                  const std::string& attributes = {}) {
    std::string name = tensor({}, type, shape);
    write(op, inputs, {name}, attributes);
    return name;
  }

  struct Rescale {
    Numbers multipliers;
    Numbers shifts;
    double input_zero = 0;
    double output_zero = 0;
    std::string rounding = "SINGLE_ROUND";
  };

  std::string rescale(const std::string& x, const std::string& from, const std::string& to, const Extents& shape,
                      const Rescale& by) {
    return add("RESCALE",
               {x, vector("INT32", by.multipliers), vector("INT8", by.shifts), vector(from, {by.input_zero}),
                vector(to, {by.output_zero})},
               to, shape,
               "scale32:true,rounding_mode:" + by.rounding + (by.shifts.size() > 1 ? ",per_channel:true" : ""));
  }

  std::string returning(const Names& outputs) const {
    return "{name:\"" + name_ + "\",operators:" + listed(operators_) + ",tensors:" + listed(tensors_) +
           ",shapes:" + listed(shapes_) + ",inputs:" + listed(inputs_, "\"") + ",outputs:" + listed(outputs, "\"") +
           "}";
  }

 private:
  std::string name_;
  Names operators_;
  Names tensors_;
  Names shapes_;
  Names inputs_;
};

inline constexpr const char* version_1_0 = "_major:1,_minor:0,_patch:0,_draft:false";
inline constexpr const char* version_0_80 = "_major:0,_minor:80,_patch:0,_draft:false";

inline std::string file(const Names& blocks, const std::string& version = version_1_0) {
  return "{version:{" + version + "},regions:[{name:\"main\",blocks:" + listed(blocks) + "}]}";
}

/// A graph of one operator on inputs of one type and shape, which its output has too.
inline std::string elementwise(const std::string& op, int inputs, const std::string& type, const Extents& shape) {
  Block block;
  Names names;
  while (std::ssize(names) < inputs) names.push_back(block.input(type, shape));
  block.write(op, names, {block.tensor("y", type, shape)});
  return file({block.returning({"y"})});
}

}  // namespace test::tosa
