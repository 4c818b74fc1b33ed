#pragma once

#include <map>
#include <span>

#include "model/plan/plan.hpp"
#include "results/emit/cpp_data.hpp"

namespace dnnrepro {

// The graph API takes a call for each attribute of each descriptor. In a short program a descriptor is one
// expression, those that are made in the same way share a function, and one with a single use stands there.
class ShortDescriptors {
 public:
  ShortDescriptors(const Plan& plan, std::span<const Step> steps, CppData& data);

  // Null for a step that is printed as usual, and empty for one that is a part of a later statement.
  const std::string* statement_for(const Step& step) const;
  bool defines(const std::string& variable) const { return descriptors_.contains(variable); }
  const std::string& functions() const { return functions_; }

 private:
  struct Value {
    std::string type;  // as a parameter has it
    std::string name;
    Strings items;
  };

  struct Descriptor {
    std::string kind;       // "TENSOR"
    std::string pattern{};  // with a mark for each value
    std::vector<Value> values{};
    const Step* last = nullptr;
    std::string name{};  // in the program; empty if it stands where it is used
    bool is_call = false;
  };

  void read(const Step& step);
  void read_attribute(const CallStep& call);
  void share_functions(const std::function<std::string(const Descriptor&)>& group_of, size_t fewest,
                       const std::function<std::string(const Descriptor&)>& name_for);
  std::string function_name(const Descriptor& descriptor) const;
  std::string tensor_name(const std::string& variable, const std::string& graph) const;
  std::string expression(const Descriptor& descriptor) const;
  std::string spelled(const std::string& item) const;

  const Plan& plan_;
  CppData& data_;
  std::map<std::string, Descriptor> descriptors_;  // by the plan's variable
  Strings order_;                                  // in which they are finalised
  Strings graphs_;
  std::map<int, const Step*> gathers_;
  std::map<const Step*, std::string> statements_;
  Strings function_names_;
  std::string functions_;
};

}  // namespace dnnrepro
