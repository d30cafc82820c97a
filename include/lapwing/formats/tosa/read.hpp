#pragma once
// From the bytes of a TOSA file, in either form, to a document.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lapwing/formats/tosa/encodings.hpp"
#include "lapwing/formats/tosa/table.hpp"
#include "lapwing/graph/constants.hpp"
#include "lapwing/host/plain_text.hpp"

namespace lapwing::detail::tosa {

class Reader {
 public:
  Reader(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, const Limits& limits)
      : bytes_(bytes), file_(bytes), owner_(std::move(owner)), budget_(limits) {}

  Document read() {
    if (is_flatbuffer(bytes_)) return read_graph({FlatTable::root(file_), owner_});
    const nlohmann::json json = parse_json();
    return read_graph(Table{json});
  }

 private:
  nlohmann::json parse_json() const {
    const std::string text = with_names_quoted(utf8_text({as<char>(bytes_.data()), bytes_.size()}));
    // Parsing takes most of the time, and an oversized graph is not worth it.
    check_operator_count(count_key(text, "op"));
    return nlohmann::json::parse(text);
  }

  void check_operator_count(Index count) const {
    if (count > budget_.limits().nodes)
      fail(ErrorKind::limit, "its operators exceed the limit of ", budget_.limits().nodes, " nodes");
  }

  static Version read_version(const Table& table) {
    const Index major = table.integer({0, "_major"}, -1);
    const Index minor = table.integer({1, "_minor"}, -1);
    const bool is_draft = table.flag({3, "_draft"}, true);
    if (major == 0 && minor == 80) return Version::v0_80;
    if (major == 1 && minor == 0) return Version::v1_0;
    if (major == 1 && minor == 1 && is_draft) return Version::v1_1_draft;
    // Older writers left out the numbers that were their schema's own.
    const std::string number =
        major < 0 ? "before 0.80"
                  : join(major, ".", minor, ".", table.integer({2, "_patch"}), is_draft ? " draft" : "");
    fail(ErrorKind::unsupported, "TOSA version ", number, " is unsupported; Lapwing reads 0.80, 1.0 and drafts of 1.1");
  }

  Document read_graph(const Table& root) {
    Document document{read_version(root.table({0, "version"}))};
    schema_ = document.version == Version::v0_80 ? &schema_0_80() : &current_schema();
    for (const Table& region : root.tables({1, "regions"})) {
      for (const Table& block : region.tables({1, "blocks"})) {
        document.blocks.push_back(read_block(block));
        document.blocks.back().region = region.string({0, "name"});
      }
    }
    require(!document.blocks.empty(), "the file has no block");
    const auto main = std::ranges::find(document.blocks, "main", &Block::name);
    if (main != document.blocks.end()) std::iter_swap(main, document.blocks.begin());
    return document;
  }

  Block read_block(const Table& table) {
    Block block{.name = table.string({0, "name"}),
                .inputs = table.strings({3, "inputs"}),
                .outputs = table.strings({4, "outputs"})};
    const std::vector<Table> operators = table.tables({1, "operators"});
    operators_ += std::ssize(operators);
    check_operator_count(operators_);
    for (const Table& op : operators) block.operators.push_back(read_operator(op));
    for (const bool are_shapes : {false, true}) {
      for (const Table& item : table.tables(are_shapes ? Field{5, "shapes"} : Field{2, "tensors"})) {
        Tensor& tensor = block.tensors.emplace_back(Tensor{item.string({0, "name"})});
        guarded([&] { are_shapes ? read_shape(item, tensor) : read_tensor(item, tensor); },
                join("tensor '", tensor.name, "'"))
            .value();
      }
    }
    return block;
  }

  Operator read_operator(const Table& table) const {
    constexpr Field code{0, "op"};
    Operator op{.name = std::string{table.choice(code, schema_->operators)},
                .inputs = table.strings({3, "inputs"}),
                .outputs = table.strings({4, "outputs"})};
    if (op.name.empty()) return {"operator " + table.spelling(code).substr(0, 200), {}, op.inputs, op.outputs};
    for (const AttributeTable& known : schema_->attributes) {
      if (is_among(op.name, known.operators)) op.attributes = read_attributes(table.table({2, "attribute"}), known);
    }
    return op;
  }

  Attributes read_attributes(const Table& table, const AttributeTable& known) const {
    Attributes attributes;
    for (int number = 0; const std::string_view entry : words_of(known.fields)) {
      const Field field{number++, words_of(entry, ':')[0]};
      const std::string_view kind = words_of(entry, ':')[1];
      if (kind == "int" || kind == "bool") {
        attributes.numbers[field.name] = {kind == "int" ? table.integer(field) : table.flag(field) ? 1 : 0};
      } else if (kind == "ints" || kind == "shorts") {
        attributes.numbers[field.name] = kind == "ints" ? table.integers(field) : table.integers<std::int16_t>(field);
      } else if (kind == "bytes") {
        for (const Index byte : table.integers<std::uint8_t>(field))
          attributes.texts[field.name] += static_cast<char>(byte);
      } else {
        attributes.texts[field.name] =
            kind == "string" ? table.string(field) : std::string{table.choice(field, values_of(kind, *schema_))};
      }
    }
    return attributes;
  }

  void read_shape(const Table& table, Tensor& tensor) {
    tensor = {
        tensor.name, "SHAPE", ElementType::int64, {static_cast<Index>(table.integer<std::uint32_t>({1, "rank"}))}};
    set_elements(tensor, table.bytes({2, "data"}));
  }

  void read_tensor(const Table& table, Tensor& tensor) {
    constexpr Field type{2, "type"};
    tensor.type = table.choice(type, schema_->types);
    require_support(!tensor.type.empty(), "type ", table.spelling(type), " is unsupported");
    tensor.stored = data_type(tensor.type).stored;
    tensor.shape = shape_from(table.integers({1, "shape"}));
    tensor.is_variable = table.flag({4, "variable"});
    if (table.flag({5, "is_unranked"})) tensor.obstacle = "a tensor with no rank is unsupported";
    if (table.choice({9, "scale_type"}, schema_->types) != "UNKNOWN")
      tensor.obstacle = "block scaling, of the mxfp extension, is unsupported";
    double count = 1;
    for (const Index extent : tensor.shape) count *= static_cast<double>(larger<Index>(1, larger(extent, -extent)));
    if (count > static_cast<double>(PTRDIFF_MAX / 16)) fail(ErrorKind::limit, "its shape is too large: ", tensor.shape);

    // A file beyond a flatbuffer's 2 GB has its data after the tables.
    const auto offset = table.integer<std::uint64_t>({7, "offset"});
    if (offset <= 1 || !is_flatbuffer(bytes_)) return set_elements(tensor, table.bytes({3, "data"}));
    const std::span<const std::byte> data = file_.slice(offset, table.integer<std::uint64_t>({8, "size"}));
    set_elements(tensor, {{owner_, data.data()}, std::ssize(data)});
  }

  /// Where they lie if they can. An int48 has six bytes in the file.
  void set_elements(Tensor& tensor, const Bytes& data) {
    const Index width = element_bytes(tensor.stored);
    const Index stored_width = tensor.type == "INT48" ? 6 : width;
    const Index count = tensor.shape.count();
    if (std::ranges::any_of(tensor.shape, [](Index extent) { return extent < 0; }) || data.size / stored_width < count)
      return;
    if (stored_width == width && count > 0 && is_aligned(data.data.get(), width)) {
      tensor.elements = data.data;
      return;
    }
    budget_.charge(count * width);
    const std::shared_ptr<std::byte> copy = allocate_constant(count * width);
    for (Index index = 0; index < count; ++index) {
      const std::byte* from = data.data.get() + index * stored_width;
      const std::byte sign = std::to_integer<int>(from[stored_width - 1]) < 128 ? std::byte{0} : std::byte{255};
      std::fill_n(std::copy_n(from, stored_width, copy.get() + index * width), width - stored_width, sign);
    }
    tensor.elements = copy;
  }

  std::span<const std::byte> bytes_;
  FlatFile file_;
  std::shared_ptr<const void> owner_;
  Budget budget_;
  const Schema* schema_ = nullptr;
  Index operators_ = 0;
};

}  // namespace lapwing::detail::tosa
