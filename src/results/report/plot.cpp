#include "results/report/plot.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>

#include "results/report/markup.hpp"

namespace dnnrepro {
namespace {

// The drawing area within a view box of 400 by 300.
constexpr double kPlotLeft = 56;
constexpr double kBandsLeft = 76;  // leaves room for the groups' names
constexpr double kPlotRight = 382;
constexpr double kPlotTop = 10;
constexpr double kPlotBottom = 258;

bool has_logarithm(double value) { return value > 0 && std::isfinite(value); }

// Maps values to the pixels from `start` to `end`.
struct PlotAxis {
  double start;
  double end;
  bool logarithmic;
  double low = 0;  // a power of ten, if it is logarithmic
  double high = 1;
  std::vector<std::pair<double, std::string>> ticks{};

  double at(double value) const {
    const double place = logarithmic ? std::log10(std::max(value, 0.0)) : value;
    return std::isnan(place) ? end
                             : std::lerp(start, end, std::clamp((place - low) / (high - low), 0.0, 1.0));
  }
};

PlotAxis logarithmic_axis(Reals values, double start, double end) {
  std::erase_if(values, [](double value) { return !has_logarithm(value); });
  if (values.empty()) values.push_back(1);
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  const int low = static_cast<int>(std::floor(std::log10(*least)));
  const int high = std::max(low + 1, static_cast<int>(std::ceil(std::log10(*most))));
  PlotAxis axis{start, end, true, static_cast<double>(low), static_cast<double>(high)};
  for (int power = low; power <= high; power += 1 + (high - low) / 7) {
    const double value = std::pow(10.0, power);
    axis.ticks.emplace_back(
        value, power >= -2 && power <= 4 ? fmt::format("{:g}", value) : fmt::format("1e{}", power));
  }
  return axis;
}

// Even about zero. Beyond 100%, points lie on the edge.
PlotAxis percent_axis(const Reals& values, double start, double end) {
  double reach = 10;
  for (const double value : values) {
    for (const double step : {20, 40, 100}) {
      if (std::abs(value) > reach) reach = std::max(reach, step);
    }
  }
  PlotAxis axis{start, end, false, -reach, reach};
  for (const double share : {-1.0, -0.5, 0.0, 0.5, 1.0})
    axis.ticks.emplace_back(share * reach, fmt::format("{:g}", share * reach));
  return axis;
}

// The same range on every page, so that one wild error cannot squeeze all the other cases together.
PlotAxis share_axis() {
  PlotAxis axis{kBandsLeft, kPlotRight, true, -3, 2};
  axis.ticks = {{0.001, "≤0.001"}, {0.01, "0.01"}, {0.1, "0.1"}, {1, "1"}, {10, "10"}, {100, "≥100"}};
  return axis;
}

// Sets each point's y, spreading a group's points evenly over its band, and gives the axis that names the
// bands.
PlotAxis arrange_in_bands(std::vector<PlotPoint>& points) {
  constexpr double kShareOfBandUsed = 0.6;
  std::map<std::string, std::vector<PlotPoint*>> groups;
  for (PlotPoint& point : points) groups[point.group].push_back(&point);
  PlotAxis axis{kPlotTop, kPlotBottom, false, 0, static_cast<double>(groups.size())};
  for (const auto& [name, members] : groups) {
    const double middle = static_cast<double>(axis.ticks.size()) + 0.5;
    axis.ticks.emplace_back(middle, name);
    for (size_t i = 0; i < members.size(); ++i) {
      const double place = (static_cast<double>(i) + 0.5) / static_cast<double>(members.size());
      members[i]->y = middle + kShareOfBandUsed * (place - 0.5);
    }
  }
  return axis;
}

std::pair<PlotAxis, PlotAxis> scatter_axes(const Plot& plot) {
  Reals xs;
  Reals ys;
  for (const PlotPoint& point : plot.points) {
    xs.push_back(point.x);
    (plot.kind == PlotKind::diagonal ? xs : ys).push_back(point.y);
  }
  return {logarithmic_axis(xs, kPlotLeft, kPlotRight),
          plot.kind == PlotKind::change
              ? percent_axis(ys, kPlotBottom, kPlotTop)
              : logarithmic_axis(plot.kind == PlotKind::diagonal ? xs : ys, kPlotBottom, kPlotTop)};
}

std::string svg_line(std::string_view style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", style, x1, y1,
                     x2, y2);
}

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

std::string svg_axes(const Plot& plot, const PlotAxis& x, const PlotAxis& y) {
  std::string svg;
  for (const auto& [value, label] : x.ticks) {
    svg += svg_line("grid", x.at(value), kPlotTop, x.at(value), kPlotBottom);
    svg += svg_text(x.at(value), kPlotBottom + 16, "middle", label);
  }
  for (const auto& [value, label] : y.ticks) {
    svg += svg_line("grid", x.start, y.at(value), kPlotRight, y.at(value));
    svg += svg_text(x.start - 8, y.at(value) + 4, "end", label);
  }
  if (plot.kind == PlotKind::diagonal) svg += svg_line("level", kPlotLeft, kPlotBottom, kPlotRight, kPlotTop);
  if (plot.kind == PlotKind::change) svg += svg_line("level", kPlotLeft, y.at(0), kPlotRight, y.at(0));
  if (plot.kind == PlotKind::share) svg += svg_line("limit", x.at(1), kPlotTop, x.at(1), kPlotBottom);
  svg += svg_text((x.start + x.end) / 2, kPlotBottom + 35, "middle", plot.x_name);
  return svg + fmt::format(R"svg(<g transform="rotate(-90)">{}</g>)svg",
                           svg_text(-(kPlotTop + kPlotBottom) / 2, 12, "middle", plot.y_name));
}

}  // namespace

std::string_view tone_class(Tone tone) {
  constexpr std::array kClasses{"bad", "notable", "good", "quiet"};
  return kClasses.at(static_cast<size_t>(tone));
}

std::string plot_figure(const Plot& plot) {
  if (plot.points.empty()) return {};
  std::vector<PlotPoint> points = plot.points;
  const auto [x, y] =
      plot.kind == PlotKind::share ? std::pair(share_axis(), arrange_in_bands(points)) : scatter_axes(plot);
  // Failures are drawn last, so that nothing covers them.
  std::ranges::stable_sort(points, std::greater(), &PlotPoint::tone);
  std::string svg = svg_axes(plot, x, y);
  for (const PlotPoint& point : points) {
    svg += fmt::format(R"(<circle class="{}" data-row="{}" cx="{:.1f}" cy="{:.1f}" r="{}">{}</circle>)",
                       tone_class(point.tone), escaped(point.row), x.at(point.x), y.at(point.y),
                       point.tone == Tone::bad ? 5 : 3, element("title", point.label));
  }
  return fmt::format(
      "<figure>{}<svg viewBox=\"0 0 400 300\" role=\"img\" aria-label=\"{}\">{}</svg>{}</figure>\n",
      element("h3", plot.title), escaped(plot.title), svg, element("figcaption", plot.caption));
}

}  // namespace dnnrepro
