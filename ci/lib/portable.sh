# shellcheck shell=bash
# The toolchain of the wheel and the tarball: conda-forge's GCC, with the headers and libraries of glibc 2.28.

# use_portable_toolchain x86_64|aarch64: sets CXX, and the array portable_arguments for CMake.
use_portable_toolchain() {
  local processor=$1
  [[ $(uname -m) == x86_64 ]] || die "the portable toolchain runs on x86-64"
  local toolchain=${cache:?}/portable-$processor nvidia=$cache/nvidia-headers packages
  case $processor in
    x86_64) packages=(gxx_impl_linux-64=13.4 sysroot_linux-64=2.28 yaml-cpp-static=0.8.0) ;;
    aarch64) packages=(gxx_impl_linux-aarch64=14.3 sysroot_linux-aarch64=2.28) ;;
    *) die "the processor must be x86_64 or aarch64, not '$processor'" ;;
  esac
  # Only the headers of these are used, so they serve either processor.
  conda_environment "$toolchain" "${packages[@]}" cli11=2.6.2 eigen=3.4.0 fmt=9.1.0 libboost-devel=1.86.0 nlohmann_json=3.12.0

  # This compiler must never see the machine's own headers, beside which NVIDIA's often lie.
  [[ -d $nvidia/include ]] || fetch_nvidia_headers "$nvidia"
  unset CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH CXXFLAGS LDFLAGS
  export CXX=$toolchain/bin/$processor-conda-linux-gnu-g++
  # conda's settings for the compiler add its own folder to the library path of whatever it links. The built-in
  # ones do not.
  "$CXX" -dumpspecs >"$toolchain/built-in.specs"
  portable_arguments=(
    -DDNNREPRO_PORTABLE=ON -DDNNREPRO_TESTS=OFF -DCMAKE_PREFIX_PATH="$toolchain"
    -D{CUDA,CUDNN}_INCLUDE_DIR="$nvidia/include"
    -DCMAKE_{EXE,MODULE}_LINKER_FLAGS="-specs='$toolchain/built-in.specs'"
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)"
  )
  [[ $processor == aarch64 ]] || return 0
  need_program qemu-aarch64-static qemu-user-static
  export QEMU_LD_PREFIX=$toolchain/aarch64-conda-linux-gnu/sysroot _PYTHON_HOST_PLATFORM=linux-aarch64
  local cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64)
  portable_arguments+=("${cross[@]}" -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64-static)
  [[ -f $toolchain/lib/libyaml-cpp.a ]] || build_yaml_cpp "$toolchain" "${cross[@]}"
}

# build_yaml_cpp PREFIX CMAKE_ARGUMENT...: conda-forge has no static one for Arm, and Debian's needs a later glibc.
build_yaml_cpp() {
  local prefix=$1 folder=$1/yaml-cpp
  shift
  need_program cmake
  fetch_apt_source "$folder" libyaml-cpp-dev
  cmake -S "$folder/source" -B "$folder/build" "$@" -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
    -DYAML_CPP_BUILD_{TESTS,TOOLS}=OFF -DCMAKE_INSTALL_MESSAGE=NEVER >&2
  build "$folder/build" install
}

# check_portable FILE: fails unless the program or library needs nothing but glibc 2.28.
check_portable() {
  local dynamic libraries versions faults
  dynamic=$(LC_ALL=C readelf --wide --dynamic "$1")
  libraries=$(sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' <<<"$dynamic")
  versions=$(LC_ALL=C readelf --wide --version-info "$1" | sed -n 's/.* Name: \([^ ]*\) .*/\1/p' | sort -uV)
  [[ -n $libraries && -n $versions ]] || die "$1 is not a dynamically linked program, so it cannot open cuDNN"
  faults=$(
    grep -vE '^(lib(c|m|dl|rt|pthread)|ld-linux-[a-z0-9-]+)\.so\.[0-9]+$' <<<"$libraries" | sed 's/^/needs the library /' || true
    grep -vE '^GLIBC_2\.(1?[0-9]|2[0-8])(\.[0-9]+)?$' <<<"$versions" | sed 's/^/needs symbols of /' || true
    sed -nE 's/.*\((RPATH|RUNPATH)\).*\[(.*)\]/looks for libraries in \2/p' <<<"$dynamic"
  )
  [[ -z $faults ]] || die "$1 is not portable:"$'\n'"$faults"
  say "Portable: needs ${versions##*$'\n'} and ${libraries//$'\n'/ }"
}

# check_portable_build BUILD: the program, and the watcher that it carries and loads into other programs.
check_portable_build() {
  need_program readelf binutils
  check_portable "$1/dnnrepro"
  check_portable "$1/src/explain/preload/libwatcher.so"
}
