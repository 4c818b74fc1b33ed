#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace dnnrepro {

// Bad usage or input: the message is for the user, and the exit status is 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

enum ExitStatus : int {
  kExitFine = 0,
  kExitFailed = 1,
  kExitBadInput = 2,
  kExitAllSkipped = 3,
  kExitInterrupted = 130
};

}  // namespace dnnrepro
