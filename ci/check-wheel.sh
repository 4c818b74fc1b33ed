#!/usr/bin/env bash
# check-wheel.sh WHEEL|GIT_URL: installs with pip into a new virtual environment outside the checkout, and uses it
# there on the stand-in, with no compiler on PATH. A GIT_URL is one that pip takes, such as git+file:///path.
# shellcheck source=ci/common.sh
source "$(dirname "$0")/common.sh"
cd "$started_in" || exit

(($# == 1)) || die "usage: $0 WHEEL|GIT_URL"
stand_in=${DNNREPRO_STAND_IN:-$root/build/stand-in}
[[ -d $stand_in ]] || die "there is no stand-in in $stand_in; ci/test.sh builds it"

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
if [[ $1 == *.whl ]]; then
  cp "$1" "$scratch"
else
  need_program git
  # This is the build that `pip install GIT_URL` runs. With these paths, ccache sees the same files as in build/.
  say "Building a wheel from $1"
  TMPDIR=$scratch CCACHE_BASEDIR=$scratch CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) \
    run_pip wheel --no-deps --no-cache-dir --config-settings=build-dir=build --wheel-dir "$scratch" "$1"
fi

python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
venv="$scratch/an environment"
python3 -m venv "$venv"
mkdir "$scratch/work"
cp -rL "$stand_in" "$scratch/stand-in"
cd "$scratch/work" || exit

# No PATH leads anywhere, and nothing says that the environment exists.
isolated() { env -i PATH=/nonexistent "$@"; }
isolated "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-index "$scratch"/*.whl
isolated "$venv/bin/python" "$root/tests/project/check_installed.py" "$scratch/stand-in"
say "The install from $1 works"
