#pragma once

#include <cstdio>

#include "results/report/record.hpp"

namespace dnnrepro {

// "cuDNN 9.19.0 from /usr/lib (system) on NVIDIA H100, driver 580.65" and what else a reader must know.
Strings environment_lines(const Environment& environment);
std::string throughput_text(const Timing& timing);
// "12 cases: 10 pass, 2 known in 1.5 s"
std::string summary_line(const Record& record);

// What the console says of each case as it ends.
enum class Detail { failures, usual, verbose };

// Prints a run as it goes: progress and colour on a terminal, plain lines in a pipe. Each case gets one line,
// unless it is verbose, and what needs attention comes last.
class Console {
 public:
  Console(std::FILE* stream, size_t cases, size_t id_width, Detail detail);

  void begin(const Environment& environment, bool strict);
  void show(const Result& result);
  void end(const Record& record);

 private:
  void print(const std::string& line);
  void print_indented(const Strings& lines);
  void print_what_needs_attention(const Record& record);
  std::string result_line(const Result& result, size_t id_width, const std::string& said) const;
  std::string verdict_column(const Result& result) const;
  void show_progress();

  std::FILE* stream_;
  bool terminal_;
  size_t cases_;
  size_t id_width_;
  Detail detail_;
  size_t shown_ = 0;
  bool strict_ = false;
  bool stand_in_ = false;
  bool several_gpus_ = false;
  std::map<std::string, int> shared_reasons_;  // of the environment's faults, each printed once
};

}  // namespace dnnrepro
