#pragma once

#include "doctor/examine.hpp"
#include "explain/blame/markdown.hpp"
#include "explain/blame/table.hpp"
#include "explain/costs/costs.hpp"
#include "explain/evidence/capture.hpp"
#include "results/knowledge/workaround.hpp"
#include "run/runner.hpp"
#include "search/shrink.hpp"

namespace dnnrepro {

struct Explanation {
  Evidence evidence{};
  std::string conclusion{};
  Strings next_steps{};
  std::vector<Workaround> workarounds{};  // narrowest first
  std::vector<Finding> findings{};
  std::optional<Result> replay{};
  std::optional<Shrunk> shrunk{};
  std::string same_as{};  // the ID of a built-in case with the same cause
  fs::path report{};
  std::optional<BugReport> bug_report{};
  Environment environment{};

  // For a program:
  std::optional<CallPlace> call{};
  std::optional<Coverage> coverage{};
  int64_t logged_calls = 0;
  Costs costs{};
  std::optional<CallsToSave> for_a_second_run{};  // set if that could settle it
  double seconds_after_program = 0;
  std::optional<ProgramEnd> program{};  // nothing while it runs
  bool is_preliminary = false;

  Blame blame() const { return rule_for(evidence).blame; }
};

struct ExplainOptions {
  RunOptions run{};
  ShrinkOptions shrink{};
  std::vector<Case> corpus{};
  fs::path report_folder{};
  std::string framework{};  // whose workarounds to give; empty for all
  std::function<Circumstances()> program_circumstances = [] { return Circumstances(); };
  // Set for a program. Its tensors are then private, and other ranks may be writing to the same folder.
  std::optional<fs::file_time_type> program_started{};
  std::string programs_cudnn{};    // the file that it loaded, if replays do not use that
  bool can_replay = true;          // false if that file is gone, and no other was named
  bool gpu_is_given = false;       // else a log's call is replayed where it ran
  bool seconds_are_given = false;  // else a program's call is shrunk for what is left of a minute
  std::function<void(const std::string&)> progress = [](const std::string&) {};
};

Explanation explain_case(const Case& c, const ExplainOptions& options);
// For the call that failed last in a saved log, on the GPU with the number that it ran on.
Explanation explain_log(const Imported& log, ExplainOptions options);
// Replays on the cuDNN that the program had mapped, unless the options name another, and on the call's own
// GPU.
Explanation explain_program(const Strings& command, const Captured& captured, const ExplainOptions& options);

// What the watcher alone knows, which takes no time to say.
Explanation preliminary_explanation(const Captured& captured);

std::string explanation_text(const Explanation& explanation);
Json explanation_json(const Explanation& explanation);
std::string explanation_html(const Explanation& explanation);

}  // namespace dnnrepro
