#pragma once
// Finds all that a file has and Lapwing cannot run, before anything is built.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/gguf/architectures.hpp"
#include "lapwing/formats/gguf/tensor_types.hpp"

namespace lapwing::detail::gguf {

/// A tensor's name without its layer: "attn_q.weight" for "blk.7.attn_q.weight".
inline std::string_view role_of(std::string_view name) {
  return name.starts_with("blk.") ? name.substr(name.find('.', 4) + 1) : name;
}

inline bool has_role(const Architecture& architecture, std::string_view role) {
  const std::size_t dot = smaller(role.size(), role.find('.'));
  const auto is_among = [&](std::string_view stems) {
    return stems.find(join(" ", role.substr(0, dot), " ")) != std::string_view::npos;
  };
  const bool is_product = is_among(" attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down output ");
  if (role.substr(dot) != ".weight") return is_product && role.substr(dot) == ".bias";
  return is_product || is_among(" token_embd rope_freqs attn_norm ffn_norm output_norm ") ||
         (architecture.normalizes_heads && is_among(" attn_q_norm attn_k_norm ")) ||
         (architecture.normalizes_results && is_among(" post_attention_norm post_ffw_norm "));
}

class Blockers {
 public:
  explicit Blockers(const File& file) : file_(file) {}

  /// Returns the file's architecture, or throws all the blockers, each kind once.
  const Architecture& check() {
    const std::string_view name = Settings{file_, "general"}.text("architecture");
    const Architecture* architecture = find_architecture(name);
    if (architecture == nullptr) {
      std::string known;
      for (const Architecture& each : architectures) known += join(known.empty() ? "" : ", ", each.name);
      add(join("the architecture '", File::shortened(name), "' is unsupported; Lapwing runs ", known));
    } else {
      check_settings(Settings{file_, name});
    }
    if (Settings{file_, "split"}.count("count", 0, 1) > 1)
      add("a model that is split over several files is unsupported; join them with `llama-gguf-split --merge`");
    for (const TensorEntry& entry : file_.tensors()) {
      if (find_type(entry.type) == nullptr) add(join("the tensor type ", type_name(entry.type), " is unsupported"));
      if (architecture != nullptr && !has_role(*architecture, role_of(entry.name)))
        add(join("the tensor '", role_of(entry.name), "' is unsupported in ", name));
    }
    if (architecture == nullptr || !problems_.empty()) throw Failure{problems_};
    return *architecture;
  }

 private:
  static constexpr std::size_t most_listed = 40;

  void add(const std::string& problem) {
    if (listed_.size() == most_listed || std::count(listed_.begin(), listed_.end(), problem) > 0) return;
    listed_.push_back(problem);
    problems_.add(ErrorKind::unsupported, problem);
  }

  void check_settings(const Settings& settings) {
    if (settings.count("expert_count", 0, 0) > 0) add("a mixture of experts is unsupported");
    if (settings.count("attention.causal", 0, 1) == 0) add("attention that is not causal is unsupported");
    const std::string_view scaling = settings.text("rope.scaling.type", "none");
    if (scaling != "none" && scaling != "linear" && scaling != "yarn")
      add(join("the rotary scaling '", File::shortened(scaling), "' is unsupported"));
  }

  const File& file_;
  std::vector<std::string> listed_;
  Diagnostics problems_;
};

}  // namespace lapwing::detail::gguf
