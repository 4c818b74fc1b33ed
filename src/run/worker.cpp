#include "run/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include <new>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/path_text.hpp"
#include "model/case/read_case.hpp"
#include "run/arena.hpp"
#include "run/gpu/monitor.hpp"
#include "run/protocol.hpp"
#include "run/timer.hpp"

namespace dnnrepro {
namespace {

TensorCheck failed_check_of(const MemoryDamage& damage) {
  return {.name = damage.buffer,
          .problem = damage.kind == MemoryDamage::Kind::overrun ? "overrun" : "changed",
          .wrong = damage.count,
          .worst = {{damage.index, damage.at, damage.found, damage.expected}}};
}

// However the parent ends, and whatever call this process is stuck in, it follows.
void follow_parent() {
  std::thread([] {
    pollfd socket{kWorkerSocket, POLLRDHUP, 0};
    while (poll(&socket, 1, -1) <= 0) {
    }
    _exit(0);
  }).detach();
}

class Server {
 public:
  Server(fs::path library, int gpu) : library_(std::move(library)), gpu_(gpu) {}

  void serve() {
    Reply hello;
    attempt(hello, [&] { start(); });
    hello.environment = snapshot();
    channel_.send(encode(hello));
    for (std::string line; channel_.receive(line, INFINITY) == Channel::Outcome::received;)
      channel_.send(encode(execute_if_it_fits(decode_request(line))));
  }

 private:
  template <class Work>
  void attempt(Reply& reply, Work work) {
    try {
      work();
    } catch (const CallFailed& failed) {
      if (!reply.result.failure) reply.result.failure = failed.failure;
    }
  }

  // The driver's failure is the one to report, but cuDNN's version is wanted even then.
  void start() {
    Reply driver_start;
    attempt(driver_start, [&] {
      environment_.driver_cuda = driver_.emplace().cuda_version();
      environment_.gpus = driver_->start();
    });
    channel_.send(encode(Reply{.final = false, .result = driver_start.result, .environment = snapshot()}));
    attempt(driver_start, [&] {
      if (library_.empty())
        throw CallFailed{{"dlopen", kLibraryNotLoaded, "no libcudnn was found; name one with --cudnn"}};
      cudnn_.emplace(library_).describe(environment_);
    });
    channel_.send(encode(Reply{.final = false, .environment = snapshot()}));
    if (driver_start.result.failure) throw CallFailed{*driver_start.result.failure};
    if (std::cmp_greater_equal(gpu_, environment_.gpus.size()))
      throw CallFailed{
          {"cuDeviceGet", "CUDA_ERROR_INVALID_DEVICE",
           fmt::format("there is no GPU {}: the driver lists {}", gpu_, environment_.gpus.size())}};
    driver_->open_context(gpu_);
    environment_.gpus.at(gpu_).free_bytes = driver_->free_bytes();
    cudnn_->create_handle();
    cudnn_->require_own_parts();
    timer_.emplace(*driver_, *cudnn_);
  }

  Environment snapshot() {
    environment_.libraries =
        map_each(loaded_libraries(), [](const fs::path& path) { return path_text(real_path(path)); });
    return environment_;
  }

  void await_turn(const Request& request, Stage stage) {
    if (!request.takes_turns) return;
    channel_.send(encode(Reply{.final = false, .waits_before = stage}));
    std::string line;
    channel_.receive(line, INFINITY);
  }

  Reply execute_if_it_fits(const Request& request) {
    try {
      return execute(request);
    } catch (const std::bad_alloc&) {
      return {.out_of_host_memory = true};
    }
  }

  Reply execute(const Request& request) {
    const Case c = case_from_json(Json::parse(request.case_json), all_ops());
    const Plan plan = plan_of(c);
    const Arena arena(plan.tensors(), channel_.take_file());
    Executor executor(*driver_, *cudnn_, plan, arena.tensors(),
                      [&](const char* call) { arena.set_current_call(call); });
    Reply reply;
    attempt(reply, [&] {
      executor.run_setup();
      if (request.setup_only) return;
      await_turn(request, Stage::calls);
      executor.run_calls();
      for (const MemoryDamage& damage : executor.collect())
        reply.result.tensors.push_back(failed_check_of(damage));
      if (request.timing != TimingMode::none) await_turn(request, Stage::timing);
      if (request.timing == TimingMode::quick) reply.result.timing = timer_->quick(executor);
      if (request.timing == TimingMode::careful) {
        Timing& timing = reply.result.timing.emplace(timer_->careful(executor, request.cold_l2));
        if (!environment_.stand_in) timing.disturbances = gpu_disturbances(environment_.gpus.at(gpu_).pci);
      }
    });
    reply.readbacks = executor.readbacks();
    reply.requested_bytes = executor.requested_bytes();
    if (loaded_libraries().size() != environment_.libraries.size()) {
      reply.environment = snapshot();
      attempt(reply, [&] { cudnn_->require_own_parts(); });
    }
    return reply;
  }

  fs::path library_;
  int gpu_;
  Channel channel_{Descriptor(kWorkerSocket)};
  Environment environment_;
  std::optional<Driver> driver_;
  std::optional<Cudnn> cudnn_;
  std::optional<Timer> timer_;
};

}  // namespace

void serve_if_worker(int argc, char** argv) {
  if (argc != 4 || argv[1] != kWorkerArgument) return;
  const rlimit no_core{0, 0};  // a core file with a CUDA context in it takes gigabytes
  setrlimit(RLIMIT_CORE, &no_core);
  fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
  follow_parent();
  Server server(argv[2], std::stoi(argv[3]));
  server.serve();
  _exit(0);
}

}  // namespace dnnrepro
