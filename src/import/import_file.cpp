#include <fcntl.h>

#include <cstring>

#include "base/descriptor.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "import/dumps/dump_finder.hpp"
#include "import/importer.hpp"
#include "import/parse_call.hpp"

namespace dnnrepro {
namespace {

// Why a log gave no case, if the reason is that none of its compute records could be read.
std::string why_unreadable(const Imported& log, bool lost_indentation) {
  bool incomplete = false;
  for (const auto& [name, count] : log.uncovered) {
    if (has_text(name, kIncompleteRecord)) {
      incomplete = true;
    } else if (name.ends_with(')') && !lost_indentation) {
      return "";  // it was read, and has a reason of its own
    }
  }
  if (!incomplete || !log.cases.empty()) return "";
  return lost_indentation
             ? "the log has lost its indentation, which shows what belongs to each descriptor. Use the "
               "original file, or paste it in a code block"
             : "every call that could give a case is cut off, or mixed with other output. Use the whole "
               "text; for a log, have each process write its own with CUDNN_LOGDEST_DBG=cudnn-%i.log";
}

// Takes cases from the best source that a text has: compute calls, or else dumps, or else queries.
class TextImporter {
 public:
  void feed(std::string_view bytes) {
    const std::string_view text = decoder_.decode(bytes);
    // Some clipboards end each line with a CR alone.
    has_text(text, "\n") ? reader_.feed(text) : reader_.feed(replace_all(std::string(text), "\r", "\n"));
  }

  Imported finish() {
    reader_.finish();
    Imported log = calls_.finish();
    if (log.cases.empty()) {
      add_dumps(log, dumps_.finish());
      if (log.cases.empty() && !calls_.saw_compute_call()) {
        Imported asked = queries_.finish();
        if (!asked.cases.empty() || (log.uncovered.empty() && !asked.uncovered.empty()))
          log = std::move(asked);
      }
    }
    log.unreadable = why_unreadable(log, reader_.lost_indentation());
    return log;
  }

 private:
  void take_record(const LogRecord& record) {
    calls_.take(record);
    if (!calls_.saw_compute_call()) queries_.take(record);
  }

  void take_other_line(const BareLine& line) {
    // Julia logs no failure, but prints its exception among the records.
    if (const size_t at = line.text.find("CUDNNError: "); at != std::string::npos) {
      const std::string status = status_from(line.text + ' ', at);
      for (Importer* importer : {&calls_, &queries_}) importer->note_fatal_status(status);
    }
    dumps_.take(line);
  }

  static void add_dumps(Imported& log, Imported dumps) {
    log.cases = std::move(dumps.cases);
    log.records += dumps.records;
    log.uncovered.merge(dumps.uncovered);
    append(log.other_failures, dumps.other_failures);
    if (!log.cudnn) log.cudnn = dumps.cudnn;
  }

  Importer calls_;
  Importer queries_{Importer::Reads::queries};
  DumpFinder dumps_;
  TextDecoder decoder_;
  LogRecordReader reader_{[this](const LogRecord& record) { take_record(record); },
                          [this](const BareLine& line) { take_other_line(line); }};
};

}  // namespace

Imported import_text(std::string_view text) {
  TextImporter importer;
  importer.feed(text);
  return importer.finish();
}

Imported import_file(const fs::path& path) {
  const std::string name = path == "-" ? "standard input" : printable(path.string());
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) reject("cannot read {}: {}", name, std::strerror(errno));
  TextImporter importer;
  std::string buffer(size_t{256} << 10, '\0');
  for (bool at_start = true;; at_start = false) {
    stop_if_interrupted();
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count < 0) reject("cannot read {}: {}", name, std::strerror(errno));
    if (count == 0) break;
    const std::string_view bytes(buffer.data(), count);
    if (const BinaryFormat* format = binary_format_at(bytes);
        at_start && format != nullptr && !format->unpacker.empty()) {
      reject("the log is {}; try: {} {} | dnnrepro import -",
             format->name == "zip" ? "in a zip archive" : "compressed", format->unpacker,
             path == "-" ? "LOG" : printable(shell_quote(path.string())));
    }
    importer.feed(bytes);
  }
  Imported imported = importer.finish();
  if (imported.records == 0) {
    reject(
        "{} holds no cuDNN API log, and no framework's dump of a call. Make a log with CUDNN_LOGLEVEL_DBG=3 "
        "CUDNN_LOGDEST_DBG=FILE (for cuDNN 8, CUDNN_LOGINFO_DBG=1 too), or use `dnnrepro capture -- CMD`",
        name);
  }
  if (!imported.unreadable.empty() && imported.other_failures.empty())
    reject("no call in {} can be read: {}", name, imported.unreadable);
  return imported;
}

}  // namespace dnnrepro
