#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "results/report/record.hpp"

namespace dnnrepro {

// All that is meant to be posted goes through this.
// It takes out what identifies a person or a machine: user and host names, home folders and GPU UUIDs.
class Redactor {
 public:
  static Redactor for_this_machine();
  Redactor(std::string home, const Strings& users, const std::string& host);

  // For any text. A name goes only where it is part of a path, since a user may well be called "batch".
  std::string paths(const std::string& text) const;
  // For text that describes the machine. A name goes wherever it is a word.
  std::string words(const std::string& text) const;
  Environment environment(Environment environment) const;
  Record record(Record record) const;

 private:
  std::string masked_component(std::string component, std::string_view parent) const;
  std::string masked_paths(const std::string& text) const;
  void mask_result(Result& result) const;

  std::string home_;
  std::vector<std::pair<std::string, std::string>> names_;  // and what stands for each
};

}  // namespace dnnrepro
