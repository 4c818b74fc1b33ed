#pragma once

#include <set>
#include <string>
#include <vector>

namespace dnnrepro {

// From the least grave to the gravest.
enum class Blame { none, unknown, limit, caller, cudnn, environment };

// One thing that was seen. What a program prints is never among them.
enum class Fact {
  // By the watcher:
  incident,  // something went wrong at a call, or between two
  calls_were_checked,
  unseen_work,  // some of cuDNN's work ran where it could not be followed
  hardware_error,
  device_assert,
  fault_between_calls,
  input_not_finite,
  result_undefined,
  result_overflows,
  breaks_contract,
  // By replaying the call, and by the controls:
  fails_alone,
  refused_as_limit,
  undocumented,
  controls_pass,
  controls_fail,
  passes_on_another_gpu,
  // By the doctor:
  doctor_found_error,
  memory_was_full,
  framework_bug,
  installation_is_broken,
  // How the program ended:
  ended_well,
  ended_of_its_own  // it failed, and nothing points to cuDNN or the GPU
};

using Evidence = std::set<Fact>;

struct BlameRule {
  std::string what;  // for the manual
  Evidence needs;
  Evidence unless;
  Blame blame;
  std::string cause;  // the blame made precise; empty where the evidence ends
};

// In order: the first that fits decides, and the last fits anything.
const std::vector<BlameRule>& blame_rules();
const BlameRule& rule_for(const Evidence& evidence);
const std::string& name_of(Blame blame);

}  // namespace dnnrepro
