#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "cli/probing.hpp"
#include "explain/blame/blame.hpp"
#include "explain/blame/trials.hpp"
#include "import/importer.hpp"

namespace dnnrepro {
namespace {

class ExplainCommand : public Command {
 public:
  void declare(Flags& flags) override {
    cases_.declare(flags, false);
    flags.push_back(
        report_folder("where the report goes if cuDNN is to blame (default dnnrepro-report)", out_));
    flags.push_back({"--rerun", "",
                     "allow more runs of the program, to settle the cause and to try workarounds", &rerun_});
    flags.push_back({"--stop", "", "stop the program at the first thing that goes wrong", &stop_});
    flags.push_back({"--stop-after", "SECONDS",
                     "stop a program that never ends, this long after its first cuDNN call", &most_seconds_});
    flags.push_back(
        output_file("--html", "also writes the answer as one self-contained page", html_, {FileKind::page}));
    flags.push_back({"--exit-status", "", "exit with the program's own status, as a scheduler may need",
                     &passes_status_});
    declare_seconds(flags, options_.shrink.seconds, "how long shrinking may take for a case");
    machine_.declare(flags);
    json_.declare(flags);
  }

  Strings* program() override { return &program_; }

  int run() override {
    if (program_.empty() == (cases_.names.empty() && cases_.tags.empty()))
      reject("explain needs either cases, a log, or a program after --");
    if (program_.empty() && (rerun_ || stop_ || passes_status_ || most_seconds_ != 0))
      reject("--rerun, --stop, --stop-after and --exit-status are for a program, which goes after --");
    if (!(most_seconds_ >= 0)) reject("--stop-after needs a number of seconds above 0");
    require_seconds(options_.shrink.seconds);
    options_.run = probe_options(machine_);
    options_.corpus = builtin_cases();
    options_.report_folder = out_;
    options_.gpu_is_given = options_.run.gpu != 0;
    options_.seconds_are_given = options_.shrink.seconds != ShrinkOptions().seconds;
    show_progress();
    if (!passes_status_) return answer();
    try {
      answer();
    } catch (const InputError& error) {
      if (!first_end_) throw;
      fmt::print(stderr, "dnnrepro: {}\n", error.what());
    }
    return first_end_->status;
  }

 private:
  int answer() {
    try {
      program_.empty() ? explain_cases() : explain_command();
    } catch (const Interrupted&) {
      if (explanations_.empty() && !first_end_) throw;
      if (explanations_.empty()) show(preliminary_explanation(captured_));
    }
    if (first_end_) explanations_.back().program = first_end_;

    const Explanation& gravest = *std::ranges::max_element(explanations_, {}, &Explanation::blame);
    write_json(gravest, explanations_);
    write_outputs({{html_, FileKind::page, [&] { return explanation_html(gravest); }}});
    if (interrupted() || program_was_interrupted_) return kExitInterrupted;
    const auto skipped = [](const Explanation& e) { return e.replay && says_nothing(e.replay->observed); };
    if (std::ranges::all_of(explanations_, skipped)) return kExitAllSkipped;
    return gravest.blame() == Blame::none || (gravest.blame() == Blame::unknown && program_.empty())
               ? kExitFine
               : kExitFailed;
  }

  void write_json(const Explanation& gravest, const std::vector<Explanation>& all) const {
    Json record = explanation_json(gravest);
    for (const Explanation& each : all) record["cases"].push_back(explanation_json(each));
    json_.write(record);
  }

  // A program's standard output is its own.
  std::FILE* text_stream() const { return program_.empty() ? json_.text_stream() : stderr; }

  // The whole answer takes its place, if there is time for that.
  void show_preliminary(const Captured& so_far) const {
    const Explanation e = preliminary_explanation(so_far);
    if (e.call) fmt::print(stderr, "dnnrepro, so far:{}", explanation_text(e));
    try {
      // What has gone down a stream cannot be replaced.
      if (json_.path != "-" && !json_.path.starts_with("/dev/") && !fs::is_other(json_.path))
        write_json(e, {e});
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the whole answer will say so
    }
  }
  void show(Explanation explanation) {
    fmt::print(text_stream(), "{}{}", explanations_.empty() ? "" : "\n", explanation_text(explanation));
    explanations_.push_back(std::move(explanation));
  }

  // Short steps go by in silence.
  void show_progress() {
    options_.progress = [this](const std::string& step) {
      if (std::exchange(since_progress_, Stopwatch()).seconds() > 1 || has_text(step, "smallest"))
        fmt::print(stderr, "dnnrepro: {}\n", step);
    };
    options_.shrink.on_smaller = [this](const Case& c) {
      if (since_progress_.seconds() < 5) return;
      Strings sizes;
      for (const Size& size : sizes_of(c)) sizes.push_back(fmt::format("{} {}", size.name(), size.value));
      options_.progress(fmt::format("still shrinking; it fails with {}", join(sizes)));
    };
  }

  static bool looks_like_a_program(const std::string& word) {
    const auto runs = [](const fs::path& file) {
      return access(file.c_str(), X_OK) == 0 && !is_folder(file);
    };
    if (word.ends_with(".py") || word.ends_with(".sh") || word.starts_with("python")) return true;
    if (has_text(word, "/")) return runs(word) && !fs::path(word).has_extension();
    return std::ranges::any_of(split(environment_variable("PATH"), ':'),
                               [&](const fs::path& folder) { return runs(folder / word); });
  }

  // Words that name no case may name a log, or be a command that lacks its dashes. Throws if they are
  // neither.
  void explain_other_input(const InputError& as_cases) {
    const std::string first = cases_.names.empty() ? "" : cases_.names[0];
    if (looks_like_a_program(first)) {
      Strings words;
      std::ranges::transform(cases_.names, std::back_inserter(words), shell_quote);
      reject("a program goes after --, as in: dnnrepro explain -- {}", printable(join(words, " ")));
    }
    const std::string extension = lower(fs::path(first).extension().native());
    if (cases_.names.size() != 1 || !is_present(first) || is_folder(first) ||
        contains(Strings{".yaml", ".yml", ".json"}, extension))
      throw as_cases;
    Imported log;
    try {
      log = import_file(first);
    } catch (const InputError& as_log) {
      if (contains(Strings{".log", ".gz", ".xz", ".zst", ".bz2"}, extension)) throw;
      reject("{}\nNor is it a log: {}", as_cases.what(), as_log.what());
    }
    fmt::print(text_stream(), "{}\n", import_summary(log));
    catch_interrupts();
    show(explain_log(log, options_));
  }

  void explain_cases() {
    std::vector<Case> cases;
    try {
      cases = cases_.select();
    } catch (const InputError& error) {
      return explain_other_input(error);
    }
    cases_.require_room_for_reports(cases, out_);
    catch_interrupts();
    for (const Case& c : cases) {
      if (cases.size() > 1) options_.report_folder = fs::path(out_) / file_name_for(c.id);
      show(explain_case(c, options_));
    }
  }

  CaptureOptions capture_options(const CallsToSave& to_save = {}) const {
    return {.output_to_stderr = json_.path == "-" || html_ == "-",
            .checks = true,
            .stops_at_defect = stop_,
            .most_seconds = most_seconds_,
            .to_save = to_save};
  }

  Explanation run_and_explain(const CallsToSave& to_save) {
    CaptureOptions watching = capture_options(to_save);
    if (!first_end_)
      watching.on_request_to_end = [this](const Captured& so_far) { show_preliminary(so_far); };
    const Captured& captured = captured_ = capture(program_, watching);
    if (!first_end_) first_end_ = captured.end;
    program_was_interrupted_ = captured.ending.interrupted;
    fmt::print(text_stream(), "\n{}\n{}{}",
               captured.time_was_up ? "The program was stopped when its time was up."
               : captured.stopped
                   ? "The program was stopped at the first thing that went wrong."
                   : fmt::format("The program ended with {}.", describe_exit(captured.end.status)),
               coverage_text(captured), captured.logged_calls > 0 ? import_summary(captured.log) : "");
    since_progress_ = Stopwatch();
    catch_interrupts();
    return explain_program(program_, captured, options_);
  }

  void explain_command() {
    options_.program_started = fs::file_time_type::clock::now();
    Explanation e = run_and_explain({});
    if (e.for_a_second_run && rerun_ && !program_was_interrupted_) {
      fmt::print(stderr,
                 "dnnrepro: running the program again, to save the tensors of the calls near that one\n");
      Explanation again = run_and_explain(*e.for_a_second_run);
      // It may have ended of something else, such as a file that the first run left.
      if (!again.call || again.call->op != e.call->op) {
        e.conclusion += " A second run did not meet it.";
      } else {
        e = std::move(again);
      }
    } else if (e.for_a_second_run) {
      e.next_steps.insert(e.next_steps.begin(),
                          "A second run would settle whether cuDNN is at fault, by saving this call's inputs "
                          "before it runs. If the program may safely run twice, add --rerun.");
    }
    const auto has_one_to_try = [](const std::vector<Workaround>& all) {
      return std::ranges::any_of(all,
                                 [](const Workaround& each) { return each.can_be_tried() || each.cudnn; });
    };
    const bool can_try = has_one_to_try(e.workarounds);
    const bool can_speed_up =
        e.blame() == Blame::none && std::ranges::any_of(e.costs.list, has_one_to_try, &Cost::workarounds);
    // A program that had to be stopped may never end, and only its end shows that a workaround holds.
    const bool has_ended = !program_was_interrupted_ && !captured_.stopped;
    if (rerun_ && has_ended && !interrupted()) {
      if (can_try) try_workarounds(e, program_, captured_, capture_options());
      if (can_speed_up) try_remedies(e.costs.list, program_, captured_, capture_options());
    }
    if ((can_try || (can_speed_up && has_ended)) && !rerun_)
      e.next_steps.emplace_back(
          "With --rerun, explain runs the program again to try the changes below that need no edit.");
    if ((can_try || can_speed_up) && rerun_ && !has_ended)
      e.next_steps.emplace_back(
          "The changes below were not tried, since the program was stopped. Give --rerun a run that ends by "
          "itself.");
    show(std::move(e));
  }

  CaseFlags cases_;
  Strings program_;
  MachineFlags machine_;
  JsonFlag json_;
  ExplainOptions options_;
  std::string out_ = "dnnrepro-report";
  std::string html_;
  double most_seconds_ = 0;
  bool rerun_ = false;
  bool stop_ = false;
  bool passes_status_ = false;
  std::optional<ProgramEnd> first_end_;
  bool program_was_interrupted_ = false;
  Captured captured_;  // the latest run
  Stopwatch since_progress_;
  std::vector<Explanation> explanations_;
};

const bool kExplainRegistered = register_command<ExplainCommand>(
    60, "explain", "says whose fault a failure is, and why cuDNN makes a job slow or hungry",
    {"dnnrepro explain -- python3 train.py", "dnnrepro explain cudnn.log",
     "dnnrepro explain captured/ctc-1a2b3c4d.yaml"});

}  // namespace
}  // namespace dnnrepro
