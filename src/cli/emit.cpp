#include "results/emit/emit.hpp"
#include "cli/shared_flags.hpp"
#include "model/case/print.hpp"
#include "results/check/observed.hpp"

namespace dnnrepro {
namespace {

class EmitCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, true);
    flags.push_back({"--lang", "cpp|torch|frontend",
                     "C++ (the default), PyTorch, or cudnn-frontend's Python API", &language_});
    flags.push_back({"--short", "",
                     "only what shows the failure that the case is known for, or that --result saw",
                     &short_});
    flags.push_back({"--result", "FILE",
                     "a record from `run --json`; the program then looks for what that run saw", &record_});
  }

  int run() override {
    const std::string language = lower(language_);
    if (!contains(Strings{"cpp", "torch", "frontend"}, language))
      reject("--lang: '{}' is not cpp, torch or frontend", printable(language_));
    Case c = cases_.select_one();
    const std::optional<Observation> seen =
        record_.empty() ? std::nullopt : std::optional(find_observation(c, read_record(record_)));
    if (seen) c = as_observed(c, seen->result);
    if (language == "cpp") write_file("-", short_ ? short_cpp_program(c, seen) : cpp_program(c, seen));
    if (language == "torch") write_file("-", short_ ? short_torch_program(c, seen) : torch_program(c, seen));
    if (language == "frontend") write_file("-", frontend_program(c, seen));
    return kExitFine;
  }

 private:
  // The same workload if the record has it; or the same ID under the seed that the run was given.
  Observation find_observation(const Case& c, const Record& record) const {
    const Result* best = nullptr;
    const std::string wanted = fingerprint(c);
    for (const Result& result : record.results) {
      const bool reseeded =
          result.id == c.id && !cases_.seed && fingerprint(with_seed_of(c, result)) == result.fingerprint;
      if ((result.fingerprint == wanted || reseeded) &&
          (best == nullptr || (is_failure(result.observed) && !is_failure(best->observed))))
        best = &result;
    }
    if (best == nullptr) reject("--result: {} has no result for {}", record_, c.id);
    return {*best, record.environment};
  }

  CaseFlags cases_;
  std::string language_ = "cpp";
  std::string record_;
  bool short_ = false;
};

const bool kEmitRegistered = register_command<EmitCommand>(
    10, "emit", "prints a case as a standalone C++ or Python program; needs no GPU",
    {"dnnrepro emit ctc/empty-label > repro.cpp", "dnnrepro emit attention/nan-dq --short --lang torch",
     "dnnrepro emit ctc/empty-label --lang torch --result results.json > repro.py"});

}  // namespace
}  // namespace dnnrepro
