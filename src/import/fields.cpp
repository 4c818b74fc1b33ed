#include "import/fields.hpp"

#include <charconv>
#include <cmath>

namespace dnnrepro {
namespace {

constexpr int kMaxFieldDepth = 16;

template <class Number>
Number whole_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) throw DamagedRecord{};
  return number;
}

}  // namespace

LogField LogField::parse(std::string_view body) {
  LogField root;
  root.take_children(body, 0, 0);
  return root;
}

void LogField::take_children(std::string_view& body, size_t least_indent, int depth) {
  while (!body.empty()) {
    const std::string_view line = body.substr(0, body.find('\n'));
    const size_t indent = std::min(line.find_first_not_of(' '), line.size());
    if (indent < least_indent) return;
    body.remove_prefix(std::min(line.size() + 1, body.size()));
    const size_t colon = line.find(": ", indent);
    if (colon == std::string_view::npos) continue;
    if (children_.empty()) children_.reserve(8);
    LogField& child = children_.emplace_back();
    child.name_ = line.substr(indent, colon - indent);
    child.text_ = line.substr(colon + 2);
    if (depth < kMaxFieldDepth) child.take_children(body, indent + 1, depth + 1);
  }
}

std::string_view LogField::type() const {
  if (!text_.starts_with("type=")) return {};
  const std::string_view rest = text_.substr(5);
  return rest.substr(0, rest.find_first_of(";:"));
}

const LogField* LogField::find(std::initializer_list<std::string_view> names) const {
  for (const LogField& child : children_) {
    if (contains(names, child.name_)) return &child;
  }
  return nullptr;
}

const LogField& LogField::at(std::initializer_list<std::string_view> names) const {
  const LogField* child = find(names);
  if (child == nullptr) throw DamagedRecord{};
  return *child;
}

std::string_view LogField::value() const {
  const size_t start = text_.find("val=");
  const size_t end = text_.find(';', start);
  if (end == std::string_view::npos) throw DamagedRecord{};
  return text_.substr(start + 4, end - start - 4);
}

std::string_view LogField::word() const {
  const std::string_view text = value();
  return text.substr(0, text.find(' '));
}

int64_t LogField::integer() const { return whole_number<int64_t>(value()); }

double LogField::real() const {
  const auto number = whole_number<double>(value());
  if (std::isnan(number)) throw DamagedRecord{};
  return number;
}

Ints LogField::integers() const {
  const std::string_view text = value();
  Ints numbers = leading_integers();
  if (!text.ends_with(']') || std::ssize(numbers) != std::count(text.begin(), text.end(), ',') + 1)
    throw DamagedRecord{};
  return numbers;
}

Ints LogField::leading_integers() const {
  Ints numbers;
  const size_t start = text_.find("val=[");
  if (start == std::string_view::npos) return numbers;
  const char* const end = text_.data() + text_.size();
  for (const char* at = text_.data() + start + 5; at < end;) {
    int64_t number = 0;
    const auto [next, error] = std::from_chars(at, end, number);
    // A number that nothing follows may have lost digits.
    if (error != std::errc() || next == end || (*next != ',' && *next != ']')) break;
    numbers.push_back(number);
    at = next + 1;
  }
  return numbers;
}

std::optional<uint64_t> LogField::address() const {
  const size_t start = text_.find("addr=0x");
  if (start == std::string_view::npos) return {};
  uint64_t number = 0;
  const char* const end = text_.data() + text_.size();
  const auto [next, error] = std::from_chars(text_.data() + start + 7, end, number, 16);
  if (error != std::errc() || next == end || *next != ';') return {};
  return number;
}

}  // namespace dnnrepro
