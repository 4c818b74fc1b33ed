# shellcheck shell=bash
# What every script in ci/ starts with. They all work from the root of the checkout.

set -euo pipefail
started_in=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
root=$PWD
# Large tools that outlive a checkout.
cache=${DNNREPRO_CACHE:-${XDG_CACHE_HOME:-${HOME:-$root/build}/.cache}/dnnrepro}
export started_in root cache

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

# One for each core, as long as each has 1 GiB of memory.
job_count() {
  local cores gib
  cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
  gib=$(awk '/^MemTotal:/ { print int($2 / 1048576) + 1 }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < gib ? cores : gib))}"
}

# shellcheck source=ci/lib/install.sh
source ci/lib/install.sh
# shellcheck source=ci/lib/build.sh
source ci/lib/build.sh
