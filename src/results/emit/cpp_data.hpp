#pragma once

#include <set>

#include "results/emit/data_files.hpp"

namespace dnnrepro {

// Spells a case's tensors in C++, and remembers which helper functions that spelling needs.
class CppData {
 public:
  CppData(int64_t seed, DataFiles files) : seed_(seed), files_(std::move(files)) {}

  bool is_short() const { return files_.for_short_program; }
  std::string spelled(const std::string& code) const {
    return is_short() ? replace_all(code, "std::vector", "vector") : code;
  }
  // For a failure that does not depend on the data: a constant then stands for a generator.
  void allow_any_values() { any_values_ = true; }

  std::string type_name(DType type);
  void use_type(const std::string& name);
  // An expression for the filled buffer of an input, or the poisoned one of an output.
  std::string allocation(const TensorSpec& spec, int64_t offset, bool on_host);
  std::string raw_allocation(const std::string& bytes, bool zeroed);
  void use(const std::string& helper) { used_.insert(helper); }
  bool uses(const std::string& helper) const { return used_.contains(helper); }
  void use_engine_search(const std::vector<TensorSpec>& tensors, bool tensor_cores);
  // A plan gives by its number a constant that older headers lack. The program then defines its name.
  std::string by_name(const std::string& constant);

  // Includes and definitions, only those in use.
  std::string prelude() const;

 private:
  bool has_one_helper() const { return is_short() && !used_.contains("guarded"); }
  std::string host_values(const TensorSpec& spec);
  std::optional<std::string> literal_values(const TensorSpec& spec);
  std::string generator(const TensorSpec& spec);
  std::string file_reader(const TensorSpec& spec);

  int64_t seed_;
  DataFiles files_;
  bool any_values_ = false;
  bool tensor_cores_ = true;
  std::map<std::string, std::string> later_constants_;
  Strings paths_;  // of the files that are loaded, as literals
  std::set<std::string> used_;
};

}  // namespace dnnrepro
