#include "doctor/rules/known_cause.hpp"

#include "doctor/rules/build.hpp"
#include "doctor/rules/row.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {
namespace {

SetUp read_set_up(const TableRow& row) {
  return {row.text_or_empty("framework"), row.release("versions"), row.release("cudnn"), row.release("cuda"),
          row.gpus()};
}

KnownCause read_cause(const TableRow& row) {
  const std::string severity = row.text_or_empty("severity");
  KnownCause cause{.finding = {.code = row.text_or_empty("code"),
                               .severity = severity.empty()     ? Severity::error
                                           : severity == "info" ? Severity::info
                                                                : Severity::warning,
                               .confidence = certain_if(row.is_true("certain")),
                               .message = row.text("message"),
                               .sources = row.texts("source"),
                               .cases = row.texts("cases")},
                   .workarounds = {},
                   .needs = read_set_up(row),
                   .unless = std::nullopt,
                   .warns = row.is_true("warn"),
                   .line = join(row.texts("line"), "|"),
                   .with = join(row.texts("with"), "|"),
                   .text = row.texts("text"),
                   .without = join(row.texts("without"), "|"),
                   .op = row.text_or_empty("op"),
                   .statuses = row.texts("statuses"),
                   .last_resort = row.is_true("last_resort")};
  if (const YamlNode* workarounds = row.find("workarounds"))
    cause.workarounds = read_workarounds(*workarounds);
  if (const YamlNode* unless = row.find("unless"))
    cause.unless = read_set_up(TableRow(*unless, {"framework", "versions", "cudnn", "cuda", "gpus"}));
  return cause;
}

std::vector<KnownCause> read_causes(const TableRow& file, const char* section) {
  const Strings keys = split(
      "code severity certain message source stated cases workarounds framework versions cudnn cuda gpus "
      "unless warn "
      "line with text without op statuses last_resort",
      ' ');
  std::vector<KnownCause> causes;
  for (const TableRow& row : file.rows(section, keys)) causes.push_back(read_cause(row));
  return causes;
}

KnownCauses read_known_causes() {
  const TableRow messages(knowledge_file("messages"), {"machine", "programs", "harmless", "leads"});
  return {read_causes(messages, "machine"), read_causes(messages, "programs"),
          read_causes(messages, "harmless"), read_causes(messages, "leads"),
          read_causes(TableRow(knowledge_file("releases"), {"releases"}), "releases")};
}

}  // namespace

const KnownCauses& known_causes() {
  static const KnownCauses causes = read_known_causes();
  return causes;
}

std::string fix_text(const std::vector<Workaround>& workarounds, const Machine& machine) {
  const std::string text = join(workaround_texts(workarounds, machine.framework_name()), " ");
  return has_text(text, "<logging>") ? replace_all(text, "<logging>", logging_advice(machine)) : text;
}

std::string logging_advice(const Machine& machine) {
  const Build build = builds_on(machine).back();
  // The frameworks' builds for CUDA 10 and earlier came with cuDNN 7.
  const bool old = !build.cudnn && build.cuda && build.cuda->last.major < 11;
  const std::optional<Release> cudnn = old ? Release::parse("7") : build.cudnn;
  const std::string nine = "CUDNN_LOGLEVEL_DBG=2";
  // Errors and warnings have had their own switches since 8.3.
  const std::string eight = "CUDNN_LOGERR_DBG=1 CUDNN_LOGWARN_DBG=1";
  return "CUDNN_LOGDEST_DBG=stderr " + (!cudnn                ? nine + " (for cuDNN 8: " + eight + ")"
                                        : cudnn->major() >= 9 ? nine
                                        : cudnn->last >= Version{8, 3, 0} ? eight
                                                                          : "CUDNN_LOGINFO_DBG=1");
}

std::string excerpt_of(std::string_view line) {
  size_t end = 240;
  if (line.size() <= end) return std::string(line);
  while (end > 0 && (line[end] & 0xc0) == 0x80) --end;  // not inside a UTF-8 character
  return std::string(line.substr(0, end)) + "...";
}

}  // namespace dnnrepro
