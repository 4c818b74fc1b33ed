#include <fcntl.h>

#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "import/importer.hpp"

namespace dnnrepro {
namespace {

void refuse_compressed(std::string_view start, const fs::path& path) {
  for (const auto& [magic, tool] : {std::pair{"\x1f\x8b", "gzip"}, std::pair{"\xfd\x37zXZ", "xz"},
                                    std::pair{"\x28\xb5\x2f\xfd", "zstd"}, std::pair{"BZh9", "bzip2"}}) {
    if (start.starts_with(magic)) {
      reject("the log is compressed; try: {} -dc {} | dnnrepro import -", tool,
             path == "-" ? "LOG" : printable(shell_quote(path.string())));
    }
  }
}

}  // namespace

Imported import_text(std::string_view log) {
  Importer importer;
  LogRecordReader reader([&](const LogRecord& record) { importer.take(record); });
  reader.feed(log);
  reader.finish();
  return importer.finish();
}

Imported import_file(const fs::path& path) {
  const std::string name = path == "-" ? "standard input" : printable(path.string());
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) reject("cannot read {}: {}", name, std::strerror(errno));
  Importer importer;
  LogRecordReader reader([&](const LogRecord& record) { importer.take(record); });
  std::string buffer(size_t{256} << 10, '\0');
  bool is_utf16 = false;
  for (bool at_start = true;; at_start = false) {
    stop_if_interrupted();
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count < 0) reject("cannot read {}: {}", name, std::strerror(errno));
    if (count == 0) break;
    std::string_view bytes(buffer.data(), count);
    if (at_start) {
      refuse_compressed(bytes, path);
      is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
    }
    // PowerShell redirects in UTF-16. The log itself is ASCII.
    if (is_utf16) bytes = {buffer.begin(), std::remove(buffer.begin(), buffer.begin() + count, '\0')};
    reader.feed(bytes);
  }
  reader.finish();
  Imported imported = importer.finish();
  if (imported.records == 0) {
    reject(
        "{} holds no cuDNN API log. Make one with CUDNN_LOGLEVEL_DBG=3 CUDNN_LOGDEST_DBG=FILE (for cuDNN 8, "
        "CUDNN_LOGINFO_DBG=1 too), or use `dnnrepro capture -- CMD`",
        name);
  }
  return imported;
}

}  // namespace dnnrepro
