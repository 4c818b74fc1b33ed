#include "import/dumps/dump_finder.hpp"

#include "import/case_folder.hpp"
#include "import/dumps/dump.hpp"
#include "import/record_readings.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxExcerpts = 1024;
constexpr size_t kMaxExcerptBytes = size_t{4} << 20;  // of all ranks together
constexpr size_t kBytesNearDump = 4096;
constexpr size_t kBytesAfterDump = 65'536;
constexpr size_t kMaxUnreadDumps = 20;
// PyTorch's dump ends ten lines after its last mention of cuDNN, and pasting may double the line breaks.
constexpr int kLinesAfterMention = 24;

constexpr DumpForm kDumpForms[] = {{"PyTorch's error message", "ConvolutionParams", read_torch_params},
                                   {"PyTorch's error message", "data = torch.randn(", read_torch_snippet},
                                   {"XLA's text", "custom-call(", read_xla_convolution},
                                   {"TensorFlow's error message", "[rnn_mode, ", read_tensorflow_rnn},
                                   {"cudnn-frontend's JSON", "\"context\"", read_frontend_graph}};

bool mentions_cudnn(std::string_view line) {
  return std::ranges::any_of(kDumpForms, [&](const DumpForm& form) { return has_text(line, form.marker); }) ||
         has_text(line, "DNN") || has_text(line, "cudnn") || has_text(line, "data_type\"");
}

class DumpReader {
 public:
  void read_all(std::string_view text, const DumpForm& form) {
    size_t start = 0;
    for (size_t at = text.find(form.marker); at != std::string_view::npos;) {
      const size_t next = text.find(form.marker, at + 1);
      start = std::max(start, at - std::min(at, kBytesNearDump));
      read({text.substr(start, at - start), text.substr(at, std::min(next - at, kBytesAfterDump)),
            text.substr(at, kBytesNearDump)},
           form);
      start = std::exchange(at, next);
    }
  }

  Imported finish() {
    result_.cases = folder_.cases(result_.cudnn, join(origins_, " and "));
    // A framework repeats its message, not always in full.
    if (result_.suspect() != nullptr) result_.other_failures.clear();
    return std::move(result_);
  }

 private:
  void read(const DumpText& text, const DumpForm& form) {
    Dump dump;
    std::string reason;
    try {
      form.read(text, dump);
      if (dump.reading) add(dump, form);
    } catch (const IncompleteCall&) {
      reason = kIncompleteRecord;
    } catch (const UncoveredCall& uncovered) {
      reason = uncovered.reason;
    } catch (const InputError& error) {
      reason = error.what();
    }
    if (dump.function.empty()) return;
    ++result_.records;
    if (reason.empty() || result_.uncovered.size() >= kMaxUnreadDumps) return;
    ++result_.uncovered[fmt::format("{} ({})", dump.function, printable(reason.substr(0, 200)))];
    if (!dump.status.empty()) result_.add_other_failure({dump.function, dump.status, ""});
  }

  void add(const Dump& dump, const DumpForm& form) {
    CallOutcome outcome;
    if (!dump.status.empty()) outcome.failure = {dump.function, dump.status, ""};
    folder_.add(*dump.reading, result_.records + 1, outcome);
    if (!result_.cudnn) result_.cudnn = dump.cudnn;
    if (!contains(origins_, form.origin)) origins_.emplace_back(form.origin);
  }

  CaseFolder folder_;
  Strings origins_;
  Imported result_;
};

}  // namespace

void DumpFinder::take(const BareLine& line) {
  if (excerpts_.size() >= kMaxExcerpts && !excerpts_.contains(line.source)) return;
  Excerpt& excerpt = excerpts_[line.source];
  if (mentions_cudnn(line.text)) excerpt.lines_to_keep = kLinesAfterMention + 1;
  if (excerpt.lines_to_keep == 0) {
    excerpt.previous.assign(line.text, 0, kBytesNearDump).push_back('\n');
    return;
  }
  --excerpt.lines_to_keep;
  bytes_ += excerpt.previous.size() + line.text.size() + 1;
  excerpt.text.append(std::exchange(excerpt.previous, {})).append(line.text).push_back('\n');
  if (bytes_ <= kMaxExcerptBytes) return;
  // The error that ends a program comes last.
  bytes_ = 0;
  for (auto& [source, kept] : excerpts_) {
    kept.text = kept.text.substr(kept.text.size() / 2);
    bytes_ += kept.text.size();
  }
}

Imported DumpFinder::finish() const {
  DumpReader reader;
  for (const auto& [source, excerpt] : excerpts_) {
    for (const DumpForm& form : kDumpForms) reader.read_all(excerpt.text, form);
  }
  return reader.finish();
}

}  // namespace dnnrepro
