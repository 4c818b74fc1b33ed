#pragma once

#include "base/files.hpp"
#include "model/case/schema.hpp"

namespace dnnrepro {

// Gathers cases from texts, files and folders. Errors are collected, so that one does not hide the next.
class CaseLoader {
 public:
  explicit CaseLoader(Schemas schemas) : schemas_(std::move(schemas)) {}

  // `origin` names the text in errors. Cases without an ID get `default_id`, or one from their fingerprint.
  void add_text(const std::string& text, const std::string& origin, const std::string& default_id = {},
                const fs::path& folder = ".");
  void add_path(const fs::path& file_or_folder);
  // A second case under an ID is an error, unless it is the same one named again.
  void add_case(Case c, const std::string& origin);
  void add_error(std::string message) { errors_.push_back(std::move(message)); }

  // Throws one InputError that lists every error.
  std::vector<Case> finish();

 private:
  void add_file(const fs::path& file, const fs::path& id_path);

  Schemas schemas_;
  std::vector<Case> cases_;
  std::map<std::string, std::string> origins_;  // by ID
  Strings errors_;
};

// The cases in one YAML text. Throws InputError.
std::vector<Case> parse_cases(const std::string& text, const Schemas& schemas);

}  // namespace dnnrepro
