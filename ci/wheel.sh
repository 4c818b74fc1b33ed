#!/usr/bin/env bash
# Builds dist/dnnrepro-VERSION-py3-none-manylinux_2_28_x86_64.whl, and prints its path.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=ci/lib/portable.sh
source ci/lib/portable.sh

platform=manylinux_2_28_x86_64
max_bytes=10000000
folder=$root/build/wheel
use_portable_toolchain
tools=$cache/auditwheel-6.8.2
[[ -d $tools ]] || pip_unpack "$tools" auditwheel==6.8.2 patchelf

say "Building in $folder"
rm -rf "$folder/unaudited"
CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) run_pip wheel --no-deps --wheel-dir "$folder/unaudited" \
  --config-settings=build-dir="$folder" "${portable_arguments[@]/#-D/--config-settings=cmake.define.}" "$root" >&2
check_portable_build "$folder"

# auditwheel gives the wheel its manylinux tag, or fails if the wheel does not meet that standard.
rm -f dist/dnnrepro-*.whl
PATH=$tools/bin:$PATH PYTHONPATH=$tools python3 -m auditwheel repair --plat "$platform" --only-plat --wheel-dir dist \
  "$folder"/unaudited/*.whl >&2
wheel=$(echo "$root"/dist/dnnrepro-*-py3-none-"$platform".whl)
bytes=$(stat --format %s "$wheel")
((bytes < max_bytes)) || die "$wheel has $bytes bytes; it should stay under $max_bytes"
echo "$wheel"
