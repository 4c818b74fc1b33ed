#include "import/imported.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/own_files.hpp"
#include "base/path_text.hpp"
#include "model/case/flow.hpp"
#include "model/case/print.hpp"
#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

std::string failure_text(const LoggedFailure& failure) {
  return fmt::format("{} failed with {}{}{}", failure.call, failure.status,
                     failure.message.empty() ? "" : ": ", failure.message);
}

Json failure_json(const LoggedFailure& failure) {
  return {{"call", failure.call}, {"status", failure.status}, {"message", failure.message}};
}

}  // namespace

const ImportedCase* Imported::suspect() const {
  const ImportedCase* last = nullptr;
  for (const ImportedCase& found : cases) {
    if (found.failure && (last == nullptr || found.failure_place > last->failure_place)) last = &found;
  }
  const auto crashed = std::ranges::find_if(cases, &ImportedCase::last_before_crash);
  return crashed != cases.end() && (last == nullptr || is_refusal(last->failure->status)) ? &*crashed : last;
}

void Imported::add_other_failure(const LoggedFailure& failure) {
  constexpr size_t kMostKept = 20;
  if (other_failures.size() < kMostKept && !contains(other_failures, failure))
    other_failures.push_back(failure);
}

std::string import_summary(const Imported& log) {
  if (log.records == 0) return "The program made no cuDNN call.\n";
  int64_t calls = 0;
  std::map<std::string, int64_t> by_op;
  for (const ImportedCase& found : log.cases) {
    calls += found.calls;
    ++by_op[found.c.op()];
  }
  Strings shares;
  for (const auto& [op, count] : by_op) shares.push_back(fmt::format("{} {}", count, op));
  std::string text =
      fmt::format("{}{} from {} in {}{}.\n", counted(std::ssize(log.cases), "case"),
                  shares.empty() ? "" : " (" + join(shares) + ")", counted(calls, "call"),
                  counted(log.records, "record"), log.cudnn ? " of cuDNN " + log.cudnn->text() : "");
  for (const ImportedCase& found : log.cases) {
    if (found.failure) {
      text += fmt::format("{}: {}\n", found.c.id, failure_text(*found.failure));
    } else if (found.last_before_crash) {
      text += fmt::format("{}: the last call before the program or its log ended badly\n", found.c.id);
    }
  }
  for (const LoggedFailure& failure : log.other_failures)
    text += fmt::format("Outside any case: {}\n", failure_text(failure));
  for (const auto& [name, count] : log.uncovered)
    text += fmt::format("Not covered: {} of {}\n", counted(count, "call"), name);
  if (log.damaged_records > 0)
    text += fmt::format("Cut off or broken into: {}\n", counted(log.damaged_records, "record"));
  if (!log.unreadable.empty()) text += fmt::format("No call can be read: {}.\n", log.unreadable);
  if (log.cases.empty() && log.uncovered.empty())
    text += "The log holds no compute call. Calls are logged only with CUDNN_LOGLEVEL_DBG=3.\n";
  return text;
}

Json import_json(const Imported& log) {
  Json cases = Json::array();
  for (const ImportedCase& found : log.cases) {
    cases.push_back({{"id", found.c.id},
                     {"case", case_json(found.c)},
                     {"note", found.c.note},
                     {"calls", found.calls},
                     {"failure", found.failure ? failure_json(*found.failure) : Json()},
                     {"last_before_crash", found.last_before_crash}});
  }
  return {{"cudnn", log.cudnn ? Json(log.cudnn->text()) : Json()},
          {"records", log.records},
          {"damaged_records", log.damaged_records},
          {"cases", cases},
          {"uncovered", log.uncovered},
          {"other_failures", map_each(log.other_failures, failure_json)}};
}

std::string cases_yaml(const Imported& log) {
  return join(map_each(log.cases, [](const ImportedCase& found) { return case_yaml(found.c); }), "---\n");
}

void write_case_files(const Imported& log, const fs::path& folder) {
  // Data files lie beside their cases, and a folder that names them so can be moved.
  const fs::path home = fs::absolute(folder).lexically_normal();
  for (const ImportedCase& found : log.cases) {
    std::string portable = case_yaml(found.c);
    for (const auto& [name, data] : found.c.data) {
      const fs::path file = data.path;
      if (data.kind == Data::Kind::file)
        portable =
            replace_all(portable, yaml_text(path_text(file)), yaml_text(file.lexically_relative(home)));
    }
    write_own_file(folder / (replace_all(found.c.id, "/", "-") + ".yaml"), FileKind::generated_case,
                   portable);
  }
}

}  // namespace dnnrepro
