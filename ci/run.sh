#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs the suite. Arguments go to `dnnrepro run`.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

has_gpu() { compgen -G "/dev/nvidia[0-9]*" >/dev/null || [[ -e /dev/dxg ]]; } # dxg: under WSL

configure_main_build
build "$root/build" dnnrepro

cd "$started_in" || exit
status=0
"$root/build/dnnrepro" run "$@" || status=$?
# Status 3, every case skipped, can also mean that the chosen cases do not suit this GPU.
if ((status != 3)) || has_gpu; then exit "$status"; fi

case ${DNNREPRO_REQUIRE_GPU:-0} in
  0) ;;
  *) die "this machine has no NVIDIA GPU, and DNNREPRO_REQUIRE_GPU is set" ;;
esac

build "$root/build" stand_in
say "This machine has no NVIDIA GPU. Here are the founding cases on the CPU stand-in: THIS IS NOT A TEST OF cuDNN."
"$root/build/dnnrepro" run --cudnn "$root/build/stand-in" --tag founding
say "Those results are the stand-in's. cuDNN was not tested."
