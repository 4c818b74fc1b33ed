#pragma once

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "ops/op.hpp"
#include "results/check/result.hpp"
#include "run/runner.hpp"

namespace dnnrepro {

// What the parent and a worker say to each other, as lines of JSON on a socket.

inline constexpr int kWorkerSocket = 3;
inline constexpr std::string_view kWorkerArgument = "--internal-worker";

struct Request {
  std::string case_json{};
  bool setup_only = false;
  TimingMode timing = TimingMode::none;
  bool cold_l2 = false;
  bool runs_alone = false;
  bool takes_turns = false;  // the worker asks before each stage, and goes on at the parent's next line
};

enum class Stage { none, calls, timing };

struct Reply {
  bool final = true;  // a starting worker reports as it goes, in case it dies
  Result result{};    // its failure, timing, and the buffers that changed and should not have
  Readbacks readbacks{};
  int64_t requested_bytes = 0;
  std::optional<Environment> environment{};  // when it has learnt more
  bool out_of_host_memory = false;
  Stage waits_before = Stage::none;
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);
Request decode_request(const std::string& line);
Reply decode_reply(const std::string& line);

class Channel {
 public:
  enum class Outcome { received, closed, timed_out };

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // A file descriptor may travel with the line.
  bool send(std::string line, int file = -1) const;
  // Throws Interrupted after Ctrl-C.
  Outcome receive(std::string& line, double seconds);
  Descriptor take_file() { return std::exchange(file_, Descriptor()); }

 private:
  Descriptor socket_;
  Descriptor file_;
  std::string pending_;
};

}  // namespace dnnrepro
