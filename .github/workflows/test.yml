name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      DNNREPRO_CMAKE_ARGS: -DDNNREPRO_WERROR=ON
    steps:
      - uses: actions/checkout@v4
      - run: ci/test.sh
