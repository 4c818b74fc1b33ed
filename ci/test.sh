#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs the tests. Arguments go to ctest.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

configure_main_build
build "$root/build"
run_tests "$root/build" "$@"
