#pragma once
// A language model of one layer, with the inputs and outputs that exporters give ONNX decoders.

#include <string>
#include <vector>

#include "support/onnx_writer.hpp"
#include "support/random.hpp"

namespace test::onnx {

/// It has 32 tokens and 32 positions, and 2 heads of 4 features. `more` is added to its graph.
inline std::string tiny_decoder(const std::string& more = {}) {
  Random random{3};
  const auto weights = [&](const std::string& name, std::int64_t rows, std::int64_t columns) {
    std::vector<float> elements(static_cast<std::size_t>(rows * columns));
    for (float& element : elements) element = random.real(-1, 1);
    return floats(name, {rows, columns}, elements);
  };
  std::string graph = input("input_ids", {1, -1}, int64) + input("attention_mask", {1, -2}, int64) +
                      input("position_ids", {1, -1}, int64) + input("past_key_values.0.key", {1, 2, -3, 4}) +
                      input("past_key_values.0.value", {1, 2, -3, 4}) + output("logits") + output("present.0.key") +
                      output("present.0.value") + list("axes", {1, 2});
  for (const char* name : {"words", "places"}) graph += weights(name, 32, 8);
  graph += weights("head", 8, 32);
  graph += node("Gather", {"words", "input_ids"}, {"word"}) + node("Gather", {"places", "position_ids"}, {"place"}) +
           node("Add", {"word", "place"}, {"x"});
  for (const std::string name : {"q", "k", "v"})
    graph += weights("w" + name, 8, 8) + node("MatMul", {"x", "w" + name}, {name});
  graph += node("Cast", {"attention_mask"}, {"counts"}, with_integer("to", boolean)) +
           node("Unsqueeze", {"counts", "axes"}, {"mask"}) +
           node("Attention", {"q", "k", "v", "mask", "past_key_values.0.key", "past_key_values.0.value"},
                {"mixed", "present.0.key", "present.0.value"},
                with_integer("q_num_heads", 2) + with_integer("kv_num_heads", 2) + with_integer("is_causal", 1)) +
           node("Add", {"mixed", "x"}, {"y"}) + node("MatMul", {"y", "head"}, {"logits"});
  return model(graph + more, 23);
}

}  // namespace test::onnx
