#!/usr/bin/env bash
# check_package.sh WHEEL|TARBALL|GIT_URL: installs it outside the checkout, and uses it there on the stand-in, with no
# compiler on PATH. A GIT_URL is one that pip takes, such as git+file:///path.
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../../ci/lib/common.sh"
cd "$started_in" || exit

(($# == 1)) || die "usage: $0 WHEEL|TARBALL|GIT_URL"
stand_in=${DNNREPRO_STAND_IN:-$root/build/stand-in}
[[ -d $stand_in ]] || die "there is no stand-in in $stand_in; ci/test.sh builds it"

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
prefix="$scratch/an install"
mkdir "$scratch/work"
cp -rL "$stand_in" "$scratch/stand-in"

# No PATH leads anywhere, and nothing says where the package is.
isolated() { (cd "$scratch/work" && env -i PATH=/nonexistent "$@"); }

check_wheel() {
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv "$prefix"
  isolated "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-index "$(realpath "$1")"
  isolated "$prefix/bin/python" "$root/tests/project/check_installed.py" "$scratch/stand-in"
}

# This is the build that `pip install GIT_URL` runs. With these paths, ccache sees the same files as in build/.
check_git_url() {
  need_program git
  say "Building a wheel from $1"
  TMPDIR=$scratch CCACHE_BASEDIR=$scratch CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) \
    run_pip wheel --no-deps --no-cache-dir --config-settings=build-dir=build --wheel-dir "$scratch" "$1"
  check_wheel "$scratch"/*.whl
}

check_tarball() {
  mkdir "$prefix"
  tar -xzf "$1" -C "$prefix" --strip-components 1
  [[ -z $(find "$prefix" -name '*.so*' -o -name '*stand*in*') ]] || die "a library or the stand-in was installed"
  [[ -s $prefix/share/doc/dnnrepro/LICENSE ]] || die "the licence was not installed"
  grep -q json-schema.org "$prefix/share/dnnrepro/case.schema.json" || die "the JSON Schema was not installed"
  bash -c 'source "$1" && complete -p dnnrepro' - "$prefix/share/bash-completion/completions/dnnrepro" >/dev/null ||
    die "the bash completion does not load"

  # The program must also work when copied alone.
  mv "$prefix/bin/dnnrepro" "$scratch/work"
  rm -rf "$prefix"
  isolated ./dnnrepro run --cudnn "$scratch/stand-in" --tag smoke
}

case $1 in
  *.whl) check_wheel "$1" ;;
  *.tar.gz) check_tarball "$1" ;;
  *) check_git_url "$1" ;;
esac
say "The install from $1 works"
