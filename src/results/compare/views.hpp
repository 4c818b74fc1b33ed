#pragma once

#include "results/compare/compare.hpp"

namespace dnnrepro {

std::string comparison_text(const Comparison& comparison);
Json comparison_json(const Comparison& comparison);
std::string html_page(const Comparison& comparison);
std::string junit_xml(const Comparison& comparison);   // with a test case for each node
std::string drain_list(const Comparison& comparison);  // "gpu[03,07-09]"; empty if there is none

// A line for each node: its name, its state, and why.
Strings node_table(const Comparison& comparison);
// "64 nodes: 1 dead, 63 fine"
std::string nodes_summary(const Comparison& comparison);
// "a.json -> b.json", or for fleets the numbers of records.
std::string comparison_title(const Comparison& comparison);
// "12 cases compared: 1 broken, 2 faster"
std::string comparison_summary(const Comparison& comparison);
// What holds for many cases together: a program's time, and each GPU that is slow or an odd one out.
Strings overall_lines(const Comparison& comparison);
// "9.14.0 -> 9.19.0", or for a fleet "9.19.0 on 7 records; 9.14.0 on node3.json".
std::string values_text(const Comparison& comparison, const EnvironmentDifference& difference);

}  // namespace dnnrepro
