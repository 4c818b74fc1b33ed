#!/usr/bin/env bash
# wheel.sh [x86_64|aarch64]: builds dist/dnnrepro-VERSION-py3-none-manylinux_2_28_PROCESSOR.whl, and prints its path.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=ci/lib/portable.sh
source ci/lib/portable.sh

processor=${1:-x86_64}
platform=manylinux_2_28_$processor
max_bytes=10000000
folder=$root/build/wheel-$processor
tools=$cache/auditwheel-6.8.2-wheel-0.45.1
[[ -d $tools ]] || pip_unpack "$tools" auditwheel==6.8.2 patchelf wheel==0.45.1
use_portable_toolchain "$processor"

say "Building in $folder"
rm -rf "$folder/unaudited"
CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) run_pip wheel --no-deps --wheel-dir "$folder/unaudited" \
  --config-settings=build-dir="$folder" "${portable_arguments[@]/#-D/--config-settings=cmake.define.}" "$root" >&2
check_portable_build "$folder"

# auditwheel fails if the wheel meets no manylinux standard. It takes a named one only for its own processor, so
# the wheel is then tagged with the one that was checked above.
rm -f dist/dnnrepro-*"$processor".whl
PATH=$tools/bin:$PATH PYTHONPATH=$tools python3 -m auditwheel repair --only-plat --wheel-dir dist "$folder"/unaudited/*.whl >&2
PYTHONPATH=$tools python3 -m wheel tags --remove --platform-tag "$platform" dist/dnnrepro-*"$processor".whl >&2
wheel=$(echo "$root"/dist/dnnrepro-*-py3-none-"$platform".whl)
bytes=$(stat --format %s "$wheel")
((bytes < max_bytes)) || die "$wheel has $bytes bytes; it should stay under $max_bytes"
echo "$wheel"
