#include "doctor/examine.hpp"

#include <future>
#include <map>

#include "base/error.hpp"
#include "doctor/machine/installation.hpp"
#include "doctor/machine/nvidia_smi.hpp"
#include "doctor/machine/python.hpp"
#include "doctor/machine/run_facts.hpp"
#include "doctor/pasted/pasted.hpp"
#include "doctor/rules/rules.hpp"
#include "import/importer.hpp"
#include "ops/op.hpp"
#include "run/controls.hpp"

namespace dnnrepro {
namespace {

void call_each_op(RunOptions options, Examination& examination) {
  options.confirm = false;
  options.repeat = 1;
  options.timing = TimingMode::none;
  Runner runner(options);
  for (const Case& c : tiny_cases()) {
    Result& result = examination.calls.emplace_back(runner.run(c));
    if (is_failure(result.verdict)) result.cause = "environment";
  }
  examination.environment = runner.environment();
}

std::vector<CudnnCopy> cudnns_on_disk(const Environment& environment) {
  std::vector<CudnnCopy> copies = find_cudnn_copies();
  const auto called = environment.cudnn_folder.empty()
                          ? std::nullopt
                          : cudnn_in(environment.cudnn_folder, environment.cudnn_origin);
  if (called) {
    std::erase_if(copies, [&](const CudnnCopy& copy) {
      return real_path(copy.folder()) == real_path(called->folder());
    });
    copies.insert(copies.begin(), *called);
  }
  for (CudnnCopy& copy : copies) {
    if (const auto version = cudnn_file_version(copy.library)) copy.version = version;
  }
  return copies;
}

// Call this after the worker has exited, or it is listed among the processes that hold memory.
void add_memory_use(Machine& machine) {
  if (machine.gpus.empty()) return;
  machine.memory_holders = smi_memory_holders(machine.gpus.front());
  if (!machine.memory) machine.memory = smi_memory(machine.gpus.front());
}

// `cudnn` is the folder to call if the options name none, and `origin` says why.
Examination probe_machine(RunOptions options, const fs::path& cudnn, const char* origin) {
  const bool redirected = options.cudnn.empty() && !cudnn.empty();
  if (redirected) options.cudnn = cudnn;
  Examination examination;
  call_each_op(options, examination);
  if (redirected) examination.environment.cudnn_origin = origin;
  examination.cudnns = cudnns_on_disk(examination.environment);
  examination.machine = machine_of_run(examination.environment, examination.calls);
  add_memory_use(examination.machine);
  return examination;
}

fs::path cudnn_of(const PythonEnvironment& python) {
  for (const Framework& framework : python.frameworks) {
    if (framework.loads) return framework.loads->folder;
  }
  return python.cudnn.parent_path();
}

// All at once, so that a node takes no longer than two of its GPUs would.
void add_other_gpus(Examination& examination, RunOptions options) {
  options.cudnn = examination.environment.cudnn_folder;
  std::map<int, std::future<Examination>> probes;
  for (options.gpu = 1; options.gpu < std::ssize(examination.environment.gpus); ++options.gpu) {
    probes[options.gpu] = std::async(std::launch::async, [options] {
      Examination other;
      call_each_op(options, other);
      return other;
    });
  }
  for (auto& [gpu, probe] : probes) {
    Examination other = probe.get();
    other.environment.cudnn_origin = examination.environment.cudnn_origin;
    add_memory_use(examination.other_gpus[gpu] = machine_of_run(other.environment, other.calls));
    examination.calls.insert(examination.calls.end(), other.calls.begin(), other.calls.end());
  }
}

// The calls whose shapes the text holds. Of a log with a failure, only the call that failed counts.
void add_dumped_cases(std::string_view pasted, Machine& machine) {
  const Imported imported = import_text(pasted);
  const ImportedCase* suspect = imported.suspect();
  for (const ImportedCase& each : imported.cases) {
    if (suspect == nullptr || suspect == &each) machine.cases.push_back(each.c);
  }
  if (machine.cases.size() == 1 && machine.has_trouble()) machine.failed_op = machine.cases.front().op();
}

Findings errors_and_warnings(const Machine& machine) {
  Findings findings = apply_rules(machine);
  std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::info; });
  return findings;
}

}  // namespace

std::optional<Framework> framework_run_by(const Strings& command) {
  if (command.empty() || !fs::path(command[0]).filename().native().starts_with("python")) return std::nullopt;
  try {
    for (const Framework& framework : inspect_python(command[0]).frameworks) {
      if (framework.needs_cudnn) return framework;
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it was only named like a Python
  }
  return std::nullopt;
}

Examination examine_machine(const RunOptions& options, const std::string& python, bool every_gpu) {
  const PythonEnvironment packages = python.empty() ? PythonEnvironment{} : inspect_python(python);
  Examination examination = probe_machine(options, cudnn_of(packages), "--python");
  examination.python = python;
  if (every_gpu) add_other_gpus(examination, options);
  const auto judge = [&](Machine& machine) {
    machine.frameworks = packages.frameworks;
    Findings warnings = release_warnings(machine);
    std::ranges::move(variable_warnings(machine), std::back_inserter(warnings));
    return apply_rules(machine, warnings);
  };
  std::map<int, Findings> findings{{options.gpu, judge(examination.machine)}};
  for (auto& [gpu, machine] : examination.other_gpus) findings[gpu] = judge(machine);
  examination.findings = merge_findings(findings);
  return examination;
}

Examination examine_text(std::string_view pasted) {
  Examination examination{.machine = machine_of_text(pasted)};
  Machine& machine = examination.machine;
  add_dumped_cases(pasted, machine);
  // Beside a failure, a warning about a release would read as its cause.
  examination.findings = apply_rules(machine, machine.has_trouble() ? Findings() : release_warnings(machine));
  return examination;
}

std::vector<Finding> diagnose_run(const Environment& environment, const std::vector<Result>& results) {
  return errors_and_warnings(machine_of_run(environment, results));
}

std::vector<Finding> diagnose_program(const RunOptions& options, const Strings& command,
                                      const Strings& mapped) {
  const fs::path library = mapped_file(mapped, "libcudnn");
  Machine machine = probe_machine(options, library.parent_path(), "the program").machine;
  std::optional<Framework> framework = framework_run_by(command);
  if (!library.empty()) {
    LoaderState loader = loader_for(library, folders_in(environment_variable("LD_LIBRARY_PATH")));
    loader.mapped = mapped;
    machine.under_library_path.reset();  // the files that it really mapped replace that prediction
    if (!framework) framework = Framework{.name = "The program"};
    framework->loads = inspect_installation(library, loader);
    framework->why = "the files that the program mapped";
    framework->cudnn = Release::of(framework->loads->version());
  }
  if (framework) machine.frameworks.push_back(*framework);
  return errors_and_warnings(machine);
}

}  // namespace dnnrepro
