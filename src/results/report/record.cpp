#include "results/report/record.hpp"

#include <fmt/chrono.h>

#include "base/error.hpp"
#include "base/version.hpp"

namespace dnnrepro {

Record Record::starting_now(std::string command) {
  return {std::move(command), std::string(program_version()),
          fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))};
}

int64_t Record::count(Verdict verdict) const {
  return std::ranges::count(results, verdict, &Result::verdict);
}

int Record::exit_status() const {
  if (interrupted) return kExitInterrupted;
  if (std::ranges::any_of(results, [&](const Result& r) { return r.fails_run(strict); })) return kExitFailed;
  return count(Verdict::skipped) + count(Verdict::inconclusive) == std::ssize(results) ? kExitAllSkipped
                                                                                       : kExitFine;
}

}  // namespace dnnrepro
