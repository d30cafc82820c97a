#pragma once
// `lapwing generate`: continues a prompt, token by token.

#include <algorithm>
#include <string>
#include <vector>

#include "lapwing/cli/language_model.hpp"
#include "lapwing/cli/tensor_files.hpp"
#include "lapwing/graph/budget.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

class GenerateCommand {
 public:
  explicit GenerateCommand(const cli::Request& request)
      : request_(request),
        flags_(request.generation),
        note_{request.quiet},
        files_(split_names("--output", request.outputs.files)),
        ports_(bind_files("output", files_, 2, find_output)) {
    for (const NamedValue& file : files_) check_output_name(file.value);
    for (const std::string& list : flags_.stops) {
      for (const Token token : guarded([&] { return parse_tokens(list); }, "--stop").value()) stops_.push_back(token);
    }
    if (!flags_.temperature && (flags_.top_k || flags_.top_p)) note_("sampling at a --temperature of 1");
  }

  void execute() {
    OpenModel model{request_.model};
    const Index count = flags_.new_tokens.value_or(usual_new_tokens);
    require(count > 0, "generate takes at least 1 for --new-tokens");
    // The model never reads the last token.
    PromptedModel prompted{request_, model, count - 1};
    const Index vocabulary = prompted.generator.vocabulary();
    note_(model.name(), " on ", backend_text(model.backend()));
    for (const Token token : stops_)
      require(token >= 0 && token < vocabulary, "--stop ", token, " is outside the vocabulary of ", vocabulary);
    if (keeps_logits()) check_size({ElementType::float32, {count, vocabulary}}, model.limits());
    prompted.generator.read(prompted.prompt).value();
    decode(prompted.generator, count);
    save(vocabulary);
  }

 private:
  enum Output : Index { tokens, logits };

  static Index find_output(const std::string& name) {
    const Port outputs[] = {{"tokens"}, {"logits"}};
    return find_port(outputs, name, "output");
  }

  bool keeps_logits() const { return std::count(ports_.begin(), ports_.end(), logits) > 0; }

  /// Each token is printed as soon as it is picked.
  void decode(Generator& generator, Index count) {
    Sampler sampler{{.temperature = flags_.temperature.value_or(flags_.top_k || flags_.top_p ? 1 : 0),
                     .top_k = flags_.top_k.value_or(0),
                     .top_p = flags_.top_p.value_or(1),
                     .seed = request_.inputs.seed}};
    for (bool is_last = false; !is_last;) {
      const Token token = tokens_.emplace_back(generator.next(sampler).value());
      if (keeps_logits()) logits_.insert(logits_.end(), generator.logits().begin(), generator.logits().end());
      is_last = std::ssize(tokens_) == count || std::count(stops_.begin(), stops_.end(), token) > 0;
      print_summary(join(token, is_last ? "\n" : " "), request_.quiet);
    }
  }

  void save(Index vocabulary) {
    const TensorSpec specs[] = {{ElementType::int64, {1, std::ssize(tokens_)}},
                                {ElementType::float32, {1, std::ssize(tokens_), vocabulary}}};
    const AnyView results[] = {{specs[tokens], as<std::byte>(tokens_.data())},
                               {specs[logits], as<std::byte>(logits_.data())}};
    TensorFiles saved{note_};
    for (std::size_t index = 0; index < files_.size(); ++index)
      saved.add(files_[index].value, results[ports_[index]], ports_[index] == tokens ? "tokens" : "logits");
    saved.commit();
  }

  const cli::Request& request_;
  const cli::GenerationFlags& flags_;
  Notes note_;
  std::vector<NamedValue> files_;
  std::vector<Index> ports_;  ///< The output for each of `files_`.
  std::vector<Token> stops_;
  std::vector<Token> tokens_;
  std::vector<float> logits_;
};

inline void generate_command(const cli::Request& request) { GenerateCommand{request}.execute(); }

}  // namespace lapwing::detail
