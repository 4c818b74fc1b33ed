#pragma once

#include <set>
#include <string>

#include "base/json.hpp"
#include "results/compare/compare.hpp"

namespace dnnrepro {

// A line for each node: its name, its state, and why.
Strings node_table(const Comparison& comparison);
// "64 nodes: 1 dead, 63 fine"
std::string nodes_summary(const Comparison& comparison);
// "gpu[03,07-09]"; empty if there is none.
std::string drain_list(const Comparison& comparison);
Json nodes_json(const Comparison& comparison);
// One test case for each node.
std::string junit_xml(const Comparison& comparison);

// The records of a fleet that have their row in the table, and no line for each case.
std::set<const PackedRecord*> silent_records(const Comparison& comparison);

}  // namespace dnnrepro
