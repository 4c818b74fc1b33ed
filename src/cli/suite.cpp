#include "cli/suite.hpp"

#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "doctor/examine.hpp"
#include "results/report/console.hpp"
#include "results/report/junit.hpp"
#include "results/report/page.hpp"

namespace dnnrepro {
namespace {

Result missing_gpus(size_t found, int expected) {
  return {.id = std::string(kGpuCountId),
          .title = "The machine has all its GPUs",
          .verdict = Verdict::error,
          .observed = Verdict::error,
          .reason = fmt::format("found {}, and --expect-gpus is {}",
                                counted(static_cast<int64_t>(found), "GPU"), expected),
          .cause = "environment"};
}

}  // namespace

void Suite::declare(Flags& flags) {
  cases.declare(flags, false);
  machine.declare(flags);
  json.declare(flags);
  flags.push_back(output_file("--junit", "also writes JUnit XML", junit, {FileKind::junit}));
  flags.push_back(output_file("--html", "also writes one self-contained page", html, {FileKind::page}));
  flags.push_back({"--strict", "", "known defects count as failures", &strict});
  flags.push_back(
      {"--verbose", "", "also prints the engines, notes and timing details of each case", &verbose});
  flags.push_back({"--expect-gpus", "N", "fails a machine that has fewer GPUs", &expected_gpus});
}

Record Suite::run(const std::string& command, RunOptions options) const {
  const Stopwatch watch;
  std::optional<Runner> runner(options);  // its worker starts while the cases are read
  const std::vector<Case> selected = cases.select();
  catch_interrupts();

  Record record = Record::starting_now(command);
  record.strict = strict;
  size_t id_width = 0;
  for (const Case& c : selected) id_width = std::max(id_width, c.id.size());
  std::FILE* text = contains(Strings{json.path, junit, html}, "-") ? stderr : stdout;
  std::optional<Console> console;
  try {
    record.environment = runner->environment();
    const size_t present = record.environment.gpus.size();
    const size_t gpus = machine.all_gpus() ? std::max<size_t>(present, 1) : 1;
    console.emplace(text, gpus * selected.size(), id_width, verbose).begin(record.environment, strict);
    if (std::cmp_less(present, expected_gpus))
      console->show(record.results.emplace_back(missing_gpus(present, expected_gpus)));
    for (size_t turn = 0; turn < gpus && !interrupted(); ++turn, ++options.gpu) {
      if (turn > 0) runner.emplace(options);
      for (Result& result : runner->run_all(selected, [&](const Result& r) { console->show(r); }))
        record.results.push_back(std::move(result));
      if (turn == 0) record.environment = runner->environment();
    }
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the results so far are still written
  }
  record.interrupted = interrupted();
  record.seconds = watch.seconds();
  if (console) console->end(record);
  if (std::ranges::any_of(record.results, &Result::blames_environment)) {
    for (const Finding& finding : diagnose_run(record.environment, record.results))
      std::fputs(("\n" + finding_text(finding)).c_str(), text);
  }
  write_outputs({{json.path, FileKind::record, [&] { return json_text(record_json(record)); }},
                 {junit, FileKind::junit, [&] { return junit_xml(record); }},
                 {html, FileKind::page, [&] { return html_page(record); }}});
  return record;
}

}  // namespace dnnrepro
