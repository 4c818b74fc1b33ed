#!/usr/bin/env bash
# Checks the format and lints the sources. Arguments choose among: format shell workflow python tidy alone.
# Without arguments it runs all but the last, which takes minutes.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

# for_files PATTERN... -- COMMAND...
for_files() {
  local patterns=()
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  git ls-files -z --cached --others --exclude-standard "${patterns[@]}" | xargs -0 --no-run-if-empty "${@:2}"
}

lint_format() {
  need_program clang-format-14
  for_files '*.cpp' '*.hpp' -- clang-format-14 --dry-run --Werror
}

lint_shell() {
  need_program shellcheck
  for_files '*.sh' '*.sbatch' .ci/run -- shellcheck --external-sources
}

lint_workflow() {
  local tools=$cache/actionlint
  need_program shellcheck # actionlint gives it each step's script
  conda_environment "$tools" actionlint=1.7.12
  "$tools/bin/actionlint" .github/workflows/*.yml
}

lint_python() {
  local tools=$cache/ruff-0.17.8-mypy-2.5.0
  [[ -d $tools ]] || pip_unpack "$tools" ruff==0.17.8 mypy==2.5.0
  for_files '*.py' -- "$tools/bin/ruff" check
  for_files '*.py' -- "$tools/bin/ruff" format --check
  for_files '*.py' -- -n 1 env PYTHONPATH="$tools" "$tools/bin/mypy" --strict
}

# compiled_files BUILD
compiled_files() {
  sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' "$1/compile_commands.json" | sort -u | grep -v /embedded_files.cpp
}

# Every other build compiles a folder as one file, where one source can lean on what another includes.
lint_alone() {
  local build=$root/build/alone
  need_program clang-check-19 clang-tools-19
  configure "$build" -DCMAKE_UNITY_BUILD=OFF
  compiled_files "$build" | xargs -d '\n' -n 1 -P "$(job_count)" clang-check-19 -p "$build" --extra-arg=-w
}

# Each folder is read as one file, and this version skips system headers: together, many times faster.
lint_tidy() {
  local tools=$cache/clang-tidy build=$root/build/tidy
  conda_environment "$tools" clang-tools=22.1.0 clang-22=22.1.0
  configure "$build"
  compiled_files "$build" |
    xargs -d '\n' -n 1 -P "$(job_count)" "$tools/bin/clang-tidy" -p "$build" --quiet --config-file "$root/.clang-tidy"
}

need_program git
(($# > 0)) || set -- format shell workflow python tidy
for check in "$@"; do
  declare -F "lint_$check" >/dev/null || die "no check named '$check'; there are: format shell workflow python tidy alone"
  say "Linting: $check"
  "lint_$check"
done
