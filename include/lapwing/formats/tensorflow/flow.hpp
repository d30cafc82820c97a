#pragma once
// Works out how tensors flow through a net.
//
// A GraphDef has no nested graphs. A branch is the nodes between a Switch and a Merge, and a loop those between Enter
// and Exit. This finds the branch or loop around each node, and what a Switch on a constant leaves dead. It also
// rewrites the inputs of the nodes, so that none names a node that only passes a tensor on.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/tensorflow/net.hpp"
#include "lapwing/formats/tensorflow/tensor.hpp"

namespace lapwing::detail::tensorflow {

/// Each gives its inputs as they are.
inline constexpr std::string_view passing_operators =
    " CheckNumerics DebugIdentity DeepCopy EnsureShape GuaranteeConst Identity IdentityN PlaceholderWithDefault "
    "PreventGradient Print ReadVariableOp RefIdentity Snapshot StopGradient ";

enum class Role : std::uint8_t {
  computes,  ///< Or is a constant, an input, or flow that follows none of TensorFlow's patterns.
  passes,    ///< Output n is input n.
  switches,  ///< Both outputs are its first input.
  chooses,   ///< The Merge of two branches. Its inputs are the condition, and the results for true and for false.
  carries,   ///< The Merge of a loop's variable. Its inputs are the first value and the next.
  loops,     ///< LoopCond, which stands for its loop. After the condition, its inputs are the variables that it gives.
};

class Flow {
 public:
  Flow(Net& net, const Limits& limits) : net_(net), limits_(limits), facts_(net.nodes.size()) {
    std::vector<Index> path;
    for (Index last = 0; last < std::ssize(facts_); ++last) {
      for (path = {last}; !path.empty();) {
        const Index index = path.back();
        const Index awaited = next_awaited(index);
        if (awaited != no_node) {
          path.push_back(awaited);
          continue;
        }
        if (!std::exchange(facts(index).is_visited, true)) visit(index);
        path.pop_back();
      }
    }
  }

  Role role(Index node) const { return facts(node).role; }
  /// How many branches and loops lie around it.
  Index depth(Index node) const { return facts(node).block.depth; }

  bool is_dead(Outlet outlet) const {
    const Facts& known = facts(outlet.node);
    return known.is_dead || (known.taken >= 0 && known.taken != outlet.port);
  }

  /// The output that computes it.
  Outlet source(Outlet outlet) const {
    const NodeDef& node = net_[outlet.node];
    if (role(outlet.node) == Role::switches) return node.inputs[0];
    if (role(outlet.node) != Role::passes) return outlet;
    if (outlet.port >= std::ssize(node.inputs))
      fail(ErrorKind::invalid, node.label(), ": it has no output ", outlet.port);
    return node.inputs[to_size(outlet.port)];
  }

  /// The results that nothing waits for. Where some depend on an input, the others are leftovers.
  Outlets loose_ends() const {
    Outlets ends;
    for (const bool varies : {true, false}) {
      for (Index index = 0; index < std::ssize(facts_); ++index) {
        const NodeDef& node = net_[index];
        const Facts& known = facts(index);
        if (known.is_read || known.is_dead || known.varies != varies || known.block.depth > 0 || node.is_input() ||
            is_among(node.op, " Assert NoOp PrintV2 Switch "))
          continue;
        for (Index port = 0, count = result_count(node); port < count; ++port) ends.push_back({index, port});
        if (std::ssize(ends) > limits_.nodes)
          fail(ErrorKind::limit, "the graph has more outputs than the limit of ", limits_.nodes, " nodes");
      }
      if (!ends.empty()) break;
    }
    return ends;
  }

 private:
  /// A loop, or one side of a branch.
  struct Block {
    Index opener = no_node;  ///< Its Enter or Switch.
    Index side = 0;
    Index depth = 0;
  };

  struct Facts {
    Role role = Role::computes;
    Block block = {};
    Index taken = -1;         ///< Of a Switch on a constant: the output that is alive.
    Index exit = -1;          ///< Of a loop's variable: its place among the loop's results.
    std::size_t awaited = 0;  ///< How many of its inputs and controls have been looked at.
    bool opens_block = false;
    bool is_visited = false;
    bool is_dead = false;
    bool is_read = false;
    bool varies = false;  ///< With the graph's inputs.
  };

  Facts& facts(Index node) { return facts_[to_size(node)]; }
  const Facts& facts(Index node) const { return facts_[to_size(node)]; }
  bool goes_back(Outlet outlet) const { return net_[outlet.node].op == "NextIteration"; }

  static Index result_count(const NodeDef& node) {
    if (node.op == "Split" || node.op == "SplitV") return clamped<Index>(node.integer("num_split"), 1, UINT16_MAX);
    if (node.op == "Unpack") return clamped<Index>(node.integer("num"), 1, UINT16_MAX);
    if (node.op == "IdentityN" || node.op == "ShapeN") return std::ssize(node.inputs);
    return node.op == "TopKV2" ? 2 : larger<Index>(1, std::ssize(node.attribute("Tout").integers));
  }

  /// The next node that has to be visited before this one, or `no_node`.
  Index next_awaited(Index index) {
    const NodeDef& node = net_[index];
    const std::size_t inputs = node.inputs.size();
    for (std::size_t& next = facts(index).awaited; !facts(index).is_visited && next < inputs + node.controls.size();) {
      const Outlet before = next < inputs ? node.inputs[next] : node.controls[next - inputs];
      Facts& known = facts(before.node);
      ++next;
      known.is_read = true;
      if (known.is_visited || (node.op == "Merge" && goes_back(before))) continue;
      if (known.awaited > 0) fail(ErrorKind::invalid, "the graph has a cycle, which ", node.label(), " waits for");
      return before.node;
    }
    return no_node;
  }

  Block block_of(Outlet outlet) const {
    const Facts& known = facts(outlet.node);
    return known.opens_block ? Block{outlet.node, outlet.port, known.block.depth + 1} : known.block;
  }

  Block around(const Block& block) const { return block.opener == no_node ? block : facts(block.opener).block; }

  void visit(Index index) {
    NodeDef& node = net_[index];
    Facts& known = facts(index);
    if (node.replaces.node != no_node) facts(node.replaces.node).is_read = true;
    known.varies = node.is_input();
    if (node.is_input()) return;
    if (node.op == "Merge") return merge(node, known);
    for (const Outlets* edges : {&node.inputs, &node.controls}) {
      for (const Outlet before : *edges) {
        // A control input waits for a Switch itself, whichever way that goes.
        const bool is_control = edges == &node.controls;
        const Block block =
            is_control && role(before.node) == Role::switches ? facts(before.node).block : block_of(before);
        known.is_dead |= is_control ? facts(before.node).is_dead : is_dead(before);
        known.varies |= !is_control && facts(before.node).varies;
        if (block.depth > known.block.depth) known.block = block;
      }
    }
    if (node.inputs.empty()) return;
    const Index first = node.inputs[0].node;
    for (Outlet& input : node.inputs) input = source(input);
    if (node.op == "Enter" || node.op == "NextIteration" || is_among(node.op, passing_operators)) {
      known.role = Role::passes;
      known.opens_block = node.op == "Enter";
    } else if ((node.op == "Switch" || node.op == "RefSwitch") && node.inputs.size() == 2) {
      known.role = Role::switches;
      known.taken = constant_flag(net_[node.inputs[1].node]);
      known.opens_block = known.taken < 0 && role(node.inputs[1].node) != Role::loops;
    } else if (node.op == "LoopCond" && node.inputs.size() == 1) {
      known.role = Role::loops;
      known.block = around(known.block);
    } else if (node.op == "Exit" && role(first) == Role::switches) {
      leave_loop(node, known, net_[first].inputs[1].node);
    }
  }

  /// 0 or 1, or -1 for any other node.
  Index constant_flag(const NodeDef& node) const {
    if (node.op != "Const") return -1;
    const TensorProto tensor{message_of(node.text("value")), limits_};
    if (tensor.spec().type != ElementType::boolean || tensor.spec().shape.count() != 1) return -1;
    Budget budget{limits_};
    return static_cast<Index>(*tensor.elements({}, budget));
  }

  void merge(NodeDef& node, Facts& known) {
    Outlets alive;
    Outlets later;
    for (const Outlet input : node.inputs) {
      if (goes_back(input)) later.push_back(input);
      if (goes_back(input) || is_dead(input)) continue;
      alive.push_back(input);
      known.varies |= facts(input.node).varies;
    }
    known.is_dead = alive.empty();
    if (alive.empty()) return;
    const Block first = known.block = block_of(alive[0]);
    const Block second = block_of(alive.back());
    if (alive.size() == 1 && later.empty()) {
      known.role = Role::passes;
      node.inputs = {source(alive[0])};
    } else if (alive.size() == 1 && later.size() == 1) {
      known.role = Role::carries;
      known.varies = true;  // Its next value may, which is not visited yet.
      node.inputs = {source(alive[0]), later[0]};
    } else if (alive.size() == 2 && later.empty() && first.side != second.side && first.depth == second.depth &&
               role(first.opener) == Role::switches) {
      const Outlet condition = net_[first.opener].inputs[1];
      known.role = Role::chooses;
      known.block = around(first);
      known.varies |= facts(condition.node).varies;
      node.inputs = {condition, source(alive[first.side == 1 ? 0 : 1]), source(alive[first.side == 1 ? 1 : 0])};
    }
  }

  void leave_loop(NodeDef& node, Facts& known, Index loop) {
    const Outlet variable = node.inputs[0];
    if (role(loop) != Role::loops || role(variable.node) != Role::carries) return;
    Index& place = facts(variable.node).exit;
    if (place < 0) {
      place = std::ssize(net_[loop].inputs) - 1;
      net_[loop].inputs.push_back({variable.node});
    }
    known.role = Role::passes;
    known.block = facts(loop).block;
    node.inputs = {{loop, place}};
  }

  Net& net_;
  const Limits& limits_;
  std::vector<Facts> facts_;
};

}  // namespace lapwing::detail::tensorflow
