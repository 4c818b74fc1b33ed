#pragma once

#include <string>
#include <string_view>

namespace dnnrepro {

// A line as its program wrote it, and what others had put before it.
struct BareLine {
  std::string text{};    // keeps its indentation
  std::string source{};  // the rank, worker or container; equal for the lines of one stream, or empty
  std::string logger{};  // the level and origin that a logger gave, such as "E cuda_dnn.cc:439]", or empty
};

// Removes launchers' labels, timestamps, loggers' heads, quoting and colours. A shell's prompt becomes "$ ",
// a tab four spaces, and a no-break space a plain one. The time taken is linear.
BareLine without_prefix(std::string_view line);

}  // namespace dnnrepro
