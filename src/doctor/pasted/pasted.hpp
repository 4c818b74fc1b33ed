#pragma once

#include "doctor/rules/machine.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {

inline constexpr size_t kMostPastedBytes = size_t{1} << 20;

// "gzip", "binary" and so on; empty for a text.
std::string binary_format_of(std::string_view bytes);

// The facts in any text about a machine: tools' output, a traceback, a post in plain words.
Machine machine_of_text(std::string_view text);

// A pattern that matches any of those in a section of knowledge/phrases.yaml.
std::string phrase(std::string_view section);

// The readers, each in the file of its subject. They get the text cleaned and in lower case.
void read_failures(const std::string& text, Machine& machine);
// Where the text first tells of trouble. Beside a harmless message, a word like "error" is taken to mean that
// one.
std::optional<size_t> find_complaint(const std::string& text, bool any_harmless);
void read_failed_op(const std::string& text, Machine& machine);
void read_sizes(const std::string& text, Machine& machine);
void read_gpus(std::string text, Machine& machine);
void read_framework(std::string text, Machine& machine);
void read_needs(const std::string& text, const std::string& original, Machine& machine);
void read_versions(std::string text, Machine& machine);

}  // namespace dnnrepro
