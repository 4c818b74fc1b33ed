#include "import/parse_call.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <iterator>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "model/case/layout.hpp"

namespace dnnrepro {
namespace {

constexpr int kMaxFieldDepth = 16;
// Bounds the memory of a call. The 64 KiB at which cuDNN cuts a record hold about 2,000 fields.
constexpr int kMaxFields = 16'384;

// `text` follows the opening bracket.
Argument::List parse_list(std::string_view text) {
  if (text.starts_with("];")) return {};
  Argument::List list{.values = {}, .cut_short = true};
  list.values.reserve(4);
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at < end;) {
    int64_t number = 0;
    auto [next, error] = std::from_chars(at, end, number);
    if (std::string_view(next, end).starts_with("/1")) next += 2;  // a whole number, written as a fraction
    // A number that nothing follows may have lost digits.
    if (error != std::errc() || next == end || (*next != ',' && *next != ']')) break;
    list.values.push_back(number);
    at = next + 1;
    if (*next == ']') {
      list.cut_short = at == end || *at != ';';
      break;
    }
  }
  return list;
}

// `text` follows "val=" or "addr=". Without its semicolon, a value may have lost its end.
Argument::Content parse_value(std::string_view text, std::string_view type) {
  if (text.starts_with("NULL_PTR")) return Argument::Null{};
  if (type == "json" || type == "string") {
    if (!text.ends_with(';')) return {};
    text.remove_suffix(1);
    const bool quoted = text.size() > 1 && text.starts_with('"') && text.ends_with('"');
    return std::string(quoted ? text.substr(1, text.size() - 2) : text);
  }
  if (text.starts_with('[')) return parse_list(text.substr(1));
  const size_t end = text.find(';');
  if (end == std::string_view::npos || end == 0) return {};
  text = text.substr(0, end);
  if (text == "true" || text == "false") return text == "true";
  if (text.starts_with("0x")) {
    const std::optional<uint64_t> address = parse_number<uint64_t>(text.substr(2), 16);
    return address ? Argument::Content(Argument::Pointer{*address}) : Argument::Unknown{};
  }
  if (std::isupper(static_cast<unsigned char>(text[0])) == 0) {
    if (const auto number = parse_number<int64_t>(text)) return *number;
    if (const auto number = parse_number<double>(text)) return *number;
  }
  return Argument::Enumerator{std::string(text.substr(0, text.find(' ')))};  // without its number
}

// `text` is "type=int; val=3;", "location=dev; addr=0x10;" or "type=cudnnTensorDescriptor_t:".
void parse_line(std::string_view text, Argument& argument) {
  size_t end = 0;
  while (end < text.size() && text[end] != ';' && text[end] != ':') ++end;
  if (text.starts_with("type=")) argument.type = text.substr(5, end - 5);
  const std::string_view rest = text.substr(end);
  if (rest.starts_with("; val=")) {
    argument.value = parse_value(rest.substr(6), argument.type);
  } else if (const size_t equals = rest.find('='); equals != std::string_view::npos) {
    argument.value = parse_value(rest.substr(equals + 1), argument.type);
  } else if (has_text(text, "=NULL_PTR")) {
    argument.value = Argument::Null{};
  } else if (rest.starts_with(':')) {
    argument.value = Argument::Descriptor{};
  }
}

// Empty for sizes that have no strides.
Ints filter_strides(const Ints& shape, bool channels_last) {
  if (std::ranges::min(shape) < 1) return {};
  try {
    return channels_last ? channels_last_strides(shape) : dense_strides(shape);
  } catch (const InputError&) {
    return {};
  }
}

// A record's lines are "name: ...", and a descriptor's fields are indented below it.
class FieldParser {
 public:
  explicit FieldParser(std::string_view body) : body_(body) {}

  void take_fields(Argument& parent, size_t least_indent, int depth) {
    while (!body_.empty() && room_ > 0) {
      size_t indent = 0;
      while (indent < body_.size() && body_[indent] == ' ') ++indent;
      if (indent < least_indent) break;
      const std::string_view line = body_.substr(0, body_.find('\n'));
      body_.remove_prefix(std::min(line.size() + 1, body_.size()));
      const size_t colon = line.find(": ", indent);
      if (colon == std::string_view::npos) continue;
      if (parent.fields.empty()) parent.fields.reserve(6);
      Argument& field = parent.fields.emplace_back();
      --room_;
      field.name = line.substr(indent, colon - indent);
      parse_line(line.substr(colon + 2), field);
      if (depth < kMaxFieldDepth) take_fields(field, indent + 1, depth + 1);
      if (!field.fields.empty()) recognise_tensor(field);
    }
  }

 private:
  std::string_view body_;
  int room_ = kMaxFields;
};

}  // namespace

void recognise_tensor(Argument& descriptor) {
  Ints* shape = nullptr;
  Ints* strides = nullptr;
  std::string* dtype = nullptr;
  const Argument::Enumerator* format = nullptr;
  for (Argument& field : descriptor.fields) {
    if (auto* list = std::get_if<Argument::List>(&field.value); list != nullptr && !list->cut_short) {
      if (field.name == "dimA") shape = &list->values;
      if (field.name == "strideA") strides = &list->values;
    } else if (auto* word = std::get_if<Argument::Enumerator>(&field.value)) {
      if (field.name == "dataType" || field.name == "type") dtype = &word->name;
      if (field.name == "format") format = word;
    }
  }
  if (dtype == nullptr || shape == nullptr || shape->empty()) return;
  Ints implied;
  if (format != nullptr && shape->size() > 2) {
    implied = filter_strides(*shape, format->name == "CUDNN_TENSOR_NHWC");
    strides = &implied;
  }
  if (strides == nullptr) return;
  descriptor.value = Argument::TensorDescriptor{std::move(*dtype), std::move(*shape), std::move(*strides)};
  std::erase_if(descriptor.fields, [](const Argument& field) {
    static constexpr std::string_view kAbsorbed[] = {"dataType", "type",    "nbDims",
                                                     "dimA",     "strideA", "format"};
    return contains(kAbsorbed, field.name);
  });
}

Call parse_call(const LogRecord& record) {
  Call call{.function = record.function,
            .handle = record.handle,
            .whole = record.ending == LogRecord::Ending::whole};
  FieldParser(record.body).take_fields(call.arguments, 0, 0);
  if (is_status_record(record)) call.status = status_from(record.body, 0);
  return call;
}

bool is_status_record(const LogRecord& record) {
  const std::string_view body = record.body;
  if (body.size() < 2 || body.size() > 512) return false;
  return body.substr(body.rfind('\n', body.size() - 2) + 1).starts_with("    status: ");
}

std::string status_from(std::string_view text, size_t at) {
  at = text.find(kStatusPrefix, at);
  if (at == std::string_view::npos) return {};
  const std::string_view name = text.substr(at + kStatusPrefix.size(), 80);
  const size_t end = name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
  return end == std::string_view::npos || name[end] == '\n' ? "" : std::string(name.substr(0, end));
}

}  // namespace dnnrepro
