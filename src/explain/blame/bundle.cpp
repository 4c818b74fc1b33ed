#include "explain/blame/bundle.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "base/own_files.hpp"
#include "base/path_text.hpp"
#include "explain/blame/markdown.hpp"
#include "explain/blame/own_data.hpp"
#include "explain/blame/redact.hpp"
#include "explain/evidence/capture.hpp"
#include "model/case/npy.hpp"
#include "model/case/print.hpp"
#include "results/check/observed.hpp"
#include "results/emit/emit.hpp"
#include "run/trial.hpp"

namespace dnnrepro {
namespace {

constexpr std::streamoff kLogEndBytes = 1 << 20;

// The start of a log holds the descriptors, and its end the failure.
std::string ends_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  const std::streamoff size = std::max<std::streamoff>(stream.tellg(), 0);
  const auto read = [&](std::streamoff from, std::streamoff bytes) {
    std::string text(bytes, '\0');
    stream.seekg(from).read(text.data(), bytes);
    return text;
  };
  if (size <= 2 * kLogEndBytes) return read(0, size);
  return fmt::format("{}\n[{} left out]\n{}", read(0, kLogEndBytes),
                     human_bytes(static_cast<double>(size - 2 * kLogEndBytes)),
                     read(size - kLogEndBytes, kLogEndBytes));
}

// The log has a worker of its own, so that it holds this case alone.
std::string api_log_of(const Case& c, RunOptions options, const fs::path& folder) {
  const fs::path raw = fs::absolute(folder / ".cudnn-api.raw");
  options.confirm = false;
  options.worker_variables = api_log_variables(raw);
  struct Remover {
    const fs::path& path;
    ~Remover() { std::remove(path.c_str()); }
  } const remover{raw};
  try {
    Runner(options).run(c);
  } catch (const Interrupted&) {
    return "";  // the rest of the report is still worth having
  }
  return ends_of(raw);
}

std::string host_compiler() {
  try {
    const std::string text = run_process({"c++", "--version"}, {}, 5).out;
    return text.substr(0, text.find('\n'));
  } catch (const InputError&) {
    return "none installed";
  }
}

Case subject_of(const Case& c, const Result& result, const std::optional<Shrunk>& shrunk) {
  if (!shrunk) return as_observed(c, result);
  Case smallest = shrunk->smallest;
  smallest.id = shrunk->result.id;
  smallest.title =
      fmt::format("{} {}", c.op(), shrunk->boundary || shrunk->complete ? shrunk->sentence() : "fails");
  return smallest;
}

// Data files travel with the report, so each mention of one becomes its name there.
FileNames copy_data_files(const Case& c, const char* prefix, const fs::path& folder, FileNames renames = {}) {
  for (const auto& [tensor, data] : c.data) {
    if (data.kind == Data::Kind::file && renames.emplace(data.path, prefix + tensor + ".npy").second)
      write_own_file(folder / renames.at(data.path), FileKind::tensor, read_npy_bytes(data.path));
  }
  return renames;
}

void write_attachment(const fs::path& file, std::string text, const FileNames& names) {
  for (const auto& [path, there] : names)
    text = replace_all(replace_all(text, path_text(path), there), path, there);
  const FileKind kind = std::ranges::find(report_files(), file.filename().native(), &OwnName::name)->kind;
  if (!text.empty()) return write_own_file(file, kind, Redactor::for_this_machine().paths(text));
  // One from an earlier report would be taken for this one's.
  if (is_replaceable(file, {kind})) std::remove(file.c_str());
}

// A user's own data stays out of it.
std::string original_text(const Case& c) {
  Case shapes = c.workload();
  shapes.data.clear();
  shapes.params.erase("labels");
  return inline_form(shapes);
}

}  // namespace

void write_report_page(const fs::path& folder, const BugReport& report) {
  write_attachment(folder / kReportPage, report_markdown(report), report.file_names);
}

void write_page_alone(const fs::path& folder, const BugReport& report) {
  for (const auto& [name, kind] : report_files()) {
    if (kind != FileKind::errata)
      write_attachment(folder / name, kind == FileKind::report_case ? case_yaml(report.c) : "", {});
  }
  write_report_page(folder, report);
}

BugReport write_bundle(const fs::path& folder, const Case& c, const Result& result, Runner& runner,
                       const std::optional<Shrunk>& shrunk, Circumstances circumstances) {
  require_room_for_report(folder);
  make_folder(folder);
  const Redactor redactor = Redactor::for_this_machine();
  const Observation seen{shrunk ? shrunk->result : result, runner.environment()};
  BugReport report{subject_of(c, result, shrunk), Record::starting_now("report"), shrunk};
  report.record.environment = redactor.environment(seen.environment);
  report.record.results = {seen.result};
  // Whoever reads the report has their own cuDNN and GPU.
  report.record.results[0].rerun = rerun_command(
      inline_form(report.c), {.repeat = std::max(runner.options().repeat, seen.result.runs_to_fail())});
  report.findings = diagnose_run(seen.environment, {seen.result});
  report.original = shrunk ? original_text(c) : "";
  report.circumstances = std::move(circumstances);
  report.api_log = api_log_of(report.c, runner.options(), folder);
  report.compiler = host_compiler();

  remove_earlier_data(folder, {c, report.c, shrunk && shrunk->boundary ? shrunk->boundary->passing : c});
  FileNames& names = report.file_names = copy_data_files(report.c, "", folder);
  if (shrunk && shrunk->boundary)
    names.merge(copy_data_files(shrunk->boundary->passing, "passing-", folder, names));
  // The programs name the case by what the reader can run.
  Case named = report.c;
  if (named.id != report.circumstances.built_in) named.id = "case.yaml";
  report.snippets = snippets_of(named, seen, names);
  for (const Snippet& snippet : report.snippets) write_attachment(folder / snippet.file, snippet.text, names);
  write_attachment(folder / "case.yaml", case_yaml(report.c), names);
  write_attachment(folder / "cudnn-api.log", report.api_log, names);
  write_attachment(folder / "result.json", json_text(record_json(report.record)), names);
  runner.replace_worker();  // which frees its memory
  run_snippets(report.snippets, folder, report.c, seen, runner.options(), report.circumstances.python);
  write_report_page(folder, report);
  return report;
}

}  // namespace dnnrepro
