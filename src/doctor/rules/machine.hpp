#pragma once

#include <map>
#include <optional>

#include "base/environment.hpp"
#include "doctor/rules/installation.hpp"
#include "model/case/case.hpp"
#include "model/case/failure.hpp"
#include "results/knowledge/release.hpp"

namespace dnnrepro {

struct Framework {
  std::string name{};  // "PyTorch", "TensorFlow", "JAX", "ONNX Runtime" or "TransformerEngine"
  std::optional<Release> version{};
  bool custom_build = false;            // not a released wheel, so the table does not describe it
  std::optional<Release> cuda{};        // that it was built with
  std::optional<Release> built_for{};   // the cuDNN that it names itself
  std::optional<Release> packaged{};    // the cuDNN installed beside it
  std::optional<Release> cudnn{};       // the cuDNN that it gets
  Ints capabilities{};                  // that it has code for
  fs::path own_cudnn{};                 // the library installed beside it
  std::optional<Installation> loads{};  // on this machine: the files that it would get
  std::string why{};                    // why the loader would pick those files
  bool needs_cudnn = false;             // on this machine: it is a CUDA build

  std::string text() const { return version ? name + " " + version->text : name; }
};

// What a text says that a program needs.
struct StatedNeed {
  Release version{};  // of cuDNN, or a compute capability
  bool of_gpu = false;
  bool or_later = false;  // otherwise only its major version will do
  bool in_error = false;  // its line is a program's error message
  std::string line{};
};

struct GpuMemory {
  int64_t free_bytes = 0;
  int64_t total_bytes = 0;  // 0 if not known
};

// The facts that the rules read, whether seen on this machine or read from pasted text. Any may be missing.
struct Machine {
  bool pasted = false;

  std::vector<Gpu> gpus{};  // those that the rules judge
  std::optional<GpuMemory> memory{};
  Strings memory_holders{};
  std::optional<Release> driver{};
  std::optional<Release> driver_cuda{};  // the newest that the driver was made for
  std::optional<Release> toolkit{};      // the CUDA toolkit that is installed or mentioned

  std::optional<Release> cudnn{};
  bool cudnn_in_use = false;  // otherwise it is only installed, or inferred
  std::string cudnn_inferred_from{};
  std::optional<Release> cudnn_cuda{};
  int cudnn_newest_gpu = 0;
  std::vector<Framework> frameworks{};

  std::string failed_op{};
  std::vector<Failure> failures{};
  Strings messages{};  // lines of error output; for a pasted text, all its lines

  // For a pasted text only:
  std::string text{};      // in lower case, less harmless messages and what it says of set-ups that work
  std::string platform{};  // a row of `platforms` in phrases.yaml; empty for any other Linux
  std::optional<Release> package_cuda{};  // by the names of the packages and libraries in use
  std::vector<StatedNeed> needs{};
  std::optional<Release> reported_cudnn{};  // that the message of a need says was found
  std::string complaint{};                  // the first line that tells of trouble
  std::map<std::string, Ints> sizes{};      // by the keys of the known problems' conditions
  std::vector<Case> cases{};                // from its dumps and log records

  // On this machine only:
  bool has_hardware = false;
  fs::path driver_library{};  // empty if none could be loaded
  bool driver_answered = false;
  bool calls_passed = false;  // some ran, and none failed
  Strings machine_faults{};   // failures that no case is to blame for, in words
  std::optional<Installation> installation{};
  std::optional<Installation> under_library_path{};  // what LD_LIBRARY_PATH alone would load
  std::map<std::string, std::string> variables{};

  bool has_trouble() const { return !failures.empty() || !complaint.empty(); }

  // Whether a call failed with a status that holds one of these.
  bool failed_with(const Strings& parts) const {
    for (const Failure& failure : failures) {
      for (const std::string& part : parts) {
        if (has_text(failure.status, part)) return true;
      }
    }
    return false;
  }
};

}  // namespace dnnrepro
