#pragma once

#include "base/text.hpp"

namespace dnnrepro {

// The colour of a row, a label or a point.
enum class Tone { bad, notable, good, quiet };
std::string_view tone_class(Tone tone);

struct PlotPoint {
  double x = 0;
  double y = 0;
  std::string label;
  Tone tone = Tone::good;
  std::string row;  // the key of the row that it stands for, so that it is filtered with it
};

enum class PlotKind {
  plain,
  diagonal,  // both axes get one range, and a line marks y = x
  change     // y is linear, and a line marks y = 0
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
// A y of zero is drawn on the lower edge, and an infinite or NaN one on the upper.
std::string plot_figure(const Plot& plot);

}  // namespace dnnrepro
