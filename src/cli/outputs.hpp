#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/own_files.hpp"
#include "cli/command.hpp"

namespace dnnrepro {

// Every flag that names an output is made here, so that one check covers them all.

// `replaces` holds the kinds of earlier output that it may write over.
Flag output_file(std::string name, std::string help, std::string& path, FileKinds replaces);
// --out DIR, for files that are written with write_own_file().
Flag output_folder(std::string help, std::string& path, bool required = false);
// The same for the folder of a bug report.
Flag report_folder(std::string help, std::string& path, bool required = false);

// Throws InputError for an output that cannot be written, that shares its place with another, or that would
// replace an input or a file of the user's. It creates nothing. `program` holds the words after "--".
void check_outputs(const Flags& flags, const Strings& program);
// Whether any output goes elsewhere than to standard output.
bool writes_files(const Flags& flags);

struct OutputToWrite {
  std::string path;  // empty if it was not asked for
  FileKind kind;
  std::function<std::string()> content;
};

// Writes each with its marker. One that cannot be written does not cost the others.
void write_outputs(const std::vector<OutputToWrite>& outputs);

}  // namespace dnnrepro
