#include "report/plot.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "report/markup.hpp"

namespace dnnrepro {
namespace {

// The drawing area within a view box of 400 by 300.
constexpr double kPlotLeft = 56;
constexpr double kPlotRight = 382;
constexpr double kPlotTop = 10;
constexpr double kPlotBottom = 258;

bool has_logarithm(double value) { return value > 0 && std::isfinite(value); }

// Whole powers of ten, mapped to pixels.
class LogAxis {
 public:
  LogAxis(Reals values, double start, double end) : start_(start), end_(end) {
    std::erase_if(values, [](double value) { return !has_logarithm(value); });
    if (values.empty()) return;
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    low_ = static_cast<int>(std::floor(std::log10(*least)));
    high_ = std::max(low_ + 1, static_cast<int>(std::ceil(std::log10(*most))));
  }

  double at_power(double power) const { return start_ + (end_ - start_) * (power - low_) / (high_ - low_); }
  double at(double value) const {
    if (has_logarithm(value)) return at_power(std::log10(value));
    return value <= 0 ? start_ : end_;
  }
  std::vector<int> ticks() const {
    std::vector<int> powers;
    for (int power = low_; power <= high_; power += 1 + (high_ - low_) / 7) powers.push_back(power);
    return powers;
  }

 private:
  double start_;
  double end_;
  int low_ = 0;
  int high_ = 1;
};

std::string power_label(int power) {
  return power >= -2 && power <= 4 ? fmt::format("{:g}", std::pow(10.0, power)) : fmt::format("1e{}", power);
}

std::string svg_line(std::string_view style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", style, x1, y1,
                     x2, y2);
}

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

std::string svg_axes(const Plot& plot, const LogAxis& x, const LogAxis& y) {
  std::string svg;
  for (const int power : x.ticks()) {
    svg += svg_line("grid", x.at_power(power), kPlotTop, x.at_power(power), kPlotBottom);
    svg += svg_text(x.at_power(power), kPlotBottom + 16, "middle", power_label(power));
  }
  for (const int power : y.ticks()) {
    svg += svg_line("grid", kPlotLeft, y.at_power(power), kPlotRight, y.at_power(power));
    svg += svg_text(kPlotLeft - 6, y.at_power(power) + 4, "end", power_label(power));
  }
  if (plot.diagonal) svg += svg_line("diagonal", kPlotLeft, kPlotBottom, kPlotRight, kPlotTop);
  svg += svg_text((kPlotLeft + kPlotRight) / 2, kPlotBottom + 35, "middle", plot.x_name);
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
  Reals xs;
  Reals ys;
  for (const PlotPoint& point : plot.points) {
    xs.push_back(point.x);
    (plot.diagonal ? xs : ys).push_back(point.y);
  }
  const LogAxis x(xs, kPlotLeft, kPlotRight);
  const LogAxis y(plot.diagonal ? xs : ys, kPlotBottom, kPlotTop);
  std::vector<PlotPoint> points = plot.points;
  // Failures are drawn last, so that nothing covers them.
  std::stable_sort(points.begin(), points.end(),
                   [](const auto& a, const auto& b) { return a.tone > b.tone; });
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
