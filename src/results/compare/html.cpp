#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "results/compare/views.hpp"
#include "results/report/markup.hpp"
#include "results/report/page.hpp"

namespace dnnrepro {
namespace {

std::string sides_html(const Comparison& comparison, const Pairing& pairing) {
  std::string html;
  if (pairing.after)
    html += element("h3", comparison.fleet() ? "This GPU" : "After") + result_html(pairing.after->unpacked());
  if (pairing.before)
    html += element("h3", comparison.fleet() ? "Another GPU" : "Before") +
            result_html(pairing.before->unpacked());
  return html;
}

std::string times_text(const Pairing& pairing) {
  if (pairing.timed_against == nullptr) return {};
  return fmt::format("{} -> {}", human_microseconds(pairing.timed_against->timing->median_us),
                     human_microseconds(pairing.after->timing->median_us));
}

PageRow changed_row(const Comparison& comparison, const Pairing& pairing, std::string key) {
  Tone tone = Tone::notable;
  Strings details;
  for (const Difference& difference : pairing.differences) {
    if (comparison.worse(pairing, difference)) tone = Tone::bad;
    details.push_back(details.empty() ? difference.detail
                                      : name_of(difference.kind) + ": " + difference.detail);
  }
  return {.key = std::move(key),
          .kind = name_of(pairing.differences.front().kind),
          .tone = tone,
          .name = std::string(pairing.id),
          .text = comparison.place_of(pairing) + join(details, "; "),
          .figures = "",
          .details_html = sides_html(comparison, pairing)};
}

void plot_pairing(const Pairing& pairing, const PageRow& row, Plot& speed, Plot& accuracy) {
  constexpr double kLargestShare = 10;  // a wrong result must not squeeze the rest into a corner
  if (!pairing.before || !pairing.after) return;
  Tone speed_tone = Tone::quiet;
  Tone accuracy_tone = Tone::quiet;
  for (const Difference& difference : pairing.differences) {
    (is_about_speed(difference.kind) ? speed_tone : accuracy_tone) =
        is_worse(difference.kind) ? Tone::bad : Tone::good;
  }
  if (pairing.timed_against) {
    speed.points.push_back({pairing.timed_against->timing->median_us, pairing.after->timing->median_us,
                            fmt::format("{}: {}", row.name, times_text(pairing)), speed_tone, row.key});
  }
  const Result before = pairing.before->unpacked();
  const Result after = pairing.after->unpacked();
  const TensorCheck* then = before.worst_tensor();
  const TensorCheck* now = after.worst_tensor();
  if (then && now && (then->error != 0 || now->error != 0)) {
    const std::string label =
        fmt::format("{}: {:.2g} -> {:.2g} of the limit", row.name, then->ratio(), now->ratio());
    accuracy.points.push_back({std::min(then->ratio(), kLargestShare), std::min(now->ratio(), kLargestShare),
                               label, accuracy_tone, row.key});
  }
}

// Without those of nodes that have only their verdict to show.
std::vector<const Pairing*> worst_pairings_first(const Comparison& comparison) {
  std::vector<const Pairing*> pairings;
  for (const Pairing& pairing : comparison.pairings) {
    if (comparison.is_listed(pairing)) pairings.push_back(&pairing);
  }
  std::ranges::stable_sort(pairings, {}, [](const Pairing* pairing) {
    return pairing->differences.empty() ? ChangeKind::removed : pairing->differences.front().kind;
  });
  return pairings;
}

PageRow node_row(const NodeVerdict& node, std::string key) {
  return {std::move(key),
          name_of(node.state),
          node.state == NodeState::fine ? Tone::good : Tone::bad,
          node.source->node,
          node.reason,
          "",
          facts_html({{"record", node.source->name}, {"drain", node.drain() ? "yes" : "no"}})};
}

PageRow unchanged_row(const Comparison& comparison, const Pairing& pairing, std::string key) {
  PageRow row{std::move(key),
              "unchanged",
              Tone::quiet,
              std::string(pairing.id),
              outcome_text(*pairing.after->common),
              times_text(pairing),
              sides_html(comparison, pairing)};
  if (pairing.incomparable_time != nullptr) {
    row.kind = "incomparable";
    row.tone = Tone::notable;
    row.text += fmt::format("; its time cannot be compared: {}", pairing.incomparable_time);
  }
  return row;
}

// Plots the changes as percentages, since 10% is invisible on logarithmic axes.
Plot relative_plot(const Plot& speed) {
  Plot plot{"Change in time",
            "Changes inside a case's noise margin stay grey. Those over 100% lie on the edge.", speed.x_name,
            "change (%)", PlotKind::change};
  for (PlotPoint point : speed.points) {
    point.y = 100 * (point.y / point.x - 1);
    plot.points.push_back(std::move(point));
  }
  return plot;
}

std::string environments_html(const Comparison& comparison) {
  NamedTexts differing;
  for (const EnvironmentDifference& difference : comparison.environment) {
    differing.emplace_back(difference.field, values_text(comparison, difference));
  }
  const PackedRecord& best = *comparison.nodes.back().source;
  return element("h3", differing.empty() ? "Nothing differs" : "What differs") + facts_html(differing) +
         element("h3", best.name) + facts_html(environment_facts(best.record));
}

}  // namespace

std::string html_page(const Comparison& comparison) {
  Page page{"dnnrepro compare: " + comparison_title(comparison), comparison_summary(comparison),
            comparison.exit_status() != kExitFine, overall_lines(comparison)};
  if (comparison.has_nodes()) {
    page.summary = nodes_summary(comparison) + ". " + page.summary;
    if (const std::string nodes = drain_list(comparison); !nodes.empty())
      page.warnings.emplace(page.warnings.begin(), "To drain: " + nodes);
    for (const NodeVerdict& node : comparison.nodes)
      page.rows.push_back(node_row(node, std::to_string(page.rows.size())));
  }
  if (comparison.stand_in()) page.warnings.emplace(page.warnings.begin(), kStandInWarning);
  page.warnings.insert(page.warnings.end(), comparison.notes.begin(), comparison.notes.end());
  page.environment_html = environments_html(comparison);

  const std::string before = comparison.fleet() ? "typical GPU" : "before";
  const std::string after = comparison.fleet() ? "each GPU" : "after";
  Plot speed{fmt::format("Time, {} against {}", before, after), "Above the line is slower.", before + " (us)",
             after + " (us)", PlotKind::diagonal};
  Plot accuracy{"Error as a share of its limit", "Above the line is less accurate; above 1 is wrong.", before,
                after, PlotKind::diagonal};
  // A case's unchanged results share one row, and a large fleet plots only that one, to keep the page small.
  constexpr size_t kMostPoints = 5000;
  std::map<std::pair<std::string_view, bool>, size_t> unchanged_rows;
  size_t changes = 0;
  for (const Pairing* listed : worst_pairings_first(comparison)) {
    const Pairing& pairing = *listed;
    const std::string key = std::to_string(page.rows.size());
    size_t row = page.rows.size();
    if (!pairing.differences.empty()) {
      if (++changes > kMostPoints) continue;
      page.rows.push_back(changed_row(comparison, pairing, key));
    } else if (const auto [seen, fresh] =
                   unchanged_rows.emplace(std::pair(pairing.id, pairing.incomparable_time != nullptr), row);
               fresh) {
      page.rows.push_back(unchanged_row(comparison, pairing, key));
    } else if (comparison.pairings.size() > kMostPoints) {
      continue;
    } else {
      row = seen->second;
    }
    plot_pairing(pairing, page.rows[row], speed, accuracy);
  }
  if (changes > kMostPoints)
    page.warnings.push_back(
        fmt::format("The worst {} of {} changes are shown; --json lists all.", kMostPoints, changes));
  page.plots = {speed, relative_plot(speed), accuracy};
  return page_html(std::move(page));
}

}  // namespace dnnrepro
