#include <csignal>
#include <cstdio>

#include "base/interrupt.hpp"
#include "base/standard_streams.hpp"
#include "cli/command.hpp"
#include "cli/ctest_server.hpp"
#include "run/worker.hpp"

int main(int argc, char** argv) {
  using namespace dnnrepro;
  const auto complain = [](const char* message, int status) {
    std::fflush(stdout);
    std::fprintf(stderr, "dnnrepro: %s\n", message);
    return status;
  };
  // A parent that ignores it hands that on, and children's exit statuses would then be lost.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    serve_if_worker(argc, argv);
    const Strings arguments(argv + 1, argv + argc);
    const std::optional<int> under_ctest = serve_if_under_ctest(arguments);
    const int status = under_ctest ? *under_ctest : run_command_line(arguments);
    if (lost_standard_output())
      return complain("cannot write standard output", status == kExitFine ? kExitBadInput : status);
    return status;
  } catch (const InputError& error) {
    return complain(error.what(), kExitBadInput);
  } catch (const Interrupted&) {
    return complain("interrupted", kExitInterrupted);
  } catch (const std::bad_alloc&) {
    return complain("out of host memory", kExitFailed);
  } catch (const std::exception& error) {
    return complain(error.what(), kExitFailed);
  }
}
