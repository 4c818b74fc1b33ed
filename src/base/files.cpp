#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <tuple>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace dnnrepro {
namespace {

[[noreturn]] void reject_write(const fs::path& path, int error) {
  reject("cannot write {}: {}", path == "-" ? "standard output" : path.string(), std::strerror(error));
}

// Devices and pipes cannot be replaced by renaming.
bool is_special_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

fs::path partial_path(const fs::path& path) {
  return path.parent_path() / fmt::format(".dnnrepro-{}.partial", syscall(SYS_gettid));
}

// The new file gets the old one's group and mode, so that nobody gains or loses access.
Descriptor create_in_place_of(const fs::path& target, const fs::path& partial) {
  struct stat old {};
  const bool replaces = stat(target.c_str(), &old) == 0;
  Descriptor file(
      open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, replaces ? 0600 : 0666));
  if (!replaces || !file.valid()) return file;
  // Only a member may give a file to a group.
  std::ignore = fchown(file.get(), -1, old.st_gid);
  fchmod(file.get(), old.st_mode & ACCESSPERMS);
  return file;
}

}  // namespace

std::string read_file(const fs::path& path, size_t max_bytes) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) reject("cannot read {}: {}", path.string(), std::strerror(errno));
  std::string content;
  if (struct stat status{}; fstat(file.get(), &status) == 0)
    content.reserve(std::min<size_t>(status.st_size, max_bytes));
  std::array<char, 65536> block{};
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) reject("cannot read {}: {}", path.string(), std::strerror(errno));
    content.append(block.data(), count);
    if (content.size() > max_bytes) {
      reject("{} is larger than the limit of {}", path.string(), human_bytes(max_bytes));
    }
  }
  return content;
}

std::optional<std::string> try_read_file(const fs::path& path) {
  try {
    return read_file(path, size_t{64} << 20);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(descriptor, content.data(), content.size());
    if (count < 0 && errno != EINTR) return false;
    content.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

void write_file(const fs::path& path, std::string_view content) {
  // Standard output may be a log that is being added to, so it is never replaced.
  if (path == "-" || path == "/dev/stdout") {
    if (std::fwrite(content.data(), 1, content.size(), stdout) != content.size() || std::fflush(stdout) != 0)
      reject_write(path, errno);
    return;
  }
  if (path == "/dev/stderr" || is_special_file(path)) {
    if (std::fflush(stdout) != 0) reject_write("-", errno);
    const Descriptor file(path == "/dev/stderr" ? dup(STDERR_FILENO)
                                                : open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file.valid() || !write_all(file.get(), content)) reject_write(path, errno);
    return;
  }
  write_file_in_pieces(path, [&](int file) { return write_all(file, content) && fdatasync(file) == 0; });
}

void write_file_in_pieces(const fs::path& path, const std::function<bool(int)>& write) {
  if (is_special_file(path)) reject("{} is not a regular file", path.string());
  const fs::path target = real_path(path);
  const fs::path partial = partial_path(target);
  const Descriptor file = create_in_place_of(target, partial);
  try {
    if (!file.valid() || !write(file.get()) || rename(partial.c_str(), target.c_str()) != 0)
      reject_write(path, errno);
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
}

void require_writable(const fs::path& path) {
  if (path == "-" || is_special_file(path)) return;
  if (is_folder(path)) reject_write(path, EISDIR);
  if (struct stat status{}; stat(path.c_str(), &status) != 0 && errno != ENOENT) reject_write(path, errno);
  // Permissions alone do not show a file system that takes no files.
  const fs::path partial = partial_path(real_path(path));
  if (!create_in_place_of(path, partial).valid()) reject_write(path, errno);
  unlink(partial.c_str());
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) reject("cannot create the folder {}: {}", path.string(), error.message());
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    entries.push_back(it->path());
  }
  std::ranges::sort(entries);
  return entries;
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::canonical(path, error);
  return error ? path : resolved;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string file_name_for(std::string_view id) {
  constexpr size_t kLongest = 120;
  std::string name;
  bool reversible = !id.empty() && id.size() <= kLongest;
  for (const unsigned char c : id.substr(0, kLongest)) {
    const bool kept = std::isalnum(c) != 0 || (c == '-' && !name.empty());
    reversible = reversible && (kept || c == '/');
    name += kept ? static_cast<char>(c) : '_';
  }
  return reversible ? name : fmt::format("{}.{:08x}", name.empty() ? "case" : name, hash_bytes(id) >> 32);
}

}  // namespace dnnrepro
