#pragma once
// A net's file: its layers of either version, those of them that inference runs, and their weights as constants.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/caffe/message.hpp"
#include "lapwing/graph/constants.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail::caffe {

/// What a net holds of its own, whether it describes the model or gives its weights.
struct Net {
  Net() = default;

  /// From a binary or a text file. It borrows a binary one, which `file_owner` may keep alive.
  Net(std::span<const std::byte> bytes, std::shared_ptr<const void> file_owner, const Limits& limits) {
    const MessageFile file{bytes, schema::net, std::move(file_owner)};
    is_text = file.bytes().data() != bytes.data();
    owner = file.owner();
    message = {file.bytes(), schema::net};
    is_v1 = message.states("layers");
    require(!is_v1 || !message.states("layer"), "the net has both 'layer' and the older 'layers'");
    layers = message.messages(is_v1 ? "layers" : "layer");
    if (std::ssize(layers) > limits.nodes)
      fail(ErrorKind::limit, "the net has more than the limit of ", limits.nodes, " nodes");
    require_support(!is_v1 || !layers[0].states("layer"),
                    "the net has the V0 layers of 2013, which Lapwing does not read; upgrade it with Caffe's "
                    "upgrade_net_proto_text or upgrade_net_proto_binary");
  }

  std::string type_of(const Message& layer) const {
    if (!is_v1) return layer.text("type").substr(0, 200);
    const Index number = layer.integer("type", 0);
    const bool is_known = is_below(number, std::ssize(schema::v1_type_names));
    return is_known ? std::string{schema::v1_type_names[number]} : join("type ", number);
  }

  Message message;
  std::vector<Message> layers;
  std::shared_ptr<const void> owner;
  bool is_text = false;
  bool is_v1 = false;
};

/// The phase TEST, with the stages that a net states. Caffe sets the level to 0, whatever the net says.
class InferenceState {
 public:
  explicit InferenceState(const Message& state) {
    for (const std::string& stage : state.texts("stage")) stages_[stage] = 1;
  }

  /// A snapshot of training holds only the layers that were chosen then, and gives each its phase.
  bool includes(const Message& layer) const {
    if (layer.states("phase")) return true;
    return layer.states("include") ? meets_any(layer.messages("include")) : !meets_any(layer.messages("exclude"));
  }

 private:
  bool meets_any(const std::vector<Message>& rules) const {
    for (const Message& rule : rules) {
      bool meets =
          rule.integer("phase", 1) == 1 && rule.integer("min_level", 0) <= 0 && rule.integer("max_level", 0) >= 0;
      for (const std::string& stage : rule.texts("stage")) meets &= stages_.contains(stage);
      for (const std::string& stage : rule.texts("not_stage")) meets &= !stages_.contains(stage);
      if (meets) return true;
    }
    return false;
  }

  std::map<std::string, Index> stages_;
};

inline bool was_training(const Message& layer) { return layer.integer("phase", 1) == 0; }

/// Old blobs always have four axes.
inline std::vector<Index> blob_extents(const Message& blob) {
  if (!blob.states("num") && !blob.states("channels")) return blob.message("shape").integers("dim");
  return {blob.integer("num", 0), blob.integer("channels", 0), blob.integer("height", 0), blob.integer("width", 0)};
}

/// A blob as float32. Large weights stay where they lie, at any address.
inline Value read_blob(const Message& blob, const std::shared_ptr<const void>& owner, Budget& budget) {
  Value value{.spec = {ElementType::float32, bounded_shape(blob_extents(blob), budget.limits(), ElementType::float32)}};
  const Index count = value.spec.shape.count();
  const bool is_raw = blob.states("raw_data");
  const bool has_doubles = !is_raw && blob.states("double_data");
  const Index raw_type = blob.integer("raw_data_type", 0);
  constexpr ElementType raw_types[] = {ElementType::float64, ElementType::float32, ElementType::float16};
  require_support(is_below(raw_type, std::ssize(raw_types)), "raw data of type ", raw_type, " is unsupported");
  const ElementType type = is_raw ? raw_types[raw_type] : raw_types[has_doubles ? 0 : 1];

  // Caffe packs the numbers into one field, but text has a field for each.
  std::span<const std::byte> data;
  std::string gathered;
  const std::uint32_t number = blob.entry(is_raw ? "raw_data" : has_doubles ? "double_data" : "data").number;
  for (ProtoReader field{blob.bytes()}; Message::seek(field, number);) {
    if (!data.empty()) gathered += as_text(std::exchange(data, {}));
    if (field.wire_type() == ProtoReader::WireType::length_delimited) {
      data = field.bytes();
    } else if (has_doubles) {
      const auto element = field.real<double>();
      gathered.append(reinterpret_cast<const char*>(&element), sizeof element);
    } else {
      const float element = field.real();
      gathered.append(reinterpret_cast<const char*>(&element), sizeof element);
    }
  }
  if (!gathered.empty()) data = std::as_bytes(std::span{gathered += as_text(data)});
  require(std::ssize(data) == count * element_bytes(type), "a blob of shape ", value.spec.shape, " needs ", count,
          " numbers, and it has ", std::ssize(data) / element_bytes(type));

  if (type == ElementType::float32 && gathered.empty() && value.spec.shape.rank() >= 2 && data.size() >= 64 << 10) {
    value.constant = {owner, data.data()};
    return value;
  }
  budget.charge(value.spec.bytes());
  value.constant = copy_as_constant(data.data(), std::ssize(data));
  if (type == ElementType::float32) return value;
  const std::shared_ptr<std::byte> floats = allocate_constant(value.spec.bytes());
  for (Index index = 0; index < count; ++index) {
    double element = 0;
    load_wide({type, value.constant.get(), index}, 1, &element);
    store_wide(&element, 1, ElementType::float32, floats.get(), index);
  }
  value.constant = floats;
  return value;
}

}  // namespace lapwing::detail::caffe
