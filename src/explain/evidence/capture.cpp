#include "explain/evidence/capture.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "explain/evidence/program_log.hpp"
#include "explain/evidence/signal_relay.hpp"
#include "explain/evidence/stderr_tee.hpp"
#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

constexpr int kPollMilliseconds = 10;
constexpr double kSecondsBeforeProgress = 2;
constexpr double kSecondsToTidyUp = 5;

// Makes the jobs that a launcher leaves behind our children, so that we can tell when and how they end.
class Subreaper {
 public:
  Subreaper() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
  Subreaper(const Subreaper&) = delete;
  Subreaper& operator=(const Subreaper&) = delete;
  ~Subreaper() { prctl(PR_SET_CHILD_SUBREAPER, 0); }
};

// The order in which incidents are likely to be what the user came about.
int rank_of(const Incident& incident) {
  using Kind = Incident::Kind;
  if (incident.only_imprecise) return 8;
  if (incident.survived) return 7;
  if (incident.kind == Kind::nonfinite_input) return 6;  // one rank's NaN reaches all the others
  if (incident.kind > Kind::wrong) return incident.tentative ? 4 : 5;
  if (incident.kind == Kind::wrong) return 3;
  if (incident.kind == Kind::crashed) return 2;  // a launcher kills the other ranks wherever they are
  return incident.failure && is_refusal(incident.failure->status) ? 1 : 0;
}

// A process that has only closed its descriptors is still there.
bool is_gone(int process) {
  const std::string status = try_read_file(fmt::format("/proc/{}/stat", process)).value_or("");
  return status.empty() || has_text(status.substr(status.rfind(')')), ") Z ");
}

// Each process and thread of the program uses some of our descriptors. The program has already started, so it
// keeps its own limit.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Session {
 public:
  explicit Session(const CaptureOptions& options) : options_(options), shared_(options) {}

  Captured run(const Strings& command) {
    std::optional<StderrTee> tee;
    Launch launch{command, options_.variables};
    launch.variables.merge(server_.variables());
    launch.variables.merge(log_.variables());
    if (options_.checks) launch.variables[watcher::kChecksVariable] = "1";
    if (options_.output_to_stderr) launch.descriptors[STDOUT_FILENO] = STDERR_FILENO;
    if (options_.checks) launch.descriptors[STDERR_FILENO] = tee.emplace().programs_end();
    std::fflush(nullptr);
    {
      const Subreaper subreaper;
      const Stopwatch running;
      Process program(launch);
      // An earlier log is given up only once there is a program to write the next. A pipe has no size.
      std::error_code no_file;
      fs::resize_file(options_.keep_log, 0, no_file);
      allow_many_descriptors();
      follow(program);
      wait_for_what_is_left();
      captured_.seconds = running.seconds();
    }
    captured_.since_end = Stopwatch();
    if (tee) captured_.error_output = tee->finish();
    const bool interrupted = requests_ > 0 || captured_.status == kExitInterrupted;
    const bool failed =
        (captured_.status != 0 || job_failed_) && !captured_.stopped && !(interrupted && options_.checks);
    captured_.ending = Ending::of(failed, interrupted, captured_.error_output);
    server_.hang_up();
    conclude();
    return std::move(captured_);
  }

 private:
  // False if there is no child left at all.
  bool reap_orphans(pid_t program) {
    for (siginfo_t child{};; child = {}) {
      // Other threads wait for their own children.
      if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) != 0) return false;
      if (child.si_pid == 0 || child.si_pid == program) return true;
      waitpid(child.si_pid, nullptr, 0);
      job_failed_ = job_failed_ || (child.si_status != 0 && server_.process_with_id(child.si_pid) != nullptr);
    }
  }

  bool poll_once() {
    const bool log_is_open = log_.read_for(kPollMilliseconds);
    const std::vector<int> connected = server_.connected_ids();
    for (const auto& process : server_.processes()) {
      if (!process->has_ended())
        process->follow_calls(!contains(connected, process->id()) && is_gone(process->id()));
    }
    if (options_.stops_at_defect && !captured_.stopped && since_looking_.seconds() > 0.25) {
      since_looking_ = Stopwatch();
      captured_.stopped = has_defect();
      if (captured_.stopped) signal_program(SIGTERM);
    }
    if (captured_.stopped && since_looking_.seconds() > kSecondsToTidyUp) signal_program(SIGKILL);
    return log_is_open;
  }

  bool has_defect() const {
    Strings notes;
    for (const auto& process : server_.processes()) {
      for (const Incident& incident : process->incidents({.is_over = false}, notes)) {
        // A check that is still waiting may explain it.
        const bool is_final = incident.kind != Incident::Kind::unclear ||
                              (shared_.checker.waiting() == 0 && incident.snapshot != nullptr);
        if (is_final && !incident.tentative) return true;
      }
    }
    return false;
  }

  void signal_program(int signal) const {
    if (program_id_ != 0) kill(program_id_, signal);
    for (const int id : server_.connected_ids()) kill(id, signal);
  }

  void follow(Process& program) {
    program_id_ = program.id();
    std::optional<int> status;
    while (!(status = program.wait(0))) {
      // A process that waits for a hung GPU heeds no Ctrl-C.
      if (SignalRelay::take_request(program.id()) && ++requests_ >= 3) signal_program(SIGKILL);
      reap_orphans(program.id());
      poll_once();
    }
    program_id_ = 0;
    if (SignalRelay::take_request()) ++requests_;  // the program has ended, so there is no one to pass it to
    captured_.status = *status;
  }

  // A launcher may end before its job has touched cuDNN. Once cuDNN has been used, only its users are waited
  // for: other processes may be servers that never end.
  void wait_for_what_is_left() {
    const bool may_be_launcher =
        captured_.status == 0 && requests_ == 0 && !captured_.stopped &&
        ((server_.processes().empty() && !log_.has_records()) || has_running_process());
    bool announced = false;
    for (const Stopwatch waited;;) {
      const bool jobs_left = reap_orphans(0) && may_be_launcher;
      if (!jobs_left) log_.close();
      if (!poll_once() && !jobs_left && server_.connected_ids().empty()) return;
      if (SignalRelay::take_request()) {
        ++requests_;
        return;
      }
      if (waited.seconds() > kSecondsBeforeProgress && !std::exchange(announced, true))
        fmt::print(stderr,
                   "dnnrepro: waiting for processes that the program left running; Ctrl-C stops this\n");
    }
  }

  bool has_running_process() const {
    return std::ranges::any_of(server_.connected_ids(), [](int id) { return kill(id, 0) == 0; });
  }

  void finish_checks() {
    for (Stopwatch quiet; shared_.checker.waiting() > 0; usleep(1000 * kPollMilliseconds)) {
      if (SignalRelay::take_request()) shared_.checker.drop_waiting();
      if (quiet.seconds() < kSecondsBeforeProgress) continue;
      fmt::print(stderr, "dnnrepro: {} left to check against the reference\n",
                 counted(shared_.checker.waiting(), "call"));
      quiet = Stopwatch();
    }
  }

  void flag_nans_that_another_process_may_have_sent(
      const std::vector<std::shared_ptr<WatchedProcess>>& processes) {
    const auto is_open = [](const Incident& incident) {
      return (incident.kind == Incident::Kind::wrong && !incident.only_imprecise) ||
             incident.kind == Incident::Kind::unclear;
    };
    const bool any_open = std::ranges::any_of(captured_.incidents, is_open) || captured_.logged_calls > 0;
    for (Incident& incident : captured_.incidents) {
      if (incident.kind != Incident::Kind::nonfinite_input) continue;
      const auto may_have_sent_it = [&](const auto& other) {
        return other->id() != incident.call->process && other->has_unscanned_calls();
      };
      incident.unseen_work =
          incident.unseen_work || any_open || std::ranges::any_of(processes, may_have_sent_it);
    }
  }

  void conclude() {
    const auto processes = server_.processes();
    for (const auto& process : processes) process->follow_calls(true);
    finish_checks();
    log_.finish(captured_.ending);
    // A fault that one process met itself is not to be pinned on another.
    Ending ending = captured_.ending;
    if (std::ranges::any_of(processes, &WatchedProcess::ran_into_gpu_error)) ending.gpu_fault.clear();
    for (const auto& process : processes) {
      Strings notes;
      std::ranges::move(process->incidents(ending, notes), std::back_inserter(captured_.incidents));
      std::ranges::copy_if(notes, std::back_inserter(captured_.notes),
                           [&](const std::string& note) { return !contains(captured_.notes, note); });
      process->add_coverage(captured_.coverage);
      process->give_calls_to_importer(captured_.ending.failed);
    }
    captured_.logged_calls = log_.unwatched_calls();
    // A program may die of a fault before it calls cuDNN again, or at all.
    const auto has_gpu_error = [](const Incident& incident) { return !incident.gpu_error.empty(); };
    if (!captured_.ending.gpu_fault.empty() && std::ranges::none_of(captured_.incidents, has_gpu_error)) {
      captured_.incidents.push_back(
          {.kind = Incident::Kind::earlier_fault,
           .gpu_error = captured_.ending.gpu_fault,
           .unseen_work = captured_.logged_calls > 0 ||
                          std::ranges::any_of(processes, &WatchedProcess::has_unfollowed_work)});
    }
    flag_nans_that_another_process_may_have_sent(processes);
    std::ranges::stable_sort(captured_.incidents, {}, rank_of);
    // Of the refusals, the last process's is the likeliest to have ended it all.
    std::ranges::reverse(std::ranges::equal_range(captured_.incidents, 1, {}, rank_of));
    shared_.fill_in(captured_);
  }

  const CaptureOptions& options_;
  const SignalRelay relay_;
  SharedState shared_;
  WatchServer server_{shared_};
  ProgramLog log_{shared_, server_};
  Captured captured_;
  pid_t program_id_ = 0;
  int requests_ = 0;
  bool job_failed_ = false;
  Stopwatch since_looking_;
};

}  // namespace

Captured capture(const Strings& command, const CaptureOptions& options) {
  if (command.empty()) reject("name a program after --, as in: -- python3 train.py");
  return Session(options).run(command);
}

std::string coverage_text(const Captured& captured) {
  const Coverage& coverage = captured.coverage;
  std::string text;
  if (coverage.seen > 0) {
    text = fmt::format(
        "The watcher saw {}, and scanned the outputs of {} for NaN and infinity. Of {}, {} checked on the "
        "program's own tensors.\n",
        counted(coverage.seen, "cuDNN call"),
        coverage.scanned == coverage.seen ? "all" : with_commas(coverage.scanned),
        counted(coverage.checked + coverage.unchecked_count(), "distinct call"),
        with_commas(coverage.checked) + (coverage.checked == 1 ? " was" : " were"));
  }
  if (coverage.imprecise > 0)
    text += fmt::format("Imprecise, as when parts of a sum are kept in 16 bits: {}\n",
                        with_commas(coverage.imprecise));
  for (const auto& [reason, count] : coverage.unchecked)
    text += fmt::format("Not checked: {} ({})\n", with_commas(count), printable(reason));
  if (captured.logged_calls > 0)
    text += fmt::format(
        "The watcher could not reach {}, so cuDNN's log stood in for it. A log holds no tensors and no "
        "results.\n",
        counted(captured.logged_calls, "call"));
  for (const std::string& note : captured.notes) text += printable(note) + "\n";
  return text;
}

}  // namespace dnnrepro
