#!/usr/bin/env bash
# Compiles the watcher's kernels into src/explain/preload/kernels.ptx. With --check, fails if that file is out of date.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

ptx=src/explain/preload/kernels.ptx
heading="// Made by ci/make-ptx.sh from sources with the SHA-256 $(cat src/explain/preload/{scan,device,search,keep,kernels}.hpp | sha256sum | cut -c1-64)"
if [[ ${1:-} == --check ]]; then
  [[ $(head -n 1 "$ptx") == "$heading" ]] || die "$ptx is out of date; run ci/make-ptx.sh"
  exit 0
fi

# This PTX version and target are old enough for every driver and GPU that cuDNN 9 runs on.
need_program clang++-19 clang-19
code=$(clang++-19 -std=c++20 -O2 -Isrc -x cuda --cuda-device-only --cuda-gpu-arch=sm_50 --cuda-feature=+ptx60 \
  -nocudainc -nocudalib --cuda-path=/nonexistent -fno-unroll-loops -S -o - - <<<'#include "explain/preload/kernels.hpp"')
{
  echo "$heading"
  sed -e 's://.*::' -e 's/[[:space:]]*$//' -e '/^$/d' <<<"$code"
} >"$ptx"
