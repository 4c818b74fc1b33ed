#pragma once

#include "results/emit/emit.hpp"
#include "run/runner.hpp"

namespace dnnrepro {

// One of a report's programs, and what happened when it was run.
struct Snippet {
  enum class Outcome { not_run, showed_it, did_not_show_it };

  std::string file;
  std::string text{};  // empty if there can be none
  Outcome outcome = Outcome::not_run;
  std::string remark{};  // why there is none or it was not run; or the last thing that it printed

  bool is_python() const { return file.ends_with(".py"); }
  bool uses_frontend() const { return has_text(file, "frontend"); }
  bool is_short() const { return file.starts_with("short"); }
};

// The short programs, and the whole ones in PyTorch and in C++. The shortest comes first.
std::vector<Snippet> snippets_of(const Case& c, const Observation& seen, const FileNames& names);

// Runs them from `folder` on the GPU and the cuDNN of the run. `python` has PyTorch, or is empty.
void run_snippets(std::vector<Snippet>& snippets, const fs::path& folder, const Case& c,
                  const Observation& seen, const RunOptions& run, const std::string& python);

}  // namespace dnnrepro
