#include "explain/blame/delivery.hpp"

#include <fcntl.h>

#include "base/own_files.hpp"
#include "explain/blame/bundle.hpp"
#include "explain/blame/own_data.hpp"
#include "model/case/print.hpp"
#include "results/check/verdict.hpp"

namespace dnnrepro {
namespace {

fs::path beside(const fs::path& folder, const std::string& suffix) {
  const fs::path whole = real_path(folder);
  if (whole == real_path(".")) return "dnnrepro-report" + suffix;
  return (folder.has_filename() ? folder : folder.parent_path()).string() + suffix;
}

fs::path private_folder_of(const fs::path& folder) { return beside(folder, "-private"); }

// Removing a file, or making a new one, succeeds for one process only, on a network's file system too.
bool take(const fs::path& folder, fs::file_time_type started) {
  make_folder(folder);
  const fs::path page = folder / kReportPage;
  std::error_code absent;
  const fs::file_time_type written = fs::last_write_time(page, absent);
  if (absent) {
    const Descriptor first(open((folder / "case.yaml").c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    return first.valid() || errno != EEXIST;  // any other trouble is told when the report is written
  }
  if (written >= started || !is_replaceable(page, {FileKind::report})) return false;
  remove_earlier_data(folder, {});
  return fs::remove(page, absent);
}

std::string snippets_sentence(const std::vector<Snippet>& snippets) {
  Strings showing;
  for (const Snippet& snippet : snippets) {
    if (snippet.outcome == Snippet::Outcome::showed_it) showing.push_back(snippet.file);
  }
  return showing.empty() ? "None of the programs beside it has been seen to show the failure; it says why."
                         : fmt::format("These programs beside it were run, and show the failure alone: {}.",
                                       join(showing));
}

// Made anew from what holds no value: results, programs and texts all quote the tensors.
BugReport without_values(const BugReport& whole, const Strings& inputs) {
  Case c = whole.c.workload();
  c.data.clear();
  c.params.erase("labels");
  c.title = c.op() + " fails on a program's own data";
  const Result& seen = whole.record.results.front();
  const Result result{.gpu = seen.gpu,
                      .verdict = seen.verdict,
                      .observed = seen.observed,
                      .reason = seen.failure ? describe(*seen.failure) : join(seen.wrong_tensors())};
  BugReport report{.c = c,
                   .record = whole.record,
                   .original = whole.original,
                   .circumstances = whole.circumstances,
                   .compiler = whole.compiler,
                   .withheld = inputs};
  report.record.results = {result};
  report.record.results[0].engine = seen.engine;
  return report;
}

}  // namespace

Delivery::Delivery(Explanation& e, const ExplainOptions& options) : e_(e), options_(options) {
  if (options.program_started) private_inputs_ = own_data_of(e.shrunk->smallest, e.shrunk);
  const auto& boundary = e.shrunk->boundary;
  if (files_of(e.shrunk->smallest).empty() && (!boundary || files_of(boundary->passing).empty())) return;
  const fs::path folder = data_folder();
  const PrivateFiles only_ours(!private_inputs_.empty());
  if (trouble_.empty()) trouble_ = keep_data_files(*e.shrunk, folder);
}

const ExplainOptions& Delivery::options_with_folder() {
  if (!options_.program_started || std::exchange(has_folder_, true)) return options_;
  try {
    const fs::path asked = options_.report_folder;
    for (int number = 2; !take(options_.report_folder, *options_.program_started); ++number)
      options_.report_folder = beside(asked, fmt::format("-{}", number));
    remove_earlier_data(private_folder_of(options_.report_folder), {});
  } catch (const InputError& error) {
    trouble_ = error.what();
  }
  return options_;
}

fs::path Delivery::data_folder() {
  const fs::path& folder = options_with_folder().report_folder;
  return private_inputs_.empty() ? folder : private_folder_of(folder);
}

void Delivery::write_report(const Case& c, const Result& failure, Runner& runner) {
  const fs::path folder = options_with_folder().report_folder;
  const fs::path private_folder = private_folder_of(folder);
  Circumstances circumstances = options_.program_circumstances();
  const std::string output = std::exchange(circumstances.error_output, {});
  circumstances.built_in = e_.same_as;
  circumstances.problem = known_problem_shown_by(e_.same_as);
  circumstances.workarounds = e_.workarounds;
  try {
    if (!trouble_.empty()) throw InputError(trouble_);
    {
      const PrivateFiles only_ours(!private_inputs_.empty());
      e_.bug_report = write_bundle(data_folder(), c, failure, runner, e_.shrunk, std::move(circumstances));
    }
    if (!private_inputs_.empty())
      write_page_alone(folder, *(e_.bug_report = without_values(*e_.bug_report, private_inputs_)));
  } catch (const InputError& error) {
    e_.bug_report.reset();
    e_.next_steps = {
        fmt::format("The report could not be written: {}. Give --out another folder.", error.what())};
    return;
  }
  e_.report = folder / kReportPage;
  e_.next_steps = {
      fmt::format(
          "Send {} to NVIDIA. {}", e_.report.string(),
          private_inputs_.empty()
              ? snippets_sentence(e_.bug_report->snippets)
              : fmt::format("The failure needs the program's own {}, which that leaves out. The values, and "
                            "programs that hold them, are in {}. If they may be shared, add that folder.",
                            join(private_inputs_), private_folder.string())),
      "`dnnrepro bisect` can tell whether another cuDNN is free of it."};
  if (const Strings given = own_data_of(e_.bug_report->c, e_.bug_report->shrunk); !given.empty())
    e_.next_steps.push_back(own_data_sentence(given));
  if (output.empty()) return;
  const fs::path file = private_folder / "error-output.txt";
  try {
    const PrivateFiles only_ours;
    make_folder(private_folder);
    write_own_file(file, FileKind::output, output + "\n");
    e_.next_steps.push_back(
        fmt::format("The end of the program's error output is in {}, and not in the report. Attach it if it "
                    "may be shared.",
                    file.string()));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the user has seen that output anyway
  }
}

}  // namespace dnnrepro
