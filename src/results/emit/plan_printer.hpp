#pragma once

#include "model/plan/plan.hpp"
#include "results/emit/cpp_data.hpp"
#include "results/emit/cpp_descriptors.hpp"

namespace dnnrepro {

// Prints steps of a plan as the body of main(). A short program's is more compact.
class PlanPrinter {
 public:
  PlanPrinter(const Plan& plan, std::span<const Step> steps, CppData& data);

  // With the declarations of the variables that it uses.
  std::string text() const;
  std::string functions() const { return descriptors_ ? descriptors_->functions() : ""; }
  void line(const std::string& statement);
  void print_steps();

 private:
  void print(std::span<const Step> steps);
  void print(const CallStep& call);
  void print(const Allocate& allocate);
  void print(const Copy& copy);
  void print(const Gather& gather);
  void print(const Observe& observe);
  void print(const PassOver& pass);
  void print(const Comment& comment);
  void print(const Loop& loop);
  static void print(const EngineSearchSummary& /*summary*/) {}
  // In a short program these share lines, and definitions that `start` with the same type share that too.
  void small_statement(const std::string& statement, const std::string& start = "");

  const Plan& plan_;
  std::span<const Step> steps_;
  CppData& data_;
  std::optional<ShortDescriptors> descriptors_;
  std::string text_;
  size_t end_of_small_ = std::string::npos;
  std::string last_start_;
  size_t indent_ = 2;
  bool searching_ = false;
  Strings on_host_;
};

}  // namespace dnnrepro
