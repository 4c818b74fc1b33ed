#!/usr/bin/env bash
# Runs the tests under ASan and UBSan, and each fuzzer briefly, in build/sanitize. Arguments go to ctest.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

clang=19
need_program "clang++-$clang" "clang-$clang"
compgen -G "$("clang++-$clang" -print-resource-dir)/lib/*/libclang_rt.fuzzer*" >/dev/null || apt_install "libclang-rt-$clang-dev"
need_program "llvm-symbolizer-$clang" "llvm-$clang"

# Tests link ordinary programs against the stand-in, so it has to be the one without instrumentation.
configure_main_build
build "$root/build" stand_in

sanitized=$root/build/sanitize
configure "$sanitized" -DCMAKE_CXX_COMPILER="clang++-$clang" -DDNNREPRO_SANITIZE=ON \
  -DDNNREPRO_FUZZ_SECONDS="${DNNREPRO_FUZZ_SECONDS:-15}"
build "$sanitized"
rm -rf "$sanitized/stand-in"
cp -a "$root/build/stand-in" "$sanitized/stand-in"

# A finding in a worker or a child would pass for the crash or failure that many tests plant, so findings go to
# files, and any file fails this script. The stand-in's planted crash has to stay a plain signal.
findings=$sanitized/findings
rm -rf "$findings"
mkdir "$findings"
export ASAN_OPTIONS="log_path='$findings/asan':handle_segv=0:allocator_may_return_null=1"
export UBSAN_OPTIONS="log_path='$findings/ubsan':print_stacktrace=1"

# ASan takes over dlopen, after which cuDNN 8 no longer finds the sub-libraries beside it.
unset DNNREPRO_CUDNN8 DNNREPRO_CUDNN9 DNNREPRO_CUDNN_NEWEST

status=0
run_tests "$sanitized" --label-exclude gpu "$@" || status=$?
if grep -rqE 'ERROR: |runtime error' "$findings"; then
  grep -rlE 'ERROR: |runtime error' "$findings" | sed -n 1,5p | xargs -d '\n' head -n 60 >&2
  die "the sanitizers found faults; all are in $findings"
fi
exit "$status"
