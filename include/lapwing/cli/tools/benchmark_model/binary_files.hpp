#pragma once
// benchmark_model's binary files: the outputs' bytes, and three protobufs. Field numbers are those of their schemas.

#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/cli/tools/benchmark_model/op_profile.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing::detail::benchmark_model {

/// As TFLite holds them: the count, the offset of each string and of the end, then the characters.
inline std::string packed_strings(std::span<const std::string_view> strings) {
  std::vector<std::int32_t> numbers{static_cast<std::int32_t>(strings.size())};
  numbers.push_back(4 * (numbers[0] + 2));
  std::string characters;
  for (const std::string_view text : strings) {
    numbers.push_back(numbers.back() + static_cast<std::int32_t>(text.size()));
    characters += text;
  }
  return join(as_text(std::as_bytes(std::span{numbers})), characters);
}

inline std::string raw_outputs(Session& session) {
  std::string bytes;
  for (Index port = 0; port < std::ssize(session.outputs()); ++port) {
    const AnyView output = session.output(port);
    const auto strings = output.strings();
    bytes += strings ? packed_strings(*strings) : std::string{as_text(output.bytes())};
  }
  return bytes;
}

/// A tensorflow.Feature.
inline std::string feature_of(AnyView output) {
  const TensorSpec parts = real_parts(output.spec());
  const AnyView values{parts, output.bytes().data()};
  std::string list;
  protozero::pbf_writer items{list};
  protozero::pbf_tag_type kind = 1;  // bytes_list
  if (const auto strings = values.strings()) {
    for (const std::string_view text : *strings) items.add_bytes(1, std::string{text});
  } else if (is_real(parts.type)) {
    kind = 2;  // float_list
    protozero::packed_field_float floats{items, 1};
    for (Index at = 0; at < parts.shape.count(); ++at) floats.add_element(static_cast<float>(stored_value(values, at)));
  } else {
    kind = 3;  // int64_list
    protozero::packed_field_int64 integers{items, 1};
    for (Index at = 0; at < parts.shape.count(); ++at) {
      integers.add_element(element_bytes(parts.type) == 8 ? load_element<std::int64_t>(values, at)
                                                          : static_cast<std::int64_t>(stored_value(values, at)));
    }
  }
  std::string feature;
  protozero::pbf_writer{feature}.add_message(kind, list);
  return feature;
}

/// A tensorflow.Example, whose features map each output's name to its values.
inline std::string example_of(Session& session) {
  std::string features;
  protozero::pbf_writer entries{features};
  for (Index port = 0; port < std::ssize(session.outputs()); ++port) {
    protozero::pbf_writer entry{entries, 1};
    entry.add_string(1, session.outputs()[to_size(port)].name);
    entry.add_message(2, feature_of(session.output(port)));
  }
  std::string example;
  protozero::pbf_writer{example}.add_message(1, features);
  return example;
}

/// A tflite.tools.benchmark.BenchmarkResult.
inline std::string result_of(const std::string& name, const Measures& measures) {
  const Microseconds& runs = measures.inference;
  const auto real = [](auto value) { return static_cast<double>(value); };
  std::string bytes;
  protozero::pbf_writer result{bytes};
  if (!name.empty()) result.add_string(1, name);
  {
    protozero::pbf_writer latency{result, 2};
    protozero::pbf_tag_type field = 0;
    for (const double microseconds : {runs.mean(), real(runs.lowest()), real(runs.highest()), real(runs.deviation()),
                                      real(runs.percentile(50)), real(runs.percentile(5)), real(runs.percentile(95)),
                                      real(measures.init_us), real(measures.warmup.first()), measures.warmup.mean()}) {
      latency.add_float(++field, static_cast<float>(microseconds / 1000));
    }
  }
  if (const auto& footprint = measures.footprint) {
    protozero::pbf_writer memory{result, 3};
    memory.add_int64(1, footprint->init);
    memory.add_int64(2, footprint->overall);
    if (footprint->at_end) memory.add_float(3, static_cast<float>(footprint->at_end->peak) / 1024);
  }
  {
    protozero::pbf_writer misc{result, 4};
    misc.add_float(1, static_cast<float>(real(measures.model_bytes) / 1e6));
    misc.add_int64(2, runs.count());
    misc.add_int64(3, measures.warmup.count());
    misc.add_float(4, static_cast<float>(real(measures.input_bytes) / 0x1p20 / (runs.mean() / 1e6)));
  }
  return bytes;
}

/// A tflite.profiling.OpProfilingStat.
inline void add_stat(protozero::pbf_writer& parent, protozero::pbf_tag_type field, const Microseconds& times) {
  protozero::pbf_writer stat{parent, field};
  stat.add_int64(1, times.first());
  stat.add_int64(2, times.last());
  stat.add_int64(3, times.sum() / larger<std::int64_t>(times.count(), 1));
  stat.add_float(4, static_cast<float>(times.deviation()));
  stat.add_float(5, static_cast<float>(times.variance()));
  stat.add_int64(6, times.lowest());
  stat.add_int64(7, times.highest());
  stat.add_int64(8, times.sum());
  stat.add_int64(9, times.count());
}

/// A tflite.profiling.BenchmarkProfilingData: initialisation, then the runs if there were any.
inline std::string profiling_data_of(std::span<const OpProfile> profiles, Index subgraph) {
  std::string bytes;
  protozero::pbf_writer data{bytes};
  protozero::pbf_tag_type field = 2;  // init_profile, then runtime_profile
  for (const OpProfile& profile : profiles) {
    protozero::pbf_writer model{data, field++};
    protozero::pbf_writer graph{model, 1};
    graph.add_string(1, profile.graph_name);
    graph.add_int64(2, subgraph);
    for (const OpTimes& op : profile.operators) {
      protozero::pbf_writer row{graph, 3};
      row.add_string(1, op.type);
      add_stat(row, 2, op.times);
      row.add_int64(4, 1);  // times_called
      row.add_string(5, op.name);
      row.add_int64(6, &op - profile.operators.data());  // run_order
    }
  }
  return bytes;
}

}  // namespace lapwing::detail::benchmark_model
