#include <fmt/core.h>

#include "results/report/markup.hpp"
#include "results/report/plot.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kCellPixels = 10;

// Every cell that holds `mark`, as one path of squares.
std::string cells_path(const Strings& cells, char mark, std::string_view style) {
  std::string squares;
  for (size_t row = 0; row < cells.size(); ++row) {
    for (size_t column = 0; column < cells[row].size(); ++column) {
      if (cells[row][column] == mark) squares += fmt::format("M{},{}h.9v.9h-.9z", column, row);
    }
  }
  return squares.empty() ? "" : fmt::format(R"(<path class="{}" d="{}"/>)", style, squares);
}

// As a slice in Python, such as "[3, :, 60:64]".
std::string slice_holding_wrong_elements(const WrongMap& map) {
  Strings ranges;
  for (size_t axis = 0; axis < std::min({map.shape.size(), map.lowest.size(), map.highest.size()}); ++axis) {
    const auto first = static_cast<uint64_t>(map.lowest[axis]);
    const uint64_t end = static_cast<uint64_t>(map.highest[axis]) + 1;
    if (end == first + 1) {
      ranges.push_back(std::to_string(first));
    } else {
      const bool whole = first == 0 && end == static_cast<uint64_t>(map.shape[axis]);
      ranges.push_back(whole ? ":" : fmt::format("{}:{}", first, end));
    }
  }
  return "[" + join(ranges) + "]";
}

std::string axes_text(const WrongMap& map) {
  const auto middle = map.shape.begin() + std::clamp<int64_t>(map.row_axes, 0, std::ssize(map.shape));
  if (middle == map.shape.begin()) return fmt::format("Its shape is [{}].", join(map.shape));
  return fmt::format("Of its shape, [{}] runs down and [{}] across.", join(Ints(map.shape.begin(), middle)),
                     join(Ints(middle, map.shape.end())));
}

}  // namespace

std::string map_figure(const std::string& title, const WrongMap& map) {
  Strings cells = map.cells;
  cells.resize(std::min<size_t>(cells.size(), WrongMap::kMaxRows));
  size_t columns = 0;
  for (std::string& row : cells) {
    row.resize(std::min<size_t>(row.size(), WrongMap::kMaxColumns));
    columns = std::max(columns, row.size());
  }
  if (columns == 0) return {};
  const std::string not_compared = cells_path(cells, WrongMap::kNotCompared, "not-compared");
  const std::string caption =
      fmt::format("Red blocks hold wrong elements, all within {}. {}{}", slice_holding_wrong_elements(map),
                  axes_text(map), not_compared.empty() ? "" : " Hollow blocks were not in the sample.");
  return fmt::format(
      R"(<figure class="map">{}<svg viewBox="0 0 {} {}" width="{}" role="img" aria-label="{}">{}{}{}</svg>{}</figure>)",
      element("h3", title), columns, cells.size(), columns * kCellPixels, escaped(caption), not_compared,
      cells_path(cells, WrongMap::kRight, "right"), cells_path(cells, WrongMap::kWrong, "bad"),
      element("figcaption", caption));
}

}  // namespace dnnrepro
