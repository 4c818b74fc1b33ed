#!/usr/bin/env bash
# check_arm_wheel.sh WHEEL: installs the wheel that `ci/wheel.sh aarch64` built, and uses it on the stand-in under
# qemu-user. build/dnnrepro is the x86-64 program to compare it with. It needs Linux 6.7, and user namespaces.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../../ci/lib/common.sh"
# shellcheck source=ci/lib/portable.sh
source ci/lib/portable.sh

(($# == 1)) || die "usage: $0 WHEEL"
wheel=$(cd "$started_in" && realpath "$1")
folder=$root/build/wheel-aarch64
[[ -x build/dnnrepro ]] || die "there is no build/dnnrepro; ci/run.sh builds it"
[[ -d $folder ]] || die "there is no $folder; ci/wheel.sh aarch64 makes it"
use_portable_toolchain aarch64

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
pip_unpack "$scratch/install" --no-index --platform manylinux_2_28_aarch64 "$wheel"

# pip's own CMake is gone, if it fetched one, so the folder is configured again.
cmake -S "$root" -B "$folder" -U CMAKE_MAKE_PROGRAM >&2
build "$folder" stand_in
cp -rL "$folder/stand-in" "$scratch"
for library in libstdc++.so.6 libgcc_s.so.1; do cp -L "$("$CXX" -print-file-name=$library)" "$scratch/stand-in"; done
"$CXX" -std=c++20 -DLINKED -Isrc -Itests -isystem "$cache/nvidia-headers/include" -pthread tests/explain/evidence/caller.cpp \
  "$scratch"/stand-in/{libcudnn.so.9,libcuda.so.1} -ldl -Wl,--allow-shlib-undefined -o "$scratch/caller"

# dnnrepro starts its workers, and the watched program, as Arm programs. The kernel hands those to qemu, in a
# namespace that ends with this check. The rule matches the ELF header of a 64-bit Arm program.
header='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
# shellcheck disable=SC2016 # the inner shell expands these
unshare --map-root-user --mount bash -ec '
  mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
  printf %s "$1" >/proc/sys/fs/binfmt_misc/register
  exec "${@:2}"' - ":arm:M::$header:$mask:$(command -v qemu-aarch64-static):F" \
  python3 tests/project/check_on_arm.py "$scratch" "$root/build/dnnrepro"
say "$wheel works under qemu"
