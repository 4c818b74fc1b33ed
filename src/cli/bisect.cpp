#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "cli/shared_flags.hpp"
#include "doctor/examine.hpp"
#include "explain/bisect_program.hpp"
#include "explain/blame/redact.hpp"
#include "model/case/print.hpp"
#include "search/bisect.hpp"

namespace dnnrepro {
namespace {

// These see a failure that comes every other time in 999 searches of 1,000. A program takes too long for
// that.
constexpr int kRunsOfACase = 10;

class BisectCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, false);
    std::ranges::find(flags, "CASE", &Flag::name)->help =
        "one case, then any saved records (*.json) to search instead of running it";
    machine_.declare(flags, "give two or more, in any order");
    flags.push_back(
        {"--repeat", "N",
         fmt::format("runs each version at least this often (default {} for a case, and 1 for a program)",
                     kRunsOfACase),
         &repeat_});
    flags.push_back({"--versions", "A..B", "tries NVIDIA's wheels in this range, fetched with pip as needed",
                     &versions_});
    flags.push_back({"--slower", "PERCENT",
                     "looks for a slowdown of this much instead of a change of verdict", &slower_});
    flags.push_back(
        {"--cuda", "N",
         "takes the wheels for this major CUDA version (default: the program's, or by the driver)", &cuda_});
    flags.push_back({"--cache", "DIR", "where wheels are kept (default: ~/.cache/dnnrepro/wheels)", &cache_});
    flags.push_back({"--python", "EXE", "the Python whose pip fetches them", &machine_.wheel_source.python});
    flags.push_back(
        {"--driver", "VERSION", "with records: a driver that you could try next; give several", &drivers_});
    json_.declare(flags, true);
  }

  Strings* program() override { return &program_; }

  int run() override {
    if (program_.empty() == cases_.names.empty()) reject("bisect needs either a case, or a program after --");
    const Strings records = take_records();
    const Strings& cudnns = machine_.cudnns;
    if (int{!records.empty()} + int{!cudnns.empty()} + int{!versions_.empty()} != 1 || cudnns.size() == 1)
      reject(
          "bisect needs one of: --cudnn two or more times, --versions A..B, or saved records after the case");
    if (!drivers_.empty() && records.empty()) reject("--driver goes with saved records");
    if ((cuda_ || !cache_.empty()) && versions_.empty() && std::ranges::none_of(cudnns, names_a_release))
      reject("--cuda and --cache go with releases to fetch");
    if (cuda_ && (*cuda_ < 11 || *cuda_ > 99)) reject("--cuda takes a major version, such as 12");
    if (repeat_ && (*repeat_ < 1 || *repeat_ > 1'000'000)) reject("--repeat: must be from 1 to 1,000,000");
    if (repeat_ && (!records.empty() || !slower_.empty()))
      reject("--repeat goes with neither records nor --slower");
    if (!slower_.empty() && !program_.empty())
      reject("--slower needs a case; `dnnrepro capture` makes cases of a program's calls");
    const Bisection bisection = records.empty() ? search_by_running() : search_records(records);
    const RedactLine redact = std::bind_front(&Redactor::paths, Redactor::for_this_machine());
    fmt::print(json_.text_stream(), "\n{}", bisection_text(bisection, redact));
    json_.write(bisection_json(bisection, redact));
    return bisection.exit_status();
  }

 private:
  Strings take_records() {
    Strings& names = cases_.names;
    if (names.empty()) return {};
    Strings records(names.begin() + 1, names.end());
    names.resize(1);
    return records;
  }

  BisectOptions search_options() const {
    BisectOptions options;
    if (!slower_.empty()) {
      char* end = nullptr;
      const double percent = std::strtod(slower_.c_str(), &end);
      if ((*end != '\0' && std::string_view(end) != "%") || !std::isfinite(percent) || percent <= 0) {
        reject("--slower: '{}' is not a percentage above 0", printable(slower_));
      }
      options.slower_percent = percent;
    }
    options.report = [stream = json_.text_stream()](const BisectStep& step) {
      fmt::print(stream, "{:<10} {}  ({})\n", printable(step.version), step_text(step),
                 printable(step.place));
      std::fflush(stream);
    };
    return options;
  }

  Bisection search_by_running() {
    const std::optional<Case> c = program_.empty() ? std::optional(cases_.select_one()) : std::nullopt;
    const std::optional<Framework> framework = framework_run_by(program_);
    const std::optional<Release> range =
        versions_.empty() ? std::nullopt : std::optional(version_range(versions_));
    BisectOptions options = search_options();
    if (!options.slower_percent) options.runs = static_cast<int>(repeat_.value_or(c ? kRunsOfACase : 1));
    machine_.wheel_source.cache = cache_;
    machine_.wheel_source.cuda_major =
        static_cast<int>(cuda_.value_or(framework && framework->cuda ? framework->cuda->major() : 0));
    const RunOptions run_options = machine_.options();
    const CudnnTrial trial =
        c ? case_trial(*c, run_options, options) : program_trial(program_, framework, run_options);
    Bisection bisection =
        range ? search_wheels(trial, find_wheels(machine_.completed_wheel_source(run_options.gpu), *range),
                              options)
              : bisect_folders(trial, machine_.cudnns, run_options, options);
    bisection.of_program = !c;
    return bisection;
  }

  Bisection search_wheels(const CudnnTrial& trial, const Wheels& wheels, const BisectOptions& options) const {
    fmt::print(json_.text_stream(), "{} has {}\n", wheels.package, join(wheels.releases));
    return bisect_wheels(trial, wheels, options);
  }

  // An ID in the records needs no case file.
  WantedResult wanted_in(const std::vector<NamedRecord>& records) {
    const int gpu = machine_.options().gpu;
    for (const NamedRecord& source : records) {
      for (const Result& result : source.record.results) {
        if (result.id == cases_.names[0]) return {result.id, result.fingerprint, gpu};
      }
    }
    const Case c = cases_.select_one();
    return {c.id, fingerprint(c), gpu};
  }

  Bisection search_records(const Strings& paths) {
    std::vector<NamedRecord> records;
    for (const std::string& path : paths) records.push_back({path, read_record(path)});
    return bisect_records(wanted_in(records), records, drivers_, search_options());
  }

  CaseFlags cases_;
  MachineFlags machine_;
  Strings program_;
  std::optional<int64_t> repeat_;
  std::string versions_;
  std::string slower_;
  std::optional<int64_t> cuda_;
  std::string cache_;
  Strings drivers_;
  JsonFlag json_;
};

const bool kBisectRegistered = register_command<BisectCommand>(
    85, "bisect", "finds the first cuDNN or driver at which a case or a program breaks, is fixed or slows",
    {"dnnrepro bisect case.yaml --cudnn old/lib --cudnn middle/lib --cudnn new/lib",
     "dnnrepro bisect case.yaml --versions 9.10..9.20 --slower 10",
     "dnnrepro bisect --versions 9.19..9.29 -- python3 train.py",
     "dnnrepro bisect case.yaml driver-535.json driver-580.json"});

}  // namespace
}  // namespace dnnrepro
