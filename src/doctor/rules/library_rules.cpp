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

std::string reinstall_advice(const Installation& installation) {
  return fmt::format(
      "Reinstall one complete cuDNN in {}; with pip, `pip install --force-reinstall --no-deps` "
      "its nvidia-cudnn package at the version that the framework pins.",
      installation.folder.string());
}

void check_complete(const Installation& installation, Findings& findings) {
  Strings absent;
  std::set<std::string> lenders;
  for (const LibraryFile& part : installation.parts) {
    if (!part.absent) continue;
    absent.push_back(part.name);
    if (part.borrowed) {
      lenders.insert(fmt::format("the loader falls back on {} in {}",
                                 part.version ? "cuDNN " + part.version->text() : "the files",
                                 part.file.parent_path().string()));
    }
  }
  if (absent.empty()) return;
  findings.push_back({"missing-library", Severity::error, Confidence::certain,
                      fmt::format("The cuDNN in {} lacks {}.", installation.folder.string(), join(absent)),
                      Strings(lenders.begin(), lenders.end()), reinstall_advice(installation)});
}

void check_one_release(const Machine& machine, const Installation& installation, Findings& findings) {
  std::set<Version> versions;
  std::set<Version> own_versions;
  bool borrows = false;
  bool borrows_unknown = false;
  for (const LibraryFile& part : installation.parts) {
    if (part.version) versions.insert(*part.version);
    if (part.version && !part.borrowed) own_versions.insert(*part.version);
    borrows |= part.borrowed;
    borrows_unknown |= part.borrowed && (!part.version || !installation.parts.front().version);
  }
  if (versions.size() < 2 && !borrows) return;
  Strings releases;
  for (const Version& version : versions) releases.push_back(version.text());
  const std::string folder = installation.folder.string();
  // The same release from two folders usually works, though the two may be built for different CUDAs.
  const bool harmful = versions.size() > 1 || borrows_unknown || !machine.machine_faults.empty();
  const std::string unshadow = "Take other cuDNN folders off LD_LIBRARY_PATH.";
  const bool complete = std::ranges::none_of(installation.parts, &LibraryFile::absent);
  // A sub-library from another release loads its own release's other parts, from any folder.
  const std::string fix = !borrows || own_versions.size() > 1 ? reinstall_advice(installation)
                          : complete                          ? unshadow
                                     : reinstall_advice(installation) + " " + unshadow;
  findings.push_back(
      {"mixed-libraries", harmful ? Severity::error : Severity::warning, Confidence::certain,
       versions.size() > 1
           ? fmt::format("The cuDNN in {} is a mix of releases {}.", folder, join(releases, " and "))
           : fmt::format("The cuDNN in {} takes sub-libraries from another installation.", folder),
       parts_by_origin(installation), fix});
}

void check_dependencies(const Machine& machine, const Installation& installation, Findings& findings) {
  Strings absent;
  for (const LibraryFile& dependency : installation.dependencies) {
    if (dependency.file.empty()) absent.push_back(dependency.name);
  }
  if (absent.empty()) return;
  const bool fits = !machine.machine_faults.empty() &&
                    machine.failed_with({"SUBLIBRARY_LOADING", "SUBLIBRARY_UNAVAILABLE", "PREREQUISITE"});
  findings.push_back(
      {"missing-library",
       fits ? Severity::error : Severity::warning,
       Confidence::probable,
       fmt::format("cuDNN probably cannot load {}, which it opens when a call needs it.",
                   join(absent, " or ")),
       {"not found beside cuDNN, on LD_LIBRARY_PATH or in the system's folders"},
       fmt::format(
           "Install zlib, and cuBLAS and NVRTC for {}, or add their folder to LD_LIBRARY_PATH.",
           machine.cudnn_cuda ? fmt::format("CUDA {}", machine.cudnn_cuda->major()) : "cuDNN's CUDA")});
}

// The first sub-library that LD_LIBRARY_PATH swaps for one of another release; null if there is none.
const LibraryFile* displaced_part(const Installation& installation) {
  for (const LibraryFile& part : installation.parts) {
    if (part.borrowed && !part.absent && part.version != installation.parts.front().version) return &part;
  }
  return nullptr;
}

Finding displaced_finding(const Installation& installation, const LibraryFile& part,
                          const std::string& victim, Severity severity) {
  return {"shadowed-cudnn",
          severity,
          certain_if(part.mapped),
          fmt::format("{} {}gets sub-libraries from {} in place of its own in {}.", victim,
                      probably_unless(part.mapped), part.file.parent_path().string(),
                      installation.folder.string()),
          parts_by_origin(installation),
          "Take the other cuDNN's folder off LD_LIBRARY_PATH, which is searched first, and off LD_PRELOAD."};
}

void check_framework_gets_own_cudnn(const Framework& framework, Findings& findings) {
  const std::optional<Release> pinned = pinned_cudnn(framework);
  const std::optional<Release> meant = pinned ? pinned : framework.packaged;
  if (!meant || !framework.cudnn || meant->overlaps(*framework.cudnn)) return;
  const Release& gets = *framework.cudnn;
  const bool replaced = framework.packaged && framework.packaged->overlaps(gets);
  const bool older = gets.major() != meant->major() || gets.last.minor < meant->first.minor;
  // Only PyTorch must have the very release; the others name the oldest that they accept.
  if (!older && framework.name != "PyTorch" && framework.built_for) return;
  // A pin from the table may not be this build's, and what a program would load is a prediction.
  const bool known = framework.built_for && !framework.loads;
  Finding finding{
      "shadowed-cudnn", older && (framework.built_for || !replaced) ? Severity::error : Severity::warning,
      certain_if(known),
      fmt::format("{} gets cuDNN {} in place of its own {}: another copy {}{} it.", framework.text(),
                  gets.text, meant->text, probably_unless(known), replaced ? "replaced" : "shadows")};
  // Only PyTorch always brings a cuDNN. With another framework, this may be the only one on the machine.
  const bool has_own = framework.name == "PyTorch" || framework.packaged;
  if (!has_own)
    finding.message =
        fmt::format("{} gets cuDNN {}, and was built for {}.", framework.text(), gets.text, meant->text);
  if (framework.loads) {
    finding.evidence.push_back(
        fmt::format("{} is found through {}", framework.loads->folder.string(), framework.why));
  }
  finding.evidence.emplace_back(
      older ? "a framework refuses a cuDNN of another major version, or an older minor one"
            : "a newer minor release is meant to work, but it is not the one tested");
  if (!framework.built_for && pinned) finding.sources.emplace_back(support_table().torch_source.address);
  finding.fix = replaced
                    ? "Reinstall the framework, so that pip restores the cuDNN that it pins."
                    : "Take other cuDNN folders off LD_LIBRARY_PATH, and check with `pip list` that no other "
                      "package replaced nvidia-cudnn. `dnnrepro doctor --python EXE` names the files.";
  if (!has_own)
    finding.fix =
        fmt::format("Install cuDNN {}. If it is installed, take the folder of {} off LD_LIBRARY_PATH.",
                    meant->text, gets.text);
  findings.push_back(std::move(finding));
}

}  // namespace

void check_libraries(const Machine& machine, Findings& findings) {
  if (machine.installation) {
    check_complete(*machine.installation, findings);
    check_one_release(machine, *machine.installation, findings);
    check_dependencies(machine, *machine.installation, findings);
  } else if (!machine.pasted && !machine.cudnn) {
    findings.push_back(
        {"missing-library",
         Severity::error,
         Confidence::certain,
         "No cuDNN was found.",
         {"none in the Python environment, conda, LD_LIBRARY_PATH, the system's or the CUDA folder"},
         "Install one (`pip install nvidia-cudnn-cu12`), or name its folder with --cudnn."});
  }
  for (const Framework& framework : machine.frameworks) {
    if (framework.loads) {
      check_complete(*framework.loads, findings);
      check_one_release(machine, *framework.loads, findings);
    } else if (framework.needs_cudnn) {
      findings.push_back(
          {"missing-library",
           // The program may still load its bundled cuDNN first, by its full path.
           framework.own_cudnn.empty() ? Severity::error : Severity::warning,
           Confidence::probable,
           fmt::format("{} probably finds no cuDNN that it can use.", framework.text()),
           {"none on its own library path, on LD_LIBRARY_PATH or in the system's folders"},
           framework.own_cudnn.empty()
               ? "Install the nvidia-cudnn package for its CUDA into that environment."
               : fmt::format("Add {} to LD_LIBRARY_PATH.", framework.own_cudnn.parent_path().string())});
    }
  }
}

void check_shadowing(const Machine& machine, Findings& findings) {
  for (const Framework& framework : machine.frameworks) {
    const LibraryFile* part = framework.loads ? displaced_part(*framework.loads) : nullptr;
    if (part != nullptr) {
      findings.push_back(displaced_finding(*framework.loads, *part, framework.text(), Severity::error));
    } else {
      check_framework_gets_own_cudnn(framework, findings);
    }
    const std::optional<Release> pinned = pinned_cudnn(framework);
    if (machine.pasted && framework.name == "PyTorch" && !framework.cudnn && pinned && machine.cudnn &&
        machine.cudnn_inferred_from.empty() && !pinned->overlaps(*machine.cudnn)) {
      findings.push_back(
          {"unused-cudnn",
           Severity::info,
           Confidence::probable,
           fmt::format("The installed cuDNN {} probably plays no part: the wheel of {} brings {}.",
                       machine.cudnn->text, framework.text(), pinned->text),
           {},
           "Changing the system's cuDNN or CUDA toolkit will not change what this wheel runs.",
           {support_table().torch_source.address}});
    }
  }
  if (machine.under_library_path && machine.frameworks.empty()) {
    if (const LibraryFile* part = displaced_part(*machine.under_library_path)) {
      findings.push_back(displaced_finding(*machine.under_library_path, *part,
                                           "A program in this Python environment", Severity::warning));
    }
  }
}

}  // namespace dnnrepro
