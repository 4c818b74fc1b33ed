#pragma once

#include "base/text.hpp"
#include "base/version.hpp"

#include <climits>
#include <map>

namespace dnnrepro::stand_in {

// What one key of a rule's `when` asks for.
struct Condition {
  std::string text{};  // as YAML spells the value; empty if `from` holds
  double from = 0;
  int modulo = 1;
  int remainder = 0;
};

struct Fault {
  std::map<std::string, Condition> when{};
  std::string action{};
  std::string status{};
  std::string tensor{};
  std::string mark{};  // a file to create when it strikes
  double percent = 0;
  int every = 1;
  int until = INT_MAX;
  int matches = 0;
  std::string trigger{};  // the input of `if_input`
  double below = 0;
  Ints triggered_at{};  // once it strikes: where that input first holds such a value
};

// stand-in.json, as README.md describes it.
struct Settings {
  Version version{};
  int gpus = 0;
  std::string gpu_name{};
  int capability = 0;
  size_t total_bytes = 0;
  size_t free_bytes = 0;
  int init_error = 0;
  std::string create_status{};
  bool exclusive = false;
  double context_seconds = 0;
  double compile_seconds = 0;
  size_t offers = 0;
  double fixed_us = 0;
  bool keeps_first_pointers = false;
  std::string unknown_key;
  Ints engine_notes{};
  std::vector<Fault> faults{};
};

// From the folder through which the calling library was opened.
std::string settings_path();
Settings& settings();

}  // namespace dnnrepro::stand_in
