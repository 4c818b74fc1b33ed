#include "cli/ctest_server.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <deque>
#include <future>
#include <list>
#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "cli/select.hpp"
#include "cli/suite.hpp"
#include "run/protocol.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kTestArgument = "--internal-ctest";  // CTEST_PID CASE [all]
constexpr std::string_view kServerArgument = "--internal-ctest-server";
constexpr std::string_view kEndArgument = "--internal-ctest-end";
constexpr int kListener = 3;
constexpr int kMostConnects = 1000;
constexpr int kMillisecondsBetweenLooks = 50;

// The socket of the ctest that started this process. It has no file, so nothing of it can be left behind.
class ServerAddress {
 public:
  ServerAddress() {
    // Containers may share a network, and still number their processes apart.
    std::error_code unknown;
    fmt::format("dnnrepro-ctest-{}-{}", fs::read_symlink("/proc/self/ns/pid", unknown).string(), getppid())
        .copy(address_.sun_path + 1, sizeof address_.sun_path - 1);
  }

  bool connect(const Descriptor& socket) const {
    return ::connect(socket.get(), get(), sizeof address_) == 0;
  }
  bool listen(const Descriptor& socket) const {
    return bind(socket.get(), get(), sizeof address_) == 0 && ::listen(socket.get(), SOMAXCONN) == 0;
  }

 private:
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_un address_{AF_UNIX, {}};
};

Descriptor new_socket() { return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

bool is_from_this_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

// What `dnnrepro run CASE --gpu all` prints.
std::string console_text(const Record& record) {
  const OutputFile file;
  std::FILE* stream = fdopen(dup(file.descriptor()), "w");
  Console console(stream, record.results.size(), 0, Detail::usual);
  console.begin(record.environment, false);
  for (const Result& result : record.results) console.show(result);
  print_ending(console, stream, record);
  std::fclose(stream);
  return file.tail(SIZE_MAX / 2);
}

class CaseServer {
 public:
  explicit CaseServer(pid_t ctest) : ctest_(ctest) { add_runner(); }

  // For a ctest that is going to ask for every default case. No other may run a case that was not asked for:
  // the user may have left it out because it hangs the GPU.
  void run_ahead_from(const std::string& first) {
    bool has_begun = false;
    for (const Case& c : builtin_cases()) {
      has_begun = has_begun || c.id == first;
      if (!has_begun || !is_in_default_run(c)) continue;
      in_order_.push_back(ahead_[c.id] = std::async(std::launch::deferred, [this, &c] { return run(c); }));
    }
    for (int job = 0; job < usable_cores(); ++job) {
      tasks_.push_back(std::async(std::launch::async, [this] {
        for (size_t turn = next_++; turn < in_order_.size() && !interrupted(); turn = next_++)
          in_order_[turn].wait();
      }));
    }
  }

  void serve() {
    while (!interrupted()) {
      if (kill(ctest_, 0) != 0) std::raise(SIGTERM);
      pollfd listener{kListener, POLLIN, 0};
      if (poll(&listener, 1, kMillisecondsBetweenLooks) <= 0) continue;
      Descriptor test(accept4(kListener, nullptr, nullptr, SOCK_CLOEXEC));
      if (!is_from_this_user(test)) continue;
      tasks_.remove_if([](const auto& task) {
        return task.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      });
      tasks_.push_back(std::async(std::launch::async, &CaseServer::answer, this, std::move(test)));
    }
  }

 private:
  void add_runner() {
    runners_.emplace_back(RunOptions{.gpu = static_cast<int>(runners_.size()),
                                     .memory_for_workers = kMemoryForWorkersOfARun,
                                     .timing = TimingMode::quick});
  }

  Record run(const Case& c) {
    const Stopwatch watch;
    std::call_once(has_every_gpu_, [&] {
      for (const size_t gpus = runners_.front().environment().gpus.size(); runners_.size() < gpus;)
        add_runner();
    });
    Record record = Record::starting_now("run");
    for (Runner& runner : runners_) record.results.push_back(runner.run(c));
    record.environment = runners_.front().environment();
    record.seconds = watch.seconds();
    return record;
  }

  Record record_of(const std::string& id) {
    std::unique_lock lock(mutex_);
    const auto begun = ahead_.extract(id);
    const std::vector<Case> cases = begun ? std::vector<Case>() : select_cases({id}, true);
    lock.unlock();
    return begun ? begun.mapped().get() : run(cases.at(0));
  }

  // If this throws, the test gets no answer, and runs its case itself.
  void answer(Descriptor socket) {
    Channel test(std::move(socket));
    std::string id;
    if (test.receive(id, INFINITY) != Channel::Outcome::received) return;
    if (id == kEndArgument) {
      last_caller_.emplace(std::move(test));
      std::raise(SIGTERM);
      return;
    }
    const Record record = record_of(id);
    test.send(json_text({{"status", record.exit_status()}, {"text", console_text(record)}}, -1));
  }

  pid_t ctest_;
  std::optional<Channel> last_caller_;  // it waits until this closes, after the workers have left the GPU
  std::deque<Runner> runners_;
  std::once_flag has_every_gpu_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Record>> ahead_;
  std::vector<std::shared_future<Record>> in_order_;
  std::atomic<size_t> next_ = 0;
  std::list<std::future<void>> tasks_;  // last, since they use the rest
};

void start_server(const Descriptor& listener, Strings arguments) {
  const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));  // ctest waits for whoever holds its pipes
  arguments.at(0) = kServerArgument;
  arguments.insert(arguments.begin(), real_path("/proc/self/exe"));
  Process({arguments,
           {},
           {{0, nowhere.get()}, {1, nowhere.get()}, {2, nowhere.get()}, {kListener, listener.get()}}})
      .release();
}

// Nothing if the server has died, or was never reached.
std::optional<std::string> ask(Descriptor socket, const std::string& question) {
  if (!is_from_this_user(socket)) return std::nullopt;
  Channel server(std::move(socket));
  std::string line;
  if (!server.send(question) || server.receive(line, INFINITY) != Channel::Outcome::received)
    return std::nullopt;
  return line;
}

// Tests may start side by side. The one that gets the address starts the server.
Descriptor connect_or_start(const Strings& arguments) {
  const ServerAddress address;
  for (int tries = 0; tries < kMostConnects; ++tries) {
    Descriptor socket = new_socket();
    if (address.connect(socket)) return socket;
    address.listen(socket) ? start_server(socket, arguments) : void(poll(nullptr, 0, 1));
  }
  return Descriptor();
}

int run_test(const Strings& arguments) {
  const std::string& id = arguments.at(2);
  // An editor may list the tests with one ctest, and then start them itself.
  const bool is_child_of_ctest = arguments.at(1) == std::to_string(getppid());
  const std::optional<std::string> line =
      is_child_of_ctest ? ask(connect_or_start(arguments), id) : std::nullopt;
  if (!line) return run_command_line({"run", id, "--gpu", "all"});
  const Json answer = Json::parse(*line);
  write_file("-", answer.at("text").get<std::string>());
  return answer.at("status");
}

}  // namespace

std::optional<int> serve_if_under_ctest(const Strings& arguments) {
  if (arguments.size() >= 3 && arguments[0] == kTestArgument) return run_test(arguments);
  if (arguments.size() >= 3 && arguments[0] == kServerArgument) {
    fcntl(kListener, F_SETFD, FD_CLOEXEC);
    catch_interrupts();
    CaseServer server(std::stoi(arguments[1]));
    if (arguments.back() == "all") server.run_ahead_from(arguments[2]);
    server.serve();
    return kExitFine;
  }
  if (arguments.size() != 1 || arguments[0] != kEndArgument) return std::nullopt;
  if (Descriptor socket = new_socket(); ServerAddress().connect(socket)) ask(std::move(socket), arguments[0]);
  return kExitFine;
}

}  // namespace dnnrepro
