// Whether the library files are all there, belong together, and are the ones meant.

#include <fmt/core.h>

#include <set>

#include "doctor/rules/build.hpp"
#include "doctor/rules/rules.hpp"

namespace dnnrepro {
namespace {

// One line for each release and folder: "9.14.0 in /usr/lib: libcudnn_ops, libcudnn_adv".
Strings parts_by_origin(const Installation& installation) {
  std::map<std::string, Strings> names;
  for (const LibraryFile& part : installation.parts) {
    if (part.file.empty()) continue;
    names[fmt::format("{} in {}", part.version ? part.version->text() : "an unknown release",
                      part.file.parent_path().string())]
        .push_back(part.name);
  }
  Strings lines;
  for (const auto& [origin, parts] : names) lines.push_back(fmt::format("{}: {}", origin, join(parts)));
  return lines;
}

void check_complete(const Installation& installation, Findings& findings) {
  Strings absent;
  std::set<std::string> lenders;
  for (const LibraryFile& part : installation.parts) {
    if (part.absent) absent.push_back(part.name);
    if (part.absent && part.borrowed)
      lenders.insert(fmt::format("the loader falls back on {} in {}",
                                 part.version ? "cuDNN " + part.version->text() : "the files",
                                 part.file.parent_path().string()));
  }
  if (!absent.empty())
    findings.push_back(worded("missing_parts", {{"folder", installation.folder}, {"parts", join(absent)}},
                              Strings(lenders.begin(), lenders.end())));
}

void check_one_release(const Machine& machine, const Installation& installation, Findings& findings) {
  std::set<Version> versions;
  std::set<Version> own_versions;
  bool borrows_unknown = false;
  for (const LibraryFile& part : installation.parts) {
    if (part.version) versions.insert(*part.version);
    if (part.version && !part.borrowed) own_versions.insert(*part.version);
    borrows_unknown |= part.borrowed && (!part.version || !installation.parts.front().version);
  }
  const bool borrows = std::ranges::any_of(installation.parts, &LibraryFile::borrowed);
  if (versions.size() < 2 && !borrows) return;
  Strings releases;
  for (const Version& version : versions) releases.push_back(version.text());
  const Blanks blanks{{"folder", installation.folder}, {"releases", join(releases, " and ")}, {"parts", ""}};
  Finding& finding = findings.emplace_back(worded(versions.size() > 1 ? "mixed_releases" : "mixed_folders",
                                                  blanks, parts_by_origin(installation)));
  // The same release from two folders usually works, though the two may be built for different CUDAs.
  finding.severity = error_if(versions.size() > 1 || borrows_unknown || !machine.machine_faults.empty());
  // A sub-library from another release loads its own release's other parts, from any folder.
  const std::string reinstall = worded("missing_parts", blanks).fix;
  if (!borrows || own_versions.size() > 1) {
    finding.fix = reinstall;
  } else if (std::ranges::any_of(installation.parts, &LibraryFile::absent)) {
    finding.fix = reinstall + " " + finding.fix;
  }
}

void check_dependencies(const Machine& machine, const Installation& installation, Findings& findings) {
  Strings absent;
  for (const LibraryFile& dependency : installation.dependencies) {
    if (dependency.file.empty()) absent.push_back(dependency.name);
  }
  if (absent.empty()) return;
  const std::string cuda =
      machine.cudnn_cuda ? fmt::format("CUDA {}", machine.cudnn_cuda->major()) : "cuDNN's CUDA";
  findings.push_back(worded("missing_dependency", {{"libraries", join(absent, " or ")}, {"cuda", cuda}}));
  findings.back().severity =
      error_if(!machine.machine_faults.empty() &&
               machine.failed_with({"SUBLIBRARY_LOADING", "SUBLIBRARY_UNAVAILABLE", "PREREQUISITE"}));
}

// For the first sub-library that LD_LIBRARY_PATH swaps for one of another release.
std::optional<Finding> displaced_part(const std::optional<Installation>& installation,
                                      const std::string& victim) {
  if (!installation) return std::nullopt;
  for (const LibraryFile& part : installation->parts) {
    if (!part.borrowed || part.absent || part.version == installation->parts.front().version) continue;
    const Blanks blanks{
        {"victim", victim}, {"other", part.file.parent_path()}, {"folder", installation->folder}};
    return worded("displaced_parts", blanks, parts_by_origin(*installation), part.mapped);
  }
  return std::nullopt;
}

void check_framework_gets_own_cudnn(const Machine& machine, const Framework& framework, Findings& findings) {
  const std::optional<Release> pinned = pinned_cudnn(framework);
  const std::optional<Release> meant = pinned ? pinned : framework.packaged;
  if (!meant || !framework.cudnn || meant->overlaps(*framework.cudnn)) return;
  const Release& gets = *framework.cudnn;
  const bool replaced = framework.packaged && framework.packaged->overlaps(gets);
  const bool older = gets.major() != meant->major() || gets.last.minor < meant->first.minor;
  // Only PyTorch must have the very release; the others name the oldest that they accept.
  if (!older && framework.name != "PyTorch" && framework.built_for) return;
  const Blanks blanks{{"framework", framework.text()}, {"gets", gets.text}, {"meant", meant->text}};
  // Upgrading the package is the cure for many a defect. Of a text, that is not known unless it lists the
  // package.
  if (!older && (replaced || (machine.pasted && !machine.has_trouble()))) {
    findings.push_back(worded("upgraded_cudnn", blanks));
    return;
  }
  Strings evidence;
  if (framework.loads)
    evidence.push_back(
        fmt::format("{} is found through {}", framework.loads->folder.string(), framework.why));
  evidence.emplace_back(older ? "a framework refuses a cuDNN of another major version, or an older minor one"
                              : "a newer minor release is meant to work, but it is not the one tested");
  // Only PyTorch always brings a cuDNN. With another framework, this may be the only one on the machine.
  const bool has_own = framework.name == "PyTorch" || framework.packaged;
  // A pin from the table may not be this build's, and what a program would load is a prediction.
  const bool known = framework.built_for && !framework.loads;
  Finding& finding = findings.emplace_back(worded(!has_own   ? "unsuitable_cudnn"
                                                  : replaced ? "replaced_cudnn"
                                                             : "shadowed_cudnn",
                                                  blanks, evidence, known));
  finding.severity = error_if(older && (framework.built_for || !replaced));
  if (!framework.built_for && pinned) finding.add_source(source_for("torch"));
}

}  // namespace

void check_libraries(const Machine& machine, Findings& findings) {
  if (machine.installation) {
    check_complete(*machine.installation, findings);
    check_one_release(machine, *machine.installation, findings);
    check_dependencies(machine, *machine.installation, findings);
  } else if (!machine.pasted && !machine.cudnn) {
    findings.push_back(worded("no_cudnn"));
  }
  for (const Framework& framework : machine.frameworks) {
    if (framework.loads) {
      check_complete(*framework.loads, findings);
      check_one_release(machine, *framework.loads, findings);
    } else if (framework.needs_cudnn) {
      findings.push_back(
          worded(framework.own_cudnn.empty() ? "framework_without_cudnn" : "own_cudnn_off_the_path",
                 {{"framework", framework.text()}, {"folder", framework.own_cudnn.parent_path()}}));
    }
  }
}

void check_shadowing(const Machine& machine, Findings& findings) {
  for (const Framework& framework : machine.frameworks) {
    if (const std::optional<Finding> displaced = displaced_part(framework.loads, framework.text())) {
      findings.push_back(*displaced);
    } else {
      check_framework_gets_own_cudnn(machine, framework, findings);
    }
    const std::optional<Release> pinned = pinned_cudnn(framework);
    if (machine.pasted && framework.name == "PyTorch" && !framework.cudnn && pinned && machine.cudnn &&
        machine.cudnn_inferred_from.empty() && !pinned->overlaps(*machine.cudnn))
      findings.push_back(worded(
          "unused_cudnn",
          {{"installed", machine.cudnn->text}, {"framework", framework.text()}, {"pinned", pinned->text}}));
  }
  const auto displaced = displaced_part(machine.under_library_path, "A program in this Python environment");
  if (displaced && machine.frameworks.empty()) findings.emplace_back(*displaced).severity = Severity::warning;
}

}  // namespace dnnrepro
