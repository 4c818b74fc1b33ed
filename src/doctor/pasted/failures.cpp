// Reads the failing status, the op and any complaint from a pasted text.

#include <fmt/core.h>

#include "base/parallel.hpp"
#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"
#include "doctor/rules/support_table.hpp"
#include "model/case/scalars.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostFailures = 8;
constexpr const char* kStatusPrefix = "CUDNN_STATUS_";
constexpr const char* kNumberedStatus =
    R"(\bcudnn[ _](?:(?:failure|error|status)(?: code)?[ :=(]{1,3}|status_success \((?=\d{1,4} vs\. 0))(\d{1,4})\b)";

// A traceback ends with the call that failed, so the last one named up to `end` counts; else the next.
std::string op_named_near(const std::string& text, size_t end, const char* sign) {
  const std::vector<KnowledgeRow> ops = knowledge_rows("phrases", "ops", "op calls words");
  std::vector<std::vector<Match>> matches(ops.size());
  parallel_for(std::ssize(ops), 1,
               [&](int64_t i, int64_t /*last*/) { matches[i] = find_matches(text, ops[i].text(sign)); });
  std::map<size_t, std::string> mentions;
  for (size_t i = 0; i < ops.size(); ++i) {
    for (const Match& match : matches[i]) mentions[match.at] = ops[i].text("op");
  }
  if (mentions.empty()) return {};
  const auto after = mentions.upper_bound(end);
  return (after == mentions.begin() ? after : std::prev(after))->second;
}

}  // namespace

void read_failures(const std::string& text, Machine& machine) {
  const auto add = [&](const std::string& status) {
    const bool is_new = std::ranges::count(machine.failures, status, &Failure::status) == 0;
    if (is_new && machine.failures.size() < kMostFailures) machine.failures.push_back({.status = status});
  };
  for (const std::string& pattern : read_list(knowledge_section("phrases", "statuses"), read_text)) {
    for (const Match& match : find_matches(text, pattern))
      add(kStatusPrefix + upper(replace_all(match.groups[0], " ", "_")));
  }
  for (const Match& match : find_matches(text, kNumberedStatus)) {
    const int number = std::stoi(match.groups[0]);
    for (const std::string& name : support_entry("statuses", std::to_string(number))) {
      add(kStatusPrefix + name);
      if (number >= 1000)
        machine.cudnn_inferred_from = fmt::format("status {} has four digits, which means cuDNN 9", number);
    }
  }
  if (has_text(text, "illegal memory access")) add("CUDA_ERROR_ILLEGAL_ADDRESS");
  for (const Match& match : find_matches(text, R"(\bcuda_error_[a-z_]{3,60})"))
    add(upper(text.substr(match.at, match.size)));
  if (!machine.failures.empty()) return;
  const std::string other = first_group(text, R"(\b()" + phrase("other_failures") + ")");
  if (!other.empty()) add(std::string(trim(other)));
}

std::optional<size_t> find_complaint(const std::string& text, bool any_harmless) {
  std::string said = text;
  take_matches(said, phrase("no_complaint"));
  for (const std::string_view signs : {"error_lines", "symptoms", "vague_words"}) {
    if (signs == "vague_words" && any_harmless) break;
    if (const std::optional<Match> match = first_match(said, phrase(signs))) return match->at;
  }
  return std::nullopt;
}

void read_failed_op(const std::string& text, Machine& machine) {
  const std::vector<Match> errors =
      find_matches(text, R"(cudnn_?status|cudnn failure|(?:cuda|cudnn|frontend) error)");
  const size_t end = errors.empty() ? text.size() : text.find('\n', errors.back().at);
  machine.failed_op = op_named_near(text, end, "calls");
  if (machine.failed_op.empty()) machine.failed_op = op_named_near(text, end, "words");
}

}  // namespace dnnrepro
