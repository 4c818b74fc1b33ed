# shellcheck shell=bash
# Configuring and building. Everything is looked for by what it can do, so a ready machine needs no network.

need_compiler() {
  [[ -n ${CXX:-} ]] || need_program c++ g++
  # shellcheck disable=SC2086 # CXX may hold arguments
  ${CXX:-c++} -std=c++20 -E -x c++ - &>/dev/null <<'SOURCE' ||
#if defined(__clang__) ? __clang_major__ < 16 : __GNUC__ < 12
#error too old
#endif
SOURCE
    die "GCC 12 or later is needed: name one in CXX. The wheel needs no compiler; see docs/reference/install.md"
}

# install_missing BUILD: what cmake/Dependencies.cmake could not find.
install_missing() {
  local build=$1 name packages=()
  for name in $(<"$build/missing.txt"); do
    [[ $name == nvidia-headers ]] || packages+=("$name")
  done
  if ((${#packages[@]} > 0)); then apt_install "${packages[@]}"; fi
  if grep -q nvidia-headers "$build/missing.txt"; then fetch_nvidia_headers "$build/nvidia"; fi
}

# configure BUILD [CMAKE_ARGUMENT...]: installs what is missing on the way.
configure() {
  local build=$1
  shift
  need_compiler
  need_program cmake
  have ninja || need_program make
  mkdir -p "$build"
  local log=$build/configure.log
  local cmake=(cmake -S "${root:?}" -B "$build" "$@")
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
