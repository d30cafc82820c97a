#pragma once
// A model as one side of a verification: a session that shows its inner tensors, on the inputs of another.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/computed_tensors.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {

/// Pass `make_session`. As a parameter, it lets these headers compile without the engine.
using SessionFactory = HostResult<Session> (*)(Graph, const AnyBackend&, SessionOptions);

/// A model, and how to run it.
struct Subject {
  Graph graph = {};
  AnyBackend backend = {};
  SessionOptions options = {};
};

namespace detail {

/// The port that has one of `port`'s names; or if there are as many on both sides, the one in the same place.
inline std::optional<Index> matching_port(std::span<const Port> own, Index port, std::span<const Port> others) {
  const auto has_name = [](const Port& other, const std::string& name) {
    return other.name == name || std::ranges::count(other.aliases, name) > 0;
  };
  std::vector<std::string> names = own[to_size(port)].aliases;  // A signature's outlast a conversion.
  names.push_back(own[to_size(port)].name);
  for (const std::string& name : names) {
    if (port < std::ssize(others) && has_name(others[to_size(port)], name)) return port;
    const auto found = std::ranges::find_if(others, [&](const Port& other) { return has_name(other, name); });
    if (found != others.end()) return found - others.begin();
  }
  return own.size() == others.size() ? std::optional{port} : std::nullopt;
}

inline bool is_fed_back(const Session& session, Index port, std::span<const Feedback> state) {
  return std::ranges::any_of(state,
                             [&](const Feedback& link) { return session.find_input(link.input).value() == port; });
}

/// The same real values, quantised for `to` where it needs that. Inputs that `state` feeds are left alone.
inline void copy_inputs(Session& from, Session& to, std::span<const Feedback> state = {}) {
  for (Index port = 0; port < std::ssize(to.inputs()) && &from != &to; ++port) {
    if (is_fed_back(to, port, state)) continue;
    const std::string& name = to.inputs()[to_size(port)].name;
    const std::optional<Index> match = matching_port(to.inputs(), port, from.inputs());
    require(match.has_value(), "only one of the two models has an input '", name, "'");
    const AnyView source = from.input(*match);
    const AnyView target = to.input(port);
    require(source.spec().shape == target.spec().shape, "input '", name, "' is ", to_string(target.spec()),
            " in one model and ", to_string(source.spec()), " in the other");
    if (source.spec() == target.spec()) {
      std::ranges::copy(source.bytes(), target.bytes().begin());
      continue;
    }
    for (Index offset = 0, count = target.spec().shape.count(); offset < count; ++offset)
      set_real_value(target, offset, real_value(source, offset));
  }
}

/// With every node alone, as the model's file states it.
inline Subject unfused(Subject subject) {
  subject.options.fuse = false;
  return subject;
}

/// A session that keeps some of the tensors that it computes.
class TracedSession {
 public:
  TracedSession(Subject subject, SessionFactory make, const std::function<bool(const ComputedTensor&)>& is_wanted)
      : tensors_(computed_tensors(subject.graph, subject.options)), state_(subject.options.feedback) {
    const SessionOptions& options = subject.options;
    outputs_ = entry_point(subject.graph,
                           {.signature = options.signature, .limits = options.limits, .subgraph = options.subgraph})
                   .outputs;
    for (Index port = 0; port < std::ssize(outputs_); ++port) {
      const std::string& name = outputs_[to_size(port)].name;
      if (std::ranges::count(tensors_, port, &ComputedTensor::output) == 0)  // An input or a constant, passed on.
        tensors_.push_back({.name = name, .name_in_file = name, .node = name, .op = "output", .output = port});
    }
    std::vector<bool> wanted;
    for (const ComputedTensor& tensor : tensors_) {
      wanted.push_back(is_wanted(tensor));
      if (wanted.back() && tensor.output < 0) subject.options.keep.push_back(tensor.name);
    }
    // A cache has no outputs to compare.
    for (const Feedback& link : state_) subject.options.keep.push_back(link.output);
    session_.emplace(make(std::move(subject.graph), subject.backend, subject.options).value());
    for (std::size_t index = 0; index < tensors_.size(); ++index) {
      const ComputedTensor& tensor = tensors_[index];
      ports_.push_back(tensor.output >= 0 ? tensor.output
                       : wanted[index]    ? session_->find_output(tensor.name).value()
                                          : -1);
    }
  }

  std::span<const ComputedTensor> tensors() const { return tensors_; }
  /// The model's own.
  std::span<const Port> outputs() const { return outputs_; }
  bool has_intermediates() const { return session_->outputs().size() > outputs_.size(); }
  Session& session() { return *session_; }

  void fill_randomly(Index item) {
    for (Index port = 0; port < std::ssize(session_->inputs()); ++port) {
      const std::uint64_t seed = static_cast<std::uint64_t>(item) + (static_cast<std::uint64_t>(port) << 32);
      if (!is_fed_back(*session_, port, state_of(item))) fill_random(session_->input(port), seed);
    }
  }

  void run(Session& inputs, Index item, StepListener* listener = nullptr) {
    copy_inputs(inputs, *session_, state_of(item));
    (listener != nullptr ? session_->run(*listener) : session_->run()).value();
  }

  std::optional<AnyView> view(std::size_t tensor) {
    return ports_[tensor] < 0 ? std::nullopt : std::optional{session_->output(ports_[tensor])};
  }

  /// Whether some step of one of the model's nodes adds up many terms.
  bool adds_up(const std::string& node) const {
    const auto is_sum = [&](const StepInfo& step) {
      return step.adds_up && std::ranges::count(step.sources, node) > 0;
    };
    return std::ranges::any_of(session_->steps(), is_sum);
  }

 private:
  /// The first item gives the state too.
  std::span<const Feedback> state_of(Index item) const { return std::span{state_}.first(item > 0 ? state_.size() : 0); }

  std::vector<ComputedTensor> tensors_;
  std::vector<Feedback> state_;
  std::vector<Port> outputs_;
  std::optional<Session> session_;
  std::vector<Index> ports_;
};

}  // namespace detail

}  // namespace lapwing
