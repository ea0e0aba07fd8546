#!/bin/bash
# Runs a search on a Ray cluster of this job's nodes, and requeues itself at the time limit.
#
#   sbatch [--nodes=4 --gpus-per-node=2 ...] cluster/slurm.sh SPACE RUN [raydib search options]
#
# Submit from an environment in which `raydib` and `ray` are on the PATH.
#
#SBATCH --job-name=raydib
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if (($# < 2)) || [[ $2 == -* ]]; then
  echo "usage: sbatch cluster/slurm.sh SPACE RUN [raydib search options]" >&2
  exit 2
fi

ending=
trap 'ending=${ending:-limit}' USR1
trap 'ending=cancelled' TERM # Slurm itself requeues a job that it preempts

# Made inside the job, since Slurm writes the environment of a submission to disk.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
# Not under $TMPDIR: Ray's sockets need a short path.
RAY_TMPDIR=$(mktemp -d /tmp/raydib.XXXXXX)
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_TMPDIR RAY_USAGE_STATS_ENABLED=0
unset RAY_ADDRESS

# Since Slurm 22.05 a step does not inherit --cpus-per-task.
step=(srun --overlap --export=ALL --ntasks-per-node=1 --cpus-per-task="$SLURM_CPUS_PER_TASK")
# Port 0 is any free one, so that jobs can share a machine.
node=(
  ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}"
  --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0
)

# Ends this script's own children. `ray stop` would end those of the user's other jobs too.
stop_ray() {
  trap - EXIT
  jobs -pr | xargs -r kill || true
  wait || true
  "${step[@]}" rm -rf "$RAY_TMPDIR" 2>/dev/null || rm -rf "$RAY_TMPDIR"
}

trap stop_ray EXIT
# Ray would make the folder open to every user.
"${step[@]}" install -d -m 700 "$RAY_TMPDIR"

# The head's client server cannot be turned off, nor told to take any port.
spare=$(python3 -c 'import socket; s = socket.socket(); s.bind(("", 0)); print(s.getsockname()[1])')
"${node[@]}" --head --port=0 --include-dashboard=false --ray-client-server-port="$spare" >/dev/null &
head=$!
# Ray writes this file once the head is up.
until [[ -s $RAY_TMPDIR/ray/ray_current_cluster ]]; do
  kill -0 "$head" 2>/dev/null || { echo "Ray did not start on $SLURMD_NODENAME" >&2; exit 1; }
  sleep 0.5
done
address=$(<"$RAY_TMPDIR/ray/ray_current_cluster")

# The search takes these nodes up as they join.
if ((others = SLURM_JOB_NUM_NODES - 1)); then
  "${step[@]}" --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" \
    --kill-on-bad-exit "${node[@]}" --address="$address" >/dev/null &
fi

raydib search "$1" --out "$2" --resume --address "$address" "${@:3}" &
search=$!
# Returns at a signal, or when the search, the head or the other nodes end.
[[ $ending ]] || wait -n || true
kill "$search" 2>/dev/null || true
# A further signal ends a wait early, so the status is read only once the search is gone.
while kill -0 "$search" 2>/dev/null; do sleep 0.2; done
status=0
wait "$search" || status=$?
stop_ray

if [[ $ending == limit ]] && ((status)); then
  # Bounded, since a limit too short for any progress would requeue for ever.
  if ((${SLURM_RESTART_COUNT:-0} < ${RAYDIB_REQUEUES:-50})); then
    echo "The time limit is near: requeueing job $SLURM_JOB_ID."
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "Not requeueing again (RAYDIB_REQUEUES); submit the same line to go on." >&2
  fi
fi
exit "$status"
