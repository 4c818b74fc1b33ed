#include <set>

#include "base/files.hpp"
#include "cli/command.hpp"
#include "cli/shared_flags.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

// It needs bash alone, not the bash-completion package.
constexpr const char* kCompletionScript = R"bash(# Bash completion for dnnrepro, from `dnnrepro completion`.
_dnnrepro() {
  local word=$2 previous=$3 words='' flags='' arguments='' paths='' i
  local commands=@COMMANDS@
  local cases=@CASES@
  COMPREPLY=()
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi # --flag=value
  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ ${COMP_WORDS[i]} == -- ]]; then
      compopt -o default 2>/dev/null
      return 0
    fi
  done
  if ((COMP_CWORD == 1)); then
    flags='--help --version' arguments=$commands
  else
    case "${COMP_WORDS[1]} $previous" in
      'help help') words=$commands ;;
@BRANCHES@    esac
  fi
  if [[ -n $flags && $word == -* ]]; then words=$flags paths=''; else words+=$arguments; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  # Paths are offered only where no word fits.
  if [[ -n $paths ]]; then compopt -o "$paths" 2>/dev/null; fi
  return 0
}
complete -F _dnnrepro dnnrepro
)bash";

std::string quoted_list(const std::set<std::string>& words) {
  return shell_quote(join(Strings(words.begin(), words.end()), " "));
}

// The assignment that completes a flag's value, going by the value's name in the help.
std::string value_completion(const Flag& flag, const std::vector<Case>& cases) {
  if (flag.value == "DIR") return "paths=dirnames";
  if (flag.value == "FILE" || flag.value == "EXE") return "paths=default";
  std::set<std::string> words;
  if (flag.name == "--tag") {
    for (const Case& c : cases) words.insert(c.tags.begin(), c.tags.end());
  } else if (flag.value == "OP") {
    for (const Schema* op : all_ops()) words.insert(op->name());
  } else if (has_text(flag.value, "|")) {
    for (const std::string& choice : split(flag.value, '|')) words.insert(choice);
  }
  return words.empty() ? ":" : "words=" + quoted_list(words);
}

std::string command_branches(const CommandEntry& entry, const std::vector<Case>& cases) {
  const std::unique_ptr<Command> command = entry.make();
  Flags flags;
  command->declare(flags);
  std::set<std::string> names{"--help"};
  std::string branches;
  std::string arguments;
  for (const Flag& flag : flags) {
    if (!flag.name.starts_with('-')) {
      arguments = flag.name == "CASE" ? " paths=default arguments=$cases" : " paths=default";
      continue;
    }
    names.insert(flag.name);
    if (!std::holds_alternative<bool*>(flag.target))
      branches += fmt::format("      '{} {}') {} ;;\n", entry.name, flag.name, value_completion(flag, cases));
  }
  return branches + fmt::format("      '{} '*) flags={}{} ;;\n", entry.name, quoted_list(names), arguments);
}

class CompletionCommand : public Command {
 public:
  void declare(Flags& /*flags*/) override {}

  int run() override {
    const std::vector<Case>& cases = builtin_cases();
    std::set<std::string> ids;
    // Bash breaks words at a matrix's ':', and the part before it selects the whole matrix.
    for (const Case& c : cases) ids.insert(c.id.substr(0, c.id.find(':')));
    std::set<std::string> commands;
    std::string branches;
    for (const auto& [rank, entry] : command_table()) {
      commands.insert(entry.name);
      branches += command_branches(entry, cases);
    }
    std::string script = replace_all(kCompletionScript, "@COMMANDS@", quoted_list(commands));
    script = replace_all(script, "@CASES@", quoted_list(ids));
    write_file("-", replace_all(script, "@BRANCHES@", branches));
    return kExitFine;
  }
};

const bool kCompletionRegistered = register_command<CompletionCommand>(
    91, "completion", "prints a script that completes commands, flags and case IDs in bash",
    {"source <(dnnrepro completion)"});

}  // namespace
}  // namespace dnnrepro
