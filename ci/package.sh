#!/usr/bin/env bash
# Builds build/portable/dnnrepro-VERSION-linux-x86_64.tar.gz, whose program needs only glibc 2.28.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=ci/lib/portable.sh
source ci/lib/portable.sh

portable=$root/build/portable
use_portable_toolchain x86_64
configure "$portable" "${portable_arguments[@]}"
build "$portable"
check_portable_build "$portable"

rm -f "$portable"/dnnrepro-*.tar.gz
cpack --config "$portable/CPackConfig.cmake" -B "$portable" >&2
echo "$portable"/dnnrepro-*.tar.gz
