#pragma once

#include "explain/blame/blame.hpp"

namespace dnnrepro {

// Decides where an explanation's files go. The folder that the user is told to send gets nothing of a
// program's own: its tensors and its output go to a private folder beside that.
class Delivery {
 public:
  // Saves the data files that the shrunk case names, which are temporary until then.
  Delivery(Explanation& e, const ExplainOptions& options);

  // Takes the report's folder, or one beside it if another run has it.
  const ExplainOptions& options_with_folder();
  // Sets the explanation's report and next steps.
  void write_report(const Case& c, const Result& failure, Runner& runner);

 private:
  fs::path data_folder();

  Explanation& e_;
  ExplainOptions options_;
  bool has_folder_ = false;
  Strings private_inputs_;
  std::string trouble_;
};

}  // namespace dnnrepro
