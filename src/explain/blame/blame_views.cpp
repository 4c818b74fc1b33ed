#include <nlohmann/json.hpp>

#include "explain/blame/blame.hpp"
#include "results/report/markup.hpp"
#include "results/report/page.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {
namespace {

std::string call_text(const CallPlace& call) {
  Strings parts;
  if (!call.op.empty()) parts.push_back(fmt::format("{} {}", call.op, call.pass));
  if (!call.function.empty()) parts.push_back(call.function);
  if (call.process != 0) {
    if (call.step > 0)
      parts.push_back(fmt::format("{} {}", call.in_graph ? "in a CUDA graph, at replay" : "at step",
                                  with_commas(call.step)));
    parts.push_back(call.rank ? fmt::format("in rank {}", *call.rank)
                              : fmt::format("in process {}", call.process));
  }
  parts.push_back(fmt::format("on GPU {}", call.gpu));
  std::string text = fmt::format("call:     {}\n", join(parts));
  if (call.is_transposed)
    text += "          It is a transposed convolution, whose input cuDNN calls dy, and its output dx.\n";
  if (!call.source.empty()) {
    text +=
        fmt::format("{}{}{}\n", call.pass == "backward" ? "forward:  " : "from:     ", printable(call.source),
                    call.through.empty() ? "" : ", through " + printable(call.through));
  }
  if (!call.module.empty()) text += fmt::format("module:   {}\n", printable(call.module));
  return text;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json call_json(const CallPlace& call) {
  const bool is_watched = call.process != 0;
  return {{"ordinal", is_watched ? Json(call.ordinal) : Json()},
          {"function", text_or_null(call.function)},
          {"op", text_or_null(call.op)},
          {"pass", text_or_null(call.pass)},
          {"process", is_watched ? Json(call.process) : Json()},
          {"gpu", call.gpu},
          {"source", text_or_null(call.source)},
          {"through", text_or_null(call.through)},
          {"module", text_or_null(call.module)},
          {"rank", call.rank ? Json(*call.rank) : Json()},
          {"step", call.step > 0 ? Json(call.step) : Json()},
          {"in_graph", call.in_graph}};
}

Json coverage_json(const Coverage& coverage, int64_t logged) {
  return {{"seen", coverage.seen},
          {"scanned", coverage.scanned},
          {"in_graphs", coverage.in_graphs},
          {"sampled", coverage.sampled},
          {"checked", coverage.checked},
          {"imprecise", coverage.imprecise},
          {"unchecked", coverage.unchecked_count()},
          {"unchecked_because", coverage.unchecked},
          {"largest_share_of_limit", json_real(coverage.nearest)},
          {"logged_only", logged}};
}

}  // namespace

std::string explanation_text(const Explanation& e) {
  std::string text = e.environment.stand_in ? fmt::format("{}\n", kStandInWarning) : "";
  if (e.call) text += (e.coverage ? "\n" : "") + call_text(*e.call);
  if (e.replay) {
    text += printable(fmt::format(
                "{}{}: {}{}{}", e.replay->id,
                e.environment.cudnn.empty()
                    ? ""
                    : fmt::format(" on cuDNN {} from {}", e.environment.cudnn, e.environment.cudnn_folder),
                name_of(e.replay->observed), e.replay->reason.empty() ? "" : ": ", e.replay->reason)) +
            "\n";
  }
  if (e.shrunk) text += shrunk_text(*e.shrunk);
  if (!e.same_as.empty()) text += fmt::format("The built-in case {} shows the same.\n", e.same_as);
  for (const Finding& finding : e.findings) text += "\n" + finding_text(finding);
  text += fmt::format("\nblame: {}\n{}\n", name_of(e.blame()), printable(e.conclusion));
  for (const std::string& step : e.next_steps) text += fmt::format("  - {}\n", printable(step));
  if (!e.workarounds.empty()) text += "\nWhat to change, the narrowest first:\n";
  for (const Workaround& each : e.workarounds) text += fmt::format("  - {}\n", printable(each.text()));
  return text + costs_text(e.costs);
}

std::string explanation_html(const Explanation& e) {
  const auto list_html = [](const Strings& items) {
    return "<ul>" + join(map_each(items, [](const std::string& item) { return element("li", item); }), "") +
           "</ul>";
  };
  const bool is_clear = e.blame() == Blame::none;
  Page page{
      .title = "dnnrepro explain", .summary = e.conclusion, .failed = !is_clear, .rows_title = "Answers"};
  if (e.environment.stand_in) page.warnings.emplace_back(kStandInWarning);
  Strings steps = e.next_steps;
  append(steps, map_each(e.workarounds, &Workaround::text));
  page.rows.push_back({"blame", "blame", is_clear ? Tone::good : Tone::bad, name_of(e.blame()),
                       rule_for(e.evidence).what, "",
                       (e.call ? element("pre", call_text(*e.call)) : "") + list_html(steps)});
  for (const Cost& cost : e.costs.list) {
    const std::string size = cost.share ? fmt::format("{:.0f}% of the time", 100 * *cost.share)
                                        : human_bytes(static_cast<double>(cost.bytes.value_or(0)));
    page.rows.push_back({fmt::format("cost-{}", page.rows.size()), "cost", Tone::notable, cost.cause,
                         cost.text, size,
                         element("p", cost.text) + list_html(map_each(cost.workarounds, &Workaround::text))});
  }
  if (!e.costs.nondeterminism.empty()) page.warnings.push_back(e.costs.nondeterminism);
  page.figures_html = costs_figures_html(e.costs.times);
  return page_html(std::move(page));
}

Json explanation_json(const Explanation& e) {
  Json findings = Json::array();
  for (const Finding& finding : e.findings) findings.push_back(finding_json(finding));
  return {{"blame", name_of(e.blame())},
          {"cause", text_or_null(rule_for(e.evidence).cause)},
          {"call", e.call ? call_json(*e.call) : Json()},
          {"conclusion", e.conclusion},
          {"next_steps", e.next_steps},
          {"workarounds", map_each(e.workarounds, workaround_json)},
          {"costs", costs_json(e.costs.list)},
          {"time", e.costs.times.seconds > 0 ? times_json(e.costs.times) : Json()},
          {"nondeterminism", text_or_null(e.costs.nondeterminism)},
          {"findings", findings},
          {"replay", e.replay ? result_json(*e.replay) : Json()},
          {"shrunk", e.shrunk ? shrunk_json(*e.shrunk) : Json()},
          {"same_as", text_or_null(e.same_as)},
          {"report", text_or_null(e.report)},
          {"calls", e.coverage ? coverage_json(*e.coverage, e.logged_calls) : Json()},
          {"program", e.program ? Json{{e.program->signal != 0 ? "signal" : "exit_status",
                                        e.program->signal != 0 ? e.program->signal : e.program->status}}
                                : Json()},
          {"preliminary", e.is_preliminary},
          {"seconds_after_program", e.coverage ? Json(e.seconds_after_program) : Json()},
          {"environment", environment_json(e.environment)}};
}

}  // namespace dnnrepro
