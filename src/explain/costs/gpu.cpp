// What a job loses on the GPU, found by replaying its heaviest calls in other ways.
#include "explain/costs/gain.hpp"

namespace dnnrepro {
namespace {

using TimedCall = TimeAccount::Call;

// Over 52 real shapes, the heuristics' choice was 1% behind the best at the median. A smaller gap may be
// noise.
constexpr double kLeastRatio = 1.2;
constexpr double kCoveredShare = 0.95;  // of the GPU's time in cuDNN
constexpr double kShareForASearch = 0.05;
constexpr double kSecondsForASearch = 6;
constexpr double kSecondsForAWorkspace = 12;
constexpr double kSecondsForDeterminism = 2;
constexpr size_t kChecksOfACost = 3;

std::string call_text(const TimedCall& call) {
  const CallKind& kind = *call.kind;
  const std::string part = kind.op == "conv" && kind.backward ? " " + kind.read.call->part
                           : kind.backward                    ? " backward"
                                                              : "";
  return fmt::format("{}{}{}", kind.op, part, at_line(call.source));
}

bool is_pinned_convolution(const CallKind& kind) {
  return kind.op == "conv" && !kind.c->integers("engine").empty();
}

bool has_channels_first(const CallKind& kind) {
  // A 1-D convolution comes with a height of 1, and frameworks have no other layout for it.
  return contains(Strings{"conv", "batchnorm", "pool"}, kind.op) && kind.c->is("layout", "nchw") &&
         kind.c->integers("shape").size() > 3 && kind.c->integers("shape")[2] > 1;
}

// GPUs work side by side, so their gains do not add up. The one with the heaviest call stands for all.
std::vector<const TimedCall*> heavy_calls(const TimeAccount& times) {
  std::vector<const TimedCall*> calls;
  double seconds = times.gpu_seconds;
  for (const TimedCall& call : times.calls) {
    if (call.kind->pci == times.calls.front().kind->pci) {
      calls.push_back(&call);
    } else {
      seconds -= call.total();
    }
  }
  std::vector<const TimedCall*> heavy;
  double covered = 0;
  for (const TimedCall* call : calls) {
    if (covered < kCoveredShare * seconds && call->kind->c) heavy.push_back(call);
    covered += call->total();
  }
  return heavy;
}

class GpuCosts {
 public:
  GpuCosts(Costs& costs, const RunOptions& run)
      : costs_(costs), times_(costs.times), ways_(run), heavy_(heavy_calls(times_)) {}

  void find_slow_engines() {
    std::vector<Gain> by_heuristic;
    std::vector<Gain> by_search;
    for (const TimedCall* call : worth_replaying(is_pinned_convolution)) {
      const CallKind& kind = *call->kind;
      const std::optional<Way> usual = ways_.by_heuristic(kind);
      if (!usual) continue;
      // The same engine may have had other knobs.
      const bool seems_the_same = usual->engine == kind.c->integer("engine") &&
                                  1e6 * call->seconds < kLeastRatio * usual->microseconds;
      const std::optional<Way> own = seems_the_same ? usual : ways_.own(kind);
      if (!own) continue;
      if (own->microseconds > kLeastRatio * usual->microseconds) {
        by_heuristic.push_back({call, *own, *usual});
      } else if (call->total() >= kShareForASearch * times_.seconds) {
        const std::vector<Way>& offered = ways_.offered(kind, kSecondsForASearch);
        const auto best = std::ranges::min_element(offered, {}, &Way::microseconds);
        if (best != offered.end() && own->microseconds > kLeastRatio * best->microseconds)
          by_search.push_back({call, *own, *best});
      }
    }
    if (Cost* cost = add_cost("slow-engine", by_heuristic)) {
      cost->text += fmt::format("would be saved if it took the engines that cuDNN's heuristics put first. {}",
                                gain_text(by_heuristic, "the heuristics' engine"));
      cost->workarounds = remedies("heuristics_passed_over");
    }
    if (Cost* cost = add_cost("slow-engine", by_search)) {
      const Gain& largest = by_search.front();
      cost->text += fmt::format("would be saved by faster engines than cuDNN's heuristics choose. {}",
                                gain_text(by_search, fmt::format("engine {}", largest.better.engine)));
      cost->workarounds = remedies("slow_engine");
      cost->slow_engine = ways_.smallest(*largest.call->kind, largest.own, largest.better);
    }
  }

  void find_slow_layout() {
    std::vector<Gain> gains;
    for (const TimedCall* call : worth_replaying(has_channels_first)) {
      const std::optional<Way> own = ways_.by_heuristic(*call->kind);
      // A model changes its layout as a whole, so calls that would get slower count too.
      if (const std::optional<Way> other = own ? ways_.in_layout(*call->kind, "nhwc") : std::nullopt)
        gains.push_back({call, *own, *other});
    }
    if (Cost* cost = add_cost("layout", gains)) {
      cost->text += "would be saved with the channels last. " + gain_text(gains, "the channels last");
      cost->workarounds = remedies("layout");
    }
  }

  void find_large_workspace() {
    const auto largest = std::ranges::max_element(
        times_.calls, {}, [](const TimedCall& call) { return call.kind->workspace_bytes(); });
    if (largest == times_.calls.end() || largest->kind->workspace_bytes() < kLeastBytes ||
        largest->kind->op != "conv")
      return;
    const CallKind& kind = *largest->kind;
    const int64_t bytes = kind.workspace_bytes();
    const std::optional<Way> own = ways_.own(kind);
    std::vector<Way> lean;
    if (has_channels_first(kind)) append(lean, ways_.in_layout(kind, "nhwc"));
    append(lean, ways_.offered(kind, kSecondsForAWorkspace));
    std::erase_if(lean, [&](const Way& way) { return bytes - way.workspace_bytes < kLeastBytes; });
    Cost& cost =
        costs_.list.emplace_back(Cost{.cause = "workspace", .bytes = bytes, .source = largest->source});
    cost.text = fmt::format("{} takes a workspace of {} on the GPU.", call_text(*largest),
                            human_bytes(static_cast<double>(bytes)));
    std::ranges::sort(lean, {}, &Way::microseconds);
    for (const bool other_layout : {false, true}) {
      const Way* way = first_where(lean, [&](const Way& each) {
        return (each.c.value("layout") != kind.c->value("layout")) == other_layout;
      });
      if (way == nullptr || !own) continue;
      cost.text += fmt::format(
          " With {} it needs {}, and takes {} in place of {}, which changes the job's time by {:+.0f}%.",
          other_layout ? "the channels last" : fmt::format("engine {}", way->engine),
          human_bytes(static_cast<double>(way->workspace_bytes)), human_microseconds(way->microseconds),
          human_microseconds(own->microseconds),
          -100 * seconds_saved({{&*largest, *own, *way}}, times_) / times_.seconds);
      if (other_layout) cost.workarounds = remedies("layout");
    }
    if (lean.empty()) cost.text += " No engine that there was time to try needs much less.";
    append(cost.workarounds, remedies("workspace"));
  }

  void name_nondeterministic_calls() {
    std::vector<const TimedCall*> calls;
    for (const TimedCall& call : times_.calls) {
      if (call.kind->c && !op_of(*call.kind->c).deterministic(*call.kind->c, call.kind->readbacks))
        calls.push_back(&call);
    }
    if (calls.empty()) return;
    const TimedCall& heaviest = *calls.front();
    costs_.nondeterminism = fmt::format("{} may give other bits at each run, the heaviest being {}",
                                        counted(std::ssize(calls), "distinct call"), call_text(heaviest));
    std::optional<Way> own;
    std::vector<Way> steady;
    if (is_pinned_convolution(*heaviest.kind) && heaviest.total() >= kLeastSeconds) {
      own = ways_.own(*heaviest.kind);
      steady = ways_.offered(*heaviest.kind, kSecondsForDeterminism);
      std::erase_if(steady, [](const Way& way) { return !way.is_deterministic; });
    }
    costs_.nondeterminism +=
        !own || steady.empty()
            ? "."
            : fmt::format("; a deterministic engine takes {:.2f} times as long there.",
                          std::ranges::min(steady, {}, &Way::microseconds).microseconds / own->microseconds);
  }

 private:
  // None if they could not win enough even by taking no time.
  std::vector<const TimedCall*> worth_replaying(bool (*is_wanted)(const CallKind&)) const {
    std::vector<const TimedCall*> calls = heavy_;
    std::erase_if(calls, [&](const TimedCall* call) { return !is_wanted(*call->kind); });
    double seconds = 0;
    for (const TimedCall* call : calls) seconds += call->total();
    return is_worth_a_change(seconds, times_) ? calls : std::vector<const TimedCall*>();
  }

  // Null unless the gains add up to enough. A faster way that is wrong is no gain.
  Cost* add_cost(const char* cause, std::vector<Gain>& gains) {
    const auto total = [&] { return seconds_saved(gains, times_); };
    std::ranges::sort(gains, std::greater(), &Gain::seconds);
    for (size_t checked = 0;
         checked < std::min(kChecksOfACost, gains.size()) && is_worth_a_change(total(), times_);) {
      if (ways_.is_right(gains[checked].better.c)) {
        ++checked;
      } else {
        gains.erase(gains.begin() + static_cast<int64_t>(checked));
      }
    }
    if (!is_worth_a_change(total(), times_)) return nullptr;
    return &costs_.list.emplace_back(time_cost(cause, total(), times_, gains.front().call->source));
  }

  static std::string gain_text(const std::vector<Gain>& gains, const std::string& better) {
    const Gain& largest = gains.front();
    return fmt::format(
        "{}{} takes {}, and with {} it takes {} and is right.",
        gains.size() > 1 ? fmt::format("Of {}, ", counted(std::ssize(gains), "distinct call")) : "The call ",
        call_text(*largest.call), human_microseconds(largest.own.microseconds), better,
        human_microseconds(largest.better.microseconds));
  }

  Costs& costs_;
  const TimeAccount& times_;
  Alternatives ways_;
  std::vector<const TimedCall*> heavy_;
};

}  // namespace

void add_costs_on_gpu(Costs& costs, const RunOptions& run,
                      const std::function<void(const std::string&)>& progress) {
  if (is_worth_a_change(costs.times.gpu_seconds, costs.times))
    progress("timing the heaviest calls in other ways");
  GpuCosts found(costs, run);
  found.find_large_workspace();
  found.find_slow_layout();
  found.find_slow_engines();
  found.name_nondeterministic_calls();
}

}  // namespace dnnrepro
