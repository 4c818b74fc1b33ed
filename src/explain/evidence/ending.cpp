#include "explain/evidence/ending.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/pattern.hpp"
#include "model/case/scalars.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kLongestLine = 400;
constexpr size_t kLinesOfAMessage =
    6;  // JAX and TensorFlow name the cause some lines below the exception's type
constexpr size_t kMostErrorNames = 6;

bool speaks_of(const char* topic, const std::string& text) {
  static const KnowledgeRow patterns(*knowledge_file("endings").find("patterns")->value,
                                     {"launcher", "cudnn", "gpu", "numbers"});
  return !find_matches(lower(text), patterns.text(topic)).empty();
}

// Python colours its tracebacks on a terminal.
Strings plain_lines(std::string_view output) {
  Strings lines = split(output, '\n');
  for (std::string& line : lines) {
    line = std::string(trim(line).substr(0, kLongestLine));
    for (const Match& colour :
         has_text(line, "\x1b") ? find_matches(line, "(\x1b\\[[0-9;]{0,12}m)") : std::vector<Match>())
      line = replace_all(line, colour.groups[0], "");
  }
  return lines;
}

std::string exception_in(const std::string& line) {
  if (!has_text(line, "Error") && !has_text(line, "Exception")) return "";
  const std::string found =
      first_group(line, R"(^(?:\[\w{1,20}\]:? ?)?([\w.]{0,120}(?:Error|Exception)(?::.{0,300}|\s{0,2})$))");
  return speaks_of("launcher", found.substr(0, found.find(':'))) ? "" : printable(trim(found));
}

}  // namespace

const std::vector<GpuFault>& gpu_faults() {
  static const std::vector<GpuFault> faults =
      read_list(*knowledge_file("endings").find("gpu_faults")->value, [](const YamlNode& node) {
        const KnowledgeRow row(node, {"error", "source", "text", "says"});
        const std::string source = row.text("source");
        using enum GpuFault::Source;
        return GpuFault{read_integer(row.node("error")),
                        source == "kernel"     ? kernel
                        : source == "hardware" ? hardware
                                               : unclear,
                        row.text("text"), row.text("says")};
      });
  return faults;
}

Ending Ending::of(bool failed, bool interrupted, std::string_view error_output) {
  Ending ending{.failed = failed, .interrupted = interrupted};
  const Strings lines = plain_lines(error_output);
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string exception = exception_in(lines[i]);
    if (exception.empty()) continue;
    ending.exception = exception;
    std::string message = lines[i];
    for (size_t next = i + 1;
         next < std::min(lines.size(), i + kLinesOfAMessage) && !has_text(lines[next], "Warning"); ++next)
      message += "\n" + lines[next];
    ending.blames_cudnn |= speaks_of("cudnn", message);
    ending.blames_gpu |= ending.blames_cudnn || speaks_of("gpu", lines[i]);
    ending.blames_numbers |= failed && speaks_of("numbers", lines[i]);
  }
  const std::string all = join(lines, "\n");
  ending.mentions_gpu =
      ending.exception.empty() ? speaks_of("cudnn", all) || speaks_of("gpu", all) : ending.blames_gpu;
  ending.blames_gpu |= ending.exception.empty();
  if (!ending.exception.empty())
    ending.error_names = {ending.exception.substr(0, ending.exception.find(':'))};
  for (const Match& status : find_matches(all, R"(\b((?:CUDNN_STATUS|CUDA_ERROR)_[A-Z_]{1,60})\b)")) {
    if (ending.error_names.size() < kMostErrorNames && !contains(ending.error_names, status.groups[0]))
      ending.error_names.push_back(status.groups[0]);
  }
  if (!failed) return ending;
  const auto fault = std::ranges::find_if(gpu_faults(), [small = lower(all)](const GpuFault& each) {
    return !find_matches(small, each.pattern).empty();
  });
  if (fault != gpu_faults().end()) ending.gpu_fault = fault->text;
  // A failed assertion often has no message, and the traceback shows its line just above.
  if (ending.exception.empty() || ending.exception.starts_with("AssertionError"))
    ending.blames_numbers |=
        speaks_of("numbers", all.substr(all.size() - std::min(all.size(), kLongestLine)));
  return ending;
}

std::string gpu_error_text(int error) {
  const auto fault = std::ranges::find(gpu_faults(), error, &GpuFault::error);
  return fault != gpu_faults().end() ? fault->text : fmt::format("CUDA error {}", error);
}

GpuFault::Source source_of_gpu_error(std::string_view text) {
  const auto fault = std::ranges::find(gpu_faults(), text, &GpuFault::text);
  return fault != gpu_faults().end() ? fault->source : GpuFault::Source::unclear;
}

}  // namespace dnnrepro
