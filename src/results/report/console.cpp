#include "results/report/console.hpp"

#include <fmt/core.h>

#include <set>

#include "base/process.hpp"
#include "base/standard_streams.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kWidestId = 60;
constexpr size_t kLongestBriefReason = 100;

std::string measurements(const Result& result) {
  const TensorCheck* worst = result.worst_tensor();
  std::string text =
      worst == nullptr ? "" : fmt::format("error {:.1e} / limit {:.1e}", worst->error, worst->limit);
  if (result.timing)
    text += fmt::format("  {:>9}  {}", human_microseconds(result.timing->median_us),
                        throughput_text(*result.timing));
  if (text.empty() && result.verdict == Verdict::pass && result.failure)
    text = "refused as expected: " + result.failure->status;
  return text;
}

// What a reader must know of a result that gets no more than one line.
std::string caveats(const Result& result) {
  std::set<std::string> unchecked;
  for (const TensorCheck& tensor : result.tensors) {
    if (!tensor.unchecked.empty()) unchecked.insert(tensor.name);
  }
  std::string text;
  if (const std::optional<Timing>& t = result.timing; t && t->careful) {
    text += fmt::format("  spread {:.1f}%", 100 * t->spread);
    if (const std::string passes = passes_text(*t); !passes.empty()) text += "  " + passes;
    if (!t->disturbances.empty()) text += "  (disturbed)";
  }
  if (result.runs > 2 && result.failed_runs == 0) text += fmt::format("  ({} runs)", result.runs);
  if (!unchecked.empty()) text += fmt::format("  ({} unchecked)", counted(std::ssize(unchecked), "output"));
  return text;
}

std::string shortened(const std::string& reason) {
  if (reason.size() <= kLongestBriefReason) return reason;
  return reason.substr(0, reason.rfind(' ', kLongestBriefReason)) + " ...";
}

std::string variant_line(const Result& variant) {
  return fmt::format("{:<5}  {}  {}", name_of(variant.verdict), measurements(variant), variant.engine);
}

// The lines under a result: all of them if `verbose`, and else those that tell of its failure.
Strings detail_lines(const Result& result, bool verbose) {
  Strings lines;
  if (result.verdict != Verdict::pass && result.verdict != Verdict::skipped) lines.push_back(result.reason);
  if (const Strings wrong = result.wrong_tensors(); wrong.size() > 1)
    lines.push_back("wrong: " + join(wrong));
  if ((verbose && result.runs > 2) || (result.runs > 1 && result.failed_runs > 0))
    lines.push_back(fmt::format("failed in {} of {} runs", result.failed_runs, result.runs));
  if (!result.engine.empty()) lines.push_back(result.engine);
  if (verbose && result.timing && result.timing->careful) {
    lines.push_back(timing_text(*result.timing));
    for (const std::string& disturbance : result.timing->disturbances)
      lines.push_back("warning: " + disturbance);
  }
  for (const std::string& note : result.notes) lines.push_back("note: " + note);
  for (const Result& variant : result.variants) {
    if (verbose || is_failure(variant.observed)) lines.push_back(variant_line(variant));
  }
  lines.insert(lines.end(), result.advice.begin(), result.advice.end());
  if (!verbose && !result.rerun.empty()) lines.push_back("rerun: " + result.rerun);
  return lines;
}

// Empty on a machine with one GPU.
std::string failing_gpus_text(const Record& record) {
  std::set<int64_t> gpus;
  for (const Result& result : record.results) {
    if (result.fails_run(record.strict) && result.id != kGpuCountId) gpus.insert(result.gpu);
  }
  if (gpus.empty() || record.environment.gpus.size() < 2) return {};
  return "; the failures are on " + gpus_text({gpus.begin(), gpus.end()});
}

}  // namespace

Strings environment_lines(const Environment& e) {
  Strings lines;
  if (e.stand_in) lines.emplace_back(kStandInWarning);
  if (e.cudnn_folder.empty()) {
    lines.emplace_back("cuDNN: none found");
  } else {
    lines.push_back(fmt::format("cuDNN {} from {} ({})", e.cudnn.empty() ? "that does not load" : e.cudnn,
                                e.cudnn_folder, e.cudnn_origin));
  }
  for (const std::string& other : e.other_cudnns) lines.push_back("  also here, not used: " + other);
  for (const Gpu& gpu : e.gpus)
    lines.push_back(fmt::format("GPU {}: {}, compute capability {:.1f}, {}", gpu.index, gpu.name,
                                gpu.compute_capability / 10.0,
                                human_bytes(static_cast<double>(gpu.total_bytes))));
  if (!e.driver.empty())
    lines.push_back(
        fmt::format("driver {}{}", e.driver, e.driver_cuda.empty() ? "" : ", for CUDA " + e.driver_cuda));
  return lines;
}

std::string throughput_text(const Timing& timing) {
  if (timing.tflop_per_s > 0) return fmt::format("{:.3g} TFLOP/s", timing.tflop_per_s);
  if (timing.gb_per_s < 10) return fmt::format("{:.3g} GB/s", timing.gb_per_s);
  return fmt::format("{:.0f} GB/s", timing.gb_per_s);
}

std::string summary_line(const Record& record) {
  Strings counts;
  for (size_t verdict = 0; verdict < verdict_names().size(); ++verdict) {
    if (const int64_t count = record.count(static_cast<Verdict>(verdict)); count > 0)
      counts.push_back(fmt::format("{} {}", count, verdict_names()[verdict]));
  }
  const Environment& e = record.environment;
  return fmt::format("{}{}: {} in {:.1f} s{}{}", record.interrupted ? "interrupted after " : "",
                     counted(std::ssize(record.results), "case"),
                     counts.empty() ? "none finished" : join(counts), record.seconds,
                     e.stand_in                          ? e.stand_in_mark()
                     : e.cudnn.empty() || e.gpus.empty() ? ""
                                                         : " on cuDNN " + e.cudnn,
                     failing_gpus_text(record));
}

Console::Console(std::FILE* stream, size_t cases, size_t id_width, Detail detail)
    : stream_(stream),
      terminal_(is_terminal(stream) && environment_variable("TERM") != "dumb"),
      cases_(cases),
      id_width_(std::min(id_width, kWidestId)),
      detail_(detail) {}

void Console::print(const std::string& line) {
  std::fputs(((terminal_ ? "\r\033[K" : "") + line + "\n").c_str(), stream_);
}

void Console::show_progress() {
  if (terminal_ && shown_ < cases_)
    std::fputs(fmt::format("\r\033[K[{}/{}] running", shown_, cases_).c_str(), stream_);
  std::fflush(stream_);
}

std::string Console::verdict_column(const Result& result) const {
  std::string word = fmt::format("{:<7}", name_of(result.verdict));
  if (!terminal_ || !environment_variable("NO_COLOR").empty()) return word;
  return fmt::format("\033[{}m{}\033[0m",
                     result.fails_run(strict_)         ? "1;31"
                     : result.verdict == Verdict::pass ? "32"
                                                       : "33",
                     word);
}

void Console::begin(const Environment& environment, bool strict) {
  strict_ = strict;
  stand_in_ = environment.stand_in;
  several_gpus_ = environment.gpus.size() > 1;
  for (const std::string& line : environment_lines(environment))
    print(line.starts_with(' ') ? "  " + printable(line) : printable(line));
  print("");
  show_progress();
}

void Console::show(const Result& result) {
  ++shown_;
  if (detail_ == Detail::failures) return show_progress();  // end() lists them
  const bool whole_machine =
      result.blames_environment() || (result.verdict == Verdict::skipped && has_text(result.reason, "GPU") &&
                                      !has_text(result.reason, "needs"));
  if (whole_machine && shared_reasons_[fmt::format("{}: {}", name_of(result.verdict), result.reason)]++ > 0)
    return show_progress();
  std::string said = measurements(result) + caveats(result);
  if (result.verdict == Verdict::skipped) {
    said = result.reason;
  } else if (detail_ == Detail::usual &&
             (result.verdict == Verdict::known || result.verdict == Verdict::fixed)) {
    said = (result.timing && result.timing->careful ? said + "  " : "") + shortened(result.reason);
  }
  print(result_line(result, id_width_, said));
  if (detail_ == Detail::verbose) {
    print_indented(detail_lines(result, true));
  } else {
    // Comparing the engines' times is what `bench` with `engine: all` is for.
    for (const Result& variant : result.variants) {
      if (variant.timing && variant.timing->careful) print_indented({variant_line(variant)});
    }
  }
  show_progress();
}

void Console::print_indented(const Strings& lines) {
  for (const std::string& line : lines) print("    " + printable(line));
}

std::string Console::result_line(const Result& result, size_t id_width, const std::string& said) const {
  return std::string(trim(fmt::format(
      "{:<{}}  {}  {}{}{}", printable(result.id), id_width, verdict_column(result), printable(said),
      several_gpus_ ? fmt::format("  GPU {}", result.gpu) : "", stand_in_ ? "  [stand-in]" : "")));
}

void Console::print_what_needs_attention(const Record& record) {
  std::set<std::string> machine_faults;
  std::set<std::string> disturbances;
  Strings doubts;
  for (const Result& result : record.results) {
    if (result.timing)
      disturbances.insert(result.timing->disturbances.begin(), result.timing->disturbances.end());
    if (result.fails_run(strict_)) {
      if (result.blames_environment() && !machine_faults.insert(result.reason).second) continue;
      print(result_line(result, 0, ""));
      print_indented(detail_lines(result, false));
      print("");
    } else if (result.verdict == Verdict::imprecise || result.verdict == Verdict::inconclusive) {
      doubts.push_back(result_line(result, 0, shortened(result.reason)));
    }
  }
  for (const std::string& disturbance : disturbances) doubts.push_back("warning: " + printable(disturbance));
  for (const std::string& line : doubts) print(line);
  if (!doubts.empty()) print("");
}

void Console::end(const Record& record) {
  for (const auto& [reason, count] : shared_reasons_) {
    if (count > 1)
      print(fmt::format("{} more for the same reason ({})", counted(count - 1, "case"),
                        printable(reason.substr(0, reason.find(':')))));
  }
  if (detail_ != Detail::failures) print("");
  print_what_needs_attention(record);
  print(summary_line(record));
  std::fflush(stream_);
}

}  // namespace dnnrepro
