#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "cli/shared_flags.hpp"
#include "explain/blame/redact.hpp"
#include "model/case/print.hpp"
#include "search/bisect.hpp"

namespace dnnrepro {
namespace {

class BisectCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, true);
    machine_.declare(flags);
    for (Flag& flag : flags) {
      if (flag.name == "CASE")
        flag.help = "one case, then any saved records (*.json) to search instead of running it";
      if (flag.name == "--cudnn")
        flag = {"--cudnn", "DIR", "a cuDNN to try; give two or more, in any order", &folders_};
    }
    flags.push_back({"--versions", "A..B", "tries NVIDIA's wheels in this range, fetched with pip as needed",
                     &versions_});
    flags.push_back({"--slower", "PERCENT",
                     "looks for a slowdown of this much instead of a change of verdict", &slower_});
    flags.push_back(
        {"--cuda", "N", "takes the wheels for this major CUDA version (default: by the driver)", &cuda_});
    flags.push_back({"--cache", "DIR", "where wheels are kept (default: ~/.cache/dnnrepro/wheels)", &cache_});
    flags.push_back({"--python", "EXE", "the Python whose pip fetches them", &python_});
    flags.push_back(
        {"--driver", "VERSION", "with records: a driver that you could try next; give several", &drivers_});
    json_.declare(flags, true);
  }

  int run() override {
    const Strings records = take_records();
    if (int{!records.empty()} + int{!folders_.empty()} + int{!versions_.empty()} != 1 ||
        folders_.size() == 1) {
      reject(
          "bisect needs one of: --cudnn two or more times, --versions A..B, or saved records after the case");
    }
    if (!drivers_.empty() && records.empty()) reject("--driver goes with saved records");
    if ((cuda_ || !cache_.empty()) && versions_.empty()) reject("--cuda and --cache go with --versions");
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

  Bisection search_by_running() const {
    const Case c = cases_.select_one();
    const BisectOptions options = search_options();
    const RunOptions run_options = machine_.options();
    if (!folders_.empty()) return bisect_folders(c, folders_, run_options, options);
    const Release range = version_range(versions_);
    if (cuda_ && (*cuda_ < 11 || *cuda_ > 99)) reject("--cuda takes a major version, such as 12");
    const fs::path cache = cache_.empty() ? default_wheel_cache() : fs::path(cache_);
    const Environment machine = cuda_ ? Environment() : Runner(run_options).environment();
    const Wheels wheels =
        find_wheels(python_, cache, range, machine, run_options.gpu, static_cast<int>(cuda_.value_or(0)));
    fmt::print(json_.text_stream(), "{} has {}\n", wheels.package, join(wheels.releases));
    return bisect_wheels(c, wheels, run_options, options);
  }

  // An ID in the records needs no case file.
  WantedResult wanted_in(const std::vector<NamedRecord>& records) const {
    const int gpu = machine_.options().gpu;
    for (const NamedRecord& source : records) {
      for (const Result& result : source.record.results) {
        if (result.id == cases_.names[0]) return {result.id, result.fingerprint, gpu};
      }
    }
    const Case c = cases_.select_one();
    return {c.id, fingerprint(c), gpu};
  }

  Bisection search_records(const Strings& paths) const {
    std::vector<NamedRecord> records;
    for (const std::string& path : paths) records.push_back({path, read_record(path)});
    return bisect_records(wanted_in(records), records, drivers_, search_options());
  }

  CaseFlags cases_;
  MachineFlags machine_;
  Strings folders_;
  std::string versions_;
  std::string slower_;
  std::optional<int64_t> cuda_;
  std::string cache_;
  std::string python_ = "python3";
  Strings drivers_;
  JsonFlag json_;
};

const bool kBisectRegistered = register_command<BisectCommand>(
    85, "bisect", "finds the first cuDNN or driver at which a case breaks, is fixed or slows",
    {"dnnrepro bisect case.yaml --cudnn old/lib --cudnn middle/lib --cudnn new/lib",
     "dnnrepro bisect case.yaml --versions 9.10..9.20 --slower 10",
     "dnnrepro bisect case.yaml driver-535.json driver-580.json"});

}  // namespace
}  // namespace dnnrepro
