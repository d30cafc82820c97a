#pragma once
// The operator profile as benchmark_model prints it: tables of tabs, or the same with commas.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/benchmark_model/op_profile.hpp"
#include "lapwing/host/order.hpp"

namespace lapwing::detail::benchmark_model {

class ProfileText {
 public:
  ProfileText(bool as_csv, bool is_of_2021) : as_csv_(as_csv), is_of_2021_(is_of_2021) {}

  std::string operator()(const OpProfile& profile) const {
    std::vector<Row> rows;
    double start_ms = 0;
    for (const OpTimes& op : profile.operators) {
      rows.push_back({&op, start_ms});
      start_ms += op.times.mean() / 1000;
    }
    std::string text = node_table("Run Order", rows, profile);
    sort_stably(rows,
                [](const Row& a, const Row& b) { return a.op->times.unrounded_sum() > b.op->times.unrounded_sum(); });
    rows.resize(smaller<std::size_t>(rows.size(), 10));
    return join(text, node_table("Top by Computation Time", rows, profile),
                "Number of nodes executed: ", profile.operators.size(), "\n", type_table(profile),
                "Timings (microseconds): ", profile.totals.text(false), "\nMemory (bytes): count=0\n",
                profile.operators.size(), " nodes observed\n\n");
  }

 private:
  struct Row {
    const OpTimes* op = nullptr;
    double start_ms = 0;
  };

  struct TypeTotal {
    std::string type;
    std::int64_t nodes = 0;
    double sum_us = 0;
  };

  static std::string banner(std::string_view title) {
    const std::string bar(30, '=');
    return join(bar, " ", title, " ", bar, "\n");
  }

  std::size_t type_width() const { return is_of_2021_ ? 24 : 40; }

  std::string cell(std::string_view text, std::size_t width) const {
    if (as_csv_) return join(", ", text);
    return join("\t", std::string(width - smaller(width, text.size()), ' '), text);
  }

  std::string type_cell(const std::string& type) const {
    return as_csv_ ? printable(type) : cell(printable(type), type_width());
  }

  std::string number(double value, std::size_t width) const {
    return cell(as_csv_ ? streamed(value) : fixed(value, 3), width);
  }

  std::string share(double sum_us, const OpProfile& profile, std::size_t width) const {
    const double whole = profile.totals.unrounded_sum();
    return number(whole > 0 ? 100 * sum_us / whole : 0, width) + "%";
  }

  std::string node_table(std::string_view title, const std::vector<Row>& rows, const OpProfile& profile) const {
    std::string text = banner(title);
    if (as_csv_) {
      text += join("node type, ", is_of_2021_ ? "start, " : "", "first, avg_ms, %, cdf%, mem KB, times called, name\n");
    } else {
      text += type_cell("[node type]") + (is_of_2021_ ? cell("[start]", 9) : "") + cell("[first]", 9) +
              cell("[avg ms]", 9) + cell("[%]", 8) + cell("[cdf%]", 8) + cell("[mem KB]", 10) +
              "\t[times called]\t[Name]\n";
    }
    double running_us = 0;
    for (const auto& [op, start_ms] : rows) {
      running_us += op->times.unrounded_sum();
      std::string name = printable(op->name);
      if (as_csv_) std::ranges::replace(name, ',', '\t');
      text += type_cell(op->type) + (is_of_2021_ ? number(start_ms, 9) : "") +
              number(static_cast<double>(op->times.first()) / 1000, 9) + number(op->times.mean() / 1000, 9) +
              share(op->times.unrounded_sum(), profile, 7) + share(running_us, profile, 7) + number(0, 10) +
              cell("1", 9) + cell(name, 0) + "\n";
    }
    return text + "\n";
  }

  std::string type_table(const OpProfile& profile) const {
    std::vector<TypeTotal> types;
    for (const OpTimes& op : profile.operators) {
      const auto found = std::ranges::find(types, op.type, &TypeTotal::type);
      TypeTotal& total = found == types.end() ? types.emplace_back(TypeTotal{op.type}) : *found;
      ++total.nodes;
      total.sum_us += op.times.unrounded_sum();
    }
    sort_stably(types, [](const TypeTotal& a, const TypeTotal& b) { return a.sum_us > b.sum_us; });

    std::string text = banner("Summary by node type");
    text += as_csv_ ? "node type, count, avg_ms, avg %, cdf %, mem KB, times called\n"
                    : type_cell("[Node type]") + cell("[count]", 9) + cell("[avg ms]", 10) + cell("[avg %]", 11) +
                          cell("[cdf %]", 11) + cell("[mem KB]", 10) + "\t[times called]\n";
    double running_us = 0;
    for (const auto& [type, nodes, sum_us] : types) {
      running_us += sum_us;
      const double mean_ms = sum_us / static_cast<double>(profile.totals.count()) / 1000;
      text += type_cell(type) + cell(join(nodes), 9) + number(mean_ms, 10) + share(sum_us, profile, 10) +
              share(running_us, profile, 10) + number(0, 10) + cell(join(nodes), 9) + "\n";
    }
    return text + "\n";
  }

  bool as_csv_;
  bool is_of_2021_;
};

}  // namespace lapwing::detail::benchmark_model
