// Reads the failing status, the op and any complaint from a pasted text.

#include <fmt/core.h>

#include "base/parallel.hpp"
#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"
#include "doctor/rules/support_table.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostFailures = 8;
constexpr const char* kStatusPrefix = "CUDNN_STATUS_";
constexpr const char* kNumberedStatus =
    R"(\bcudnn[ _](?:failure|error|status)(?: code)?[ :=(]{1,3}(\d{1,4})\b)";

struct OpSigns {
  const char* op;
  const char* calls;  // as a traceback spells it
  const char* words;  // as people write it
};

constexpr OpSigns kOpSigns[] = {
    {"attention",
     R"(scaled_dot_product|dot_product_attention|cudnn_attention|fused_attn|__cudnn\$fmha|cudnn[/\\]mha\.cpp)",
     R"(\b(?:(?:fused)?attention|sdpa)\b)"},
    {"grid_sample", R"(grid_sampler?\(|cudnn_grid_sampler|cudnnspatialtf)", R"(\bgrid[ _]?sampl)"},
    {"pool", R"(cudnnpooling|pool node)", R"(\b(?:(?:max|avg)_?pool|pooling\b))"},
    {"softmax", R"(cudnnsoftmax|softmax node)", R"(\bsoftmax\b)"},
    {"ctc", R"(ctc_loss|cudnn(?:get)?ctcloss)", R"(\bctc)"},
    {"rnn",
     R"(_vf\.(?:gru|lstm|rnn)|cudnn_?rnn|flatten_parameters|modules[/\\]rnn\.py|(?:gru|lstm|rnn) node|thenrnn|dornn)",
     R"(\b(?:bi-?)?(?:gru|lstm|rnn)s?\b)"},
    {"batchnorm", R"(batch_norm|cudnnbatchnorm|batchnormalization node|fusedbatchnorm)",
     R"(\bbatch[ -]?norm)"},
    {"reduce",
     R"(cudnnreducetensor|cudnngetreduction|reduction_ops|(?:reduce[a-z12]{2,12}|argm[axin]{2}) node)",
     R"(\breduce_?(?:sum|mean|max|min|prod)|\breduction\b(?! ?=))"},
    {"conv",
     R"(\.conv(?:_transpose)?[123]d\(input|_conv_forward|cudnn_?convolution|conv node|convolution algorithm|to run convolution|__cudnn\$conv|convolutionparams)",
     R"(\bconv(?:[123]d|olutions?)?\b)"},
};

// A traceback ends with the call that failed, so the last one named up to `end` counts; else the next.
std::string op_named_near(const std::string& text, size_t end, const char* OpSigns::*sign) {
  std::map<size_t, const char*> mentions;
  std::vector<std::vector<Match>> matches(std::size(kOpSigns));
  parallel_for(std::ssize(kOpSigns), 1,
               [&](int64_t i, int64_t /*last*/) { matches[i] = find_matches(text, kOpSigns[i].*sign); });
  for (size_t i = 0; i < matches.size(); ++i) {
    for (const Match& match : matches[i]) mentions[match.at] = kOpSigns[i].op;
  }
  if (mentions.empty()) return {};
  const auto after = mentions.upper_bound(end);
  return (after == mentions.begin() ? after : std::prev(after))->second;
}

}  // namespace

void read_failures(const std::string& text, Machine& machine) {
  const auto add = [&](const std::string& status) {
    const auto same = [&](const Failure& failure) { return failure.status == status; };
    if (machine.failures.size() < kMostFailures && std::ranges::none_of(machine.failures, same))
      machine.failures.push_back({.status = status});
  };
  // SUCCESS is a failure only where a framework reports it as one.
  for (
      const char* pattern :
      {R"(cudnn_?status_?(?!_?success|cudnn)([a-z][a-z_]{5,70}))",
       R"(error[^\n]{0,40}cudnn_?status_?(success))",
       R"(\bcudnn[ _]status ((?:execution|alloc) failed|not (?:initialized|supported)|internal error|bad param))",
       R"(\b(execution_failed|not_initialized|not_supported|bad_param)\b)"}) {
    for (const Match& match : find_matches(text, pattern))
      add(kStatusPrefix + upper(replace_all(match.groups[0], " ", "_")));
  }
  for (const Match& match : find_matches(text, kNumberedStatus)) {
    const int number = std::stoi(match.groups[0]);
    const std::string name = status_named_by(number);
    if (name.empty()) continue;
    add(kStatusPrefix + name);
    if (number < 1000) continue;
    machine.cudnn_inferred_from = fmt::format("status {} has four digits, which means cuDNN 9", number);
  }
  if (has_text(text, "illegal memory access")) add("CUDA_ERROR_ILLEGAL_ADDRESS");
  for (const Match& match : find_matches(text, R"(\bcuda_error_[a-z_]{3,60})"))
    add(upper(text.substr(match.at, match.size)));
  if (!machine.failures.empty()) return;
  const std::string other = first_group(
      text,
      R"(\b((?:cuda|cudnn) error: [a-z_ -]{3,80}|unable to find an? (?:valid cudnn algorithm|engine)|)"
      R"(failed to (?:get|determine best cudnn) convolution algorithm|dnn library (?:initiali[sz]ation failed|is not found)|)"
      R"(no (?:valid )?execution plans|no valid (?:engine configs|convolution algorithms)|)"
      R"(failed to call (?:then|do)rnn[a-z]{7,8}|cublas_status_(?!success)[a-z_]{5,40}))");
  if (!other.empty()) add(std::string(trim(other)));
}

std::optional<size_t> find_complaint(const std::string& text, bool any_harmless) {
  // Each choice starts with a letter, so that the search skips most places.
  constexpr const char* kErrorLines =
      R"(e(?<=[a-z]e)(?:rror|xception) ?:|e(?<!\we)rror:|segmentation fault|core dumped)";
  constexpr const char* kSymptoms =
      R"(\b(?:traceback \(|fail(?:s|ed|ing|ure)?\b|crash|segfault|sigsegv|abort|killed|dies\b|died\b|fatal|hangs?\b|hung\b|hanging|)"
      R"(freez|stuck|stall(?:s|ed)\b|deadlock|nans?\b|infs?\b|non-?finite|diverg|garbage|corrupt|wrong|incorrect|inaccurate|)"
      R"(inconsistent|but source was compiled|incompatibility|mismatch|differ(?:s|ent (?:result|output|value))|non-?determin|slow(?:er|ly|down|ness)?\b|regress|leak|oom\b|)"
      R"((?:out of|more|times the) (?:memory|vram)|black (?:image|output)|all zeros|broke|cannot|can't|unable|could not (?!collect)|couldn't|)"
      R"(no longer|stop(?:s|ped)\b|(?:not|never) (?:be |been )?(?:work|found|run|start|load|detect|support|compatible|converg|us)|)"
      R"((?:does|did|wo|is)n't|missing|incompatible|unsupported|illegal|invalid|undefined symbol|too (?:old|long|much))|)"
      "错误|报错|失败|エラー|오류";
  constexpr const char* kVagueWords =
      R"((?:error|exception)s?\b|\b(?:bug|problem|issue|trouble|warning|userwarning|why|help)s?\b)";
  std::string said = text;
  take_matches(
      said,
      R"(\b(?:no|without|0|zero) (?:any |known )?(?:error|problem|issue|failure|crash|warning|nan|trouble)e?s?\b|)"
      R"(\nvulnerability [^\n]{0,300}|anything (?:is )?wrong|\bnothing (?:is )?(?:wrong|fail))");
  for (const char* pattern : {kErrorLines, kSymptoms, kVagueWords}) {
    if (pattern == kVagueWords && any_harmless) break;
    if (const std::optional<Match> match = first_match(said, pattern)) return match->at;
  }
  return std::nullopt;
}

void read_failed_op(const std::string& text, Machine& machine) {
  const std::vector<Match> errors =
      find_matches(text, R"(cudnn_?status|cudnn failure|(?:cuda|cudnn|frontend) error)");
  const size_t end = errors.empty() ? text.size() : text.find('\n', errors.back().at);
  machine.failed_op = op_named_near(text, end, &OpSigns::calls);
  if (machine.failed_op.empty()) machine.failed_op = op_named_near(text, end, &OpSigns::words);
}

}  // namespace dnnrepro
