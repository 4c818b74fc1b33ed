#pragma once

#include "model/call/reader.hpp"
#include "reference/graph/logged.hpp"

namespace dnnrepro {

// These three throw InputError for a graph that no case can hold.
// From the fields of an operation graph's descriptor.
LoggedGraph graph_from_descriptor(const Argument& graph, const Argument* variant_pack);
// From a running program's plan and variant pack.
LoggedGraph graph_from_plan(const Call& call);
// From a call of the older API, whose arguments are named as a node's fields are.
LoggedGraph graph_from_older_call(const Call& call, const NodeKind& kind);

// For a running program's graph, sets `live` from the graph's name for each of the case's tensors.
void place_graph_tensors(CallReading& reading, const LoggedGraph& logged,
                         const std::map<std::string, std::string>& their_names);

// As the op that recognises the graph, or else as `graph`. Throws UncoveredCall for an InputError of `read`.
CallReading read_graph_call(const Call& call, const std::function<LoggedGraph()>& read);

}  // namespace dnnrepro
