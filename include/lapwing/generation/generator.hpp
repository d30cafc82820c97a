#pragma once
// Runs a language model token by token.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lapwing/generation/sampler.hpp"
#include "lapwing/ops/wide.hpp"
#include "lapwing/session/session.hpp"
#include "lapwing/session/token_ports.hpp"

namespace lapwing {

/// The *context* is the tokens so far: those that were read, and those that were picked. The session holds what the
/// model remembers of them, and must outlive this.
class Generator {
 public:
  /// Of a session that was loaded with `for_generation`, whose context it empties. A prompt is read in batches of
  /// `batch_tokens`, which bounds the arena.
  static HostResult<Generator> make(Session& session, Index batch_tokens = 256) {
    return detail::guarded([&] { return Generator{session, batch_tokens}; });
  }

  Session& session() const { return *session_; }
  Index batch_tokens() const { return batch_tokens_; }
  Index vocabulary() const { return vocabulary_; }
  Index length() const { return session_->context_length() + (picked_ ? 1 : 0); }

  /// Appends tokens to the context. A token outside the vocabulary, or a lack of room, leaves the context as it was.
  HostResult<> read(std::span<const Token> tokens) {
    return detail::guarded([&] {
      check_room(std::ssize(tokens));
      for (const Token token : tokens)
        detail::require(token >= 0 && token < vocabulary_, "token ", token, " is outside the vocabulary of ",
                        vocabulary_);
      read_picked();
      for (std::span<const Token> rest = tokens; !rest.empty();) {
        const std::size_t count = detail::smaller(rest.size(), detail::to_size(batch_tokens_));
        run(rest.first(count));
        rest = rest.subspan(count);
      }
    });
  }

  /// Picks the token that follows the context, and appends it. The model reads it only when another is asked for.
  HostResult<Token> next(Sampler& sampler) {
    return detail::guarded([&] {
      read_picked();
      detail::require(has_logits_, "a token has to be read before one can follow");
      picked_ = sampler.pick(logits()).value();
      return *picked_;
    });
  }

  /// After `read`, those of the token to follow; after `next`, those that it picked from. They last until the next
  /// call of either, and are empty after `rewind`.
  std::span<const float> logits() const {
    if (!has_logits_) return {};
    return session_->output(logits_port_).elements<const float>().value().last(detail::to_size(vocabulary_));
  }

  /// Forgets all but the first `kept` tokens, so that several continuations can share a prompt. Read a token next.
  HostResult<> rewind(Index kept) {
    return detail::guarded([&] {
      if (picked_ && kept == length()) read_picked();
      session_->rewind(kept).value();
      picked_.reset();
      has_logits_ = false;
    });
  }

 private:
  Generator(Session& session, Index batch_tokens)
      : session_(&session),
        batch_tokens_(batch_tokens),
        logits_port_(session.find_output(detail::logits_name).value()) {
    using namespace detail;
    require(batch_tokens > 0, "a batch needs at least one token");
    require(session.context_capacity() > 0, "the session keeps no context; load the model with `for_generation`");
    for (const Port& port : session.inputs()) {
      const TokenInput kind = inputs_.emplace_back(token_input_of(port.name));
      if (kind != TokenInput::other && kind != TokenInput::has_past) shapes_.push_back({port.name, {1, 1}});
    }
    session.reset();
    // Where a branch decides the logits' shape, only a run can tell it.
    if (session.output(logits_port_).spec().shape.count() == 0) run(std::vector<Token>{0});
    vocabulary_ = session.output(logits_port_).spec().shape.channels();
    rewind(0).value();
  }

  void check_room(Index count) const {
    if (count <= session_->context_capacity() - length()) return;
    detail::fail(ErrorKind::limit, "the context is full: it has room for ", session_->context_capacity(),
                 " tokens, and ", length() + count, " are needed");
  }

  void read_picked() {
    if (!picked_) return;
    check_room(0);
    run({&*picked_, 1});
    picked_.reset();
  }

  void run(std::span<const Token> tokens) {
    has_logits_ = false;
    const Index past = session_->context_length();
    shape_inputs(past, std::ssize(tokens));
    for (Index port = 0; const detail::TokenInput kind : inputs_) {
      if (kind != detail::TokenInput::other) fill(session_->input(port), kind, past, tokens);
      ++port;
    }
    session_->run().value();
    has_logits_ = true;
  }

  /// A model without a mask keeps its shapes from one decoded token to the next.
  void shape_inputs(Index past, Index count) {
    bool has_changed = false;
    InputShape* given = shapes_.data();
    for (Index port = 0; port < std::ssize(inputs_); ++port) {
      const detail::TokenInput kind = inputs_[detail::to_size(port)];
      if (kind == detail::TokenInput::other || kind == detail::TokenInput::has_past) continue;
      given->shape = {1, kind == detail::TokenInput::mask ? past + count : count};
      has_changed = has_changed || given->shape != session_->input(port).spec().shape;
      ++given;
    }
    if (has_changed) session_->resize(shapes_).value();
  }

  static void fill(AnyView input, detail::TokenInput kind, Index past, std::span<const Token> tokens) {
    using detail::TokenInput;
    for (Index index = 0, count = input.spec().shape.count(); index < count; ++index) {
      std::int64_t value = 1;
      if (kind == TokenInput::tokens) value = tokens[detail::to_size(index)];
      if (kind == TokenInput::positions) value = past + index;
      if (kind == TokenInput::has_past) value = past > 0 ? 1 : 0;
      detail::store_wide(&value, 1, input.spec().type, input.bytes().data(), index);
    }
  }

  Session* session_;
  Index batch_tokens_;
  Index logits_port_;
  Index vocabulary_ = 0;
  std::vector<detail::TokenInput> inputs_;  ///< For each port.
  std::vector<InputShape> shapes_;          ///< Of those that grow with the tokens.
  std::optional<Token> picked_;             ///< The last of the context, if the model has not read it yet.
  bool has_logits_ = false;
};

}  // namespace lapwing
