#include "base/own_files.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/mapped_file.hpp"
#include "base/text.hpp"

namespace dnnrepro {
namespace {

// A .npy has no place for a marker that would leave its fingerprint alone, so its folder keeps a list.
constexpr const char* kTensorHashes = ".dnnrepro-tensors";

std::string marker_of(FileKind kind) {
  constexpr std::array kNames{
      "record", "answer",        "page",    "JUnit report", "shrunk case",       "generated case", "log",
      "report", "reported case", "program", "errata file",  "copy of an output", "tensor"};
  static_assert(kNames.size() == static_cast<size_t>(FileKind::tensor) + 1);
  return fmt::format("dnnrepro wrote this {}, and may replace it", kNames.at(static_cast<size_t>(kind)));
}

std::string hash_line(std::string_view content) { return fmt::format("{:016x}\n", hash_bytes(content)); }

std::string tensor_hashes_beside(const fs::path& path) {
  return try_read_file(path.parent_path() / kTensorHashes).value_or("");
}

bool is_own(const fs::path& path, FileKind kind) try {
  const MappedFile file(path, INT64_MAX);
  const std::string_view head = file.bytes().substr(0, 1 << 16);
  if (kind == FileKind::api_log) return has_text(head, "! CuDNN (v");
  if (kind == FileKind::errata) return has_text(head, R"("rule_id": "dnnrepro")");
  if (kind == FileKind::tensor) {
    const std::string hashes = tensor_hashes_beside(path);
    return !hashes.empty() && has_text(hashes, hash_line(file.bytes()));
  }
  // Only what closes a comment or an object may follow the marker. A file that was added to is the user's.
  return file.bytes().substr(0, file.bytes().find_last_not_of(" \r\n\"}->") + 1).ends_with(marker_of(kind));
} catch (const InputError&) {
  return false;  // it cannot be read
}

}  // namespace

std::string with_marker(FileKind kind, std::string content) {
  using enum FileKind;
  if (kind == tensor || kind == api_log || kind == errata) return content;
  const std::string marker = marker_of(kind);
  if (kind == record || kind == answer)
    return content.replace(content.rfind("\n}"), 1, fmt::format(",\n \"generator\": \"{}\"\n", marker));
  if (kind == page || kind == junit || kind == report) return content + fmt::format("<!-- {} -->\n", marker);
  const bool is_cpp = kind == program && content.starts_with("//");
  return content + fmt::format("{} {}\n", is_cpp ? "//" : "#", marker);
}

bool is_replaceable(const fs::path& path, const FileKinds& kinds) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored)) return true;
  return std::ranges::any_of(kinds, [&](FileKind kind) { return is_own(path, kind); });
}

void require_replaceable(const fs::path& path, const FileKinds& kinds) {
  if (is_replaceable(path, kinds)) return;
  reject("{} is {}, and would be overwritten; remove it, or name another place", printable(path.string()),
         is_own(path, FileKind::record) ? "the record of a run" : "not an earlier output of this kind");
}

void write_own_file(const fs::path& path, FileKind kind, std::string content) {
  require_replaceable(path, {kind});
  if (kind == FileKind::tensor) {
    const std::string hashes = tensor_hashes_beside(path);
    const std::string line = hash_line(content);
    if (!has_text(hashes, line)) write_file(path.parent_path() / kTensorHashes, hashes + line);
  }
  write_file(path, with_marker(kind, std::move(content)));
}

const std::vector<OwnName>& report_files() {
  static const std::vector<OwnName> files{
      {"report.md", FileKind::report},          {"case.yaml", FileKind::report_case},
      {"repro.cpp", FileKind::program},         {"repro.py", FileKind::program},
      {"cudnn-api.log", FileKind::api_log},     {"result.json", FileKind::record},
      {"short.cpp", FileKind::program},         {"short.py", FileKind::program},
      {"short_frontend.py", FileKind::program}, {"errata.json", FileKind::errata}};
  return files;
}

void require_room_for_report(const fs::path& folder) {
  for (const auto& [name, kind] : report_files()) require_replaceable(folder / name, {kind});
}

}  // namespace dnnrepro
