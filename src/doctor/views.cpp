#include "doctor/views.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "doctor/rules/known_cause.hpp"
#include "doctor/rules/rules.hpp"
#include "doctor/rules/support_table.hpp"
#include "model/case/print.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostCasesShown = 5;

// Lines under headings, in the order of their first use.
class FactSheet {
 public:
  void add(const std::string& heading, const std::string& line) {
    if (!line.empty()) sheet_[heading].push_back(line);
  }
  void add(const std::string& heading, const std::optional<Release>& release, const std::string& meaning) {
    if (release) add(heading, fmt::format("{} ({})", release->text, meaning));
  }

  const Json& json() const { return sheet_; }

  std::string text() const {
    std::string text;
    for (const auto& [heading, lines] : sheet_.items()) {
      std::string label = heading;
      for (const Json& line : lines)
        text += fmt::format("{:<11}{}\n", std::exchange(label, ""), printable(line.get<std::string>()));
    }
    return text;
  }

 private:
  Json sheet_ = Json::object();
};

std::string size_text(int64_t bytes) { return human_bytes(static_cast<double>(bytes)); }

std::string gpu_line(const Gpu& gpu) {
  const Architecture* architecture = architecture_of(gpu.compute_capability);
  return fmt::format("{}, compute capability {}{}", gpu.name, capability_text(gpu.compute_capability),
                     architecture == nullptr ? "" : fmt::format(" ({})", architecture->name));
}

void add_memory_facts(FactSheet& facts, const Machine& machine, const std::string& label = "") {
  if (machine.memory)
    facts.add("memory", fmt::format("{}{} free of {}", label, size_text(machine.memory->free_bytes),
                                    size_text(machine.memory->total_bytes)));
  for (const std::string& holder : machine.memory_holders) facts.add("memory", label + holder);
}

// Empty on a machine with one GPU.
std::string gpu_label(const Examination& examination, const Ints& gpus) {
  return examination.environment.gpus.size() > 1 ? gpus_text(gpus) + ": " : "";
}

std::string case_line(const Case& c) {
  const std::string keys = replace_all(std::string(trim(case_yaml(c.workload()))), "\n", ", ");
  return excerpt_of(fmt::format("{} ({})", c.title, keys));
}

FactSheet pasted_facts(const Machine& machine) {
  FactSheet facts;
  for (const Gpu& gpu : machine.gpus) facts.add("gpu", gpu_line(gpu));
  add_memory_facts(facts, machine);
  facts.add("platform", machine.platform);
  if (machine.driver) facts.add("driver", machine.driver->text);
  for (const Framework& framework : machine.frameworks) {
    facts.add("framework", framework.text());
    facts.add("cuda", framework.cuda, "the framework's build");
    facts.add("cudnn", framework.cudnn, "loaded by the framework");
    facts.add("cudnn", framework.built_for, "the framework's build");
    facts.add("cudnn", framework.packaged, "installed beside the framework");
  }
  facts.add("cuda", machine.toolkit, "installed");
  facts.add("cuda", machine.driver_cuda, "the newest that the driver was made for");
  facts.add("cudnn", machine.cudnn,
            !machine.cudnn_inferred_from.empty() ? "inferred: " + machine.cudnn_inferred_from
            : machine.cudnn_in_use               ? "loaded"
                                                 : "installed");
  facts.add("cudnn", machine.reported_cudnn, "found, by a message");
  for (const Failure& failure : machine.failures) facts.add("failure", failure.status);
  facts.add("op", machine.failed_op);
  for (size_t i = 0; i < std::min(machine.cases.size(), kMostCasesShown); ++i)
    facts.add("case", case_line(machine.cases[i]));
  if (!machine.cases.empty())
    facts.add("case", fmt::format("`dnnrepro import FILE` writes {}, ready to run",
                                  counted(std::ssize(machine.cases), "case")));
  return facts;
}

std::string why_called(const std::string& origin) {
  if (origin == "--cudnn" || origin == "DNNREPRO_CUDNN") return origin + " names it";
  if (origin == "--python") return "it is the one that this Python would load";
  if (origin == "CUDA folder") return "no Python environment, LD_LIBRARY_PATH or system folder has one";
  if (origin == "system") return "no Python environment has one, nor has LD_LIBRARY_PATH";
  if (origin == "LD_LIBRARY_PATH")
    return "it is the first on LD_LIBRARY_PATH, and no Python environment has one";
  return "a Python environment's comes before the system's";
}

std::vector<LibraryFile> files_of(const std::optional<Installation>& installation) {
  if (!installation) return {};
  std::vector<LibraryFile> files = installation->parts;
  files.insert(files.end(), installation->dependencies.begin(), installation->dependencies.end());
  return files;
}

std::string library_line(const LibraryFile& library) {
  return fmt::format("{:<34}{:<8} {}{}", library.name, library.version ? library.version->text() : "",
                     library.file.empty() ? "not found" : library.file.string(),
                     library.mapped ? " (loaded)" : "");
}

std::string framework_line(const Framework& framework) {
  const std::string build = framework.text() + (framework.cuda ? " for CUDA " + framework.cuda->text : "");
  if (!framework.needs_cudnn) return build + " loads no cuDNN library";
  const std::string wants = framework.built_for ? ", built for cuDNN " + framework.built_for->text + "," : "";
  if (!framework.loads) return build + wants + " would find no cuDNN";
  return fmt::format("{}{} would get {} in {}, through {}", build, wants,
                     framework.cudnn ? framework.cudnn->text : "the one", framework.loads->folder.string(),
                     framework.why);
}

void add_cudnn_facts(FactSheet& facts, const Examination& examination) {
  const Environment& environment = examination.environment;
  if (examination.cudnns.empty()) facts.add("cudnn", "none found");
  for (const CudnnCopy& copy : examination.cudnns) facts.add("cudnn", copy.text());
  if (environment.cudnn_folder.empty()) return;
  facts.add("in use", fmt::format("{}: {}", environment.cudnn_folder, why_called(environment.cudnn_origin)));
  if (!environment.cudnn.empty())
    facts.add(
        "in use",
        fmt::format("it reports {}{}", environment.cudnn,
                    environment.cudnn_cuda.empty() ? "" : ", built with CUDA " + environment.cudnn_cuda));
  if (environment.stand_in) facts.add("in use", "it is the tests' CPU stand-in, not cuDNN");
  for (const LibraryFile& library : files_of(examination.machine.installation))
    facts.add("libraries", library_line(library));
}

// Ops and GPUs with the same outcome share a line, so that one fault shows once.
void add_call_facts(FactSheet& facts, const Examination& examination) {
  std::map<std::pair<int, std::string>, Strings> ops;
  for (const Result& call : examination.calls)
    ops[{call.gpu, name_of(call.verdict) + (call.reason.empty() ? "" : ": " + call.reason)}].push_back(
        call.op);
  std::map<std::pair<std::string, Strings>, Ints> gpus;
  for (const auto& [place, names] : ops) gpus[{place.second, names}].push_back(place.first);
  for (const auto& [outcome, numbers] : gpus)
    facts.add("calls",
              fmt::format("{}{}: {}", gpu_label(examination, numbers), join(outcome.second), outcome.first));
}

FactSheet probed_facts(const Examination& examination) {
  const Environment& environment = examination.environment;
  FactSheet facts;
  facts.add("host", fmt::format("{}, {}", environment.host, environment.os));
  if (environment.gpus.empty()) facts.add("gpu", "none answers");
  for (const Gpu& gpu : environment.gpus)
    facts.add("gpu", fmt::format("{}: {}, {}", gpu.index, gpu_line(gpu), size_text(gpu.total_bytes)));
  add_memory_facts(facts, examination.machine, gpu_label(examination, {examination.calls.at(0).gpu}));
  for (const auto& [gpu, machine] : examination.other_gpus)
    add_memory_facts(facts, machine, gpu_label(examination, {gpu}));
  if (environment.driver.empty() && environment.driver_cuda.empty()) {
    facts.add("driver", "none answers");
  } else {
    facts.add("driver",
              (environment.driver.empty() ? "version not known" : environment.driver) +
                  (environment.driver_cuda.empty() ? "" : ", for CUDA up to " + environment.driver_cuda));
  }
  add_cudnn_facts(facts, examination);
  if (!examination.python.empty() && examination.machine.frameworks.empty())
    facts.add("framework", examination.python + " has no PyTorch, TensorFlow, JAX or ONNX Runtime");
  for (const Framework& framework : examination.machine.frameworks)
    facts.add("framework", framework_line(framework));
  for (const auto& [name, value] : environment.variables) facts.add("variables", name + "=" + value);
  add_call_facts(facts, examination);
  return facts;
}

FactSheet facts_found(const Examination& examination) {
  return examination.machine.pasted ? pasted_facts(examination.machine) : probed_facts(examination);
}

Json version_json(const std::optional<Version>& version) { return version ? Json(version->text()) : Json(); }

}  // namespace

std::string examination_text(const Examination& examination, const Strings& cases) {
  std::string text = facts_found(examination).text();
  if (text.empty()) text = "No GPU, version or status was found in the text.\n";
  for (const Finding& finding : examination.findings) text += "\n" + finding_text(finding);
  if (const Strings missing = missing_facts(examination.machine); !missing.empty())
    text += fmt::format("\nThese facts would help to settle it:\n    - {}\n", join(missing, "\n    - "));
  if (!cases.empty()) {
    text += fmt::format(
        "\nTo try the op that failed on that machine: dnnrepro run {}\n    the cases nearest to public "
        "reports: {}\n",
        examination.machine.failed_op, join(cases));
  }
  const auto leaves_doubt = [](const Finding& finding) {
    return finding.severity != Severity::info || finding.code == "not-enough-information" ||
           finding.code == "harmless";
  };
  if (std::ranges::none_of(examination.findings, leaves_doubt)) text += "\nNo problem found.\n";
  return text;
}

Json examination_json(const Examination& examination, const Strings& cases) {
  Json json{{"format", 1}, {"findings", Json::array()}, {"facts", facts_found(examination).json()}};
  for (const Finding& finding : examination.findings) json["findings"].push_back(finding_json(finding));
  if (examination.machine.pasted) {
    json["missing"] = missing_facts(examination.machine);
    json["cases"] = cases;
    json["imported"] = Json::array();
    for (const Case& c : examination.machine.cases) json["imported"].push_back(case_json(c));
    return json;
  }
  for (const char* list : {"cudnns", "libraries", "calls"}) json[list] = Json::array();
  for (const CudnnCopy& copy : examination.cudnns)
    json["cudnns"].push_back({{"folder", copy.folder().string()},
                              {"version", version_json(copy.version)},
                              {"origin", copy.origin}});
  for (const LibraryFile& library : files_of(examination.machine.installation)) {
    json["libraries"].push_back({{"name", library.name},
                                 {"file", library.file.string()},
                                 {"version", version_json(library.version)},
                                 {"loaded", library.mapped}});
  }
  for (const Result& call : examination.calls)
    json["calls"].push_back(
        {{"op", call.op}, {"verdict", name_of(call.verdict)}, {"reason", call.reason}, {"gpu", call.gpu}});
  return json;
}

}  // namespace dnnrepro
