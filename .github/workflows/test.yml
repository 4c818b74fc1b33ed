name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  # A second build of everything, which would take the gate past half an hour on two cores.
  sanitizers:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: ci/sanitize.sh

  # Builds the wheels that are handed out, from a commit that passed both.
  wheels:
    needs: [gate, sanitizers]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: ci/wheel.sh x86_64
      - run: ci/wheel.sh aarch64
      # With no GPU, this builds the stand-in too.
      - run: ci/run.sh --tag founding
      - run: tests/project/check_package.sh dist/*x86_64.whl
      # The emulator is registered in a user namespace, which Ubuntu forbids by default.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: tests/project/check_arm_wheel.sh dist/*aarch64.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl
