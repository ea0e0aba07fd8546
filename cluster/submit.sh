#!/bin/bash
# Starts or continues a search through the Ray Jobs API, and follows its output.
#
#   cluster/submit.sh SPACE RUN [raydib search options]
#
# The folder that holds SPACE is uploaded. Ray reads the cluster's token from RAY_AUTH_TOKEN or
# ~/.ray/auth_token. Ctrl-C ends the following, not the search.
set -euo pipefail

if (($# < 2)) || [[ $2 == -* ]]; then
  echo "usage: cluster/submit.sh SPACE RUN [raydib search options]" >&2
  exit 2
fi
space=$1 run=$2
if [[ $run != /* && $run != *://* ]]; then
  echo "$run: Ray deletes a job's own folder; give an s3:// URI or an absolute shared path" >&2
  exit 2
fi

upload=()
if [[ -f $space ]]; then # else it names a space that ships, or a file on the head
  upload=(--working-dir "$(dirname -- "$space")")
  space=./$(basename -- "$space")
fi

# By default `ray job stop` allows 3 s, too few to close a run on an object store.
exec ray job submit --address "${RAY_API_SERVER_ADDRESS:-http://127.0.0.1:8265}" "${upload[@]}" \
  --runtime-env-json '{"env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "60"}}' \
  -- raydib search "$space" --out "$run" --resume --address auto "${@:3}"
