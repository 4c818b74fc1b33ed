#include "import/record.hpp"

#include <cctype>
#include <charconv>

#include "base/text.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kClippedBytes = 60'000;
// The C library writes a longer record in pieces, between which another process may write.
constexpr size_t kOneWriteBytes = 3'500;
constexpr size_t kMaxFunctionName = 128;
constexpr size_t kMaxStreams = 256;

template <class Number>
void read_number_after(std::string_view text, std::string_view label, Number& number, int base = 10) {
  number = 0;
  if (const size_t at = text.find(label); at != std::string_view::npos)
    std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number, base);
}

bool is_name_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// With a tab or a no-break space.
bool has_odd_indentation(std::string_view text) {
  for (const char letter : text) {
    if (letter != ' ') return letter == '\t' || letter == '\xc2';
  }
  return false;
}

// A terminal pads its lines, a web page pads with no-break spaces, and each trip through Windows adds a CR.
std::string_view without_padding(std::string_view line) {
  while (true) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (!line.ends_with("\u00a0")) return line;
    line.remove_suffix(2);
  }
}

}  // namespace

void LogRecordReader::feed(std::string_view bytes) {
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    if (partial_line_.empty()) {
      take_line(bytes.substr(0, std::min(end, kMaxLogRecordBytes)));
    } else {
      take_line(partial_line_.append(bytes, 0, std::min(end, kMaxLogRecordBytes - partial_line_.size())));
      partial_line_.clear();
    }
    bytes.remove_prefix(end + 1);
  }
  partial_line_.append(bytes, 0, kMaxLogRecordBytes - partial_line_.size());
}

void LogRecordReader::finish() {
  take_line(partial_line_);
  partial_line_.clear();
  close_unfinished(unlabelled_);
  for (auto& [source, stream] : labelled_) close_unfinished(stream);
}

void LogRecordReader::take_line(std::string_view line) {
  line = without_padding(line);
  if (line.empty()) return;
  ++lines_;
  if (take_usual(line) || take_marked(line, nullptr)) return;
  const BareLine bare = without_prefix(line);
  if (take_marked(bare.text, &bare.source)) return;
  if (!take_unmarked(bare) && other_lines_) other_lines_(bare);
}

// Most lines continue the record of the line before, with the same prefix. They need no search.
inline bool LogRecordReader::take_usual(std::string_view line) {
  Stream* stream = &unlabelled_;
  if (!last_prefix_.empty()) {
    if (!is_last_prefix(line.substr(0, last_prefix_.size()))) return false;
    line.remove_prefix(last_prefix_.size());
    if (line.empty()) return true;
    stream = &stream_of(last_source_);
  }
  if (!stream->open || stream->record.level != 'I' || !line.starts_with("i! ")) return false;
  line.remove_prefix(3);
  if (line.starts_with("Time: ")) return true;
  if (line.starts_with("    ") ? has_odd_indentation(line.substr(4)) : !line.starts_with("Process="))
    return false;
  take_body(*stream, line);
  return true;
}

// Anything may stand before the marker: a timestamp, a rank, or a progress bar. A line is first tried
// as it came, without a `source`; one with tabs or no-break spaces comes again when it is bare.
bool LogRecordReader::take_marked(std::string_view line, const std::string* source) {
  for (size_t at = line.find("! ", 1); at != std::string_view::npos; at = line.find("! ", at + 1)) {
    const char level = line[at - 1];
    const bool header = level == 'I' || level == 'W' || level == 'E';
    if (!header && level != 'i' && level != 'w' && level != 'e') continue;
    const std::string_view text = line.substr(at + 2);
    const std::string& from = source != nullptr ? *source : source_of(line.substr(0, at - 1));
    if (header) {
      if (!take_header(stream_of(from), level, text)) continue;
      header_source_ = from;
      return true;
    }
    Stream& stream = body_stream_of(from);
    if (!stream.open || level != stream.record.level - 'A' + 'a') continue;
    if (source == nullptr && has_odd_indentation(text)) return false;
    if (text.starts_with("    ") || text.starts_with("Process=")) {
      take_body(stream, text);
    } else if (!text.starts_with("Time: ")) {
      if (source == nullptr) return false;
      if (level != 'i') {
        take_body(stream, "    " + std::string(text));  // a traceback has no nesting to lose
      } else if (has_text(text, ": type=cudnn")) {
        lost_indentation_ = true;
      } else {
        continue;
      }
    }
    return true;
  }
  return false;
}

// Julia's logger gives the level in its own words, and may start in the middle of a line.
bool LogRecordReader::take_unmarked(const BareLine& line) {
  const std::string_view text = line.text;
  if (const size_t at = text.find("CuDNN (v"); at != std::string_view::npos) {
    const std::string lead = line.logger + ' ' + std::string(text.substr(0, at));
    const std::string_view word = trim(lead);
    const char level = word.ends_with("Error:") ? 'E' : word.ends_with("Warning:") ? 'W' : 'I';
    Stream& stream = stream_of(line.source);
    if (!take_header(stream, level, text.substr(at))) return false;
    stream.marked = false;
    header_source_ = line.source;
    return at == 0;  // what stands before it is other output
  }
  if (!text.starts_with("    ") && !text.starts_with("Process=")) return false;
  Stream& stream = stream_of(line.source);
  if (!stream.open || stream.marked) return false;
  take_body(stream, text);
  return true;
}

bool LogRecordReader::is_last_prefix(std::string_view prefix) const {
  if (prefix == last_prefix_) return true;
  if (prefix.size() != last_prefix_.size() || !last_source_.empty()) return false;
  // Digits that are no part of a source are a time.
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  return std::ranges::equal(prefix, last_prefix_,
                            [&](char a, char b) { return a == b || (is_digit(a) && is_digit(b)); });
}

// Stripping every line's prefix would take longer than all the rest.
const std::string& LogRecordReader::source_of(std::string_view prefix) {
  if (is_last_prefix(prefix)) return last_source_;
  last_prefix_ = prefix;
  // With a marker's letter after it, the "12:" of `grep -n` is not taken for Slurm's "12: ".
  const BareLine bare = without_prefix(last_prefix_ + 'i');
  last_source_ = bare.source;
  // Before a marker, a host's name or address and a colon can only be a label, as pdsh writes them.
  const std::string& label = bare.text;
  if (label.ends_with(": i") && label.find(' ') + 2 == label.size() &&
      (std::isalpha(static_cast<unsigned char>(label[0])) != 0 || std::ranges::count(label, '.') == 3))
    last_source_ += label;
  return last_source_;
}

LogRecordReader::Stream& LogRecordReader::stream_of(const std::string& source) {
  if (source.empty()) return unlabelled_;
  if (labelled_.size() >= kMaxStreams && !labelled_.contains(source)) {
    const auto idlest =
        std::ranges::min_element(labelled_, {}, [](const auto& one) { return one.second.last_line; });
    close_unfinished(idlest->second);
    labelled_.erase(idlest);
  }
  const auto [found, is_new] = labelled_.try_emplace(source);
  if (is_new) found->second.record.stream = lines_;
  found->second.last_line = lines_;
  return found->second;
}

// A header that continues a line of other output may have a label that its body lacks, or lack the body's.
LogRecordReader::Stream& LogRecordReader::body_stream_of(const std::string& source) {
  Stream& stream = stream_of(source);
  if (!stream.open && header_line_ + 1 == lines_ && source.empty() != header_source_.empty()) {
    Stream& opened = stream_of(header_source_);
    std::swap(stream, opened);
    std::swap(stream.record.stream, opened.record.stream);
  }
  return stream;
}

bool LogRecordReader::take_header(Stream& stream, char level, std::string_view text) {
  constexpr std::string_view kBeforeName = ") function ";
  if (!text.starts_with("CuDNN (v")) return false;
  const size_t at = text.substr(0, 64).find(kBeforeName);
  if (at == std::string_view::npos) return false;
  const std::string_view rest = text.substr(at + kBeforeName.size(), kMaxFunctionName);
  size_t length = 0;
  while (length < rest.size() && is_name_character(rest[length])) ++length;
  if (length == 0 || !rest.substr(length).starts_with('(')) return false;

  LogRecord& record = stream.record;
  const bool was_open = stream.open;
  close_unfinished(stream);
  stream.broke_in = was_open && record.ending == LogRecord::Ending::broken;
  stream.open = true;
  stream.marked = true;
  header_line_ = lines_;
  record.level = level;
  record.function.assign(rest, 0, length);
  record.body.clear();
  read_number_after(text, "(v", record.version);
  return true;
}

void LogRecordReader::take_body(Stream& stream, std::string_view text) {
  LogRecord& record = stream.record;
  if (!text.starts_with("Process=")) {
    if (record.body.size() < kMaxLogRecordBytes) record.body.append(text).push_back('\n');
    return;
  }
  if (text.find("; GPU=") == std::string_view::npos) return;  // cut short, perhaps inside a number
  read_number_after(text, "Process=", record.process);
  read_number_after(text, "Thread=", record.thread);
  if (text.find("; GPU=NULL") == std::string_view::npos) read_number_after(text, "; GPU=", record.gpu);
  read_number_after(text, "Handle=0x", record.handle, 16);
  record.ending = record.body.size() >= kMaxLogRecordBytes                 ? LogRecord::Ending::clipped
                  : stream.broke_in && record.body.size() > kOneWriteBytes ? LogRecord::Ending::spliced
                                                                           : LogRecord::Ending::whole;
  stream.open = false;
  sink_(record);
}

void LogRecordReader::close_unfinished(Stream& stream) {
  if (!stream.open) return;
  stream.open = false;
  LogRecord& record = stream.record;
  record.ending =
      record.body.size() >= kClippedBytes ? LogRecord::Ending::clipped : LogRecord::Ending::broken;
  sink_(record);
}

}  // namespace dnnrepro
