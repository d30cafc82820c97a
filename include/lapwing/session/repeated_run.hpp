#pragma once
// A run for timing, which can be repeated without end: a language model forgets the tokens that it has just read.

#include "lapwing/session/session.hpp"

namespace lapwing::detail {

class RepeatedRun {
 public:
  explicit RepeatedRun(Session& session)
      : session_(&session), has_context_(session.context_capacity() > 0), length_(session.context_length()) {}

  void operator()(StepListener* listener = nullptr) const {
    (listener != nullptr ? session_->run(*listener) : session_->run()).value();
    if (has_context_) session_->rewind(length_).value();
  }

 private:
  Session* session_;
  bool has_context_;
  Index length_;
};

}  // namespace lapwing::detail
