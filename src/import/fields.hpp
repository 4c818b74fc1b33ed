#pragma once

#include <optional>

#include "base/text.hpp"

namespace dnnrepro {

// A record lacks a field, or holds something else there.
struct DamagedRecord {};

// One line of a record, "name: type=int; val=3;", with the lines indented below it. The text must outlive it.
// Whatever reads a value throws DamagedRecord if that value is not there in full.
class LogField {
 public:
  // The field whose children are a record's arguments.
  static LogField parse(std::string_view body);

  std::string_view name() const { return name_; }
  std::string_view type() const;
  const std::vector<LogField>& children() const { return children_; }

  // The first child with one of these names, which differ between calls and between releases.
  const LogField* find(std::initializer_list<std::string_view> names) const;
  const LogField& at(std::initializer_list<std::string_view> names) const;
  const LogField* find(std::string_view name) const { return find({name}); }
  const LogField& operator[](std::string_view name) const { return at({name}); }

  std::string_view word() const;  // an enumerator comes without its number
  int64_t integer() const;
  double real() const;
  Ints integers() const;
  // As much of a list as the log holds.
  Ints leading_integers() const;
  bool is_null() const { return has_text(text_, "=NULL_PTR"); }
  std::optional<uint64_t> address() const;

 private:
  void take_children(std::string_view& body, size_t least_indent, int depth);
  std::string_view value() const;

  std::string_view name_;
  std::string_view text_;
  std::vector<LogField> children_;
};

}  // namespace dnnrepro
