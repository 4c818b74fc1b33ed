#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "base/files.hpp"

namespace dnnrepro {

// Tells dnnrepro's own files from the user's, so that an output replaces only an earlier output.

enum class FileKind {
  record,
  answer,  // the JSON of any command that writes no record
  page,
  junit,
  shrunk_case,
  generated_case,
  api_log,
  report,
  report_case,
  program,
  errata,
  output,  // of a program
  tensor
};

using FileKinds = std::vector<FileKind>;

// The content with a last line that says that dnnrepro wrote it, and as which kind: a comment, or in JSON the
// member `generator`. Tensors, logs and errata have formats that are not ours, and stay as they are.
std::string with_marker(FileKind kind, std::string content);

// Whether the file is absent, empty, a device or a pipe, or was written by dnnrepro as one of these kinds.
bool is_replaceable(const fs::path& path, const FileKinds& kinds);
// Throws InputError if it is not.
void require_replaceable(const fs::path& path, const FileKinds& kinds);
// Writes it with its marker, under a name that dnnrepro chose within the user's folder. Throws InputError.
void write_own_file(const fs::path& path, FileKind kind, std::string content);

// While it lives, new files and folders are for their owner alone.
class PrivateFiles {
 public:
  explicit PrivateFiles(bool wanted = true) : before_(umask(077)) {
    if (!wanted) umask(before_);
  }
  PrivateFiles(const PrivateFiles&) = delete;
  PrivateFiles& operator=(const PrivateFiles&) = delete;
  ~PrivateFiles() { umask(before_); }

 private:
  mode_t before_;
};

struct OwnName {
  const char* name;
  FileKind kind;
};

// What a bug report's folder may hold, apart from tensors.
const std::vector<OwnName>& report_files();
// Throws InputError if a report there would replace a file that is not dnnrepro's own.
void require_room_for_report(const fs::path& folder);

}  // namespace dnnrepro
