#pragma once

#include "reference/graph/graph.hpp"
#include "reference/numeric/expected.hpp"

namespace dnnrepro {

// cuDNN takes an attention's graph for a pattern, and its kernels do not compute every node as it is written.
// A sink's gradient has the other sign, and an amax may be that of a neighbouring tensor, or cover the
// padding.
class AttentionConventions {
 public:
  static bool bear_on(const Graph& graph);
  explicit AttentionConventions(const Graph& written);

  // What the kernels compute, with a further output for each other meaning of an amax.
  const Graph& graph() const { return graph_; }
  // From the reference of graph() to that of the written one.
  Reference applied_to(Reference reference) const;

  // An amax that may lie anywhere between its least and its greatest meaning.
  struct Range {
    std::string output;
    Strings other_meanings{};
    double bound = 0;  // that a kernel may report in place of the peak
  };

 private:
  Graph graph_;
  std::vector<Range> ranges_;
};

}  // namespace dnnrepro
