#pragma once

#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "base/error.hpp"
#include "base/own_files.hpp"
#include "base/text.hpp"

namespace dnnrepro {

// What an output flag names.
enum class Destination { none, file, folder, report_folder };

// One flag or positional argument. The parser, --help and the shell completion are made from these.
struct Flag {
  // A bool is a switch; Strings may be given many times.
  using Target = std::variant<bool*, int*, double*, std::string*, Strings*, std::optional<int64_t>*>;

  std::string name;   // "--json", or "CASE" for a positional argument
  std::string value;  // its value in the help: "FILE", "DIR", "N"
  std::string help;
  Target target;
  bool required = false;
  // Set by the makers in cli/outputs.hpp. Every output is checked before its command runs.
  Destination writes = Destination::none;
  FileKinds replaces{};
};

using Flags = std::vector<Flag>;

class Command {
 public:
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  // Returns the exit status. Throws InputError for bad usage or input.
  virtual int run() = 0;
  virtual int status_for_bad_input() const { return kExitBadInput; }

  // The words after "--", for a command that starts a program. For the others they are positional arguments.
  virtual Strings* program() { return nullptr; }
};

struct CommandEntry {
  std::string name;
  std::string summary;
  Strings examples;
  std::unique_ptr<Command> (*make)();
};

// By their places in the help.
std::multimap<int, CommandEntry>& command_table();

// Parses the arguments after the program's name, and runs the command. Returns the exit status.
int run_command_line(Strings arguments);

// Each command's file ends with: const bool kRunRegistered = register_command<RunCommand>(...);
template <class T>
bool register_command(int rank, std::string name, std::string summary, Strings examples) {
  const auto make = [] { return std::unique_ptr<Command>(new T); };
  command_table().emplace(rank, CommandEntry{std::move(name), std::move(summary), std::move(examples), make});
  return true;
}

}  // namespace dnnrepro
