#include "results/report/record.hpp"

#include <array>
#include <ctime>

#include "base/error.hpp"
#include "base/version.hpp"

namespace dnnrepro {

Record Record::starting_now(std::string command) {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &utc));
  return {std::move(command), std::string(program_version()), text.data()};
}

int Record::count(Verdict verdict) const {
  return static_cast<int>(
      std::count_if(results.begin(), results.end(), [&](const Result& r) { return r.verdict == verdict; }));
}

int Record::exit_status() const {
  if (interrupted) return kExitInterrupted;
  if (std::any_of(results.begin(), results.end(), [&](const Result& r) { return r.fails_run(strict); }))
    return kExitFailed;
  return count(Verdict::skipped) + count(Verdict::inconclusive) == std::ssize(results) ? kExitAllSkipped
                                                                                       : kExitFine;
}

}  // namespace dnnrepro
