#pragma once

#include "doctor/rules/finding.hpp"
#include "doctor/rules/machine.hpp"

namespace dnnrepro {

using Findings = std::vector<Finding>;

// Every rule's findings and those already `found`, one for each code, the gravest first.
Findings apply_rules(const Machine& machine, Findings found = {});

// Keeps the most severe finding of each code, with the evidence of any that are equally severe.
Findings one_for_each_code(Findings findings);
// One list for a machine, the gravest first. A finding that only some GPUs have starts with their numbers.
Findings merge_findings(const std::map<int, Findings>& by_gpu);

// A row of knowledge/findings.yaml with its blanks filled in, and further evidence. `known` replaces the
// row's confidence.
using Blanks = std::map<std::string, std::string>;
Finding worded(std::string_view name, const Blanks& blanks = {}, const Strings& evidence = {},
               std::optional<bool> known = {});

// The facts that a pasted text lacks and that could change its diagnosis, each with how to get it.
Strings missing_facts(const Machine& machine);

// The rules, each in the file of its subject.
void check_support(const Machine& machine, Findings& findings);
void check_table_covers(const Machine& machine, Findings& findings);
void check_libraries(const Machine& machine, Findings& findings);
void check_shadowing(const Machine& machine, Findings& findings);
void check_messages(const Machine& machine, Findings& findings);
void check_settings(const Machine& machine, Findings& findings);
void check_requirements(const Machine& machine, Findings& findings);
void check_stray_copy(const Machine& machine, Findings& findings);
void check_bad_releases(const Machine& machine, Findings& findings);
void check_known_problems(const Machine& machine, Findings& findings);
void check_memory(const Machine& machine, Findings& findings);
void check_unexplained(const Machine& machine, Findings& findings);

// Warnings about the releases in use that are known to be bad, although nothing has failed yet.
Findings release_warnings(const Machine& machine);
// The same for variables that make cuDNN slow or hungry.
Findings variable_warnings(const Machine& machine);

// Fills in a fix's <blanks>, and puts the advice for the machine's platform in its place.
void fit_advice(Finding& finding, const Machine& machine);

// Overwrites the messages that are known to do no harm, in a text in lower case. Returns whether there were
// any.
bool blank_harmless_messages(std::string& text);

inline bool has_error(const Findings& findings) { return std::ranges::any_of(findings, &Finding::is_error); }
inline Severity error_if(bool harmful) { return harmful ? Severity::error : Severity::warning; }
inline Confidence certain_if(bool known) { return known ? Confidence::certain : Confidence::probable; }
// Marks a message that rests on an inference.
inline const char* probably_unless(bool known) { return known ? "" : "probably "; }

}  // namespace dnnrepro
