#pragma once

#include <map>
#include <optional>

#include "base/files.hpp"
#include "base/json.hpp"
#include "model/case/case.hpp"

namespace dnnrepro {

inline constexpr const char* kDataNotSaved = "Assumed: the data, which was not saved.";

// An error that the log records.
struct LoggedFailure {
  std::string call;     // the public name, such as cudnnCTCLoss
  std::string status;   // without "CUDNN_STATUS_"
  std::string message;  // cuDNN's own reason

  bool operator==(const LoggedFailure&) const = default;
};

struct ImportedCase {
  Case c;                                  // normalised, with an ID, a title, a note and tags
  int64_t calls = 0;                       // compute calls folded into it
  std::optional<LoggedFailure> failure{};  // one of its calls failed
  bool last_before_crash = false;          // it holds the last compute call of a program that ended badly
  int64_t failure_place = 0;               // the last failing call's position among the records
  int gpu = 0;                             // on which that call, or the last before a crash, ran
  std::string key{};                       // its calls' folding_key()

  bool is_suspect() const { return failure || last_before_crash; }
};

// What an API log, or a text with a framework's dump, held.
struct Imported {
  std::vector<ImportedCase> cases;            // in order of first appearance
  std::map<std::string, int64_t> uncovered;   // compute calls that gave no case, by name and reason
  std::vector<LoggedFailure> other_failures;  // errors that belong to no case, such as cudnnCreate's
  std::optional<Version> cudnn;
  int64_t records = 0;
  int64_t damaged_records = 0;  // cut off, or broken into by other output
  std::string unreadable{};     // why, if there are compute calls and none could be read

  // The case to look at first: the last failure, unless the program survived that refusal and crashed later.
  // May be null.
  const ImportedCase* suspect() const;
  // Each is kept once, and only the first few.
  void add_other_failure(const LoggedFailure& failure);
};

// A few lines for people: the cases, what failed, and what gave no case.
std::string import_summary(const Imported& log);
Json import_json(const Imported& log);
// Every case as one YAML stream.
std::string cases_yaml(const Imported& log);
// One file for each case, named by its ID. Throws InputError.
void write_case_files(const Imported& log, const fs::path& folder);

}  // namespace dnnrepro
