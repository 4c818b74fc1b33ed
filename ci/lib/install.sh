# shellcheck shell=bash
# Ways to get a missing package. None touches the machine's driver or cuDNN.

can_be_root() {
  [[ $EUID == 0 ]] && return
  have sudo || return
  sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }
}

# apt_install PACKAGE...
apt_install() {
  have apt-get || die "this machine has no apt. Install its equivalents of: $*"
  can_be_root || die "installing needs root. Have this run: apt-get install $*"
  say "Installing with apt: $*"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
  [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
  # One stale third-party source fails the update, yet the packages needed here may still install.
  "${apt[@]}" update || say "apt-get update failed; going on with the lists that it has"
  "${apt[@]}" install -y --no-install-recommends --no-remove "$@" >/dev/null
}

# need_program PROGRAM [APT_PACKAGE]
need_program() { have "$1" || apt_install "${2:-$1}"; }

# fetch_apt_source FOLDER PACKAGE: unpacks the package's original source into FOLDER/source. The machine's own
# lists of packages stay as they are.
fetch_apt_source() {
  local folder=$1 package=$2 address suite
  apt_install "$package" # which also makes sure that apt knows where it comes from
  read -r address suite _ < <(apt-cache madison "$package" | cut -d'|' -f3)
  rm -rf "$folder"
  mkdir -p "$folder"/{lists/partial,source}
  echo "deb-src $address ${suite/\// }" >"$folder/sources.list"
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update >&2
  (cd "$folder" && "${apt[@]}" source --download-only "$package" >&2)
  tar -xf "$folder"/*.orig.tar.?z -C "$folder/source" --strip-components 1
}

# run_pip COMMAND ARGUMENT...
run_pip() {
  local pip=(python3 -m pip)
  if ! "${pip[@]}" --version &>/dev/null; then
    pip=(/usr/bin/python3 -m pip)
    "${pip[@]}" --version &>/dev/null || apt_install python3-pip ca-certificates
  fi
  PIP_ROOT_USER_ACTION=ignore PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 "${pip[@]}" --quiet --disable-pip-version-check "$@"
}

# pip_unpack FOLDER PIP_ARGUMENT...: leaves every Python environment as it is.
pip_unpack() {
  local folder=$1
  shift
  say "Fetching with pip into $folder: $*"
  rm -rf "$folder" "$folder.partial"
  run_pip install --no-warn-conflicts --only-binary :all: --target "$folder.partial" "$@"
  mv "$folder.partial" "$folder"
}

# conda_environment FOLDER PACKAGE...: from conda-forge, unless FOLDER already holds just these.
conda_environment() {
  local folder=$1 conda
  shift
  [[ -f $folder/requested.txt && $(<"$folder/requested.txt") == "$*" ]] && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "micromamba, mamba or conda is needed, to get these from conda-forge: $*"
  say "Installing from conda-forge into $folder: $*"
  rm -rf "$folder"
  "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder/requested.txt"
}

# fetch_nvidia_headers FOLDER: about 20 MB. The JIT edition of cuDNN has the same headers as the full one.
# The libraries are dropped, so that no run can pick them up.
fetch_nvidia_headers() {
  local folder=$1
  pip_unpack "$folder/wheels" --no-deps nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-cudnn-jit-cu13==9.19.0.56
  cp -r "$folder"/wheels/nvidia/{cu13,cudnn_jit}/include "$folder"
  rm -rf "$folder/wheels"
}
