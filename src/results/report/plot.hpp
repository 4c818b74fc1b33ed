#pragma once

#include "results/check/wrong_map.hpp"

namespace dnnrepro {

// The colour of a row, a label or a point.
enum class Tone { bad, notable, good, quiet };
std::string_view tone_class(Tone tone);

struct PlotPoint {
  double x = 0;
  double y = 0;
  std::string label;
  Tone tone = Tone::good;
  std::string row;      // the key of the row that it stands for, so that it is filtered with it
  std::string group{};  // its band in a plot of shares
};

enum class PlotKind {
  plain,
  diagonal,  // both axes get one range, and a line marks y = x
  change,    // y is linear, and a line marks y = 0
  share      // x is a share of a limit, and a line marks 1; y is unused, and each group has a band
};

struct Plot {
  std::string title;
  std::string caption;
  std::string x_name;
  std::string y_name;
  PlotKind kind = PlotKind::plain;
  std::vector<PlotPoint> points{};
};

// A scatter plot with logarithmic axes, as a <figure> of inline SVG; empty if there is nothing to draw.
// A value beyond an axis is drawn on its edge: zero on the lower, and infinity or NaN on the upper.
std::string plot_figure(const Plot& plot);
// The same for a tensor's map of wrong elements, which may come from a damaged record.
std::string map_figure(const std::string& title, const WrongMap& map);

}  // namespace dnnrepro
