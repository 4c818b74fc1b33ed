#include "doctor/rules/rules.hpp"

namespace dnnrepro {
namespace {

void check_driver_present(const Machine& machine, Findings& findings) {
  if (machine.pasted || machine.driver_answered) return;
  const std::string library = machine.driver_library;
  const auto visible = machine.variables.find("CUDA_VISIBLE_DEVICES");
  if (machine.failed_with({"STUB_LIBRARY"}) || has_text(library, "/stubs/")) {
    findings.push_back(worded("stub_driver", {}, {library}));
  } else if (library.empty() || (!machine.driver && !machine.driver_cuda)) {
    findings.push_back(worded(machine.has_hardware ? "gpu_without_driver" : "no_driver_or_gpu", {},
                              {library.empty() ? "libcuda.so.1 is not on the library path"
                                               : "libcuda.so.1 is installed, but no kernel module answers"}));
  } else if (machine.failures.empty() || machine.failed_with({"NO_DEVICE"})) {
    findings.push_back(
        visible != machine.variables.end()
            ? worded("hidden_gpu", {{"value", visible->second}})
            : worded("no_gpu", {{"shows", machine.has_hardware ? "does show an" : "shows no"}}));
  }
}

}  // namespace

Findings apply_rules(const Machine& machine, Findings found) {
  // Rules that read facts come before the one that reads messages, since they can say more.
  for (const auto rule :
       {check_driver_present, check_support, check_libraries, check_bad_releases, check_known_problems,
        check_shadowing, check_memory, check_stray_copy, check_messages, check_requirements, check_settings,
        check_table_covers, check_unexplained}) {
    rule(machine, found);
  }
  for (Finding& finding : found) fit_advice(finding, machine);
  return one_for_each_code(std::move(found));
}

}  // namespace dnnrepro
