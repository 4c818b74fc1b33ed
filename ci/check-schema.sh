#!/usr/bin/env bash
# Tries the JSON Schema of build/dnnrepro with an independent validator.
# shellcheck source=ci/common.sh
source "$(dirname "$0")/common.sh"

# Both have compiled parts, so each Python gets its own copy.
tools=$cache/jsonschema-4.25.1-pyyaml-6.0.3-$(python3 -c 'import sys; print(sys.implementation.cache_tag)')
[[ -d $tools ]] || pip_unpack "$tools" jsonschema==4.25.1 pyyaml==6.0.3
PYTHONPATH=$tools python3 tests/model/check_schema.py build/dnnrepro cases
