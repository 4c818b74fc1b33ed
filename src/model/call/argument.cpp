#include "model/call/argument.hpp"

#include <cmath>

namespace dnnrepro {
namespace {

template <class Kind>
const Kind& content_of(const Argument& argument) {
  const Kind* content = std::get_if<Kind>(&argument.value);
  if (content == nullptr) throw IncompleteCall{};
  return *content;
}

}  // namespace

const Argument* Argument::find(std::initializer_list<std::string_view> names) const {
  return first_where(fields, [&](const Argument& field) { return contains(names, field.name); });
}

const Argument& Argument::at(std::initializer_list<std::string_view> names) const {
  const Argument* field = find(names);
  if (field == nullptr) throw IncompleteCall{};
  return *field;
}

bool Argument::flag() const { return holds<int64_t>() ? integer() != 0 : content_of<bool>(*this); }

int64_t Argument::integer() const { return content_of<int64_t>(*this); }

double Argument::real() const {
  const double number = holds<int64_t>() ? static_cast<double>(integer()) : content_of<double>(*this);
  if (std::isnan(number)) throw IncompleteCall{};
  return number;
}

const std::string& Argument::text() const { return content_of<std::string>(*this); }

const std::string& Argument::enumerator() const { return content_of<Enumerator>(*this).name; }

const Ints& Argument::integers() const {
  const List& list = content_of<List>(*this);
  if (list.cut_short) throw IncompleteCall{};
  return list.values;
}

const Argument::TensorDescriptor& Argument::tensor() const { return content_of<TensorDescriptor>(*this); }

Ints Argument::leading_integers() const { return holds<List>() ? std::get<List>(value).values : Ints(); }

std::optional<uint64_t> Argument::address() const {
  if (!holds<Pointer>()) return {};
  return std::get<Pointer>(value).address;
}

}  // namespace dnnrepro
