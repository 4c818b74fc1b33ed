#include "results/report/page.hpp"

#include <fmt/core.h>

#include "results/report/markup.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1d2329; --paper: #fff; --line: #dce1e6; --shade: #f5f7f9;
        --bad: #c2261c; --notable: #946200; --good: #1a7355; --quiet: #626d78 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e3e7eb; --paper: #15191d; --line: #333b43; --shade: #1e242a;
          --bad: #ff7d73; --notable: #e3b341; --good: #56c99f; --quiet: #97a2ad } }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 1240px; margin: 0 auto; padding: 0 16px 48px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 20px 0 4px } h2 { font-size: 17px; margin: 24px 0 8px }
h3 { font-size: 14px; margin: 8px 0 4px }
.bad { color: var(--bad) } .notable { color: var(--notable) } .good { color: var(--good) }
.quiet, dt, th, figcaption, .figures { color: var(--quiet) }
.summary { font-size: 16px; font-weight: 600; margin: 0 0 12px }
.warning { border-left: 4px solid var(--notable); background: var(--shade); padding: 8px 12px; margin: 8px 0 }
nav { position: sticky; top: 0; z-index: 1; background: var(--paper); padding: 10px 0; display: flex;
      flex-wrap: wrap; gap: 6px 16px; align-items: center; border-bottom: 1px solid var(--line) }
#filter { font: inherit; padding: 5px 8px; width: 260px } label { white-space: nowrap; font-weight: 600 }
details { border-bottom: 1px solid var(--line); scroll-margin-top: 90px }
summary { display: grid; grid-template-columns: 8em minmax(0, 2fr) minmax(0, 3fr) 17em; gap: 2px 12px;
          padding: 5px 4px; cursor: pointer }
summary:hover, details[open] { background: var(--shade) } details > div { padding: 4px 16px 12px }
summary > b::before { content: "\25B8\A0" } details[open] > summary > b::before { content: "\25BE\A0" }
.figures { text-align: right; font-variant-numeric: tabular-nums }
@media (max-width: 800px) { summary { grid-template-columns: 8em 1fr } summary > span { grid-column: 2 }
                            .figures { text-align: left } }
code, dd, td { font: 12.5px/1.6 ui-monospace, monospace } dd, td { white-space: pre-wrap }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 2px 16px; margin: 4px 0 } dd { margin: 0 }
dt, th { overflow-wrap: normal } table { border-collapse: collapse; margin: 8px 0 } th { font-weight: 400 }
th, td { text-align: left; vertical-align: top; padding: 2px 20px 2px 0; border-bottom: 1px solid var(--line) }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 16px }
figure { margin: 0 } figcaption { font-size: 12px } svg text { fill: var(--quiet); font-size: 11px }
.grid { stroke: var(--line) } .level { stroke: var(--quiet); stroke-dasharray: 4 3 } .limit { stroke: var(--bad) }
circle { fill: currentColor; fill-opacity: .7; cursor: pointer } circle:hover { stroke: var(--ink) }
.plots figure { max-width: 560px } .map { display: inline-block; vertical-align: top; width: 320px; margin-right: 24px }
.map path { fill: currentColor } .map .right { color: var(--line) }
.map .not-compared { fill: none; stroke: var(--line); stroke-width: .08 }
.hidden { display: none }
</style>
)";

constexpr std::string_view kPageScript = R"js(<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const filter = document.getElementById("filter");
const rows = new Map(all("details").map((row) => [row.dataset.row, row]));
function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const kinds = all("nav input:checked").map((box) => box.value);
  for (const row of rows.values()) {
    const text = [...row.firstChild.children].map((cell) => cell.textContent).join(" ").toLowerCase();
    const wanted = kinds.includes(row.dataset.kind) && words.every((word) => text.includes(word));
    row.classList.toggle("hidden", !wanted);
  }
  for (const point of all("circle")) {
    point.classList.toggle("hidden", rows.get(point.dataset.row).classList.contains("hidden"));
  }
  const shown = all("details:not(.hidden)").length;
  document.getElementById("shown").textContent = `${shown} of ${rows.size} shown`;
}
document.querySelector("nav").addEventListener("input", applyFilter);
for (const point of all("circle")) {
  point.addEventListener("click", () => {
    rows.get(point.dataset.row).open = true;
    rows.get(point.dataset.row).scrollIntoView();
  });
}
applyFilter();
</script>
)js";

std::string filter_bar(const std::vector<PageRow>& rows) {
  std::string html =
      R"(<nav><input id="filter" type="search" placeholder="Filter by ID or text" aria-label="Filter">)";
  Strings kinds;
  for (const PageRow& row : rows) {
    if (contains(kinds, row.kind)) continue;
    kinds.push_back(row.kind);
    html += fmt::format(R"(<label class="{0}"><input type="checkbox" value="{1}" checked> {1} {2}</label>)",
                        tone_class(row.tone), escaped(row.kind),
                        std::ranges::count(rows, row.kind, &PageRow::kind));
  }
  return html + "<span id=\"shown\" class=\"quiet\"></span></nav>\n";
}

std::string row_html(const PageRow& row) {
  return fmt::format(
      "<details data-row=\"{0}\" data-kind=\"{1}\"><summary><b class=\"{2}\">{1}</b>{3}{4}"
      "<span class=\"figures\">{5}</span></summary><div>{6}</div></details>\n",
      escaped(row.key), escaped(row.kind), tone_class(row.tone), element("code", row.name),
      element("span", row.text), escaped(row.figures), row.details_html);
}

std::string html_section(std::string_view heading, const std::string& body) {
  return body.empty() ? "" : element("h2", heading) + "\n" + body;
}

std::string check_text(const TensorCheck& tensor) {
  if (!tensor.unchecked.empty()) return "not checked: " + tensor.unchecked;
  if (tensor.ok()) return tensor.vacuous ? "right, but zeros would pass too" : "right";
  std::string text = tensor.problem;
  if (tensor.wrong > 0) text += fmt::format(": {} wrong", with_commas(tensor.wrong));
  for (const Element& worst : tensor.worst) {
    text += fmt::format("\n[{}] is {:.6g}, expected {:.6g}",
                        worst.at.empty() ? std::to_string(worst.index) : join(worst.at), worst.value,
                        worst.expected);
  }
  return text;
}

}  // namespace

std::string page_html(Page page) {
  std::ranges::stable_sort(page.rows, {}, &PageRow::tone);
  std::string failures;
  std::string others;
  for (const PageRow& row : page.rows) (row.tone == Tone::bad ? failures : others) += row_html(row);
  std::string plots = page.figures_html;
  for (const Plot& plot : page.plots) plots += plot_figure(plot);

  std::string html(kPageHead);
  html += fmt::format("{}</head><body>\n{}\n<p class=\"summary {}\">{}</p>\n", element("title", page.title),
                      element("h1", page.title), page.failed ? "bad" : "good", escaped(page.summary));
  for (const std::string& warning : page.warnings)
    html += fmt::format("<p class=\"warning\">{}</p>\n", escaped(warning));
  html += filter_bar(page.rows);
  html += html_section("Failures", failures);
  html += html_section("Plots", plots.empty() ? "" : "<div class=\"plots\">" + plots + "</div>\n");
  html += html_section(failures.empty() ? page.rows_title : "Other " + lower(page.rows_title), others);
  html += html_section("Environment", page.environment_html);
  return html.append(kPageScript).append("</body></html>\n");
}

std::string facts_html(const NamedTexts& facts) {
  std::string html = "<dl>";
  for (const auto& [name, value] : facts) html += element("dt", name) + element("dd", value);
  return html + "</dl>";
}

std::string result_html(const Result& result) {
  std::string rows;
  std::string maps;
  for (const TensorCheck& tensor : result.tensors) {
    if (tensor.map) maps += map_figure(fmt::format("Where {} is wrong", tensor.name), *tensor.map);
    rows += fmt::format("<tr>{}<td>{:.2e}</td><td>{:.2e}</td><td>{} of {}</td>{}</tr>",
                        element("td", tensor.name), tensor.error, tensor.limit, with_commas(tensor.checked),
                        with_commas(tensor.elements), element("td", check_text(tensor)));
  }
  constexpr const char* kHeadings =
      "<tr><th>tensor</th><th>error</th><th>limit</th><th>compared</th><th>check</th></tr>";
  return facts_html(result_facts(result)) +
         (rows.empty() ? "" : fmt::format("<table>{}{}</table>", kHeadings, rows)) + maps;
}

}  // namespace dnnrepro
