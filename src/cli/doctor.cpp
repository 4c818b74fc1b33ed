#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "cli/command.hpp"
#include "cli/shared_flags.hpp"
#include "doctor/pasted/pasted.hpp"
#include "doctor/views.hpp"

namespace dnnrepro {
namespace {

// The founding reports' cases, or for an op that has none those of the other reports.
Strings reported_cases_of(const std::string& op) {
  Strings ids;
  if (op.empty()) return ids;
  for (const char* tag : {"founding", "report"}) {
    for (const Case& c : builtin_cases()) {
      const std::string id = c.id.substr(0, c.id.find(':'));
      if (c.op() == op && c.has_tag(tag) && !c.has_tag("large") && !contains(ids, id)) ids.push_back(id);
    }
    if (!ids.empty()) break;
  }
  return ids;
}

class DoctorCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.push_back(
        {"--python", "EXE", "also looks at the cuDNN that this Python's frameworks would get", &python_});
    flags.push_back(
        {"--from", "FILE", "diagnoses the machine that this text describes; - is standard input", &from_});
    machine_.gpu = "all";
    machine_.declare(flags);
    json_.declare(flags);
  }

  int run() override {
    if (!from_.empty() && (!python_.empty() || !machine_.cudnns.empty()))
      reject("--from describes another machine, so it cannot go with --python or --cudnn");
    const RunOptions options = machine_.options(true);
    const Examination examination =
        from_.empty() ? examine_machine(options, python_, machine_.all_gpus()) : examine_text(pasted_text());
    const Strings cases = reported_cases_of(examination.machine.failed_op);
    fmt::print(json_.text_stream(), "{}", examination_text(examination, cases));
    json_.write(examination_json(examination, cases));
    return examination.found_problem() ? kExitFailed : kExitFine;
  }

 private:
  std::string pasted_text() const {
    std::string text = read_file(from_, kMostPastedBytes);
    if (trim(text).empty()) reject("--from: {} is empty", from_ == "-" ? "standard input" : from_);
    if (const std::string format = binary_format_of(text); !format.empty())
      reject("--from: {} holds {} data, not text; unpack it, or paste its words",
             from_ == "-" ? "standard input" : from_, format);
    return text;
  }

  std::string python_;
  std::string from_;
  MachineFlags machine_;
  JsonFlag json_;
};

const bool kDoctorRegistered = register_command<DoctorCommand>(
    50, "doctor", "diagnoses this machine, or one described by pasted text",
    {"dnnrepro doctor", "dnnrepro doctor --python .venv/bin/python", "dnnrepro doctor --from post.txt"});

}  // namespace
}  // namespace dnnrepro
