#pragma once

#include "model/call/reading.hpp"
#include "reference/graph/logged.hpp"

namespace dnnrepro {

// The text on each side of a form's marker, as far as the neighbouring markers.
struct DumpText {
  std::string_view before;
  std::string_view after;    // starts with the marker
  std::string_view onwards;  // the same start, for a few thousand bytes whatever they hold
};

// What a framework printed about one call.
struct Dump {
  std::string function{};  // the framework's name for the call; empty if the marker started no dump
  std::string status{};    // empty if the text does not say that the call failed
  std::optional<Version> cudnn{};
  std::optional<CallReading> reading{};
};

struct DumpForm {
  std::string_view origin;  // completes "From ..."
  std::string_view marker;
  // Names the function and the status first, so that they are known if it throws IncompleteCall,
  // UncoveredCall or InputError.
  void (*read)(const DumpText&, Dump&);
};

void read_torch_params(const DumpText& text, Dump& dump);
void read_torch_snippet(const DumpText& text, Dump& dump);
void read_xla_convolution(const DumpText& text, Dump& dump);
void read_tensorflow_rnn(const DumpText& text, Dump& dump);
void read_frontend_graph(const DumpText& text, Dump& dump);

// The rest serves those readers.

// In lower case, so that nobody takes it for one of cuDNN's.
inline constexpr const char* kUnnamedStatus = "an unnamed status";

// What follows the first `label`. Throws IncompleteCall if there is none.
std::string_view text_after(std::string_view text, std::string_view label);
// What precedes the first `end`. Throws IncompleteCall if there is none, since the text was then cut.
std::string_view text_until(std::string_view text, std::string_view end);
// The letters, digits and underscores that start a text.
std::string leading_word(std::string_view text);
// The whole numbers that start a text, with commas, spaces, 'x' or '_' between.
Ints leading_numbers(std::string_view text);
// The cuDNN status that a text names last, by name or by number; kUnnamedStatus if it names none.
std::string last_status_in(std::string_view text);
// Undoes a terminal's wrapping of a long line.
std::string unwrapped(std::string_view text);

struct DumpedConvolution {
  std::string kind = "conv";  // or conv_dx, conv_dweight
  GraphTensor x{.name = "x"};
  GraphTensor weight{.name = "weight"};
  GraphTensor y{.name = "y"};
  std::map<std::string, Value> settings{};  // the node's; sums are in the usual type

  Graph graph() const;
};

// As the op that recognises the graph. Throws UncoveredCall.
CallReading read_dumped_graph(const std::string& function, Graph graph);

}  // namespace dnnrepro
