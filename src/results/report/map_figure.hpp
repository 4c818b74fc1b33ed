#pragma once

#include "results/check/wrong_map.hpp"

namespace dnnrepro {

// A tensor's map of wrong elements, as a <figure> of inline SVG. The map may come from a damaged record.
std::string map_figure(const std::string& title, const WrongMap& map);

}  // namespace dnnrepro
