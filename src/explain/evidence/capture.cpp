#include "explain/evidence/capture.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/parallel.hpp"
#include "explain/evidence/program_log.hpp"
#include "explain/evidence/signal_relay.hpp"
#include "explain/evidence/stderr_tee.hpp"
#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

constexpr int kPollMilliseconds = 10;
constexpr double kSecondsBeforeProgress = 2;
constexpr double kSecondsToTidyUp = 5;
constexpr double kMostSecondsForChecksLeft = 60;
constexpr double kMostSecondsForOtherSizes = 10;
constexpr int kCtrlCsToGiveUp = 3;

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

// Each process of the program uses some of our descriptors. The program has already started, so it
// keeps its own limit.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Under another dnnrepro, this one takes the program over. Two watchers in one process would call each other,
// and the outer one would take our replays for the program's calls.
void leave_outer_watcher() {
  if (environment_variable(watcher::kSocketVariable).empty()) return;
  Strings preloads = split(environment_variable("LD_PRELOAD"), ':');
  std::erase_if(preloads, [](const std::string& file) { return file.starts_with("/proc/"); });
  setenv("LD_PRELOAD", join(preloads, ":").c_str(), 1);
  for (const char* name : {watcher::kSocketVariable, watcher::kOptionsVariable}) unsetenv(name);
  for (const auto& [name, value] : api_log_variables("")) unsetenv(name.c_str());
}

class Session {
 public:
  explicit Session(const CaptureOptions& options) : options_(options), shared_(options) {}

  Captured run(const Strings& command) {
    std::optional<StderrTee> tee;
    Launch launch{command, options_.variables};
    const Variables watching = server_.variables();
    if (launch.variables.contains("LD_PRELOAD") && !watching.empty())
      launch.variables["LD_PRELOAD"].insert(0, watching.at("LD_PRELOAD") + ":");
    launch.variables.insert(watching.begin(), watching.end());
    launch.variables.merge(log_.variables());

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
      captured_.seconds_on_cuda =
          server_.cuda_started() == 0
              ? captured_.seconds
              : static_cast<double>(watcher::nanoseconds() - server_.cuda_started()) / 1e9;
    }
    captured_.since_end = Stopwatch();
    if (tee) captured_.error_output = tee->finish();
    const bool interrupted = relay_.requests() > 0 || captured_.end.status == kExitInterrupted;
    const bool failed =
        (captured_.end.status != 0 || job_failed_) && !captured_.stopped && !(interrupted && options_.checks);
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
    server_.follow();
    if (relay_.requests() > 0 && options_.on_request_to_end && !std::exchange(told_of_request_, true))
      options_.on_request_to_end(so_far());
    if (!since_cudnn_ && !server_.processes().empty()) since_cudnn_.emplace();
    if (!captured_.stopped && since_looking_.seconds() > 0.25) {
      since_looking_ = Stopwatch();
      captured_.time_was_up =
          options_.most_seconds > 0 && since_cudnn_ && since_cudnn_->seconds() > options_.most_seconds;
      captured_.stopped = captured_.time_was_up || (options_.stops_at_defect && has_defect());
      if (captured_.stopped) signal_program(SIGTERM);
    }
    if (captured_.stopped && since_looking_.seconds() > kSecondsToTidyUp) signal_program(SIGKILL);
    return log_is_open;
  }

  Captured so_far() const {
    Captured known;
    for (const auto& process : server_.processes()) {
      std::ranges::move(process->incidents({.is_over = false}, known.notes),
                        std::back_inserter(known.incidents));
      process->add_coverage(known.coverage);
    }
    std::ranges::stable_sort(known.incidents, {}, rank_of);
    return known;
  }

  bool has_defect() const {
    return std::ranges::any_of(so_far().incidents, [&](const Incident& incident) {
      // A check that is still waiting may explain it.
      const bool is_final = incident.kind != Incident::Kind::unclear ||
                            (shared_.checker.waiting() == 0 && incident.snapshot != nullptr);
      return is_final && !incident.tentative;
    });
  }

  void signal_program(int signal) const {
    if (program_id_ != 0) kill(program_id_, signal);
    for (const int id : server_.connected_ids()) kill(id, signal);
  }

  void follow(Process& program) {
    relay_.pass_to(program_id_ = program.id());
    std::optional<int> status;
    // A process that waits for a hung GPU heeds no Ctrl-C.
    while (!(status = program.wait(0)) && relay_.ctrl_cs() < kCtrlCsToGiveUp) {
      reap_orphans(program.id());
      poll_once();
    }
    relay_.pass_to(program_id_ = 0);
    captured_.end = {status.value_or(kExitInterrupted), program.signal()};
    if (status) return;
    fmt::print(stderr, "dnnrepro: no longer waiting for the program, which still runs as process {}\n",
               program.id());
    program.release();
  }

  // A launcher may end before its job has touched cuDNN. Once cuDNN has been used, only its users are waited
  // for: other processes may be servers that never end.
  void wait_for_what_is_left() {
    const bool may_be_launcher =
        captured_.end.status == 0 && relay_.requests() == 0 && !captured_.stopped &&
        ((server_.processes().empty() && !log_.has_records()) || has_running_process());
    const int requests = relay_.requests();
    bool announced = false;
    for (const Stopwatch waited;;) {
      const bool jobs_left = reap_orphans(0) && may_be_launcher;
      if (!jobs_left) log_.close();
      if (!poll_once() && !jobs_left && server_.connected_ids().empty()) return;
      if (relay_.requests() > requests || relay_.ctrl_cs() >= kCtrlCsToGiveUp) return;
      if (waited.seconds() > kSecondsBeforeProgress && !std::exchange(announced, true))
        fmt::print(stderr,
                   "dnnrepro: waiting for processes that the program left running; Ctrl-C stops this\n");
    }
  }

  bool has_running_process() const {
    return std::ranges::any_of(server_.connected_ids(), [](int id) { return kill(id, 0) == 0; });
  }

  void finish_checks() {
    while_program_runs_.reset();
    const int requests = relay_.requests();
    const Stopwatch waited;
    for (Stopwatch quiet; shared_.checker.waiting() > 0; usleep(1000 * kPollMilliseconds)) {
      if (relay_.requests() > requests) shared_.checker.drop_waiting(Checker::Priority::failure);
      if (waited.seconds() > kMostSecondsForOtherSizes)
        shared_.checker.drop_waiting(Checker::Priority::another_size);
      if (waited.seconds() > kMostSecondsForChecksLeft)
        shared_.checker.drop_waiting(Checker::Priority::first);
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

    finish_checks();
    log_.finish(captured_.ending);
    // A fault that one process met itself is not to be pinned on another.
    Ending ending = captured_.ending;
    ending.interrupted |= captured_.stopped;
    if (std::ranges::any_of(processes, &WatchedProcess::ran_into_gpu_error)) ending.gpu_fault.clear();
    for (const auto& process : processes) {
      Strings notes;
      std::ranges::move(process->incidents(ending, notes), std::back_inserter(captured_.incidents));
      std::ranges::copy_if(notes, std::back_inserter(captured_.notes),
                           [&](const std::string& note) { return !contains(captured_.notes, note); });
      process->add_coverage(captured_.coverage);
      if (TimeAccount times = process->time_account();
          times.began != 0 && times.cudnn_seconds() >= captured_.times.cudnn_seconds())
        captured_.times = std::move(times);
      process->give_calls_to_importer(captured_.ending.failed);
    }
    captured_.seconds_on_cuda -= captured_.times.watchers_seconds;
    captured_.logged_calls = log_.unwatched_calls();
    flag_nans_that_another_process_may_have_sent(processes);
    std::ranges::stable_sort(captured_.incidents, {}, rank_of);
    // Of the refusals, the last process's is the likeliest to have ended it all.
    std::ranges::reverse(std::ranges::equal_range(captured_.incidents, 1, {}, rank_of));
    shared_.fill_in(captured_);
    for (const std::string& part : captured_.unwatched) {
      captured_.notes.push_back(
          fmt::format("The program loaded {}. The watcher does not see that work.", part));
      for (Incident& incident : captured_.incidents) incident.unseen_work = true;
    }
  }

  const CaptureOptions& options_;
  SignalRelay relay_;
  SharedState shared_;
  WatchServer server_{shared_};
  ProgramLog log_{shared_, server_};
  std::optional<FewCores> while_program_runs_{std::in_place};
  Captured captured_;
  pid_t program_id_ = 0;
  bool told_of_request_ = false;
  bool job_failed_ = false;
  Stopwatch since_looking_;
  std::optional<Stopwatch> since_cudnn_;
};

}  // namespace

Captured capture(const Strings& command, const CaptureOptions& options) {
  if (command.empty()) reject("name a program after --, as in: -- python3 train.py");
  leave_outer_watcher();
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
  if (coverage.in_graphs > 0)
    text += fmt::format("Replayed by CUDA graphs: {}\n", with_commas(coverage.in_graphs));
  if (coverage.sampled > 0)
    text += fmt::format("Later calls that were checked too: {}\n", with_commas(coverage.sampled));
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
