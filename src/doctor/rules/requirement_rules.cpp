// Holds what a pasted text says that a program needs against what it says that the machine has.

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "doctor/rules/build.hpp"
#include "doctor/rules/known_cause.hpp"

namespace dnnrepro {
namespace {

// A version that the program's messages name outweighs one that is only installed.
std::optional<Release> cudnn_in_use(const Machine& machine) {
  return machine.reported_cudnn ? machine.reported_cudnn : builds_on(machine).front().cudnn;
}

void check_needed_cudnn(const Machine& machine, const StatedNeed& need, Findings& findings) {
  const Release& needed = need.version;
  const std::optional<Release> found = cudnn_in_use(machine);
  const Blanks blanks{{"needed", needed.text},
                      {"or_later", need.or_later ? " or later" : ""},
                      {"found", found ? found->text : ""}};
  const bool known = machine.reported_cudnn || builds_on(machine).front().cudnn_known;
  if (!found) {
    if (need.in_error && need.or_later)
      findings.push_back(worded("needs_newer_cudnn", blanks, {excerpt_of(need.line)}));
  } else if (found->last < needed.first) {
    findings.push_back(worded("has_older_cudnn", blanks, {excerpt_of(need.line)}, known));
  } else if (!need.or_later && found->major() > needed.major()) {
    findings.push_back(worded("has_other_cudnn", blanks, {excerpt_of(need.line)}, known));
  }
}

void check_needed_gpu(const Machine& machine, const StatedNeed& need, Findings& findings) {
  const int capability = need.version.major() * 10 + need.version.first.minor;
  const auto suffices = [&](const Gpu& gpu) { return gpu.compute_capability >= capability; };
  if (std::ranges::any_of(machine.gpus, suffices) || !need.in_error) return;
  Strings evidence{excerpt_of(need.line)};
  for (const Gpu& gpu : machine.gpus)
    evidence.push_back(
        fmt::format("the {} has compute capability {}", gpu.name, capability_text(gpu.compute_capability)));
  findings.push_back(
      worded("needs_newer_gpu", {{"needed", capability_text(capability)}}, evidence, !machine.gpus.empty()));
}

}  // namespace

void check_requirements(const Machine& machine, Findings& findings) {
  for (const StatedNeed& need : machine.needs) {
    if (has_error(findings)) return;
    (need.of_gpu ? check_needed_gpu : check_needed_cudnn)(machine, need, findings);
  }
}

// cuDNN 9 asks first for the sub-library of its own release, and so gives that release away.
void check_stray_copy(const Machine& machine, Findings& findings) {
  if (!machine.pasted) return;
  const auto asking = Release::parse(
      first_group(machine.text, R"(unable to load any of \{libcudnn_\w{1,40}\.so\.(\d\d?\.\d\d?\.\d\d?)\b)"));
  const std::optional<Release> meant = builds_on(machine).front().cudnn;
  if (asking && meant && meant->major() == asking->major() && !meant->overlaps(*asking))
    findings.push_back(worded("stray_cudnn", {{"asking", asking->text}, {"meant", meant->text}}));
}

}  // namespace dnnrepro
