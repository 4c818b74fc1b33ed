// Applies the rows of known messages and bad releases.

#include <fmt/core.h>

#include <set>

#include "base/parallel.hpp"
#include "base/pattern.hpp"
#include "doctor/rules/build.hpp"
#include "doctor/rules/known_cause.hpp"

namespace dnnrepro {
namespace {

// The facts that make the machine fit, or nothing if it does not. With a symptom to support it, "2.5" may
// mean 2.5.0; `surely` asks for more.
std::optional<Strings> facts_fitting(const SetUp& wanted, const Machine& machine, bool surely) {
  const auto fits = [&](const std::optional<Release>& range, const std::optional<Release>& have) {
    return !range ||
           (have && (range->covers(*have) || (!surely && have->has_minor() && range->overlaps(*have))));
  };
  const auto gpu = std::ranges::find_if(
      machine.gpus, [&](const Gpu& g) { return wanted.gpus && wanted.gpus->holds(g.compute_capability); });
  if (wanted.gpus && gpu == machine.gpus.end()) return std::nullopt;
  const auto framework = std::ranges::find(machine.frameworks, wanted.framework, &Framework::name);
  const bool has_framework = framework != machine.frameworks.end();
  if (!wanted.framework.empty() && !(has_framework && fits(wanted.versions, framework->version)))
    return std::nullopt;
  for (const Build& build : builds_on(machine)) {
    if ((has_framework && build.framework != framework->text()) || !fits(wanted.cudnn, build.cudnn) ||
        !fits(wanted.cuda, build.cuda))
      continue;
    Strings facts;
    if (wanted.versions && has_framework) facts.push_back("the framework is " + framework->text());
    if (wanted.cudnn)
      facts.push_back(fmt::format("cuDNN is {}{}", probably_unless(build.cudnn_known), build.cudnn->text));
    if (wanted.cuda)
      facts.push_back(
          fmt::format("the build is {}for CUDA {}", probably_unless(build.cuda_known), build.cuda->text));
    if (wanted.gpus)
      facts.push_back(fmt::format("the {} has compute capability {}", gpu->name,
                                  capability_text(gpu->compute_capability)));
    return facts;
  }
  return std::nullopt;
}

// The row's finding, if the machine has the set-up that it is about.
std::optional<Finding> finding_on(const KnownCause& row, const Machine& machine, bool surely) {
  const std::optional<Strings> facts = facts_fitting(row.needs, machine, surely);
  if (!facts || (row.unless && facts_fitting(*row.unless, machine, true))) return std::nullopt;
  Finding finding = row.finding;
  finding.evidence.insert(finding.evidence.begin(), facts->begin(), facts->end());
  finding.fix = fix_text(row.workarounds, machine);
  return finding;
}

size_t end_of_line(const std::string& text, size_t at) { return std::min(text.find('\n', at), text.size()); }

// The messages as one text, so that each row searches them in one pass.
class MessageLines {
 public:
  explicit MessageLines(const Strings& lines) : original_(join(lines, "\n")), small_(lower(original_)) {}

  bool may_hold(const KnownCause& row) const {
    return (row.with.empty() || first_match(small_, row.with)) &&
           (row.line.empty() || first_match(small_, row.line));
  }

  // Takes every line that the row matches and that no row took before, and returns the first.
  std::optional<std::string> take(const KnownCause& row) {
    std::optional<std::string> first;
    for (size_t from = 0; const std::optional<Match> match = first_match(small_, row.line, from);) {
      const size_t start = match->at == 0 ? 0 : small_.rfind('\n', match->at) + 1;
      const size_t end = end_of_line(small_, match->at + match->size);
      if ((row.with.empty() || first_match(small_.substr(start, end - start), row.with)) &&
          taken_.insert(start).second && !first)
        first = excerpt_of(std::string_view(original_).substr(start, end - start));
      from = end;
      if (end == small_.size()) break;
    }
    return first;
  }

 private:
  std::string original_;
  std::string small_;
  std::set<size_t> taken_;
};

bool text_fits(const KnownCause& row, const Machine& machine) {
  const auto said = [&](const std::string& pattern) {
    return first_match(machine.text, pattern).has_value();
  };
  return std::ranges::all_of(row.text, said) && (row.without.empty() || !said(row.without));
}

void add_causes(const std::vector<KnownCause>& rows, const Machine& machine, Findings& findings) {
  for (Finding& finding : causes_shown(rows, machine, has_error(findings)))
    findings.push_back(std::move(finding));
}

}  // namespace

Findings causes_shown(const std::vector<KnownCause>& rows, const Machine& machine, bool explained) {
  Findings findings;
  MessageLines lines(machine.messages);
  // The rows search the text side by side, and then take their lines in turn.
  std::vector<std::optional<Finding>> candidates(rows.size());
  parallel_for(std::ssize(rows), 1, [&](int64_t i, int64_t /*last*/) {
    const KnownCause& row = rows[i];
    if ((row.last_resort && explained) || (!row.op.empty() && row.op != machine.failed_op) ||
        (!row.statuses.empty() && !machine.failed_with(row.statuses)) ||
        (row.line.empty() && !machine.has_trouble()))
      return;
    std::optional<Finding> finding = finding_on(row, machine, false);
    if (finding && text_fits(row, machine) && lines.may_hold(row)) candidates[i] = std::move(finding);
  });
  for (size_t i = 0; i < rows.size(); ++i) {
    const KnownCause& row = rows[i];
    std::optional<Finding>& finding = candidates[i];
    if (!finding || (row.last_resort && has_error(findings))) continue;
    if (!row.line.empty()) {
      const std::optional<std::string> line = lines.take(row);
      if (!line) continue;
      finding->evidence.insert(finding->evidence.begin(), *line);
    } else if (!row.statuses.empty()) {
      finding->evidence.push_back(fmt::format("the text shows {}{}", machine.failures.front().status,
                                              row.op.empty() ? "" : " in " + row.op));
    }
    findings.push_back(std::move(*finding));
  }
  return findings;
}

void check_messages(const Machine& machine, Findings& findings) {
  add_causes(known_causes().machine, machine, findings);
  if (!machine.pasted) return;
  add_causes(known_causes().programs, machine, findings);
  add_causes(known_causes().harmless, machine, findings);
}

void check_settings(const Machine& machine, Findings& findings) {
  // A setting explains no failure but a lack of memory.
  const auto is_other_error = [](const Finding& finding) {
    return finding.is_error() && finding.code != "low-memory";
  };
  if (!machine.pasted || (!machine.failures.empty() && !has_error(findings))) return;
  for (Finding& finding :
       causes_shown(known_causes().settings, machine, std::ranges::any_of(findings, is_other_error))) {
    if (finding.evidence.empty() && !machine.complaint.empty())
      finding.evidence.push_back(excerpt_of(machine.complaint));
    findings.push_back(std::move(finding));
  }
}

Findings variable_warnings(const Machine& machine) {
  Machine with_variables{.frameworks = machine.frameworks};
  for (const auto& [name, value] : machine.variables) with_variables.messages.push_back(name + "=" + value);
  return causes_shown(known_causes().variables, with_variables);
}

void check_bad_releases(const Machine& machine, Findings& findings) {
  if (machine.pasted) add_causes(known_causes().releases, machine, findings);
}

Findings release_warnings(const Machine& machine) {
  Findings findings;
  for (const KnownCause& row : known_causes().releases) {
    std::optional<Finding> finding = row.warns ? finding_on(row, machine, true) : std::nullopt;
    if (!finding) continue;
    finding->severity = Severity::warning;
    findings.push_back(std::move(*finding));
  }
  return findings;
}

bool blank_harmless_messages(std::string& text) {
  bool found = false;
  for (const KnownCause& row : known_causes().harmless) {
    for (size_t from = 0; const std::optional<Match> match = first_match(text, row.line, from);) {
      const size_t start = match->at + (text[match->at] == '\n' ? 1 : 0);
      from = end_of_line(text, match->at + match->size);
      blank_out(text, start, from - start);
      found = true;
    }
  }
  return found;
}

}  // namespace dnnrepro
