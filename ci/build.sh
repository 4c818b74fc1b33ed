# shellcheck shell=bash
# Configuring and building. Everything is looked for by what it can do, so a ready machine needs no network.

is_recent_compiler() {
  "$1" -std=c++20 -E -x c++ - &>/dev/null <<'SOURCE'
#include <version>
#if defined(__clang__) ? __clang_major__ < 16 : __GNUC__ < 12
#error too old
#endif
SOURCE
}

# Sets CXX, which CMake reads when it first configures a folder.
find_compiler() {
  local compiler
  for compiler in c++ g++ g++-{14,13,12}; do
    if is_recent_compiler "$compiler"; then
      export CXX=$compiler
      return
    fi
  done
  return 1
}

need_compiler() {
  if [[ -n ${CXX:-} ]] || find_compiler; then return; fi
  need_program g++
  find_compiler || apt_install g++-12 || die "GCC 12 or later is needed. A tarball needs no compiler: see docs/install.md"
  find_compiler
}

is_recent_cmake() {
  have cmake && [[ $(cmake --version) =~ ([0-9]+)\.([0-9]+) ]] && ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 325))
}

need_cmake() {
  local own=${root:?}/build/cmake
  PATH=$own/cmake/data/bin:$PATH
  if ! have cmake && have apt-get && can_be_root; then apt_install cmake; fi
  is_recent_cmake || pip_unpack "$own" cmake==3.31.6
  hash -r
}

# install_missing BUILD: what cmake/Dependencies.cmake could not find.
install_missing() {
  local build=$1 name packages=()
  for name in $(<"$build/missing.txt"); do
    [[ $name == nvidia-headers ]] || packages+=("$name")
  done
  if ((${#packages[@]} > 0)); then
    if can_be_root; then apt_install "${packages[@]}"; else apt_unpack "$build/packages" "${packages[@]}"; fi
  fi
  if grep -q nvidia-headers "$build/missing.txt"; then fetch_nvidia_headers "$build/nvidia"; fi
}

# configure BUILD [CMAKE_ARGUMENT...]: installs what is missing on the way.
configure() {
  local build=$1
  shift
  need_compiler
  need_cmake
  have ninja || need_program make
  mkdir -p "$build"
  local log=$build/configure.log
  local cmake=(env CMAKE_PREFIX_PATH="${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$build/packages/usr" cmake -S "$root" -B "$build" "$@")
  if [[ ! -f $build/CMakeCache.txt && -z ${CMAKE_GENERATOR:-} ]] && have ninja; then cmake+=(-G Ninja); fi

  rm -f "$build/missing.txt"
  "${cmake[@]}" &>"$log" && return
  if grep -qs . "$build/missing.txt"; then
    install_missing "$build"
    "${cmake[@]}" -U 'CUD*_INCLUDE_DIR' &>"$log" && return
  fi
  cat "$log" >&2
  die "CMake could not configure $build"
}

# build BUILD [TARGET...]
build() {
  local build=$1
  shift
  say "Building in $build"
  cmake --build "$build" --parallel "$(job_count)" --target "${@:-all}" >&2
}

# The build/ of ci/run.sh and ci/test.sh.
configure_main_build() {
  local arguments
  read -ra arguments <<<"${DNNREPRO_CMAKE_ARGS:-}"
  configure "$root/build" -DDNNREPRO_TESTS=ON "${arguments[@]}"
}

# run_tests BUILD [CTEST_ARGUMENT...]
run_tests() {
  local build=$1
  shift
  ctest --test-dir "$build" --parallel "$(job_count)" --output-on-failure --no-tests=error "$@"
}
