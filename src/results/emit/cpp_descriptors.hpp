#pragma once

#include <map>
#include <span>

#include "model/plan/step.hpp"

namespace dnnrepro {

// A graph makes dozens of descriptors in the same few ways. Each way that repeats becomes one C++ function.
class DescriptorFunctions {
 public:
  struct Use {
    size_t steps;  // that the statement stands for
    std::string statement;
  };

  explicit DescriptorFunctions(std::span<const Step> steps);

  const Use* use_at(const Step& first) const;  // null if no function covers this step
  const std::string& definitions() const { return definitions_; }

 private:
  std::map<const Step*, Use> uses_;
  std::string definitions_;
};

// A call of cudnnBackendSetAttribute, spelled with the macro SET.
std::string set_statement(const std::string& descriptor, const CallStep& call,
                          const std::string& count_and_values);

}  // namespace dnnrepro
