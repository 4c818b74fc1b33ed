// What a job loses on the host, to plans that it builds again and again.
#include "explain/costs/costs.hpp"

namespace dnnrepro {
namespace {

using Line = TimeAccount::Line;
using Moment = TimeAccount::Moment;

// One op's lines, since a model's layers share their cause and their remedy.
struct OpTime {
  HostTime time{};
  const Line* heaviest = nullptr;
  int64_t lines = 0;

  std::string place() const {
    return at_line(heaviest->source) +
           (lines > 1 ? fmt::format(" and {}", counted(lines - 1, "other line")) : "");
  }
};

// Its remedy is the framework's other kernels, which need not even a first plan.
bool leaves_cudnn(const std::string& op) { return op == "attention"; }

std::map<std::string, OpTime> by_op(const TimeAccount& times, HostTime Line::*part) {
  std::map<std::string, OpTime> ops;
  for (const Line& line : times.lines) {
    if ((line.*part).count == 0) continue;
    OpTime& op = ops[line.op];
    op.time.add(line.*part);
    if (part == &Line::replanning && leaves_cudnn(line.op)) op.time.add(line.first_plans);
    ++op.lines;
    if (op.heaviest == nullptr || (line.*part).seconds > (op.heaviest->*part).seconds) op.heaviest = &line;
  }
  return ops;
}

std::string plans_text(int64_t count, const std::string& op) {
  return counted(count, (op == "conv" ? "convolution" : op) + " plan");
}

// ", one for each new key length"
std::string sizes_text(const Line& line) {
  static const std::map<std::string, std::string> words{
      {"q_len", "query length"},  {"kv_len", "key length"},   {"batch", "batch size"},
      {"shape[0]", "batch size"}, {"shape[2]", "input size"}, {"shape[3]", "input size"},
      {"shape[4]", "input size"}};
  Strings sizes;
  for (const std::string& size : line.changing_sizes) {
    const std::string& word = words.contains(size) ? words.at(size) : size;
    if (!contains(sizes, word)) sizes.push_back(word);
  }
  return sizes.empty() ? ", for sizes that already had one" : ", one for each new " + join(sizes, " or ");
}

// The last quarter of the time against all of it.
std::string trend_text(const std::vector<Moment>& moments) {
  if (moments.size() < 4) return "";
  const Moment& last = moments.back();
  const Moment& earlier = *std::ranges::lower_bound(moments, 0.75 * last.seconds, {}, &Moment::seconds);
  const int64_t late = last.plans - earlier.plans;
  return 16 * late >= last.plans ? " It is not levelling off."
                                 : fmt::format(" It is levelling off: the last quarter of the time built {}.",
                                               counted(late, "plan"));
}

// The host's growth while it was mostly building plans. The first plans also load cuDNN's libraries.
std::pair<int64_t, int64_t> bytes_and_plans(const std::vector<Moment>& moments) {
  constexpr int64_t kFirstPlans = 8;
  int64_t bytes = 0;
  int64_t plans = 0;
  for (size_t i = 1; i < moments.size(); ++i) {
    const Moment& from = moments[i - 1];
    const Moment& to = moments[i];
    // A plan is counted when it is first called, so the moments before that belong to it too.
    const Moment& soon = moments[std::min(i + 3, moments.size() - 1)];
    if (from.plans < kFirstPlans ||
        3 * (soon.planning_seconds - from.planning_seconds) < soon.seconds - from.seconds)
      continue;
    bytes += to.resident_bytes - from.resident_bytes;
    plans += to.plans - from.plans;
  }
  return {bytes, plans};
}

std::vector<Workaround> fewer_plans(const std::string& op) {
  std::vector<Workaround> all = leaves_cudnn(op) ? switches_for(op) : std::vector<Workaround>();
  append(all, remedies("new_sizes"));
  return all;
}

Cost plan_building(const std::string& op, const OpTime& own, const TimeAccount& times) {
  const HostTime& time = own.time;
  Cost cost = time_cost("plan-building", time.seconds, times, own.heaviest->source);
  cost.text += fmt::format(
      "went into building {}{}{}. Each took {}: {:.0f}% in heuristics, {:.0f}% building and compiling, and "
      "{:.0f}% "
      "loading.{}",
      plans_text(time.count, op), own.place(), sizes_text(*own.heaviest),
      human_microseconds(1e6 * time.seconds / static_cast<double>(time.count)),
      100 * time.in_heuristics / time.seconds,
      100 * std::max(time.seconds - time.in_heuristics - time.loading, 0.0) / time.seconds,
      100 * time.loading / time.seconds, trend_text(times.moments));
  cost.workarounds = fewer_plans(op);
  return cost;
}

Cost autotuning(const OpTime& own, const TimeAccount& times) {
  Cost cost = time_cost("autotuning", own.time.seconds, times, own.heaviest->source);
  cost.text += fmt::format(
      "went into timing engines against each other, {} times{}{}.{}", with_commas(own.time.count),
      own.place(), replace_all(sizes_text(*own.heaviest), "one for", "once for"), trend_text(times.moments));
  cost.workarounds = remedies("autotuning");
  append(cost.workarounds, remedies("new_sizes"));
  return cost;
}

}  // namespace

std::vector<Cost> costs_on_host(const TimeAccount& times) {
  std::vector<Cost> costs;
  const std::map<std::string, OpTime> replanned = by_op(times, &Line::replanning);
  for (const auto& [op, own] : replanned) {
    if (is_worth_a_change(own.time.seconds, times)) costs.push_back(plan_building(op, own, times));
  }
  for (const auto& [op, own] : by_op(times, &Line::retuning)) {
    if (is_worth_a_change(own.time.seconds, times)) costs.push_back(autotuning(own, times));
  }
  const auto [bytes, plans] = bytes_and_plans(times.moments);
  if (replanned.empty() || bytes < kLeastBytes || plans == 0) return costs;
  const auto& [op, own] =
      *std::ranges::max_element(replanned, {}, [](const auto& each) { return each.second.time.seconds; });
  Cost& cache =
      costs.emplace_back(Cost{.cause = "plan-cache", .bytes = bytes, .source = own.heaviest->source});
  cache.text = fmt::format("The host's memory grew by {} while the job built {}{}, about {} for each.{}",
                           human_bytes(static_cast<double>(bytes)), plans_text(plans, op), own.place(),
                           human_bytes(static_cast<double>(bytes) / static_cast<double>(plans)),
                           trend_text(times.moments));
  cache.workarounds = op == "conv" ? remedies("plan_cache") : std::vector<Workaround>();
  append(cache.workarounds, fewer_plans(op));
  return costs;
}

}  // namespace dnnrepro
