#!/usr/bin/env bash
#SBATCH --job-name=dnnrepro
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --time=20
#SBATCH --output=dnnrepro-%j.log
#
# Tests every GPU of every node of the job, keeps one record a node and names the odd machine out.
#
#   sbatch --nodes=16 --gpus-per-node=8 fleet.sbatch [run|bench] [ARGUMENT...]
#
# DNNREPRO is the program (default: dnnrepro on PATH), and DNNREPRO_OUT a new folder for the records
# (default: dnnrepro-JOBID). Every node must see both. The job fails if a node fails or is worse than the rest.
set -uo pipefail

program=${DNNREPRO:-dnnrepro}
out=${DNNREPRO_OUT:-dnnrepro-${SLURM_JOB_ID:?submit this script with sbatch}}
case ${1:-} in
  run | bench) ;;
  *) set -- run "$@" ;;
esac

# An old record must not pass for that of a node that has since died.
mkdir -p "$out" && mkdir "$out/nodes" || exit 2
names=$(scontrol show hostnames "$SLURM_JOB_NODELIST") || exit 2
mapfile -t nodes <<<"$names"

# shellcheck disable=SC2016 # each node's own shell expands these
on_each_node='
  stem=$1/$SLURMD_NODENAME
  shift
  "$@" --gpu all --json "$stem.json" >"$stem.log" 2>&1
  echo $? >"$stem.status"'
# One node's failure or early finish must not stop the others. Each task gets all of its node's cores.
srun --ntasks-per-node=1 --whole --cpu-bind=none --kill-on-bad-exit=0 --wait=0 --no-kill \
  bash -c "$on_each_node" dnnrepro "$out/nodes" "$program" "$@"

failed=0
records=()
for node in "${nodes[@]}"; do
  stem=$out/nodes/$node
  status=$(cat "$stem.status" 2>/dev/null)
  if [[ -s $stem.json ]]; then
    records+=("$stem.json")
  else
    echo "$node: FAILED, it left no record; see $stem.log"
    failed=1
    continue
  fi
  if [[ $status == 0 ]]; then
    echo "$node: fine"
  else
    echo "$node: FAILED with exit status ${status:-unknown}; see $stem.log"
    failed=1
  fi
done

if ((${#records[@]} > 0)); then
  "$program" compare --fleet --json "$out/compare.json" --html "$out/compare.html" -- "${records[@]}"
  compared=$?
  # A lone GPU has nothing to be compared with, which is no fault of the node.
  if ((compared == 2 && ${#records[@]} == 1)); then
    echo "Nothing was compared; the node's own result stands."
  elif ((compared != 0)); then
    failed=1
  fi
fi
exit "$failed"
