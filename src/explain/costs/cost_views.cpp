#include <nlohmann/json.hpp>

#include "explain/costs/costs.hpp"
#include "results/report/markup.hpp"

namespace dnnrepro {
namespace {

constexpr double kWidth = 520;
constexpr size_t kMostBars = 8;

struct Bar {
  std::string name;
  double seconds;
  const char* tone;
};

// The host and the GPU work side by side, so these may add up to more than the job took.
std::vector<Bar> bars_of(const TimeAccount& times) {
  std::vector<Bar> bars{{"launching calls", times.launch_seconds, "quiet"}};
  for (const TimeAccount::Line& line : times.lines) {
    const std::string place = line.op + at_line(fs::path(line.source).filename());
    bars.push_back({"plans for new sizes: " + place, line.replanning.seconds, "bad"});
    bars.push_back({"autotuning: " + place, line.retuning.seconds, "bad"});
    bars.push_back({"first plans: " + place, line.first_plans.seconds, "notable"});
    bars.push_back({"on the GPU: " + place, line.gpu_seconds, "good"});
  }
  std::erase_if(bars, [](const Bar& bar) { return bar.seconds <= 0; });
  std::ranges::stable_sort(bars, std::greater(), &Bar::seconds);
  bars.resize(std::min(bars.size(), kMostBars));
  bars.insert(bars.begin(), {"the whole job, from its first cuDNN call", times.seconds, "quiet"});
  return bars;
}

std::string figure(const std::string& caption, double height, const std::string& drawing) {
  return fmt::format(R"(<figure><svg viewBox="0 0 {} {}" role="img">{}{}</svg>{}</figure>)", kWidth, height,
                     element("title", caption), drawing, element("figcaption", caption));
}

std::string time_figure(const TimeAccount& times) {
  std::string drawing;
  double top = 0;
  for (const Bar& bar : bars_of(times)) {
    drawing += fmt::format(
        R"(<text y="{}">{} ({:.2f} s)</text><rect class="{}" fill="currentColor" y="{}" width="{:.1f}" height="10"/>)",
        top + 12, escaped(bar.name), bar.seconds, bar.tone, top + 16,
        kWidth * std::min(bar.seconds / times.seconds, 1.0));
    top += 32;
  }
  return figure("Where the time went. The host and the GPU work side by side.", top, drawing);
}

std::string plans_figure(const std::vector<TimeAccount::Moment>& moments) {
  constexpr double kTop = 20;
  constexpr double kBottom = 200;
  if (moments.size() < 2 || moments.back().plans == 0) return "";
  const TimeAccount::Moment& last = moments.back();
  std::string points;
  for (const TimeAccount::Moment& moment : moments) {
    points += fmt::format(
        "{:.1f},{:.1f} ", kWidth * moment.seconds / last.seconds,
        kBottom - (kBottom - kTop) * static_cast<double>(moment.plans) / static_cast<double>(last.plans));
  }
  return figure(
      "Plans built over time. In a steady job the line is flat after the first step.", kBottom + kTop,
      fmt::format(
          R"(<path class="grid" fill="none" d="M0 {0}H{1}M0 {2}H{1}"/><text y="{3}">{4}</text>)"
          R"(<text y="{5}">0 s</text><text x="{1}" y="{5}" text-anchor="end">{6:.1f} s</text>)"
          R"(<polyline class="notable" fill="none" stroke="currentColor" stroke-width="2" points="{7}"/>)",
          kTop, kWidth, kBottom, kTop - 5, counted(last.plans, "plan"), kBottom + 14, last.seconds, points));
}

Json host_json(const HostTime& time) {
  return {{"count", time.count},
          {"seconds", time.seconds},
          {"heuristics_seconds", time.in_heuristics},
          {"loading_seconds", time.loading}};
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace

std::string costs_text(const Costs& costs) {
  std::string text;
  for (const Cost& cost : costs.list) {
    text += fmt::format("\ncost: {}\n{}\n", cost.cause, printable(cost.text));
    for (const Workaround& each : cost.workarounds) text += fmt::format("  - {}\n", printable(each.text()));
  }
  return costs.nondeterminism.empty() ? text : fmt::format("{}\n{}\n", text, printable(costs.nondeterminism));
}

Json costs_json(const std::vector<Cost>& costs) {
  return map_each(costs, [](const Cost& cost) {
    return Json{{"cause", cost.cause},
                {"seconds", or_null(cost.seconds)},
                {"share", or_null(cost.share)},
                {"bytes", or_null(cost.bytes)},
                {"source", cost.source.empty() ? Json() : Json(cost.source)},
                {"text", cost.text},
                {"workarounds", map_each(cost.workarounds, workaround_json)}};
  });
}

Json times_json(const TimeAccount& times) {
  const auto line_json = [](const TimeAccount::Line& line) {
    return Json{{"source", line.source.empty() ? Json() : Json(line.source)},
                {"op", line.op},
                {"first_plans", host_json(line.first_plans)},
                {"later_plans", host_json(line.replanning)},
                {"later_autotuning", host_json(line.retuning)},
                {"changing_sizes", line.changing_sizes},
                {"gpu_seconds", line.gpu_seconds}};
  };
  return {{"seconds", times.seconds},
          {"watcher_seconds", times.watchers_seconds},
          {"launch_seconds", times.launch_seconds},
          {"gpu_seconds", times.gpu_seconds},
          {"lines", map_each(times.lines, line_json)}};
}

std::string costs_figures_html(const TimeAccount& times) {
  return times.seconds > 0 ? time_figure(times) + plans_figure(times.moments) : "";
}

}  // namespace dnnrepro
