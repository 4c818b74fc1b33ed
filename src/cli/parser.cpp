// Parses the command line with CLI11, from the flags that a command declares.

#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/files.hpp"
#include "base/standard_streams.hpp"
#include "base/version.hpp"
#include "cli/outputs.hpp"

namespace dnnrepro {
namespace {

void add_flag(CLI::App& app, const Flag& flag) {
  const auto add = [&]<class T>(T* target) {
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(flag.name, *target, flag.help);
    } else if constexpr (std::is_same_v<T, std::optional<int64_t>>) {
      return app.add_option_function<int64_t>(
          flag.name, [target](const int64_t& value) { *target = value; }, flag.help);
    } else {
      return app.add_option(flag.name, *target, flag.help);
    }
  };
  CLI::Option* option = std::visit(add, flag.target);
  option->type_name(flag.value)->required(flag.required);
  const bool is_whole = std::holds_alternative<int*>(flag.target) ||
                        std::holds_alternative<std::optional<int64_t>*>(flag.target);
  // An empty value is most often a shell variable that was never set.
  if (!std::holds_alternative<bool*>(flag.target)) {
    option->check([is_whole](const std::string& value) -> std::string {
      const bool octal = is_whole && value.size() > 1 && value[0] == '0';
      return value.empty() ? "is empty" : octal ? "a leading 0 is ambiguous" : "";
    });
  }
  if (flag.name.starts_with('-')) option->allow_extra_args(false);  // "--tag a b" leaves b as a CASE
}

std::string overview() {
  std::string text =
      "dnnrepro runs small workloads directly on cuDNN, checks them against a CPU reference,\nand prints any "
      "of them as a standalone program.\n\nUsage: dnnrepro COMMAND [ARGUMENTS]\n\n";
  for (const auto& [rank, entry] : command_table())
    text += fmt::format("  {:<11} {}\n", entry.name, entry.summary);
  return text +
         "\n`dnnrepro COMMAND --help` gives its flags and examples; `dnnrepro --version` the version.\nExit "
         "status: 0 fine, 1 a case failed, 2 bad usage or input, 3 every case was skipped.\n";
}

int run_entry(const CommandEntry& entry, Strings arguments) {
  const std::unique_ptr<Command> command = entry.make();
  if (const auto dashes = std::ranges::find(arguments, "--");
      command->program() != nullptr && dashes != arguments.end()) {
    command->program()->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  CLI::App app(entry.summary, "dnnrepro " + entry.name);
  app.footer("Examples:\n  " + join(entry.examples, "\n  "));
  Flags flags;
  command->declare(flags);
  Strings names;
  for (const Flag& flag : flags) {
    add_flag(app, flag);
    if (flag.name.starts_with('-')) names.push_back(flag.name);
  }
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success&) {
    write_file("-", app.help());
    return kExitFine;
  } catch (const CLI::ParseError& error) {
    const bool may_lack_dashes =
        command->program() != nullptr && command->program()->empty() && !app.remaining().empty();
    const std::string hint = may_lack_dashes ? ". A program and its own flags go after --" : "";
    for (const std::string& extra : app.remaining()) {
      if (extra.starts_with("--") && extra.size() > 2)
        reject("{} has no flag {}; {}{}", entry.name, printable(extra), suggest(extra, names), hint);
    }
    reject("{}; see `dnnrepro {} --help`{}", printable(error.what()), entry.name, hint);
  }
  try {
    if (writes_files(flags)) outlive_standard_streams();
    check_outputs(flags, command->program() != nullptr ? *command->program() : Strings());
    return command->run();
  } catch (const InputError& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "dnnrepro: %s\n", error.what());
    return command->status_for_bad_input();
  }
}

}  // namespace

std::multimap<int, CommandEntry>& command_table() {
  static std::multimap<int, CommandEntry> table;
  return table;
}

int run_command_line(Strings arguments) {
  if (arguments.empty()) reject("name a command.\n\n{}", overview());
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  const std::string name = arguments[0];
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    write_file("-", name == "--version" ? fmt::format("dnnrepro {}\n", program_version()) : overview());
    return kExitFine;
  }
  Strings names;
  for (const auto& [rank, entry] : command_table()) {
    if (entry.name == name) return run_entry(entry, {arguments.begin() + 1, arguments.end()});
    names.push_back(entry.name);
  }
  reject("'{}' is not a command; {}", printable(name), suggest(name, names));
}

}  // namespace dnnrepro
